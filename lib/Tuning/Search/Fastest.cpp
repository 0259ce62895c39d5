//===- Fastest.cpp - One choice by time for all entry points --------------===//

#include "tune/Tuning/Profiling/Selection.h"
#include "tune/Tuning/Search/Search.h"

#include <algorithm>

namespace tune::tuning {

bool SearchProblem::hasChoice() const {
  return std::ranges::any_of(lead().candidates, [](const PrecisionSet &open) {
    return open.members().size() > 1;
  });
}

bool SearchProblem::hasPins() const {
  return std::ranges::any_of(lead().pins,
                             [](auto pin) { return pin.has_value(); });
}

bool SearchProblem::allowsFloat() const {
  return std::ranges::all_of(facts, [](const SearchEntry &entry) {
    return std::ranges::all_of(entry.candidates, [](const PrecisionSet &open) {
      return open.contains(rt::Precision::F32);
    });
  });
}

void priceTables(SearchProblem &problem) {
  // The share of the time that it would be worth to be rid of all constants.
  constexpr double priceOfSize = 0.1;
  for (size_t entry = 0; entry < problem.entries.size(); ++entry) {
    const rt::Graph &graph = problem.entries[entry].graph;
    SearchEntry &facts = problem.facts[entry];
    double bytes = 0, nanoseconds = 0;
    for (const rt::Tensor &tensor : graph.tensors)
      bytes += tensor.isConstant() ? static_cast<double>(tensor.byteSize()) : 0;
    for (const Timings &timings : facts.profile.layers)
      if (!timings.empty())
        nanoseconds += static_cast<double>(
            std::ranges::min(timings, {}, &Timing::nanoseconds).nanoseconds);
    for (size_t i = 0; i < facts.profile.layers.size(); ++i) {
      const rt::Layer &layer = graph.layers[i];
      if (!layer.op.is(OpKind::Gather) ||
          !facts.candidates[i].contains(rt::Precision::QInt8Dyn))
        continue;
      // A layer that must have the table in f32 leaves nothing to save.
      auto isFloat = [&](size_t layer) {
        return facts.candidates[layer].members() ==
               std::vector{rt::Precision::F32};
      };
      if (facts.candidates[i].contains(rt::Precision::F32) &&
          std::ranges::any_of(findSharers(graph, i, 0), isFloat)) {
        facts.candidates[i] = {{rt::Precision::F32}, "reads a table"};
        continue;
      }
      // Weights of 7 bits would be a second copy.
      for (size_t sharer : findSharers(graph, i, 0))
        for (rt::Precision precision : rt::allPrecisions)
          if (LayerCandidates &open = facts.candidates[sharer];
              infoOf(precision).isNarrow &&
              open.contains(rt::Precision::QInt8Dyn))
            open.erase(precision);
      const double share =
          static_cast<double>(graph.tensors[layer.inputs[0]].byteSize()) /
          bytes;
      for (Timing &timing : facts.profile.layers[i])
        if (rt::precisionOfRoutine(timing.call.routine.name) ==
            rt::Precision::F32)
          timing.nanoseconds += std::llround(priceOfSize * share * nanoseconds);
    }
  }
}

Result<SearchResult> chooseFastest(const SearchProblem &problem) {
  SearchResult result{ModelPrecisions(problem.entries.size())};
  // The last entry point that has a layer decides its precision for all.
  std::map<std::string, rt::Precision> decided;
  for (size_t entry = problem.entries.size(); entry-- > 0;) {
    const rt::Graph &graph = problem.entries[entry].graph;
    Candidates candidates = problem.facts[entry].candidates;
    for (size_t i = 0; i < candidates.size(); ++i)
      if (auto found = decided.find(sharedName(graph.layers[i]));
          found != decided.end() && candidates[i].contains(found->second))
        candidates[i] = {{found->second}, ""};
    const SearchEntry &facts = problem.facts[entry];
    Result<PrecisionChoice> choice = choosePrecisions(
        graph, candidates, facts.profile,
        priceRounding(graph, facts.inputs.sources, facts.profile));
    TUNE_TRY(choice);
    for (size_t i = 0; i < candidates.size(); ++i)
      decided.emplace(sharedName(graph.layers[i]), choice->precisions[i]);
    result.precisions[entry] = std::move(choice->precisions);
    result.exact = result.exact && choice->exact;
  }
  result.unconstrained = result.precisions;
  return result;
}

} // namespace tune::tuning
