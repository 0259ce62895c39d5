//===- Importance.cpp - What noise in each channel costs ------------------===//

#include "Importance.h"

#include "Groups.h"

namespace tune::recovery {
namespace {

/// Spreads the importance of a whole tensor evenly over its channels.
void addEvenly(double whole, const Channels &channels,
               std::vector<double> &importance) {
  double energy = 0;
  for (const Channel &channel : channels)
    energy += channel.energy();
  for (double &value : importance)
    value += energy > 0 ? whole / energy : 0;
}

/// How many elements the layer averages, which weakens their noise.
double countAveraged(const rt::Graph &graph, const rt::Layer &layer) {
  if (layer.op.is(PoolKind::Average))
    return static_cast<double>(
        rt::elementCount(layer.op.as<op::Pool>().window));
  if (layer.op.is(ReduceKind::Mean))
    return static_cast<double>(graph.tensors[layer.inputs[0]].size()) /
           static_cast<double>(graph.tensors[layer.outputs[0]].size());
  return 1;
}

Importance estimateForEntry(const rt::Graph &graph,
                            const Statistics &statistics) {
  std::vector<std::string> names = nameTensors(graph);
  Importance importance;
  for (size_t id = 0; id < names.size(); ++id)
    if (auto found = statistics.find(names[id]);
        found != statistics.end() &&
        std::ssize(found->second.all) == countChannels(graph.tensors[id]))
      importance[names[id]].resize(found->second.all.size());
  auto addEvenlyTo = [&](const std::string &name, double whole) {
    if (importance.contains(name))
      addEvenly(whole, statistics.at(name).all, importance[name]);
  };

  for (const rt::Port &port : graph.outputs)
    addEvenlyTo(names[port.tensor], 1);
  for (size_t index = graph.layers.size(); index-- > 0;) {
    const rt::Layer &layer = graph.layers[index];
    const std::string &name = names[layer.outputs[0]];
    std::vector<double> ofSums;
    double whole = 1;
    if (importance.contains(name)) {
      const Channels &result = statistics.at(name).all;
      ofSums = importanceOfSums(layer, importance[name], result);
      whole = 0;
      for (size_t c = 0; c < result.size(); ++c)
        whole += importance[name][c] * result[c].energy();
    }
    for (size_t i = 0; i < layer.inputs.size(); ++i) {
      if (layer.inputs[i] == rt::noTensor ||
          !importance.contains(names[layer.inputs[i]]))
        continue;
      std::vector<double> &ofInput = importance[names[layer.inputs[i]]];
      Passage passage = findPassage(graph, layer, i);
      if (ofSums.empty() || passage == Passage::Blocks)
        addEvenlyTo(names[layer.inputs[i]], whole);
      else if (passage == Passage::Absorbs)
        addImportanceOfInput(graph, layer, ofSums, ofInput);
      else
        for (size_t c = 0; c < ofInput.size(); ++c)
          ofInput[c] += ofSums[c] / countAveraged(graph, layer);
    }
  }
  return importance;
}

} // namespace

std::vector<double> importanceOfSums(const rt::Layer &layer,
                                     std::vector<double> ofResult,
                                     const Channels &result) {
  // Rectifiers, sharp or smooth, pass noise where their result is positive. A
  // channel that never was may still be on other samples.
  constexpr double leastShare = 0.01;
  if (layer.op.activation())
    for (size_t c = 0; c < result.size(); ++c)
      ofResult[c] *=
          std::max(result[c].positives / result[c].count, leastShare);
  std::span<const float> factors = layer.op.outputFactors();
  for (size_t c = 0; c < factors.size(); ++c)
    ofResult[c] *= double{factors[c]} * factors[c];
  return ofResult;
}

void addImportanceOfInput(const rt::Graph &graph, const rt::Layer &layer,
                          std::span<const double> ofSums,
                          std::span<double> ofInput) {
  WeightLayout layout(graph, layer);
  const float *weights =
      graph.tensors[layer.inputs[Weights]].values<float>().data();
  for (int64_t o = 0; o < layout.outputs; ++o) {
    double *channels = &ofInput[layout.firstInput(o)];
    const double factor = ofSums[o];
    for (int64_t tap = 0; tap < layout.taps; ++tap) {
      for (int64_t c = 0; c < layout.groupInputs; ++c)
        channels[c] += factor * weights[c] * weights[c];
      weights += layout.groupInputs;
    }
  }
}

Importance estimateImportance(tuning::Entries entries,
                              const Statistics &statistics) {
  Importance importance;
  for (size_t entry = entries.size(); entry-- > 0;)
    importance.merge(estimateForEntry(entries[entry].graph, statistics));
  return importance;
}

} // namespace tune::recovery
