//===- Source.cpp - The source's quantization as attributes ---------------===//

#include "tune/Dialect/Tune/Source.h"

#include "tune/Dialect/Tune/TuneOps.h"

using namespace mlir;
using namespace tune;

static annotation::QParams encode(const rt::Quantization &parameters) {
  return {parameters.scale(), parameters.zeroPoint};
}

static rt::Quantization decode(const annotation::QParams &parameters) {
  return {{parameters.scale}, static_cast<int32_t>(parameters.zeroPoint)};
}

void tune::setSource(Value value, const quantization::SourceTensor &source) {
  if (!source.parameters.empty())
    annotation::sourceQParams.set(value, encode(source.parameters));
  if (source.range)
    annotation::sourceRange.set(value, {source.range->min, source.range->max});
  const auto &[weights, bias, others, isDynamic, blockBits] = source.constants;
  if (!weights.empty() || blockBits != 0)
    annotation::sourceWeights.set(
        value, {weights.scales, weights.zeroPoint, bias, isDynamic, blockBits});
  std::vector<annotation::QParams> list;
  llvm::transform(others, std::back_inserter(list), encode);
  if (!list.empty())
    annotation::sourceConstants.set(value, list);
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
  if (auto weights = annotation::sourceWeights.get(value))
    source.constants = {
        {weights->scales, static_cast<int32_t>(weights->zeroPoint)},
        weights->bias,
        {},
        weights->dynamic,
        weights->blockBits};
  llvm::transform(annotation::sourceConstants.of(value),
                  std::back_inserter(source.constants.others), decode);

  for (;; value = value.getDefiningOp()->getOperand(0)) {
    if (auto parameters = annotation::sourceQParams.get(value))
      source.parameters = decode(*parameters);
    if (auto range = annotation::sourceRange.get(value))
      source.range = {range->min, range->max};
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
  if (auto existing = cast_if_present<ArrayAttr>(annotation::find(op, name)))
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
  for (StringRef name : std::array<StringRef, 2>{annotation::sourceConstants,
                                                 annotation::sourceAbsorbed})
    if (auto list =
            cast_if_present<ArrayAttr>(annotation::find(absorbed, name)))
      appendTo(layer, name, list.getValue());

  auto source = cast<LayerOpInterface>(absorbed);
  const AbsorbedAttr::Fields own{source.getLayerName().str(),
                                 annotation::sourceQParams.get(absorbed),
                                 annotation::sourceRange.get(absorbed)};
  if ((own.qparams || own.range) && !source.hasGeneratedName())
    appendTo(layer, annotation::sourceAbsorbed, pack(layer->getContext(), own));
}
