//===- Race.cpp - A plan timed whole against the float plan ---------------===//

#include "Race.h"

#include "tune/Runtime/Timing.h"
#include "tune/Tuning/Selection.h"

#include <array>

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

/// Milliseconds of each. They take turns, so that a busy spell hits both.
std::optional<std::array<double, 2>> race(std::array<rt::Session *, 2> rivals) {
  constexpr int fewestRounds = 3, mostRounds = 9;
  constexpr double clearLead = 1.2;
  std::array<std::vector<double>, 2> rounds;
  std::array<double, 2> medians{};
  for (int round = 1; round <= mostRounds; ++round) {
    for (size_t i = 0; i < rivals.size(); ++i) {
      auto times =
          rt::timeRuns(*rivals[i], {}, /*minRuns=*/1, /*seconds=*/0.005);
      if (!times)
        return std::nullopt;
      rounds[i].push_back(rt::median(*times));
      medians[i] = rt::median(rounds[i]);
    }
    if (round >= fewestRounds && (medians[0] > clearLead * medians[1] ||
                                  medians[1] > clearLead * medians[0]))
      break;
  }
  return medians;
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
    if (auto times = race({&*plain, &*mixed}))
      saved += (*times)[0] - (*times)[1];
  }
  return saved < 0;
}

} // namespace tune::tuning
