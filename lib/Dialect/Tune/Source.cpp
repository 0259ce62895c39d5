//===- Source.cpp - The source's quantization as attributes ---------------===//

#include "tune/Dialect/Tune/Source.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "tune/Dialect/Tune/TuneOps.h"

using namespace mlir;
using namespace tune;

static FunctionOpInterface getFunction(BlockArgument argument) {
  return dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
}

static Attribute getAnnotation(Value value, StringRef name) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument)
    return value.getDefiningOp()->getDiscardableAttr(name);
  FunctionOpInterface function = getFunction(argument);
  return function && argument.getOwner()->isEntryBlock()
             ? function.getArgAttr(argument.getArgNumber(), name)
             : nullptr;
}

static void setAnnotation(Value value, StringRef name, Attribute attribute) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    getFunction(argument).setArgAttr(argument.getArgNumber(), name, attribute);
  else
    value.getDefiningOp()->setDiscardableAttr(name, attribute);
}

static Attribute encode(Builder &builder, const rt::Quantization &parameters) {
  return builder.getDictionaryAttr(
      {{"scale", builder.getF32FloatAttr(parameters.scale())},
       {"zero_point", builder.getI64IntegerAttr(parameters.zeroPoint)}});
}

static rt::Quantization decode(Attribute attribute) {
  auto fields = cast<DictionaryAttr>(attribute);
  auto zeroPoint =
      static_cast<int32_t>(fields.getAs<IntegerAttr>("zero_point").getInt());
  if (auto scales = fields.getAs<DenseF32ArrayAttr>("scales"))
    return {scales.asArrayRef().vec(), zeroPoint};
  return {{fields.getAs<FloatAttr>("scale").getValue().convertToFloat()},
          zeroPoint};
}

void tune::setSource(Value value, const quantization::SourceTensor &source) {
  Builder builder(value.getContext());
  if (!source.parameters.empty())
    setAnnotation(value, annotation::sourceQParams,
                  encode(builder, source.parameters));
  if (source.range)
    setAnnotation(
        value, annotation::sourceRange,
        builder.getDenseF32ArrayAttr({source.range->min, source.range->max}));

  const auto &[weights, bias, others] = source.constants;
  if (!weights.empty()) {
    NamedAttrList fields;
    fields.set("scales", builder.getDenseF32ArrayAttr(weights.scales));
    fields.set("zero_point", builder.getI64IntegerAttr(weights.zeroPoint));
    if (!bias.empty())
      fields.set("bias", builder.getDenseI32ArrayAttr(bias));
    setAnnotation(value, annotation::sourceWeights,
                  builder.getDictionaryAttr(fields));
  }
  SmallVector<Attribute> list;
  for (const rt::Quantization &parameters : others)
    list.push_back(encode(builder, parameters));
  if (!list.empty())
    setAnnotation(value, annotation::sourceConstants,
                  builder.getArrayAttr(list));
}

bool tune::onlyMovesData(Operation *op) {
  auto layer = dyn_cast_if_present<LayerOpInterface>(op);
  if (!layer)
    return false;
  const rt::Op own = layer.getOp();
  return rt::integerResultOf(own) == IntegerResult::SameAsInput &&
         rt::supportsPrecision(own, rt::Precision::QInt8);
}

quantization::SourceTensor tune::getSource(Value value) {
  quantization::SourceTensor source;
  if (auto fields = cast_if_present<DictionaryAttr>(
          getAnnotation(value, annotation::sourceWeights))) {
    source.constants.weights = decode(fields);
    if (auto bias = fields.getAs<DenseI32ArrayAttr>("bias"))
      source.constants.bias = bias.asArrayRef().vec();
  }
  if (Attribute list = getAnnotation(value, annotation::sourceConstants))
    for (Attribute fields : cast<ArrayAttr>(list))
      source.constants.others.push_back(decode(fields));

  for (;; value = value.getDefiningOp()->getOperand(0)) {
    if (Attribute fields = getAnnotation(value, annotation::sourceQParams))
      source.parameters = decode(fields);
    if (auto ends = cast_if_present<DenseF32ArrayAttr>(
            getAnnotation(value, annotation::sourceRange)))
      source.range = {ends[0], ends[1]};
    if (!source.parameters.empty() || source.range ||
        !onlyMovesData(value.getDefiningOp()))
      return source;
  }
}

void tune::copySource(Operation *original, Operation *successor) {
  for (NamedAttribute named : original->getDiscardableAttrs())
    if (named.getName().getValue().starts_with(annotation::sourcePrefix))
      successor->setDiscardableAttr(named.getName(), named.getValue());
}

static void appendTo(Operation *op, StringRef name, ArrayRef<Attribute> items) {
  SmallVector<Attribute> list;
  if (auto existing = op->getAttrOfType<ArrayAttr>(name))
    llvm::append_range(list, existing);
  for (Attribute item : items)
    if (!llvm::is_contained(list, item))
      list.push_back(item);
  op->setDiscardableAttr(name, ArrayAttr::get(op->getContext(), list));
}

void tune::absorbSource(Operation *layer, Operation *absorbed) {
  if (Attribute weights = absorbed->getAttr(annotation::sourceWeights);
      weights && !layer->hasAttr(annotation::sourceWeights))
    layer->setDiscardableAttr(annotation::sourceWeights, weights);
  for (StringRef name :
       {annotation::sourceConstants, annotation::sourceAbsorbed})
    if (auto list = absorbed->getAttrOfType<ArrayAttr>(name))
      appendTo(layer, name, list.getValue());

  NamedAttrList fields;
  if (Attribute parameters = absorbed->getAttr(annotation::sourceQParams))
    fields.set("qparams", parameters);
  if (Attribute range = absorbed->getAttr(annotation::sourceRange))
    fields.set("range", range);
  if (fields.empty() || cast<LayerOpInterface>(absorbed).hasGeneratedName())
    return;
  fields.set("name", absorbed->getAttr("name"));
  appendTo(layer, annotation::sourceAbsorbed,
           fields.getDictionary(layer->getContext()));
}
