//===- TailsTest.cpp - Clipping that samples foretell ---------------------===//

#include "tune/Solver/Tails.h"

#include "tune/Solver/Extremes.h"

#include <algorithm>
#include <cmath>
#include <gtest/gtest.h>
#include <random>

namespace tune::solver {
namespace {

template <typename Distribution>
std::vector<Moments> draw(Distribution distribution, size_t count) {
  std::mt19937 random(0);
  std::vector<Moments> samples(count);
  std::vector<float> values(101);
  for (Moments &sample : samples) {
    std::ranges::generate(values, [&] { return distribution(random); });
    sample = measureMoments(values);
  }
  return samples;
}

Range seenIn(std::span<const Moments> samples) {
  Range range = noValues;
  for (const Moments &sample : samples)
    range = enclose(std::array{range, sample.extremes});
  return range;
}

/// In dB, for a range that holds all the samples.
double predict(const std::vector<Moments> &samples) {
  return -10 * std::log10(predictClipping(samples, seenIn(samples)));
}

TEST(Tails, MeasureEveryValue) {
  const Moments moments =
      measureMoments(std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8, 9, -10});
  EXPECT_EQ(moments.extremes, (Range{-10, 9}));
  EXPECT_EQ(moments.sum, 35);
  EXPECT_EQ(moments.squares, 385);
}

TEST(Tails, ForetellClippingThatNoSampleHas) {
  EXPECT_GT(predict(draw(std::uniform_real_distribution<float>(), 64)), 50);
  EXPECT_GT(predict(draw(std::normal_distribution<float>(), 200)), 35);
  EXPECT_LT(predict(draw(std::student_t_distribution<float>(2), 200)), 20);
  EXPECT_EQ(predictClipping(draw([](auto &) { return 3.F; }, 8), {0, 3}), 0);
}

TEST(Tails, AreTestedOnTheLargestPeaksOfTheHeavierEnd) {
  const auto samples = draw(std::lognormal_distribution<float>(), 64);
  const ClippingTest test = planClippingTest(samples, seenIn(samples));
  EXPECT_EQ(test.range.min, -INFINITY);
  EXPECT_EQ(samples[test.samples.front()].extremes.max, seenIn(samples).max);
  EXPECT_LT(test.range.max, seenIn(samples).max);
  EXPECT_GT(test.noise, 0);
}

} // namespace
} // namespace tune::solver
