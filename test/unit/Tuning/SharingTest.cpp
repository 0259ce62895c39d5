//===- SharingTest.cpp - One decision for all entry points ----------------===//

#include "tune/Tuning/Profiling/Sharing.h"

#include <gtest/gtest.h>

namespace tune::tuning {
namespace {

Timing timing(int64_t vectors, int64_t rows, int64_t nanoseconds) {
  return {{{"cpu/direct", {{"vectors", vectors}, {"rows", rows}}}},
          false,
          nanoseconds};
}

const std::vector<Entry> &twoEntries() {
  static const std::vector<Entry> entries(
      2, {{.layers = {{"dense", op::MatMul()}}}});
  return entries;
}

TEST(SharePacking, KeepsThePackingThatIsBestOverAllSizes) {
  // One vector wins in the first entry, and four are missing from it.
  std::vector<Profile> profiles = {
      {{{timing(1, 4, 10), timing(2, 3, 12)}}},
      {{{timing(4, 2, 5), timing(2, 6, 50), timing(1, 8, 60)}}}};
  sharePacking(twoEntries(), profiles);
  ASSERT_EQ(profiles[0].layers[0].size(), 1);
  ASSERT_EQ(profiles[1].layers[0].size(), 1);
  EXPECT_EQ(profiles[0].layers[0][0].call.routine,
            timing(2, 3, 0).call.routine);
  EXPECT_EQ(profiles[1].layers[0][0].call.routine,
            timing(2, 6, 0).call.routine);
}

TEST(BlendProfiles, GivesASmallSizeAsMuchSayAsTheFirst) {
  Timing chain = timing(2, 3, 999), slowChain = timing(2, 3, 149);
  chain.call.layerCount = slowChain.call.layerCount = 2;
  const Timings blend =
      blendProfiles(twoEntries(), {{{{timing(2, 3, 1100), chain}}},
                                   {{{timing(2, 3, 99), slowChain}}}})
          .layers[0];
  EXPECT_EQ(blend[0].nanoseconds, 550 + 495);
  EXPECT_EQ(blend[1].nanoseconds, 500 + 745);
}

TEST(SumProfiles, AddsTheOthersBestTime) {
  std::vector<Profile> profiles = {{{{timing(2, 3, 12), timing(2, 4, 15)}}},
                                   {{{timing(2, 6, 70), timing(2, 5, 50)}}}};
  Timings sum = sumProfiles(twoEntries(), profiles, 0).layers[0];
  EXPECT_EQ(sum[0].nanoseconds, 62);
  EXPECT_EQ(sum[1].nanoseconds, 65);
}

} // namespace
} // namespace tune::tuning
