//===- Probe.cpp - The tensors to watch, and a graph for them -------------===//

#include "Probe.h"

#include "tune/Runtime/Ops.h"
#include "tune/Tuning/Calibration/TensorNames.h"

#include <algorithm>

namespace tune::tuning {
namespace {

constexpr double nearlyAll = 0.75;

double countWork(const rt::Graph &graph) {
  double work = 0;
  for (const rt::Layer &layer : graph.layers)
    work += static_cast<double>(rt::countMacs(graph, layer) +
                                graph.tensors[layer.outputs[0]].size());
  return work;
}

void dropUnwatchedLayers(Probe &probe) {
  std::vector<bool> needed;
  needed.reserve(probe.watches.size());
  for (const Watch &watch : probe.watches)
    needed.push_back(watch.kind != Watch::Ignored);
  std::vector<rt::Layer> &layers = probe.graph.layers;
  for (const rt::Layer &layer : layers)
    if (layer.op.info().steers)
      setResults(needed, layer, true);
  for (size_t i = layers.size(); i-- > 0;)
    for (rt::TensorId input : layers[i].inputs)
      if (anyResult(needed, layers[i]) && input != rt::noTensor)
        needed[input] = true;
  std::erase_if(layers, [&](const rt::Layer &layer) {
    return !anyResult(needed, layer);
  });
}

/// Adds the layers of `other`, which has the same inputs.
void append(Probe &probe, const Probe &other) {
  std::map<rt::TensorId, rt::TensorId> ids = {{rt::noTensor, rt::noTensor}};
  for (size_t i = 0; i < other.graph.inputs.size(); ++i)
    ids[other.graph.inputs[i].tensor] = probe.graph.inputs[i].tensor;
  auto renumber = [&](rt::TensorId &id) {
    if (!ids.contains(id)) {
      ids[id] = probe.graph.addTensor(other.graph.tensors[id]);
      probe.watches.push_back(other.watches[id]);
    }
    id = ids[id];
  };
  for (rt::Layer layer : other.graph.layers) {
    std::ranges::for_each(layer.inputs, renumber);
    std::ranges::for_each(layer.outputs, renumber);
    probe.graph.layers.push_back(std::move(layer));
  }
}

} // namespace

Probe probeAll(const rt::Graph &graph) {
  Probe probe{graph};
  std::vector<std::string> names = nameTensors(graph);
  std::vector<std::string> ranged = nameRangedTensors(graph);
  for (size_t id = 0; id < names.size(); ++id)
    if (names[id].empty() || graph.tensors[id].type != rt::ElementType::F32)
      probe.watches.emplace_back();
    else
      probe.watches.push_back(
          {ranged[id].empty() ? Watch::Mask : Watch::Stored, names[id]});
  return probe;
}

Probe probeSome(const rt::Graph &graph, std::span<const std::string> names) {
  Probe probe = probeAll(graph);
  for (Watch &watch : probe.watches)
    if (std::ranges::count(names, watch.name) == 0)
      watch = {};
  Probe whole = probe;
  dropUnwatchedLayers(probe);
  // For little more, a FloatMemo learns what later passes will ask.
  if (countWork(probe.graph) >= nearlyAll * countWork(graph))
    return whole;
  // A graph must have an output, though nobody reads this one.
  probe.graph.outputs = {
      {"output", probe.graph.layers.empty()
                     ? graph.inputs.front().tensor
                     : probe.graph.layers.back().outputs[0]}};
  return probe;
}

Probe probeSource(const NamedModel &unfused, const NamedModel &fused,
                  size_t entry) {
  Probe rest = probeAll(fused.entries[entry].graph);
  std::map<std::string, Watch::Kind> stored;
  for (const Watch &watch : rest.watches)
    if (!fused.generated.contains(watch.name))
      stored[watch.name] = watch.kind;

  Probe probe = probeAll(unfused.entries[entry].graph);
  std::set<std::string> seen;
  for (Watch &watch : probe.watches) {
    auto found = stored.find(watch.name);
    bool isSourceName = !unfused.generated.contains(watch.name);
    if (isSourceName && found != stored.end() &&
        (found->second == watch.kind || found->second == Watch::Mask)) {
      watch.kind = found->second;
      seen.insert(watch.name);
    } else if (isSourceName && found == stored.end() &&
               watch.kind == Watch::Stored &&
               fused.absorbedBy.contains(watch.name)) {
      watch.kind = Watch::Absorbed;
    } else {
      watch = {};
    }
  }

  // A generated reshape or transpose needs no range of its own.
  std::vector<rt::TensorId> origins = findOrigins(rest.graph);
  std::vector<bool> covered(origins.size());
  for (size_t id = 0; id < origins.size(); ++id)
    if (const Watch &watch = rest.watches[id];
        watch.kind == Watch::Stored && !fused.generated.contains(watch.name))
      covered[origins[id]] = true;
  for (size_t id = 0; id < origins.size(); ++id) {
    Watch &watch = rest.watches[id];
    if (watch.kind != Watch::Stored || seen.contains(watch.name) ||
        (fused.generated.contains(watch.name) && covered[origins[id]]))
      watch = {};
    else
      covered[origins[id]] = true;
  }
  dropUnwatchedLayers(rest);
  append(probe, rest);
  return probe;
}

} // namespace tune::tuning
