//===- Layer.cpp - What all layer ops share -------------------------------===//

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "llvm/ADT/DenseSet.h"

using namespace mlir;
using namespace tune;

static constexpr StringLiteral segmentSizesAttr = "operandSegmentSizes";

/// Puts nulls where operands are left out: where `segmentSizes` says, or else
/// at the end.
static SmallVector<Value> spreadOperands(const rt::OpInfo &info,
                                         ValueRange operands,
                                         Attribute segmentSizes) {
  auto sizes = dyn_cast_if_present<DenseI32ArrayAttr>(segmentSizes);
  SmallVector<Value> spread;
  if (!sizes) {
    spread.assign(operands.begin(), operands.end());
    spread.resize(std::max(spread.size(), info.operands.size()));
    return spread;
  }
  size_t next = 0;
  for (int32_t size : sizes.asArrayRef())
    spread.push_back(size && next < operands.size() ? operands[next++]
                                                    : Value());
  return spread;
}

static Result<rt::Shape> inferShape(const rt::OpInfo &info,
                                    ArrayRef<Value> operands,
                                    const rt::Attributes &attributes) {
  std::vector<rt::Shape> shapes(operands.size());
  std::vector<const rt::Shape *> pointers(operands.size());
  for (auto [index, operand] : llvm::enumerate(operands)) {
    if (!operand)
      continue;
    Result<rt::Tensor> tensor = toRuntimeTensor(operand.getType());
    TUNE_TRY(tensor);
    shapes[index] = tensor->shape;
    pointers[index] = &shapes[index];
  }
  return rt::inferShape(info, pointers, attributes);
}

/// With a quantized operand, that of the first. The shapes must have passed.
static Result<Type> inferElementType(const rt::OpInfo &info,
                                     ArrayRef<Value> operands,
                                     const rt::Attributes &attributes) {
  std::vector<std::optional<rt::ElementType>> types(operands.size());
  for (auto [index, operand] : llvm::enumerate(operands)) {
    if (!operand)
      continue;
    if (isa<quant::QuantizedType>(getElementTypeOrSelf(operand)))
      return getElementTypeOrSelf(operands[0]);
    types[index] = toRuntimeTensor(operand.getType())->type;
  }
  Result<rt::ElementType> type = rt::inferType(info, types, attributes);
  TUNE_TRY(type);
  return toTensorType(operands[0].getContext(), {.type = *type})
      .getElementType();
}

SmallVector<StringRef> tune::detail::getAbsorbedNames(ArrayAttr absorbed) {
  if (!absorbed)
    return {};
  return llvm::to_vector(absorbed.getAsValueRange<StringAttr>());
}

const rt::OpInfo &tune::detail::getOpInfo(OperationName name) {
  const rt::OpInfo *info = rt::findOp(name.stripDialect());
  assert(info && "the runtime lacks an op of the dialect");
  return *info;
}

SmallVector<Value> tune::detail::getLayerOperands(Operation *op) {
  return spreadOperands(getOpInfo(op->getName()), op->getOperands(),
                        op->getAttr(segmentSizesAttr));
}

rt::Attributes tune::detail::getLayerAttributes(Operation *op) {
  return toRuntimeAttributes(getOpInfo(op->getName()), op->getAttrDictionary());
}

rt::Precision tune::detail::getLayerPrecision(Operation *op) {
  const rt::OpInfo &info = getOpInfo(op->getName());
  // The verifier comes here before it has counted the operands.
  if (op->getNumOperands() == 0)
    return rt::Precision::F32;
  // F32 for all that is not quantized.
  auto typeOf = [](Value value) {
    auto type = dyn_cast<quant::QuantizedType>(getElementTypeOrSelf(value));
    return !type                                 ? rt::ElementType::F32
           : type.getStorageType().isInteger(16) ? rt::ElementType::I16
                                                 : rt::ElementType::U8;
  };
  rt::ElementType input = typeOf(op->getOperand(0));
  if (info.integerResult == rt::IntegerResult::Conversion)
    return rt::conversionPrecision(input, typeOf(op->getResult(0)));
  rt::ElementType weights =
      op->getNumOperands() > 1 &&
              info.operandAt(1).role == rt::OperandRole::Weights
          ? typeOf(op->getOperand(1))
          : rt::ElementType::F32;
  if (input == rt::ElementType::F32)
    return weights == input ? rt::Precision::F32 : rt::Precision::QInt8Dyn;
  if (input != rt::ElementType::I16)
    return rt::Precision::QInt8;
  // Without weights, the two 16-bit precisions differ in name alone.
  auto selected = op->getAttrOfType<StringAttr>(annotation::precision);
  return weights == input || (weights == rt::ElementType::F32 && selected &&
                              rt::parsePrecision(selected.getValue()) ==
                                  rt::Precision::QInt16)
             ? rt::Precision::QInt16
             : rt::Precision::QInt16x8;
}

LogicalResult tune::detail::verifyLayer(Operation *op) {
  rt::Graph graph;
  rt::Layer layer;
  layer.name = op->getAttrOfType<StringAttr>("name").str();
  if (layer.name.empty())
    return op->emitOpError() << "has an empty name";
  const rt::OpInfo &info = getOpInfo(op->getName());
  layer.op = info.name;
  layer.precision = getLayerPrecision(op);
  layer.attributes = getLayerAttributes(op);

  auto add = [&](Value value, std::string_view name,
                 std::vector<rt::TensorId> &ids) -> Status {
    if (!value) {
      ids.push_back(rt::noTensor);
      return {};
    }
    Result<rt::Tensor> tensor = toRuntimeTensor(value.getType());
    if (!tensor)
      return makeError(name, ": ", tensor.error().message);
    tensor->name = name;
    ids.push_back(graph.addTensor(std::move(*tensor)));
    return {};
  };
  auto check = [&]() -> Status {
    for (auto [index, value] : llvm::enumerate(getLayerOperands(op)))
      TUNE_TRY(add(value, info.operandAt(index).name, layer.inputs));
    TUNE_TRY(add(op->getResult(0), "result", layer.outputs));
    return rt::verifyLayer(graph, layer);
  };
  if (Status status = check(); !status)
    return op->emitOpError()
           << "'" << layer.name << "': " << status.error().message;
  return success();
}

LogicalResult tune::detail::inferLayerShape(
    OperationName name, std::optional<Location> location, ValueRange operands,
    DictionaryAttr attributes, Attribute properties,
    SmallVectorImpl<ShapedTypeComponents> &shapes) {
  NamedAttrList all(attributes);
  if (auto inherent = dyn_cast_if_present<DictionaryAttr>(properties))
    for (NamedAttribute named : inherent)
      all.set(named.getName(), named.getValue());
  const rt::OpInfo &info = getOpInfo(name);
  Result<rt::Shape> shape = inferShape(
      info, spreadOperands(info, operands, all.get(segmentSizesAttr)),
      toRuntimeAttributes(info, all.getDictionary(name.getContext())));
  if (!shape)
    return emitOptionalError(location, shape.error().message);
  shapes.emplace_back(ArrayRef<int64_t>(*shape));
  return success();
}

Result<LayerOpInterface>
tune::createLayer(OpBuilder &builder, Location location, StringRef op,
                  StringRef name, ArrayRef<Value> operands,
                  const rt::Attributes &attributes, Type elementType) {
  const rt::OpInfo *info = rt::findOp(op);
  if (!info)
    return makeError("unknown op '", op, "'");
  SmallVector<Value> spread(operands);
  spread.resize(std::max(spread.size(), info->operands.size()));
  Result<rt::Shape> shape = inferShape(*info, spread, attributes);
  TUNE_TRY(shape);
  if (!elementType) {
    Result<Type> inferred = inferElementType(*info, spread, attributes);
    TUNE_TRY(inferred);
    elementType = *inferred;
  }

  OperationState state(location, ("tune." + op).str());
  SmallVector<int32_t> segmentSizes;
  for (Value operand : spread) {
    segmentSizes.push_back(operand ? 1 : 0);
    if (operand)
      state.addOperands(operand);
  }
  state.attributes = toAttributes(builder.getContext(), attributes);
  state.addAttribute("name", builder.getStringAttr(name));
  if (state.name.hasTrait<OpTrait::AttrSizedOperandSegments>())
    state.addAttribute(segmentSizesAttr,
                       builder.getDenseI32ArrayAttr(segmentSizes));
  state.addTypes(RankedTensorType::get(*shape, elementType));
  return cast<LayerOpInterface>(builder.create(state));
}

std::string tune::uniqueLayerName(Block &block, const Twine &base) {
  std::string stem = base.str();
  llvm::DenseSet<StringRef> taken;
  auto note = [&](StringRef name) {
    if (name.starts_with(stem))
      taken.insert(name);
  };
  for (LayerOpInterface layer : block.getOps<LayerOpInterface>()) {
    note(layer.getLayerName());
    llvm::for_each(layer.getAbsorbedNames(), note);
  }
  if (auto function =
          dyn_cast_if_present<FunctionOpInterface>(block.getParentOp()))
    for (ArrayAttr ports :
         {function.getAllArgAttrs(), function.getAllResultAttrs()})
      if (ports)
        for (auto port : ports.getAsRange<DictionaryAttr>())
          if (auto name = port.getAs<StringAttr>(TuneDialect::portNameAttr))
            note(name);

  std::string name = stem;
  for (int number = 2; taken.contains(name); ++number)
    name = tune::concat(stem, "_", number);
  return name;
}
