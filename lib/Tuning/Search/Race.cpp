//===- Race.cpp - A plan timed whole against the float plan ---------------===//

#include "Race.h"

#include "tune/Runtime/Timing.h"
#include "tune/Tuning/Selection.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tune::tuning {
namespace {

/// The plan with the calls that tune-assign-routines will give it.
Result<rt::Session> prepare(const rt::Graph &floats, const SearchEntry &facts,
                            const Precisions &precisions,
                            const rt::Target &target) {
  Result<rt::Graph> plan = buildPlan(floats, precisions, facts.inputs);
  TUNE_TRY(plan);
  std::vector<Timings> timings;
  size_t next = 0;
  for (const rt::Layer &layer : plan->layers) {
    rt::TensorId result = layer.outputs[0];
    if (result < std::ssize(floats.tensors)) {
      timings.push_back(facts.profile.layers[next++]);
      continue;
    }
    auto list = Profile::conversions(plan->tensors[layer.inputs[0]].type,
                                     plan->tensors[result].type);
    timings.push_back((facts.profile.*list)[layer.inputs[0]]);
  }
  Result<std::vector<rt::Call>> calls = chooseCalls(*plan, timings);
  TUNE_TRY(calls);
  plan->calls = std::move(*calls);
  auto program = rt::Program::prepare(std::move(*plan), target);
  TUNE_TRY(program);
  return rt::Session::create(*program);
}

/// The least milliseconds of each, since other work on the machine only adds
/// time. They take turns, and float, which the profile did not favour, has to
/// lead after all the rounds.
std::optional<std::array<double, 2>> race(rt::Session &plain,
                                          rt::Session &mixed) {
  constexpr int fewestRounds = 2, mostRounds = 15;
  constexpr double clearLead = 1.1;
  std::array<double, 2> least = {INFINITY, INFINITY};
  for (int round = 1; round <= mostRounds; ++round) {
    for (size_t i = 0; i < least.size(); ++i) {
      auto times = rt::timeRuns(i == 0 ? plain : mixed, {}, /*minRuns=*/3,
                                /*seconds=*/0.005);
      if (!times)
        return std::nullopt;
      least[i] = std::min(least[i], std::ranges::min(*times));
    }
    if (round >= fewestRounds && least[0] > clearLead * least[1])
      break;
  }
  return least;
}

} // namespace

ModelPrecisions makeAllFloat(Entries entries) {
  ModelPrecisions precisions;
  for (const Entry &entry : entries)
    precisions.emplace_back(entry.graph.layers.size(), rt::Precision::F32);
  return precisions;
}

Result<bool> isFloatFaster(const SearchProblem &problem,
                           const ModelPrecisions &precisions,
                           const rt::Target &target) {
  const ModelPrecisions floats = makeAllFloat(problem.entries);
  double saved = 0;
  for (size_t i = 0; i < floats.size(); ++i) {
    if (precisions[i] == floats[i])
      continue;
    const rt::Graph &graph = problem.entries[i].graph;
    auto mixed = prepare(graph, problem.facts[i], precisions[i], target);
    TUNE_TRY(mixed);
    auto plain = prepare(graph, problem.facts[i], floats[i], target);
    TUNE_TRY(plain);
    if (auto times = race(*plain, *mixed))
      saved += (*times)[0] - (*times)[1];
  }
  return saved < 0;
}

} // namespace tune::tuning
