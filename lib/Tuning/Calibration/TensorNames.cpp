//===- TensorNames.cpp - Tensors and their ranges by name -----------------===//

#include "tune/Tuning/Calibration/TensorNames.h"

#include "tune/Runtime/OpenSizes.h"
#include "tune/Tuning/Analysis/Drift.h"
#include "tune/Tuning/Analysis/Masks.h"

#include <numeric>

namespace tune::tuning {

std::vector<std::string> nameTensors(const rt::Graph &graph) {
  std::vector<std::string> names(graph.tensors.size());
  for (const rt::Port &port : graph.inputs)
    names[port.tensor] = port.name;
  for (const rt::Layer &layer : graph.layers)
    for (size_t i = 0; i < layer.outputs.size(); ++i)
      names[layer.outputs[i]] = layer.resultName(i);
  return names;
}

std::vector<std::string> nameRangedTensors(const rt::Graph &graph) {
  std::vector<std::string> names = nameTensors(graph);
  std::vector<bool> masks = findMasks(graph),
                    drifts = findDriftingTensors(graph),
                    settled = rt::findSettledTensors(graph);
  for (size_t id = 0; id < names.size(); ++id)
    if (masks[id] || (drifts[id] && settled[id]) ||
        graph.tensors[id].type != rt::ElementType::F32)
      names[id].clear();
  return names;
}

std::vector<rt::TensorId> findOrigins(const rt::Graph &graph) {
  std::vector<rt::TensorId> origins(graph.tensors.size());
  std::iota(origins.begin(), origins.end(), 0);
  for (const rt::Layer &layer : graph.layers)
    if (layer.op.info().rearranges)
      origins[layer.outputs[0]] = origins[layer.inputs[0]];
  return origins;
}

void assignRanges(const rt::Graph &graph, const RangeMap &ranges,
                  PlanInputs &inputs) {
  std::vector<std::string> names = nameRangedTensors(graph);
  std::vector<rt::TensorId> origins = findOrigins(graph);
  std::vector<const TensorRange *> own(names.size()), shared(names.size());
  for (size_t id = names.size(); id-- > 0;)
    if (auto found = ranges.find(names[id]);
        found != ranges.end() && !names[id].empty())
      own[id] = shared[origins[id]] = &found->second;

  inputs.ranges.resize(names.size());
  inputs.wideRanges.resize(names.size());
  for (size_t id = 0; id < names.size(); ++id) {
    const TensorRange *found = own[id] ? own[id] : shared[origins[id]];
    if (!found || names[id].empty())
      continue;
    inputs.ranges[id] = found->range;
    inputs.wideRanges[id] = found->wide;
  }
  // A slice is stored as its operand is, and fusion may have added it.
  for (const rt::Layer &layer : graph.layers) {
    if (const rt::TensorId id = layer.outputs[0]; layer.op.is(OpKind::Slice) &&
                                                  !names[id].empty() &&
                                                  !inputs.ranges[id]) {
      inputs.ranges[id] = inputs.ranges[layer.inputs[0]];
      inputs.wideRanges[id] = inputs.wideRanges[layer.inputs[0]];
    }
  }
}

Status checkNotRescaled(Entries entries) {
  for (const Entry &entry : entries)
    for (const rt::Layer &layer : entry.graph.layers)
      if (entry.graph.tensors[layer.outputs[0]].name != layer.name)
        return makeError("layer '", layer.name,
                         "' has been rescaled, but a ranges file is about the "
                         "source model's tensors; use it before tune-equalize "
                         "and tune-smooth");
  return {};
}

} // namespace tune::tuning
