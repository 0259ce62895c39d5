//===- Table.cpp - Listing and resolving routines -------------------------===//

#include "Routines/Packing.h"
#include "tune/Runtime/Routines.h"

namespace tune::rt {
namespace {

/// The first that applies and is promising is the default.
const Variant *const variants[] = {
    &winogradVariant, &stripsVariant,      &depthwiseVariant,
    &pairsVariant,    &directVariant,      &poolVariant,
    &reduceVariant,   &elementwiseVariant, &transposeVariant,
    &scaledVariant,   &batchMatmulVariant, &attentionVariant,
    &rowVariant,      &viewVariant,        &copyVariant,
    &lookupVariant,   &bandedVariant,      &jointVariant,
    &pickVariant,     &scatterVariant,     &recurrentVariant,
    &controlVariant,  &blocksVariant,      &cachedVariant,
    &referenceVariant};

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
    return layer.precision != precisionInCall(site.graph, layer,
                                              precisionOfCall(site.layers),
                                              site.layers.size());
  };
  return site.layers.size() <= maxLayersPerCall &&
         std::ranges::none_of(site.layers, differs) && variant.applies(site) &&
         (variant.covers == Coverage::Chain ? isPrivateChain(site, readers)
                                            : areSiblings(site));
}

/// The threads of a routine that has no `threads`. It is left out where it can
/// be, so that a model that is run on more threads than it was tuned for uses
/// them.
int defaultThreads(const Site &site) {
  // About ten microseconds, below which a hand-off costs more than it saves.
  constexpr int64_t leastElements = 50'000, macsPerElement = 16;
  int64_t work = site.operand(0).size() + site.result().size();
  for (const Layer &layer : site.layers)
    work += countMacs(site.graph, layer) / macsPerElement;
  return std::min<int64_t>(work < leastElements ? 1 : 3 * work / leastElements,
                           site.target.threads);
}

/// Every thread reads whatever is not split, so that should be the smaller.
int defaultSplit(const Variant &variant, const Site &site) {
  return static_cast<int>(variant.mostSplit == Split::Channels &&
                                  site.operand(1).size() >
                                      site.operand(0).size()
                              ? Split::Channels
                              : Split::Rows);
}

/// Each of `own` with each split, and the first with other thread counts.
std::vector<Parameters> withThreads(const Variant &variant, const Site &site,
                                    std::vector<Parameters> own) {
  int most = site.target.threads, usual = defaultThreads(site);
  if (most == 1 || own.empty() || variant.mostSplit == Split::None)
    return own;
  std::vector<Parameters> all = own;
  if (variant.mostSplit == Split::Channels && usual > 1) {
    all.clear();
    int first = defaultSplit(variant, site);
    // Timed alone, a layer hides what the other split costs a model: large
    // weights that are read twice, or activations that change cores.
    int64_t inputs = site.operand(0).size(), weights = site.operand(1).size();
    bool isClear = weights > 8 * inputs || inputs > 2 * weights;
    for (int split : {first, isClear ? first : 3 - first})
      for (const Parameters &parameters : own)
        all.emplace_back(parameters)["split"] = split;
  }
  for (int threads : {most, most / 2, 1})
    if (threads != usual)
      all.emplace_back(own.front())["threads"] = threads;
  return all;
}

std::vector<Routine> routinesOf(const Variant &variant, const Site &site) {
  std::string name =
      concat(toString(precisionOfCall(site.layers)), "/", variant.name);
  std::vector<Routine> routines;
  for (Parameters &parameters :
       withThreads(variant, site,
                   variant.candidates ? variant.candidates(site)
                                      : std::vector<Parameters>(1))) {
    Routine routine{name, std::move(parameters)};
    if (std::find(routines.begin(), routines.end(), routine) == routines.end())
      routines.push_back(std::move(routine));
  }
  return routines;
}

std::vector<ParameterInfo> parametersOf(const Variant *variant) {
  if (!variant || variant->mostSplit == Split::None)
    return {};
  std::vector all(
      variant->parameters.begin(),
      std::ranges::find(variant->parameters, "", &ParameterInfo::name));
  all.insert(all.end(), {{"threads"}, {"split"}});
  return all;
}

Routine keepParameters(const Routine &routine, bool onlyPacking) {
  Routine kept = {routine.name};
  for (const ParameterInfo &parameter : parametersOf(findVariant(routine.name)))
    if (auto entry = routine.parameters.find(parameter.name);
        entry != routine.parameters.end() &&
        (parameter.affectsPacking || !onlyPacking))
      kept.parameters.insert(*entry);
  return kept;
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

const Variant *findVariant(std::string_view routine) {
  size_t slash = routine.find('/');
  for (const Variant *variant : variants)
    if (slash != routine.npos && routine.substr(slash + 1) == variant->name)
      return variant;
  return nullptr;
}

Routine packingOf(const Routine &routine) {
  return keepParameters(routine, /*onlyPacking=*/true);
}

Routine knownPartOf(const Call &call) {
  const std::string &name = call.routine.name;
  if (!verify(Call{{name}, call.layerCount}))
    return {name.substr(0, name.find('/'))};
  return keepParameters(call.routine, /*onlyPacking=*/false);
}

Status verify(const Call &call) {
  const std::string &name = call.routine.name;
  const Variant *variant = findVariant(name);
  if (!precisionOfRoutine(name))
    return makeError("routine '", name, "' does not start with a precision");
  if (!variant && name.find('/') != name.npos)
    return makeError("routine '", name, "' names no variant of this build");
  if (variant &&
      (variant->covers == Coverage::OneLayer) != (call.layerCount == 1))
    return makeError("routine '", name, "' covers ",
                     call.layerCount == 1 ? "several layers" : "one layer",
                     ", found ", call.layerCount);
  std::string known;
  Parameters unknown = call.routine.parameters;
  for (const ParameterInfo &parameter : parametersOf(variant)) {
    known += concat(known.empty() ? "" : ", ", parameter.name);
    unknown.erase(std::string(parameter.name));
  }
  if (!unknown.empty())
    return makeError("routine '", name, "' has no parameter '",
                     unknown.begin()->first, "', expected ",
                     known.empty() ? "none" : known);
  return {};
}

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

std::unique_ptr<Step> bindStep(const Site &site, const Routine &routine) {
  const Variant &variant = *findVariant(routine.name);
  const Parameters &parameters = routine.parameters;
  std::unique_ptr<Step> step = site.layers.size() == 1 && site.packings[0] &&
                                       site.layer().op.info().hasWeights()
                                   ? site.packings[0]->bind(site, parameters)
                                   : variant.bind(site, parameters);
  auto split = static_cast<Split>(
      readParameter(parameters, "split", defaultSplit(variant, site), 0,
                    static_cast<int>(variant.mostSplit)));
  // To name a split is to ask for threads, however small the layer.
  int usual = std::max(defaultThreads(site), 1 + parameters.contains("split"));
  int threads = readParameter(parameters, "threads", usual, 1,
                              split == Split::None ? 1 : site.target.threads);
  step->tiles = Tiles(step->work(), threads, split);
  return step;
}

} // namespace tune::rt
