//===- Quantize.cpp - tune-quantize ---------------------------------------===//

#include "Sources.h"

#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Quant/RestoreLayer.h"
#include "tune/Transforms/EntryPoint.h"
#include "tune/Transforms/Passes.h"

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_QUANTIZEPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

/// The entry's graph with its integer layers quantized, and with every tensor
/// that exists as u8, stored or converted, in that type.
Result<rt::Graph> quantizeLayers(const EntryPoint &entry,
                                 ArrayRef<rt::Precision> precisions,
                                 ArrayRef<tuning::Storage> storage) {
  rt::Graph graph = entry.getGraph();
  for (auto [id, tensor] : llvm::enumerate(graph.tensors)) {
    if (!storage[id].integer && !storage[id].converted)
      continue;
    auto fields = cast_if_present<DictionaryAttr>(
        entry.getTensorAttr(id, annotation::qparams));
    if (!fields)
      return makeError("tensor '", tensor.name,
                       "' has no scale; run tune-attach-qparams first");
    tensor.type = rt::ElementType::U8;
    tensor.quantization = {
        {fields.getAs<FloatAttr>("scale").getValue().convertToFloat()},
        static_cast<int32_t>(fields.getAs<IntegerAttr>("zero_point").getInt())};
  }
  tuning::Sources sources = readSources(entry);
  for (auto [layer, precision] : llvm::zip(graph.layers, precisions))
    if (precision != rt::Precision::F32)
      TUNE_TRY(quantization::restoreLayer(graph, layer, precision,
                                          sources[layer.outputs[0]].constants));
  return graph;
}

/// Adds the conversion of a tensor, right after its definition, and makes the
/// readers that need the other type use it.
Status convert(EntryPoint &entry, rt::TensorId id, const rt::Tensor &asInteger,
               bool storedAsInteger, const DenseSet<OpOperand *> &integerUses) {
  Value value = entry.getValue(id);
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  StringRef op = storedAsInteger ? "dequantize" : "quantize";
  Result<LayerOpInterface> conversion = createLayer(
      builder, value.getLoc(), op,
      uniqueLayerName(*value.getParentBlock(), asInteger.name + "." + op),
      {value}, {},
      storedAsInteger
          ? builder.getF32Type()
          : toTensorType(value.getContext(), asInteger).getElementType());
  TUNE_TRY(conversion);
  Operation *created = conversion->getOperation();
  if (Attribute timings = entry.getTensorAttr(
          id, storedAsInteger ? annotation::dequantizeTimings
                              : annotation::quantizeTimings))
    created->setDiscardableAttr(annotation::timings, timings);
  value.replaceUsesWithIf(created->getResult(0), [&](OpOperand &use) {
    return use.getOwner() != created &&
           integerUses.contains(&use) != storedAsInteger;
  });
  return {};
}

/// Gives `op` the integer constants of `layer`, which was `source`, and notes
/// the operands that it reads as integers.
void rewriteOperands(Operation *op, const rt::Layer &source,
                     const rt::Layer &layer, const rt::Graph &graph,
                     DenseSet<OpOperand *> &integerUses) {
  OpBuilder builder(op);
  unsigned next = 0;
  for (auto [index, id] : llvm::enumerate(layer.inputs)) {
    if (id == rt::noTensor)
      continue;
    OpOperand &operand = op->getOpOperand(next++);
    if (id != source.inputs[index])
      operand.set(createConstant(builder, op->getLoc(), graph.tensors[id]));
    if (tuning::isStatic(layer.precision) &&
        tuning::roleOf(layer, index) != rt::OperandRole::Plain)
      integerUses.insert(&operand);
  }
}

Status quantize(EntryPoint &entry) {
  if (entry.isQuantized())
    return {};
  Result<std::vector<rt::Precision>> precisions = entry.getPrecisions();
  TUNE_TRY(precisions);
  std::vector<tuning::Storage> storage =
      tuning::planStorage(entry.getGraph(), *precisions);
  Result<rt::Graph> graph = quantizeLayers(entry, *precisions, storage);
  TUNE_TRY(graph);

  DenseSet<OpOperand *> integerUses;
  for (auto [index, layer] : llvm::enumerate(graph->layers))
    rewriteOperands(entry.getLayer(index), entry.getGraph().layers[index],
                    layer, *graph, integerUses);
  for (auto [id, stored] : llvm::enumerate(storage)) {
    const rt::Tensor &tensor = graph->tensors[id];
    Value value = entry.getValue(id);
    if (stored.integer)
      value.setType(toTensorType(value.getContext(), tensor));
    if (stored.converted)
      TUNE_TRY(convert(entry, id, tensor, stored.integer, integerUses));
  }

  entry.remove({annotation::qparams, annotation::quantizeTimings,
                annotation::dequantizeTimings});
  for (auto constant :
       llvm::to_vector(entry.getFunction()->getRegion(0).getOps<ConstantOp>()))
    if (constant->use_empty())
      constant.erase();
  return {};
}

struct QuantizePass : impl::QuantizePassBase<QuantizePass> {
  void runOnOperation() override {
    if (failed(forEachEntryPoint(getOperation(), quantize)))
      signalPassFailure();
  }
};

} // namespace
} // namespace tune
