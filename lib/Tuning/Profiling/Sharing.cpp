//===- Sharing.cpp - One decision for all entry points --------------------===//

#include "tune/Tuning/Profiling/Sharing.h"

#include "tune/Runtime/Routines.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace tune::tuning {
namespace {

/// Calls `visit` with each list of timings and a name that it has in every
/// entry point.
template <typename ProfileT, typename Visit>
void forEachList(const rt::Graph &graph, ProfileT &profile, Visit visit) {
  for (size_t i = 0; i < graph.layers.size(); ++i)
    visit(sharedName(graph.layers[i]), profile.layers[i]);
  for (size_t id = 0; id < graph.tensors.size(); ++id) {
    visit("from f32 " + graph.tensors[id].name, profile.quantize[id]);
    visit("between " + graph.tensors[id].name, profile.requantize[id]);
    visit("to f32 " + graph.tensors[id].name, profile.dequantize[id]);
  }
}

/// Equal for timings that are alternatives in every respect.
std::string describeCase(const std::string &list, const Timing &timing) {
  const std::string &routine = timing.call.routine.name;
  return concat(routine.substr(0, routine.find('/')), " ",
                timing.call.layerCount, " ", timing.writesFloat, " ", list);
}

void keepLeast(std::map<std::string, int64_t> &times, const std::string &key,
               int64_t time) {
  int64_t &least = times.try_emplace(key, time).first->second;
  least = std::min(least, time);
}

} // namespace

std::string describePacking(const rt::Routine &routine) {
  return toString(rt::packingOf(routine));
}

void sharePacking(Entries entries, std::span<Profile> profiles) {
  auto forEachWeighted = [&](auto visit) {
    for (size_t entry = 0; entry < entries.size(); ++entry) {
      const std::vector<rt::Layer> &layers = entries[entry].graph.layers;
      for (size_t i = 0; i < layers.size(); ++i)
        if (hasWeights(layers[i]))
          visit(sharedName(layers[i]), profiles[entry].layers[i]);
    }
  };

  // A packing that more entry points have comes first, and then the faster.
  struct Rank {
    int64_t lacking = 0;
    double slowdown = 0;
    auto operator<=>(const Rank &) const = default;
  };
  std::map<std::string, std::map<std::string, Rank>> ranks;
  forEachWeighted([&](const std::string &layer, const Timings &timings) {
    std::map<std::string, std::map<std::string, int64_t>> least;
    for (const Timing &timing : timings)
      keepLeast(least[describeCase(layer, timing)],
                describePacking(timing.call.routine), timing.nanoseconds);
    for (const auto &[name, packings] : least) {
      const int64_t best = std::ranges::min(std::views::values(packings));
      for (const auto &[packing, time] : packings) {
        --ranks[name][packing].lacking;
        ranks[name][packing].slowdown +=
            static_cast<double>(time + 1) / static_cast<double>(best + 1);
      }
    }
  });
  forEachWeighted([&](const std::string &layer, Timings &timings) {
    auto rankOf = [&](const Timing &timing) {
      std::string packing = describePacking(timing.call.routine);
      return std::pair(ranks[describeCase(layer, timing)][packing], packing);
    };
    std::map<std::string, std::pair<Rank, std::string>> best;
    for (const Timing &timing : timings) {
      auto &known =
          best.try_emplace(describeCase(layer, timing), rankOf(timing))
              .first->second;
      known = std::min(known, rankOf(timing));
    }
    std::erase_if(timings, [&](const Timing &timing) {
      return rankOf(timing) != best[describeCase(layer, timing)];
    });
  });
}

Profile sumProfiles(Entries entries, std::span<const Profile> profiles,
                    size_t entry) {
  std::vector<std::map<std::string, int64_t>> others;
  for (size_t other = 0; other < entries.size(); ++other) {
    if (other == entry)
      continue;
    std::map<std::string, int64_t> &least = others.emplace_back();
    forEachList(entries[other].graph, profiles[other],
                [&](const std::string &list, const Timings &timings) {
                  for (const Timing &timing : timings)
                    keepLeast(least, describeCase(list, timing),
                              timing.nanoseconds);
                });
  }
  Profile sum = profiles[entry];
  forEachList(entries[entry].graph, sum,
              [&](const std::string &list, Timings &timings) {
                for (Timing &timing : timings) {
                  // A case that another lacks must not look cheap by that.
                  int64_t own = timing.nanoseconds;
                  for (const auto &least : others) {
                    auto found = least.find(describeCase(list, timing));
                    timing.nanoseconds +=
                        found == least.end() ? own : found->second;
                  }
                }
              });
  return sum;
}

Profile blendProfiles(Entries entries, std::vector<Profile> profiles) {
  auto total = [](const Profile &profile) {
    double sum = 1;
    for (const Timings &timings : profile.layers)
      if (!timings.empty())
        sum += static_cast<double>(
            std::ranges::min(timings, {}, &Timing::nanoseconds).nanoseconds);
    return sum;
  };
  const double share =
      total(profiles.front()) / static_cast<double>(profiles.size());
  for (size_t entry = 0; entry < entries.size(); ++entry)
    forEachList(entries[entry].graph, profiles[entry],
                [factor = share / total(profiles[entry])](const std::string &,
                                                          Timings &timings) {
                  for (Timing &timing : timings)
                    timing.nanoseconds = std::llround(
                        factor * static_cast<double>(timing.nanoseconds));
                });
  return sumProfiles(entries, profiles, 0);
}

} // namespace tune::tuning
