//===- Reader.cpp - TOSA ops as runtime graphs ----------------------------===//
//
// The only file that includes TOSA's ops, which are slow to compile.
//
//===----------------------------------------------------------------------===//

#include "tune/Conversion/Tosa/Reader.h"

#include "Ops.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Matchers.h"
#include "tune/Conversion/Passes.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"

using namespace mlir;

void tune::registerTosaDialect(DialectRegistry &registry) {
  registry.insert<tosa::TosaDialect>();
}

namespace tune::tosa_import {
namespace {

Result<rt::Tensor> readType(Type type) {
  Result<rt::Tensor> tensor = toRuntimeTensor(type);
  if (tensor && !tensor->quantization.empty())
    return makeError("a tensor is quantized, expected float TOSA");
  if (tensor && tensor->type == rt::ElementType::F64)
    return makeError("element type f64 is not supported");
  return tensor;
}

/// `isUnsigned` is whether the op's elements are.
std::optional<rt::Attribute> readAttribute(Attribute value, bool isUnsigned) {
  using importer::Ints;
  if (auto list = dyn_cast<DenseI32ArrayAttr>(value))
    return Ints(list.asArrayRef().begin(), list.asArrayRef().end());
  if (auto whole = dyn_cast<IntegerAttr>(value))
    return Ints{isUnsigned
                    ? static_cast<int64_t>(whole.getValue().getZExtValue())
                    : whole.getValue().getSExtValue()};
  if (auto real = dyn_cast<FloatAttr>(value))
    return std::vector{static_cast<float>(real.getValueAsDouble())};
  if (auto mode = dyn_cast<tosa::NanPropagationModeAttr>(value))
    return tosa::stringifyEnum(mode.getValue()).str();
  if (auto mode = dyn_cast<tosa::ResizeModeAttr>(value))
    return tosa::stringifyEnum(mode.getValue()).str();
  return toRuntimeAttribute(value);
}

Result<importer::Value> readConstant(mlir::Value value) {
  ElementsAttr payload;
  if (!matchPattern(value, m_Constant(&payload)))
    return makeError("it is not a constant");
  if (auto sizes = dyn_cast<DenseIntElementsAttr>(payload);
      sizes && isa<tosa::shapeType>(value.getType())) {
    importer::Ints values(sizes.value_begin<int64_t>(),
                          sizes.value_end<int64_t>());
    return importer::makeInts(rt::ElementType::I64, {std::ssize(values)},
                              values);
  }
  TUNE_TRY(readType(value.getType()));
  TUNE_TRY(verifyPayload(cast<ShapedType>(value.getType()), payload));
  TUNE_ASSIGN(tensor, readPayload(value.getType(), payload));
  return importer::Value{tensor};
}

} // namespace

bool isTosa(Operation *op) {
  return isa_and_present<tosa::TosaDialect>(op->getDialect());
}

const importer::Value *Reader::findConstant(mlir::Value value) {
  auto known = constants.find(value.getAsOpaquePointer());
  if (known != constants.end())
    return &known->second;
  Result<importer::Value> constant = readConstant(value);
  return constant ? &(constants[value.getAsOpaquePointer()] = *constant)
                  : nullptr;
}

Result<Fragment> Reader::read(Operation *op, const std::string &name) {
  StringRef full = op->getName().getStringRef();
  if (!isSupported(op->getName().stripDialect()))
    return makeError("'", full, "' is not supported");
  Result<Fragment> fragment = readChecked(op, name);
  if (!fragment)
    return makeError("'", full, "': ", fragment.error().message);
  return fragment;
}

Result<Fragment> Reader::readChecked(Operation *op, const std::string &name) {
  importer::GraphBuilder builder({name});
  Fragment fragment;
  Node node{.op = op->getName().stripDialect().str()};
  for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
    if (const importer::Value *constant = findConstant(operand)) {
      node.operands.push_back(*constant);
      continue;
    }
    if (operand.getDefiningOp<tosa::ConstOp>())
      return makeError("operand ", index, ": ",
                       readConstant(operand).error().message);
    if (isa<tosa::shapeType>(operand.getType()))
      return makeError("operand ", index, " is not a 'tosa.const_shape'");
    TUNE_ASSIGN(tensor, readType(operand.getType()));
    node.operands.push_back(builder.addInput(tune::concat("operand ", index),
                                             tensor.shape, tensor.type));
    fragment.inputs.push_back(operand);
  }
  TUNE_ASSIGN(type, readType(op->getResult(0).getType()));
  node.result = type;
  for (StringAttr key : op->getName().getAttributeNames())
    if (Attribute value = op->getAttr(key))
      if (auto read = readAttribute(value, type.type == rt::ElementType::U8))
        node.attributes[key.str()] = *read;

  builder.setTarget(name);
  TUNE_ASSIGN(result, importNode(builder, node));
  if (!result.isComputed()) {
    constants[op->getResult(0).getAsOpaquePointer()] = result;
    return Fragment();
  }
  TUNE_TRY(builder.addOutput(name, result));
  fragment.imported = builder.finish();
  return fragment;
}

} // namespace tune::tosa_import
