//===- Recipe.cpp - Matching a recipe with a graph ------------------------===//

#include "tune/Tuning/Plan/Recipe.h"

#include "tune/Support/Suggest.h"
#include "tune/Tuning/Analysis/Rescaled.h"
#include "tune/Tuning/Plan/Json.h"

#include <algorithm>

namespace tune::tuning {
namespace {

/// The call of each layer that `entry` names.
Result<std::map<std::string, const RecipeCall *>>
indexCalls(const RecipeEntry &entry) {
  std::map<std::string, const RecipeCall *> calls;
  for (const RecipeCall &call : entry.calls)
    for (const std::string &layer : call.layers)
      if (!calls.emplace(layer, &call).second)
        return makeError("layer '", layer, "' is in the recipe twice");
  return calls;
}

std::vector<std::string> layerNames(const rt::Graph &graph) {
  std::vector<std::string> names;
  names.reserve(graph.layers.size());
  for (const rt::Layer &layer : graph.layers)
    names.push_back(throughJson(layer.name));
  return names;
}

/// Whether a quantized source's rounding lies between layers that a recipe of
/// version 0.1.0 runs together.
bool isPartedByRounding(const rt::Graph &graph,
                        const std::vector<std::string> &group,
                        const std::vector<std::string> &names) {
  for (size_t i = 0; i + 1 < group.size(); ++i) {
    size_t at = std::ranges::find(names, group[i]) - names.begin();
    if (at + 3 < names.size() && graph.layers[at + 1].op.is(OpKind::Quantize) &&
        isConversion(graph.layers[at + 2]) && names[at + 3] == group[i + 1])
      return true;
  }
  return false;
}

/// Whether `name` quantized, in version 0.1.0, a quantized source's output that
/// its writer stores as u8.
bool isNowWrittenAsU8(const std::string &name,
                      const std::vector<std::string> &names) {
  constexpr std::string_view suffix = ".quantize";
  return name.ends_with(suffix) &&
         std::ranges::count(names, name.substr(0, name.size() - suffix.size()) +
                                       ".dequantize") != 0;
}

Error missingLayer(const std::string &name) {
  return makeError("the recipe has no call for layer '", name, "'");
}

} // namespace

RecipeEntry makeRecipeEntry(const rt::Graph &graph, int threads,
                            std::string method) {
  RecipeEntry entry{graph.name, hashStructure(graph), graph.tunedFor,
                    threads,    std::move(method),    {}};
  size_t next = 0;
  for (const rt::Call &call : graph.calls) {
    entry.calls.push_back({{}, call.routine});
    for (uint32_t i = 0; i < call.layerCount; ++i)
      entry.calls.back().layers.push_back(graph.layers[next++].name);
  }
  return entry;
}

Result<RecipeEntry> findRecipeEntry(const Recipe &recipe,
                                    const rt::Graph &graph) {
  std::vector<std::string> names;
  for (const RecipeEntry &entry : recipe.entries) {
    names.push_back(entry.name);
    if (entry.name != throughJson(graph.name))
      continue;
    if (std::string hash = hashStructure(graph);
        hash != entry.structure &&
        hashStructure(graph, ClampEnds::Exact) != entry.structure)
      return makeError("the recipe was made for another model or other input "
                       "shapes: its structure is ",
                       entry.structure, ", this model's is ", hash);
    return entry;
  }
  return makeError("the recipe was made for another model: it has no entry '",
                   graph.name, "', only ", quoteNames(names));
}

Result<RecipeEntry> loadRecipeEntry(const std::string &path,
                                    const rt::Graph &graph) {
  Result<Recipe> recipe = loadRecipe(path);
  TUNE_TRY(recipe);
  Result<RecipeEntry> entry = findRecipeEntry(*recipe, graph);
  if (!entry)
    return makeError(path, ": ", entry.error().message);
  return entry;
}

Result<Pins> replayPrecisions(const RecipeEntry &entry,
                              const rt::Graph &graph) {
  auto calls = indexCalls(entry);
  TUNE_TRY(calls);
  Pins pins;
  for (const std::string &name : layerNames(graph)) {
    auto found = calls->find(name);
    if (found != calls->end())
      pins.push_back(rt::precisionOfRoutine(found->second->routine.name));
    else if (isSmoothing(graph.layers[pins.size()]))
      pins.emplace_back(rt::Precision::F32); // It is about to be pruned.
    else
      return missingLayer(name);
  }
  return pins;
}

Result<std::vector<rt::Call>> replayCalls(const RecipeEntry &entry,
                                          const rt::Graph &graph) {
  auto index = indexCalls(entry);
  TUNE_TRY(index);
  const std::vector<std::string> names = layerNames(graph);
  for (const auto &[name, call] : *index)
    if (!std::ranges::count(names, name) && !isNowWrittenAsU8(name, names))
      return makeError("the recipe has a call for '", name,
                       "', which at these precisions is no layer of the model",
                       didYouMean(name, names));

  Dataflow flow = analyzeDataflow(graph);
  std::vector<rt::Call> calls;
  for (size_t i = 0; i < names.size(); i += calls.back().layerCount) {
    auto found = index->find(names[i]);
    if (found == index->end()) {
      if (!isConversion(graph.layers[i]))
        return missingLayer(names[i]);
      calls.push_back({{std::string(toString(graph.layers[i].precision)), {}}});
      continue;
    }
    const RecipeCall &call = *found->second;
    size_t count = call.layers.size();
    if (isPartedByRounding(graph, call.layers, names)) {
      calls.push_back({{std::string(toString(graph.layers[i].precision)), {}}});
      continue;
    }
    if (!isGroup(graph, flow, i, count) ||
        !std::ranges::equal(call.layers, std::span(names).subspan(i, count)))
      return makeError("the recipe groups ", quoteNames(call.layers),
                       ", which are neither a chain of consecutive layers nor "
                       "readers of one input");
    for (const rt::Layer &layer : std::span(graph.layers).subspan(i, count))
      if (layer.precision != rt::precisionOfRoutine(call.routine.name))
        return makeError("the recipe gives '", call.routine.name,
                         "' to layer '", layer.name, "', whose precision is '",
                         toString(layer.precision), "'");
    calls.push_back({call.routine, static_cast<uint32_t>(count)});
  }
  return calls;
}

} // namespace tune::tuning
