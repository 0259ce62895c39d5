//===- SelectionTest.cpp - Precisions against brute force -----------------===//

#include "tune/Tuning/Selection.h"

#include "RandomGraphs.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace tune::tuning {
namespace {

TEST(ChoosePrecisions, EqualsBruteForceUnderTheStorageRule) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    rt::Graph graph = makeGraph(random);
    ASSERT_TRUE(rt::verify(graph));
    Profile profile = makeProfile(graph, random);
    const size_t count = graph.layers.size();
    Pins pins(count);
    pins[random() % count] = F32;
    Candidates candidates = *listCandidates(
        graph, Ranges(graph.tensors.size(), solver::Range{-1, 1}),
        seed % 10 != 0 ? PrecisionSet{F32, QInt8, QInt16x8}
                       : PrecisionSet{QInt8},
        pins);
    Penalties penalties(count);
    for (auto &layer : penalties)
      for (rt::Precision precision : choices)
        layer[precision] = seed % 2 * (random() % 20);

    double best = INFINITY;
    forEachPlan(candidates, [&](const auto &precisions) {
      best = std::min(best, totalCost(graph, profile, precisions, penalties));
    });
    Result<PrecisionChoice> choice =
        choosePrecisions(graph, candidates, profile, penalties);
    ASSERT_TRUE(choice) << seed << ": " << choice.error().message;
    EXPECT_EQ(totalCost(graph, profile, choice->precisions, penalties), best)
        << seed;
    EXPECT_EQ(*predictNanoseconds(graph, choice->precisions, profile),
              totalCost(graph, profile, choice->precisions))
        << seed;
  }
}

TEST(ProfileGraph, TimesAllThatSelectionNeeds) {
  std::mt19937 random(3);
  rt::Graph graph = makeGraph(random);
  Ranges ranges(graph.tensors.size(), solver::Range{-1, 1});
  Candidates candidates = *listCandidates(graph, ranges, PrecisionSet::all(),
                                          Pins(graph.layers.size()));
  Result<Profile> profile = profileGraph(graph, {ranges}, candidates, {});
  ASSERT_TRUE(profile) << profile.error().message;
  Result<PrecisionChoice> choice =
      choosePrecisions(graph, candidates, *profile);
  EXPECT_TRUE(choice) << choice.error().message;
}

} // namespace
} // namespace tune::tuning
