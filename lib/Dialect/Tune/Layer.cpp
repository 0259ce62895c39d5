//===- Layer.cpp - What all layer ops share -------------------------------===//

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "llvm/ADT/DenseSet.h"

using namespace mlir;
using namespace tune;

static constexpr StringLiteral segmentSizesAttr = "operandSegmentSizes";

/// Puts nulls where `segmentSizes`, if any, says that operands are left out.
static SmallVector<Value> spreadOperands(ValueRange operands,
                                         Attribute segmentSizes) {
  auto sizes = dyn_cast_if_present<DenseI32ArrayAttr>(segmentSizes);
  if (!sizes)
    return llvm::to_vector(operands);
  SmallVector<Value> spread;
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
  return spreadOperands(op->getOperands(), op->getAttr(segmentSizesAttr));
}

rt::Attributes tune::detail::getLayerAttributes(Operation *op) {
  return toRuntimeAttributes(getOpInfo(op->getName()), op->getAttrDictionary());
}

rt::Precision tune::detail::getLayerPrecision(Operation *op) {
  bool integer =
      getOpInfo(op->getName()).integerResult == rt::IntegerResult::Conversion ||
      isa<quant::QuantizedType>(getElementTypeOrSelf(op->getOperand(0)));
  return integer ? rt::Precision::QInt8 : rt::Precision::F32;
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
    for (auto [value, operand] : llvm::zip(getLayerOperands(op), info.operands))
      TUNE_TRY(add(value, operand.name, layer.inputs));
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
      info, spreadOperands(operands, all.get(segmentSizesAttr)),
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
  state.addTypes(RankedTensorType::get(
      *shape, elementType ? elementType : getElementTypeOrSelf(spread[0])));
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
