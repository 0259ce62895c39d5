//===- Recipe.cpp - Matching a recipe with a graph ------------------------===//

#include "tune/Tuning/Plan/Recipe.h"

#include "tune/Runtime/OpenSizes.h"
#include "tune/Tuning/Plan/MpqConfig.h"

#include "tune/Runtime/Routines.h"
#include "tune/Support/Suggest.h"
#include "tune/Tuning/Analysis/Rescaled.h"
#include "tune/Tuning/Plan/Json.h"

#include <algorithm>
#include <set>

namespace tune::tuning {
namespace {

/// Whether a pass made the layer. A helper's name ends in its op, and maybe a
/// number.
bool isAdded(const rt::Layer &layer) {
  return isConversion(layer) || isSmoothing(layer) ||
         layer.name.find(concat(":", layer.op.name())) != std::string::npos;
}

std::pair<size_t, size_t> widthsOf(const RecipeCall &call) {
  const rt::PrecisionInfo &info =
      infoOf(*rt::precisionOfRoutine(call.routine.name));
  return {elementSize(info.factors),
          info.blockBits > 0 ? info.blockBits
                             : 8 * elementSize(info.weights) - info.isNarrow};
}

rt::Precision precisionOf(const RecipeCall &call, const rt::Graph &graph,
                          size_t layer) {
  return precisionInCall(graph, graph.layers[layer],
                         *rt::precisionOfRoutine(call.routine.name),
                         call.layers.size());
}

/// The call of each layer; null for one that was added.
Result<std::vector<const RecipeCall *>> matchCalls(const RecipeEntry &entry,
                                                   const rt::Graph &graph,
                                                   const LayerNames &names) {
  std::map<std::string, const RecipeCall *> byName;
  for (const RecipeCall &call : entry.calls)
    for (const std::string &layer : call.layers)
      if (!byName.emplace(layer, &call).second)
        return makeError("layer '", layer, "' is in the recipe twice");
  std::vector<const RecipeCall *> calls(names.size());
  for (size_t i = 0; i < calls.size(); ++i)
    for (const std::string &name : names[i])
      // Of layers that are now fused, the most accurate decides.
      if (auto call = byName.extract(throughJson(name));
          call && !isMovedSlice(names[i], name) &&
          (!calls[i] || widthsOf(*call.mapped()) > widthsOf(*calls[i])))
        calls[i] = call.mapped();
  // With fixed sizes, these are constants or change nothing.
  const std::vector<bool> settled = rt::findSettledTensors(graph);
  auto servesOpenSizes = [&](const rt::Layer &layer) {
    return !graph.sizes.empty() &&
           (settled[layer.outputs[0]] ||
            layer.op.is(OpKind::Reshape, OpKind::Slice));
  };
  for (size_t i = 0; i < calls.size(); ++i) {
    if (calls[i] || isAdded(graph.layers[i]) ||
        servesOpenSizes(graph.layers[i]))
      continue;
    std::vector<std::string> unused;
    unused.reserve(byName.size());
    for (const auto &[name, call] : byName)
      unused.push_back(name);
    return makeError(
        "the recipe has no call for layer '", names[i].front(), "'",
        unused.empty() ? "" : ", but has one for " + quoteNames(unused));
  }
  return calls;
}

} // namespace

RecipeEntry makeRecipeEntry(const rt::Graph &graph, std::string source,
                            int threads, std::string method) {
  // Names are as a file would give them back, which is how they are matched.
  RecipeEntry entry{throughJson(graph.name), std::move(source),
                    graph.tunedFor,          threads,
                    std::move(method),       {}};
  for (const rt::Port &port : graph.inputs)
    if (!graph.sizes.empty())
      entry.inputShapes[throughJson(port.name)] =
          graph.tensors[port.tensor].shape;
  size_t next = 0;
  for (const rt::Call &call : graph.calls) {
    entry.calls.push_back({{}, call.routine});
    for (uint32_t i = 0; i < call.layerCount; ++i)
      entry.calls.back().layers.push_back(
          throughJson(graph.layers[next++].name));
  }
  return entry;
}

Result<RecipeEntry> findRecipeEntry(const RecipeInput &input,
                                    const Entry &model) {
  const Result<Recipe> &recipe = input.get();
  TUNE_TRY(recipe);
  const rt::Graph &graph = model.graph;
  std::vector<std::string> names;
  for (const RecipeEntry &entry : recipe->entries) {
    names.push_back(entry.name);
    if (entry.name != throughJson(graph.name))
      continue;
    if (std::string own = identifyStructure(model);
        !own.starts_with(entry.source) && !entry.source.starts_with(own))
      return makeError(input,
                       ": the recipe was made for another model or other "
                       "input shapes: its source is ",
                       entry.source, ", this model's is ", own);
    return entry;
  }
  return makeError(input,
                   ": the recipe was made for another model: it has no "
                   "entry '",
                   graph.name, "', only ", quoteNames(names));
}

std::vector<std::string> listIgnored(const RecipeEntry &entry,
                                     const LayerNames &names) {
  std::set<std::string> known;
  for (const auto &layer : names)
    for (const std::string &name : layer)
      known.insert(throughJson(name));
  std::vector<std::string> ignored;
  for (const RecipeCall &call : entry.calls) {
    const rt::Routine kept = rt::knownPartOf(
        {call.routine, static_cast<uint32_t>(call.layers.size())});
    if (kept.name != call.routine.name)
      ignored.push_back(concat("the routine '", call.routine.name, "'"));
    else
      for (const auto &[name, value] : call.routine.parameters)
        if (!kept.parameters.contains(name))
          ignored.push_back(concat("the parameter '", name, "'"));
    // With a source, the recipe is known to be this model's.
    for (const std::string &name : call.layers)
      if (entry.source.empty() && name.find(':') == name.npos &&
          !known.contains(name))
        ignored.push_back(concat("the layer '", name, "'"));
  }
  return ignored;
}

Result<Pins> replayPrecisions(const RecipeEntry &entry, const rt::Graph &graph,
                              const LayerNames &names) {
  auto calls = matchCalls(entry, graph, names);
  TUNE_TRY(calls);
  Pins pins;
  for (const RecipeCall *call : *calls)
    pins.emplace_back(call ? precisionOf(*call, graph, pins.size())
                           : rt::Precision::F32);
  return pins;
}

Result<std::vector<rt::Call>> replayCalls(const RecipeEntry &entry,
                                          const rt::Graph &graph,
                                          const LayerNames &names) {
  auto matched = matchCalls(entry, graph, names);
  TUNE_TRY(matched);
  Dataflow flow = analyzeDataflow(graph);
  std::vector<rt::Call> calls;
  for (size_t i = 0; i < names.size(); i += calls.back().layerCount) {
    const RecipeCall *call = (*matched)[i];
    const rt::Layer &layer = graph.layers[i];
    if (call && layer.precision != precisionOf(*call, graph, i))
      return makeError("the recipe gives '", call->routine.name, "' to layer '",
                       layer.name, "', whose precision is '",
                       toString(layer.precision), "'");
    const auto count = static_cast<uint32_t>(call ? call->layers.size() : 0);
    if (call && isGroup(graph, flow, i, count) &&
        std::ranges::count(std::span(*matched).subspan(i, count), call) ==
            count)
      calls.push_back({call->routine, count});
    else
      calls.push_back({{std::string(toString(layer.precision)), {}}});
  }
  return calls;
}

} // namespace tune::tuning
