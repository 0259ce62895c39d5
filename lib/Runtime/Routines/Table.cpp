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

/// Whether the results inside `site` need never be stored whole.
bool isPrivateChain(const Site &site) {
  for (size_t i = 1; i < site.layers.size(); ++i) {
    const Layer &layer = site.layers[i];
    TensorId link = site.layers[i - 1].outputs.front();
    int64_t readers = 0;
    for (const Layer &other : site.graph.layers)
      readers += std::count(other.inputs.begin(), other.inputs.end(), link);
    for (const Port &port : site.graph.outputs)
      readers += port.tensor == link;
    if (readers != 1 || layer.inputs.front() != link)
      return false;
  }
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

bool applies(const Variant &variant, const Site &site) {
  if (site.layers.size() == 1 || variant.covers == Coverage::OneLayer)
    return site.layers.size() == 1 && variant.covers == Coverage::OneLayer &&
           variant.applies(site);
  auto differs = [&](const Layer &layer) {
    return layer.precision != site.layer().precision;
  };
  return site.layers.size() <= maxLayersPerCall &&
         std::ranges::none_of(site.layers, differs) && variant.applies(site) &&
         (variant.covers == Coverage::Chain ? isPrivateChain(site)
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
  for (const Variant *variant : variants)
    if ((!variant->isPromising || variant->isPromising(site)) &&
        applies(*variant, site))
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
  std::vector<Routine> routines;
  if (fallback)
    routines = routinesOf(*fallback, site);
  for (const Variant *variant : variants)
    if (variant != fallback && variant != &referenceVariant &&
        applies(*variant, site))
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
  size_t first = 0;
  for (const Call &call : graph.calls) {
    const Variant *variant = findVariant(call.routine.name);
    if (variant && (tunedHere || variant == &referenceVariant) &&
        applies(*variant, siteOf(graph, first, call.layerCount, target)))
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
