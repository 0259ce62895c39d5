//===- Quantize.cpp - tune-quantize ---------------------------------------===//

#include "tune/Bridge/EntryPoint.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Transforms/Passes.h"

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_QUANTIZEPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

tuning::Parameters readParameters(const EntryPoint &entry) {
  tuning::Parameters parameters;
  for (rt::ElementType type : tuning::integerTypes) {
    parameters[type].resize(entry.getGraph().tensors.size());
    for (auto [id, read] : llvm::enumerate(parameters[type])) {
      if (auto noted = (type == rt::ElementType::I16 ? annotation::wideQParams
                                                     : annotation::qparams)
                           .get(entry.getValue(id)))
        read = {{noted->scale}, static_cast<int32_t>(noted->zeroPoint)};
    }
  }
  return parameters;
}

/// Makes a function compute the plan that was built from its graph.
class PlanWriter {
public:
  PlanWriter(EntryPoint &entry, const rt::Graph &plan)
      : entry(entry), plan(plan), values(plan.tensors.size()),
        body(entry.getFunction()->getRegion(0).front()),
        builder(OpBuilder::atBlockBegin(&body)) {
    for (size_t id = 0; id < entry.getGraph().tensors.size(); ++id)
      values[id] = entry.getValue(id);
  }

  Status write() {
    size_t next = 0;
    for (const rt::Layer &layer : plan.layers) {
      if (values[layer.outputs[0]])
        rewrite(entry.getLayer(next++), layer);
      else
        TUNE_TRY(addConversion(layer));
    }
    for (auto [index, port] : llvm::enumerate(plan.outputs))
      body.getTerminator()->setOperand(index, values[port.tensor]);
    return {};
  }

private:
  RankedTensorType typeOf(rt::TensorId id) {
    return toTensorType(builder.getContext(), plan.tensors[id]);
  }

  void rewrite(Operation *op, const rt::Layer &layer) {
    builder.setInsertionPoint(op);
    SmallVector<Value> operands;
    SmallVector<int32_t> sizes;
    for (rt::TensorId id : layer.inputs) {
      sizes.push_back(id != rt::noTensor);
      if (sizes.back())
        operands.push_back(values[id] ? values[id]
                                      : createConstant(builder, op->getLoc(),
                                                       plan.tensors[id]));
    }
    op->setOperands(operands);
    // A transform or a rounding may bring a bias.
    if (layer.op.info().hasWeights())
      op->setAttr("operandSegmentSizes", builder.getDenseI32ArrayAttr(sizes));
    if (layer.op.inputTransform() || layer.op.weightBits() != 0)
      for (NamedAttribute named : toAttributes(op->getContext(), layer.op))
        op->setAttr(named.getName(), named.getValue());
    // A table may have followed the weights that are tied to it.
    if (layer.op.weightBits() != 0)
      annotation::precision.set(op, std::string(toString(layer.precision)));
    op->getResult(0).setType(typeOf(layer.outputs[0]));
    builder.setInsertionPointAfter(op);
  }

  Status addConversion(const rt::Layer &layer) {
    Value input = values[layer.inputs[0]];
    Result<LayerOpInterface> conversion = createLayer(
        builder, input.getLoc(), layer.op, uniqueLayerName(body, layer.name),
        {input}, typeOf(layer.outputs[0]).getElementType());
    TUNE_TRY(conversion);
    Operation *created = conversion->getOperation();
    rt::TensorId origin = origins.contains(layer.inputs[0])
                              ? origins[layer.inputs[0]]
                              : layer.inputs[0];
    origins[layer.outputs[0]] = origin;
    if (Attribute timings = annotation::find(
            entry.getValue(origin),
            layer.op.is(OpKind::Quantize)     ? annotation::quantizeTimings
            : layer.op.is(OpKind::Dequantize) ? annotation::dequantizeTimings
                                              : annotation::requantizeTimings))
      created->setDiscardableAttr(annotation::timings, timings);
    values[layer.outputs[0]] = created->getResult(0);
    return {};
  }

  EntryPoint &entry;
  const rt::Graph &plan;
  /// Null for the tensors that the function does not have yet.
  std::vector<Value> values;
  /// For the result of a conversion, the function's own tensor that it copies.
  DenseMap<rt::TensorId, rt::TensorId> origins;
  Block &body;
  OpBuilder builder;
};

Status quantize(EntryPoint &entry) {
  if (entry.isQuantized())
    return {};
  Result<std::vector<rt::Precision>> precisions = entry.getPrecisions();
  TUNE_TRY(precisions);
  Result<rt::Graph> plan =
      tuning::buildPlan(entry.getGraph(), *precisions, entry.getPlanInputs(),
                        readParameters(entry));
  TUNE_TRY(plan);
  TUNE_TRY(PlanWriter(entry, *plan).write());

  entry.remove({annotation::qparams, annotation::wideQParams,
                annotation::quantizeTimings, annotation::dequantizeTimings,
                annotation::requantizeTimings, annotation::transform,
                annotation::rounding, annotation::transformedRounding});
  for (auto constant :
       llvm::to_vector(entry.getFunction()->getRegion(0).getOps<ConstantOp>()))
    if (constant->use_empty())
      constant.erase();
  return {};
}

struct QuantizePass
    : PassOn<impl::QuantizePassBase<QuantizePass>, EntryPoint &> {
  Status runOn(EntryPoint &entry) override { return quantize(entry); }
};

} // namespace
} // namespace tune
