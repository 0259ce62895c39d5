//===- PruneSmoothing.cpp - Removing what only float layers read ----------===//

#include "Rescaling.h"
#include "tune/Tuning/Analysis/Rescaled.h"

#include <algorithm>

namespace tune::recovery {
namespace {

/// Whether a layer is a smoothing that its readers can take back, and gain
/// nothing from.
bool isIdle(const rt::Graph &graph, const rt::Layer &layer,
            const tuning::TensorFlow &result,
            std::span<const rt::Precision> precisions,
            const tuning::PlanInputs &inputs) {
  const rt::Tensor &factors = graph.tensors[layer.inputs[1]];
  const rt::Tensor &product = graph.tensors[layer.outputs[0]];
  if (!factors.isConstant() || result.isOutput ||
      factors.size() != countChannels(product) ||
      factors.size() != countChannels(factors) || layer.op.activation() ||
      graph.tensors[layer.inputs[0]].shape != product.shape)
    return false;
  return std::ranges::all_of(result.readers, [&](size_t index) {
    const rt::Layer &reader = graph.layers[index];
    return (precisions[index] == rt::Precision::F32 ||
            infoOf(precisions[index]).scalesLines() ||
            (infoOf(precisions[index]).scalesRows() &&
             inputs.transforms.contains(reader.name))) &&
           reader.op.is(OpKind::MatMul) &&
           reader.inputs[Residual] != layer.outputs[0] &&
           hasConstantParameters(graph, reader);
  });
}

void bypass(Model &model, size_t entry, size_t index) {
  std::vector<rt::Layer> &layers = model.entries[entry].graph.layers;
  const rt::Layer removed = layers[index];
  for (rt::Layer &layer : layers)
    std::ranges::replace(layer.inputs, removed.outputs[0], removed.inputs[0]);
  auto erase = [&](auto &list) {
    if (!list.empty())
      list.erase(list.begin() + static_cast<ptrdiff_t>(index));
  };
  erase(layers);
  erase(model.precisions[entry]);
  erase(model.inputs[entry].granularities);
}

} // namespace

std::optional<Model> pruneSmoothing(const Model &model) {
  Rescaling rescaling;
  std::set<std::string> idle;
  std::set<std::string> needed;
  std::map<std::string, std::map<std::string, Affine>> readers;
  for (size_t entry = 0; entry < model.entries.size(); ++entry) {
    const rt::Graph &graph = model.entries[entry].graph;
    tuning::Dataflow flow = tuning::analyzeDataflow(graph);
    for (const rt::Layer &layer : graph.layers) {
      const tuning::TensorFlow &result = flow[layer.outputs[0]];
      if (!tuning::isSmoothing(layer))
        continue;
      if (!isIdle(graph, layer, result, model.precisions[entry],
                  model.inputs[entry])) {
        needed.insert(layer.name);
        continue;
      }
      for (size_t reader : result.readers)
        readers[layer.name][tuning::sharedName(graph.layers[reader])] = {
            readOperand(graph, layer, Weights)};
    }
  }
  for (const auto &[name, factors] : readers) {
    // Entry points share weights, so they must all agree.
    if (needed.contains(name))
      continue;
    idle.insert(name);
    for (const auto &[reader, affine] : factors)
      rescaling.layers[reader].input = affine;
  }
  std::optional<Model> pruned =
      idle.empty() ? std::nullopt : applyRescaling(model, rescaling);
  for (size_t entry = 0; pruned && entry < model.entries.size(); ++entry) {
    const std::vector<rt::Layer> &layers = model.entries[entry].graph.layers;
    for (size_t index = layers.size(); index-- > 0;)
      if (idle.contains(layers[index].name))
        bypass(*pruned, entry, index);
  }
  return pruned;
}

} // namespace tune::recovery
