//===- Race.cpp - A plan timed whole against the float plan ---------------===//

#include "Race.h"

#include "tune/Tuning/Profiling/Selection.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace tune::tuning {
namespace {

/// The constants that would make up for the layer stay as they are, since their
/// values cost no time.
void bypass(rt::Graph &plan, std::vector<Timings> &timings, size_t index) {
  const rt::Layer removed = plan.layers[index];
  for (rt::Layer &layer : plan.layers)
    std::ranges::replace(layer.inputs, removed.outputs[0], removed.inputs[0]);
  for (size_t first = 0; first < index; ++first)
    std::erase_if(timings[first], [&](const Timing &timing) {
      return first + timing.call.layerCount > index;
    });
  plan.layers.erase(plan.layers.begin() + static_cast<ptrdiff_t>(index));
  timings.erase(timings.begin() + static_cast<ptrdiff_t>(index));
}

/// An entry point with the layers and calls that later passes will give it.
Result<rt::Graph> buildRacer(const SearchProblem &problem, size_t entry,
                             const Precisions &precisions,
                             const std::set<std::string> &removed) {
  const rt::Graph &floats = problem.entries[entry].graph;
  const SearchEntry &facts = problem.facts[entry];
  Result<rt::Graph> plan = buildPlan(floats, precisions, facts.inputs);
  TUNE_TRY(plan);
  std::vector<Timings> timings;
  // A conversion may read another, and has the timings of the tensor before
  // both.
  std::vector<rt::TensorId> origins(plan->tensors.size());
  std::iota(origins.begin(), origins.end(), 0);
  size_t next = 0;
  for (const rt::Layer &layer : plan->layers) {
    rt::TensorId result = layer.outputs[0];
    if (result < std::ssize(floats.tensors)) {
      timings.push_back(facts.profile.layers[next++]);
      continue;
    }
    auto list = Profile::conversions(plan->tensors[layer.inputs[0]].type,
                                     plan->tensors[result].type);
    rt::TensorId origin = origins[result] = origins[layer.inputs[0]];
    timings.push_back((facts.profile.*list)[origin]);
  }
  for (size_t index = plan->layers.size(); index-- > 0;)
    if (removed.contains(plan->layers[index].name))
      bypass(*plan, timings, index);
  Result<std::vector<rt::Call>> calls = chooseCalls(*plan, timings);
  TUNE_TRY(calls);
  plan->calls = std::move(*calls);
  return plan;
}

/// Goes by the least time of each, since other work on the machine only adds
/// time. They take turns, and float, which the profile did not favour, has to
/// lead after all the rounds.
Result<RaceTimes> measureBoth(const Device::Timer &plain,
                              const Device::Timer &mixed) {
  constexpr int fewestRounds = 3, mostRounds = 15;
  constexpr double clearLead = 1.1;
  std::array<double, 2> least = {INFINITY, INFINITY};
  for (int round = 1; round <= mostRounds; ++round) {
    for (size_t i = 0; i < least.size(); ++i) {
      auto times = (i == 0 ? plain : mixed)(/*minRuns=*/3,
                                            /*seconds=*/0.005);
      TUNE_TRY(times);
      if (times->empty())
        return RaceTimes();
      least[i] = std::min(least[i], std::ranges::min(*times));
    }
    if (round >= fewestRounds && least[0] > clearLead * least[1])
      break;
  }
  return RaceTimes{least[0], least[1]};
}

} // namespace

ModelPrecisions makeAllFloat(Entries entries) {
  ModelPrecisions precisions;
  for (const Entry &entry : entries)
    precisions.emplace_back(entry.graph.layers.size(), rt::Precision::F32);
  return precisions;
}

Status assignBestRoutines(const SearchProblem &problem,
                          const ModelPrecisions &precisions,
                          std::span<Entry> plans) {
  const std::set<std::string> removed = problem.listRemoved
                                            ? problem.listRemoved(precisions)
                                            : std::set<std::string>();
  for (size_t i = 0; i < plans.size(); ++i) {
    auto racer = buildRacer(problem, i, precisions[i], removed);
    TUNE_TRY(racer);
    auto kindOf = [](const rt::Layer &layer) {
      return std::pair(layer.op.name(), layer.precision);
    };
    if (std::ranges::equal(racer->layers, plans[i].graph.layers, {}, kindOf,
                           kindOf))
      plans[i].graph.calls = std::move(racer->calls);
  }
  return {};
}

Race raceOn(const Device &device, const rt::Target &target) {
  return
      [&device, target](rt::Graph plain, rt::Graph mixed) -> Result<RaceTimes> {
        auto first = device.load(std::move(plain), target);
        TUNE_TRY(first);
        auto second = device.load(std::move(mixed), target);
        TUNE_TRY(second);
        return measureBoth(*first, *second);
      };
}

Result<std::optional<double>> measureSpeedUp(const SearchProblem &problem,
                                             const ModelPrecisions &precisions,
                                             const Race &race) {
  const ModelPrecisions floats = makeAllFloat(problem.entries);
  if (precisions == floats)
    return std::optional<double>();
  std::set<std::string> removedFromPlain, removedFromMixed;
  if (problem.listRemoved) {
    removedFromPlain = problem.listRemoved(floats);
    removedFromMixed = problem.listRemoved(precisions);
  }
  RaceTimes sum;
  for (size_t i = 0; i < floats.size(); ++i) {
    auto plain = buildRacer(problem, i, floats[i], removedFromPlain);
    TUNE_TRY(plain);
    auto mixed = buildRacer(problem, i, precisions[i], removedFromMixed);
    TUNE_TRY(mixed);
    Result<RaceTimes> times = race(std::move(*plain), std::move(*mixed));
    TUNE_TRY(times);
    sum.plain += times->plain;
    sum.mixed += times->mixed;
  }
  return sum.mixed > 0 ? std::optional(sum.plain / sum.mixed) : std::nullopt;
}

} // namespace tune::tuning
