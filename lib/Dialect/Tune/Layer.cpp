//===- Layer.cpp - What all layer ops share -------------------------------===//

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Dialect/Tune/Rewriting.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Runtime/OpenSizes.h"
#include "llvm/ADT/DenseSet.h"

using namespace mlir;
using namespace tune;

static constexpr StringLiteral segmentSizesAttr = "operandSegmentSizes";

/// Puts nulls where operands are left out: where `segmentSizes` says, or else
/// at the end.
static SmallVector<Value> spreadOperands(const OpInfo &info,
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

/// Checks the op at the sizes of its function.
static Result<rt::Sizes> inferShape(rt::Op op, ArrayRef<Value> operands) {
  std::vector<rt::Shape> shapes(operands.size());
  std::vector<const rt::Shape *> pointers(operands.size());
  for (auto [index, operand] : llvm::enumerate(operands)) {
    if (!operand)
      continue;
    Result<rt::Tensor> tensor = toRuntimeTensor(operand);
    TUNE_TRY(tensor);
    shapes[index] = tensor->shape;
    pointers[index] = &shapes[index];
  }
  Block *block = operands.empty() || !operands[0]
                     ? nullptr
                     : Value(operands[0]).getParentBlock();
  const rt::Symbols symbols =
      findSymbols(block ? block->getParentOp() : nullptr);
  TUNE_TRY(evaluate(op, symbols));
  Result<rt::Shape> shape = rt::inferShape(op, pointers);
  TUNE_TRY(shape);
  if (symbols.empty())
    return rt::Sizes(*shape);

  std::vector<SizeList> sizes(operands.size());
  std::vector<const SizeList *> given(operands.size());
  for (auto [index, operand] : llvm::enumerate(operands))
    if (operand)
      given[index] = &(sizes[index] = getShape(operand));
  rt::Sizes open = inferSizes(op, given);
  if (!rt::evaluate(open, open.formulas, symbols) || !llvm::equal(open, *shape))
    return makeError("an open size broadcasts, or its formula is too long");
  return open;
}

/// With a quantized operand, that of the first. The shapes must have passed.
static Result<Type> inferElementType(const rt::Op &op,
                                     ArrayRef<Value> operands) {
  std::vector<std::optional<rt::ElementType>> types(operands.size());
  for (auto [index, operand] : llvm::enumerate(operands)) {
    if (!operand)
      continue;
    if (isa<quant::QuantizedType>(getElementTypeOrSelf(operand)))
      return getElementTypeOrSelf(operands[0]);
    types[index] = toRuntimeTensor(operand)->type;
  }
  Result<rt::ElementType> type = rt::inferType(op, types);
  TUNE_TRY(type);
  return toTensorType(operands[0].getContext(), {.type = *type})
      .getElementType();
}

SmallVector<StringRef> tune::detail::getAbsorbedNames(ArrayAttr absorbed) {
  if (!absorbed)
    return {};
  return llvm::to_vector(absorbed.getAsValueRange<StringAttr>());
}

const OpInfo &tune::detail::getOpInfo(OperationName name) {
  return rt::infoOf(*parseEnum<OpKind>(name.stripDialect()));
}

SmallVector<Value> tune::detail::getLayerOperands(Operation *op) {
  return spreadOperands(getOpInfo(op->getName()), op->getOperands(),
                        op->getAttr(segmentSizesAttr));
}

/// `properties` are a layer's inherent attributes.
static Result<rt::Op> fromProperties(OperationName name, Attribute properties) {
  NamedAttrList own(dyn_cast_if_present<DictionaryAttr>(properties));
  for (StringRef other :
       {"name", "generated", "absorbed", segmentSizesAttr.data()})
    own.erase(other);
  return toRuntimeOp(name.stripDialect(), own);
}

Result<rt::Op> tune::detail::readOp(Operation *op) {
  Result<rt::Op> own =
      fromProperties(op->getName(), op->getPropertiesAsAttribute());
  TUNE_TRY(own);
  TUNE_TRY(evaluate(*own, findSymbols(op)));
  return own;
}

rt::Precision tune::detail::getLayerPrecision(Operation *op) {
  const OpInfo &info = getOpInfo(op->getName());
  // The verifier comes here before it has counted the operands.
  if (op->getNumOperands() == 0)
    return rt::Precision::F32;
  if (auto bits = op->getAttrOfType<DenseI64ArrayAttr>("weight_bits");
      bits && bits.size() == 1)
    if (auto blocks = rt::findBlockPrecision(bits[0]))
      return *blocks;
  // F32 for all that is not quantized.
  auto typeOf = [](Value value) {
    auto type = dyn_cast<quant::QuantizedType>(getElementTypeOrSelf(value));
    return !type                                 ? rt::ElementType::F32
           : type.getStorageType().isInteger(16) ? rt::ElementType::I16
                                                 : rt::ElementType::U8;
  };
  rt::ElementType input = typeOf(op->getOperand(0));
  if (info.integerResult == IntegerResult::Conversion)
    return rt::conversionPrecision(input, typeOf(op->getResult(0)));
  // A table whose rows are dequantized as they are looked up.
  if (info.kind == OpKind::Gather && input == rt::ElementType::U8 &&
      isa<FloatType>(getElementTypeOrSelf(op->getResult(0))))
    return rt::Precision::QInt8Dyn;
  rt::ElementType weights =
      op->getNumOperands() > 1 && info.operandAt(1).role == OperandRole::Weights
          ? typeOf(op->getOperand(1))
          : rt::ElementType::F32;
  if (weights == rt::ElementType::U8)
    weights = rt::ElementType::I8;
  auto fits = [&](const rt::PrecisionInfo &precision) {
    return precision.blockBits == 0 && precision.activations == input &&
           (precision.weights == weights ||
            (precision.isStatic() && weights == rt::ElementType::F32));
  };
  // Without weights, the two 16-bit precisions differ in name alone.
  if (auto selected = rt::parsePrecision(
          unpack<std::string>(op->getDiscardableAttr(annotation::precision)));
      selected && fits(infoOf(*selected)))
    return *selected;
  if (auto found = rt::findPrecision(fits))
    return *found;
  // The verifier will name the weights' type.
  return *rt::findPrecision([&](const rt::PrecisionInfo &precision) {
    return precision.activations == input &&
           precision.scaling != rt::Scaling::None;
  });
}

LogicalResult tune::detail::verifyLayer(Operation *op) {
  rt::Graph graph;
  rt::Layer layer;
  layer.name = op->getAttrOfType<StringAttr>("name").str();
  if (layer.name.empty())
    return op->emitOpError() << "has an empty name";
  const OpInfo &info = getOpInfo(op->getName());

  layer.precision = getLayerPrecision(op);

  auto add = [&](Value value, std::string_view name,
                 std::vector<rt::TensorId> &ids) -> Status {
    if (!value) {
      ids.push_back(rt::noTensor);
      return {};
    }
    Result<rt::Tensor> tensor = toRuntimeTensor(value);
    if (!tensor)
      return makeError(name, ": ", tensor.error().message);
    tensor->name = name;
    ids.push_back(graph.addTensor(std::move(*tensor)));
    return {};
  };
  auto check = [&]() -> Status {
    Result<rt::Op> own = readOp(op);
    TUNE_TRY(own);
    layer.op = std::move(*own);
    for (auto [index, value] : llvm::enumerate(getLayerOperands(op)))
      TUNE_TRY(add(value, info.operandAt(index).name, layer.inputs));
    for (Value result : op->getResults())
      TUNE_TRY(add(result, "result", layer.outputs));
    TUNE_TRY(rt::verifyLayer(graph, layer));
    if (findSymbols(op).empty())
      return {};
    Result<rt::Sizes> shape = inferShape(layer.op, getLayerOperands(op));
    TUNE_TRY(shape);
    for (rt::TensorId id : layer.outputs)
      if (graph.tensors[id].formulas != shape->formulas)
        return makeError("the result has shape ",
                         rt::formatOpenShape(graph.tensors[id]), ", expected ",
                         rt::formatOpenShape(
                             {.shape = *shape, .formulas = shape->formulas}));
    return {};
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
  Result<rt::Op> op =
      fromProperties(name, properties ? properties : attributes);
  Result<rt::Sizes> shape =
      !op ? op.error()
          : inferShape(*op, spreadOperands(op->info(), operands,
                                           all.get(segmentSizesAttr)));
  if (!shape)
    return emitOptionalError(location, shape.error().message);
  auto type = makeTensorType(*shape, Float32Type::get(name.getContext()));
  shapes.emplace_back(type.getShape(), nullptr, type.getEncoding());
  return success();
}

Result<LayerOpInterface>
tune::createLayer(OpBuilder &builder, Location location, const rt::Op &op,
                  StringRef name, ArrayRef<Value> operands, Type elementType) {

  SmallVector<Value> spread(operands);
  spread.resize(std::max(spread.size(), op.info().operands.size()));
  Result<rt::Sizes> shape = inferShape(op, spread);
  TUNE_TRY(shape);
  if (!elementType) {
    Result<Type> inferred = inferElementType(op, spread);
    TUNE_TRY(inferred);
    elementType = *inferred;
  }

  OperationState state(location, tune::concat("tune.", op.name()));
  SmallVector<int32_t> segmentSizes;
  for (Value operand : spread) {
    segmentSizes.push_back(operand ? 1 : 0);
    if (operand)
      state.addOperands(operand);
  }
  state.attributes = toAttributes(builder.getContext(), op);
  state.addAttribute("name", builder.getStringAttr(name));
  if (state.name.hasTrait<OpTrait::AttrSizedOperandSegments>())
    state.addAttribute(segmentSizesAttr,
                       builder.getDenseI32ArrayAttr(segmentSizes));
  state.addTypes(makeTensorType(*shape, elementType));
  return cast<LayerOpInterface>(builder.create(state));
}

std::string tune::uniqueLayerName(Block &block, const Twine &base) {
  std::string stem = base.str();
  llvm::DenseSet<StringRef> taken;
  auto note = [&](StringRef name) {
    if (name.starts_with(stem))
      taken.insert(name);
  };
  Operation *owner = block.getParentOp();
  while (owner && owner->getParentOp() &&
         !owner->hasTrait<OpTrait::IsIsolatedFromAbove>())
    owner = owner->getParentOp();
  auto noteLayer = [&](LayerOpInterface layer) {
    note(layer.getLayerName());
    llvm::for_each(layer.getAbsorbedNames(), note);
  };
  if (owner)
    owner->walk(noteLayer);
  else
    block.walk(noteLayer);
  if (auto function = dyn_cast_if_present<FunctionOpInterface>(owner))
    for (ArrayAttr ports :
         {function.getAllArgAttrs(), function.getAllResultAttrs()})
      if (ports)
        for (auto port : ports.getAsRange<DictionaryAttr>())
          if (auto name = port.getAs<StringAttr>(annotation::portName))
            note(name);

  std::string name = stem;
  for (int number = 2; taken.contains(name); ++number)
    name = tune::concat(stem, "_", number);
  return name;
}
