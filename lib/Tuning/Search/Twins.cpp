//===- Twins.cpp - One decision for both branches of a decoder ------------===//

#include "Twins.h"

#include "tune/Runtime/State.h"
#include "tune/Tuning/Analysis/Dataflow.h"

#include <algorithm>

namespace tune::tuning {
namespace {

/// The tokens that are taken to follow each first run.
constexpr int64_t generatedTokens = 32;

void pairBranches(const rt::Graph &graph, SearchEntry &facts) {
  const std::vector<bool> generates = findShownLayers(graph, graph.sizes);
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    if (generates[i])
      continue;
    for (Timing &timing : facts.profile.layers[i])
      timing.nanoseconds /= generatedTokens;
    const rt::Layer &layer = graph.layers[i];
    LayerCandidates &open = facts.candidates[i];
    if (open.members().size() < 2)
      continue;
    for (size_t other : findSharers(graph, i, hasWeights(layer) ? 1 : 0))
      if (generates[other] &&
          graph.layers[other].op.name() == layer.op.name() &&
          std::ranges::all_of(facts.candidates[other].members(),
                              [&](auto own) { return open.contains(own); })) {
        facts.twins[i] = other;
        open = {{open.members().front()}, ""};
        break;
      }
  }
}

} // namespace

void pairBranches(SearchProblem &problem) {
  for (size_t entry = 0; entry < problem.entries.size(); ++entry)
    if (const rt::Graph &graph = problem.entries[entry].graph;
        std::ranges::count(rt::findInputRoles(graph),
                           rt::InputRole::CacheFlag) != 0)
      pairBranches(graph, problem.facts[entry]);
}

ModelPrecisions SearchProblem::tie(ModelPrecisions precisions) const {
  for (size_t entry = 0; entry < facts.size(); ++entry)
    for (auto [twin, other] : facts[entry].twins)
      precisions[entry][twin] = precisions[entry][other];
  return precisions;
}

} // namespace tune::tuning
