//===- ApplyModel.cpp - A changed graph back to IR ------------------------===//

#include "Step.h"
#include "tune/Bridge/Ranges.h"

#include "tune/Dialect/Tune/Rewriting.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Tuning/Analysis/Rescaled.h"

using namespace mlir;

namespace tune {
namespace {

class Rewriter {
public:
  Rewriter(EntryPoint &entry, const rt::Graph &graph)
      : entry(entry), old(entry.getGraph()), graph(graph),
        values(graph.tensors.size()) {
    for (size_t id = 0; id < old.tensors.size(); ++id)
      values[id] = entry.getValue(static_cast<rt::TensorId>(id));
  }

  Status run(const tuning::PlanInputs &inputs) {
    tuning::Dataflow flow = tuning::analyzeDataflow(old);
    entry.remove({annotation::qparams, annotation::wideQParams});
    for (auto [index, layer] : llvm::enumerate(graph.layers)) {
      const rt::TensorId result = layer.outputs[0];
      const bool isNew = !values[result];
      // A new layer stands right before its first reader.
      if (isNew)
        TUNE_TRY(insert(
            layer, values[graph.layers[index + 1].outputs[0]].getDefiningOp()));
      else if (layer.inputs != old.layers[*flow[result].writer].inputs)
        replace(layer, values[result].getDefiningOp());

      Operation *op = values[result].getDefiningOp();
      bool isRescaled = graph.tensors[result].name != layer.name;
      if (isRescaled)
        op->setDiscardableAttr(annotation::rescaled,
                               UnitAttr::get(op->getContext()));
      noteChoices(op, layer.name, inputs);
      if (isRescaled || isNew)
        setRanges(values[result], inputs, result);
    }
    for (const rt::Layer &layer : old.layers)
      if (Value result = values[layer.outputs[0]];
          tuning::isSmoothing(layer) && result.use_empty())
        result.getDefiningOp()->erase();
    for (auto constant : llvm::to_vector(
             entry.getFunction()->getRegion(0).getOps<ConstantOp>()))
      if (constant->use_empty())
        constant.erase();
    return {};
  }

private:
  static void noteChoices(Operation *op, const std::string &name,
                          const tuning::PlanInputs &inputs) {
    if (auto found = inputs.transforms.find(name);
        found != inputs.transforms.end())
      annotation::transform.set(
          op, {found->second.rotation, found->second.factors,
               found->second.offsets, inputs.importances.at(name)});
    for (bool isTransformed : {false, true}) {
      const auto &noted = isTransformed ? annotation::transformedRounding
                                        : annotation::rounding;
      auto found = inputs.roundings.find({name, isTransformed});
      if (found == inputs.roundings.end())
        op->removeDiscardableAttr(noted);
      else if (const rt::Tensor &steps = found->second.steps;
               !op->hasAttr(noted))
        noted.set(op,
                  {createPayload(toTensorType(op->getContext(), steps),
                                 {static_cast<const char *>(steps.data.get()),
                                  steps.byteSize()}),
                   found->second.biasChange});
    }
  }

  SmallVector<Value> getOperands(const rt::Layer &layer, OpBuilder &builder,
                                 Location location) {
    SmallVector<Value> operands;
    for (rt::TensorId id : layer.inputs) {
      if (id != rt::noTensor && !values[id])
        values[id] = createConstant(builder, location, graph.tensors[id]);
      operands.push_back(id == rt::noTensor ? Value() : values[id]);
    }
    return operands;
  }

  Status insert(const rt::Layer &layer, Operation *reader) {
    OpBuilder builder(reader);
    Result<LayerOpInterface> created =
        createLayer(builder, reader->getLoc(), layer.op, layer.name,
                    getOperands(layer, builder, reader->getLoc()));
    TUNE_TRY(created);
    markNameGenerated(*created);
    if (reader->hasAttr(annotation::precision))
      annotation::precision.set(*created,
                                std::string(toString(layer.precision)));
    values[layer.outputs[0]] = (*created)->getResult(0);
    return {};
  }

  /// A new op, since it may have more operands.
  void replace(const rt::Layer &layer, Operation *op) {
    OpBuilder builder(op);
    Operation *successor = createSuccessor(
        builder, op, layer.op, getOperands(layer, builder, op->getLoc()));
    for (NamedAttribute named : op->getDiscardableAttrs())
      successor->setDiscardableAttr(named.getName(), named.getValue());
    op->replaceAllUsesWith(successor);
    op->erase();
    values[layer.outputs[0]] = successor->getResult(0);
  }

  EntryPoint &entry;
  const rt::Graph &old;
  const rt::Graph &graph;
  std::vector<Value> values;
};

} // namespace

Status applyModel(EntryPoints model, const recovery::Model &changed) {
  for (size_t i = 0; i < model.size(); ++i)
    TUNE_TRY(
        Rewriter(model[i], changed.entries[i].graph).run(changed.inputs[i]));
  return {};
}

} // namespace tune
