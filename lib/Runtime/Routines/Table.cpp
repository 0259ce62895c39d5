//===- Table.cpp - Listing and resolving routines -------------------------===//

#include "Routines/Variants.h"
#include "tune/Runtime/Routines.h"

namespace tune::rt {
namespace {

/// The first that applies and is promising is the default.
const Variant *const variants[] = {
    &winogradVariant, &stripsVariant,      &depthwiseVariant,
    &pairsVariant,    &directVariant,      &poolVariant,
    &reduceVariant,   &elementwiseVariant, &transposeVariant,
    &dynamicVariant,  &batchMatmulVariant, &attentionVariant,
    &rowVariant,      &viewVariant,        &copyVariant,
    &lookupVariant,   &bandedVariant,      &jointVariant,
    &referenceVariant};

const Variant *findVariant(std::string_view routine) {
  size_t slash = routine.find('/');
  for (const Variant *variant : variants)
    if (slash != routine.npos && routine.substr(slash + 1) == variant->name)
      return variant;
  return nullptr;
}

/// For each tensor, the operands and outputs that it is.
using Readers = std::vector<int>;

Readers countReaders(const Graph &graph) {
  Readers readers(graph.tensors.size());
  for (const Layer &layer : graph.layers)
    for (TensorId id : layer.inputs)
      if (id != noTensor)
        ++readers[id];
  for (const Port &port : graph.outputs)
    ++readers[port.tensor];
  return readers;
}

/// Whether the results inside `site` need never be stored whole.
bool isPrivateChain(const Site &site, const Readers &readers) {
  for (size_t i = 1; i < site.layers.size(); ++i)
    if (TensorId link = site.layers[i - 1].outputs.front();
        readers[link] != 1 || site.layers[i].inputs.front() != link)
      return false;
  return true;
}

bool areSiblings(const Site &site) {
  for (const Layer &layer : site.layers)
    for (const Layer &other : site.layers)
      if (layer.inputs.front() != other.inputs.front() ||
          std::ranges::count(layer.inputs, other.outputs.front()) != 0)
        return false;
  return true;
}

/// No kernel takes f64.
bool hasDoubles(const Site &site) {
  auto isDouble = [&](TensorId id) {
    return id != noTensor && site.graph.tensors[id].type == ElementType::F64;
  };
  return std::ranges::any_of(site.layers, [&](const Layer &layer) {
    return isDouble(layer.outputs.front()) ||
           std::ranges::any_of(layer.inputs, isDouble);
  });
}

bool tableApplies(const Variant &variant, const Site &site,
                  const Readers &readers) {
  if (&variant != &referenceVariant && hasDoubles(site))
    return false;
  if (site.layers.size() == 1 || variant.covers == Coverage::OneLayer)
    return site.layers.size() == 1 && variant.covers == Coverage::OneLayer &&
           variant.applies(site);
  auto differs = [&](const Layer &layer) {
    return layer.precision != site.layer().precision;
  };
  return site.layers.size() <= maxLayersPerCall &&
         std::ranges::none_of(site.layers, differs) && variant.applies(site) &&
         (variant.covers == Coverage::Chain ? isPrivateChain(site, readers)
                                            : areSiblings(site));
}

std::vector<Routine> routinesOf(const Variant &variant, const Site &site) {
  std::string name =
      concat(toString(site.layer().precision), "/", variant.name);
  if (!variant.candidates)
    return {{name, {}}};
  std::vector<Routine> routines;
  for (Parameters &parameters : variant.candidates(site)) {
    Routine routine{name, std::move(parameters)};
    if (std::find(routines.begin(), routines.end(), routine) == routines.end())
      routines.push_back(std::move(routine));
  }
  return routines;
}

const Variant &defaultVariant(const Site &site) {
  if (hasDoubles(site))
    return referenceVariant;
  for (const Variant *variant : variants)
    if ((!variant->isPromising || variant->isPromising(site)) &&
        variant->covers == Coverage::OneLayer && variant->applies(site))
      return *variant;
  return referenceVariant;
}

Site siteOf(const Graph &graph, size_t first, size_t count,
            const Target &target) {
  return {graph, std::span(graph.layers).subspan(first, count), target};
}

} // namespace

std::vector<Routine> listRoutines(const Graph &graph, size_t first,
                                  size_t count, const Target &target) {
  Site site = siteOf(graph, first, count, target);
  const Variant *fallback = count == 1 ? &defaultVariant(site) : nullptr;
  const Readers readers = count == 1 ? Readers() : countReaders(graph);
  std::vector<Routine> routines;
  if (fallback)
    routines = routinesOf(*fallback, site);
  for (const Variant *variant : variants)
    if (variant != fallback && variant != &referenceVariant &&
        tableApplies(*variant, site, readers))
      for (Routine &routine : routinesOf(*variant, site))
        routines.push_back(std::move(routine));
  return routines;
}

std::vector<std::string> routineNames() {
  std::vector<std::string> names;
  for (Precision precision : allPrecisions)
    for (const Variant *variant : variants)
      names.push_back(concat(toString(precision), "/", variant->name));
  return names;
}

std::vector<Call> resolveCalls(const Graph &graph, const Target &target) {
  std::vector<Call> calls;
  auto addDefaults = [&](size_t first, size_t count) {
    for (size_t index = first; index < first + count; ++index) {
      Site site = siteOf(graph, index, 1, target);
      calls.push_back({routinesOf(defaultVariant(site), site).front(), 1});
    }
  };
  if (graph.calls.empty())
    addDefaults(0, graph.layers.size());

  bool tunedHere =
      graph.tunedFor.empty() || graph.tunedFor == toString(target.isa);
  const Readers readers = countReaders(graph);
  size_t first = 0;
  for (const Call &call : graph.calls) {
    const Variant *variant = findVariant(call.routine.name);
    if (variant && (tunedHere || variant == &referenceVariant) &&
        tableApplies(*variant, siteOf(graph, first, call.layerCount, target),
                     readers))
      calls.push_back(call);
    else
      addDefaults(first, call.layerCount);
    first += call.layerCount;
  }
  return calls;
}

std::unique_ptr<Step> createStep(const Site &site, const Routine &routine) {
  return findVariant(routine.name)->create(site, routine.parameters);
}

} // namespace tune::rt
