//===- IntervalTest.cpp - Tests of confidence intervals -------------------===//

#include "tune/Solver/Interval.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

using namespace tune::solver;

/// The share of 2,000 experiments whose interval holds the true value.
template <typename Experiment>
static double coverage(double truth, Experiment experiment) {
  std::mt19937 random(1);
  int covered = 0;
  for (int i = 0; i < 2000; ++i) {
    Estimate estimate = experiment(random);
    covered += estimate.low <= truth && truth <= estimate.high;
  }
  return covered / 2000.0;
}

TEST(IntervalTest, CoversTheTrueSqnr) {
  for (int samples : {4, 32}) {
    double share = coverage(20, [&](std::mt19937 &random) {
      std::uniform_real_distribution<double> around(0.2, 1.8);
      RatioSums sums;
      for (int i = 0; i < samples; ++i) {
        double loudness = around(random);
        sums.add(100 * loudness, loudness * around(random));
      }
      return estimateDecibels(sums);
    });
    EXPECT_NEAR(share, 0.95, 0.035) << samples;
  }
}

TEST(IntervalTest, OneSampleSaysNothingOfOthers) {
  RatioSums sums;
  sums.add(100, 1);
  EXPECT_EQ(estimateDecibels(sums).value, 20);
  EXPECT_EQ(estimateDecibels(sums).low, -INFINITY);
}

TEST(IntervalTest, IsWilsonsForOneTrialASample) {
  RatioSums sums;
  for (int i = 0; i < 100; ++i)
    sums.add(1, 1);
  EXPECT_NEAR(estimateShare(sums).low, 0.9630, 1e-4);
  EXPECT_EQ(estimateShare(sums).high, 1);
  for (int i = 0; i < 100; ++i)
    sums.add(0, 1);
  EXPECT_NEAR(estimateShare(sums).low, 0.4314, 1e-4);
  EXPECT_NEAR(estimateShare(sums).high, 0.5686, 1e-4);
}

TEST(IntervalTest, CoversTheShareOfTrialsThatFailTogether) {
  double share = coverage(0.9, [](std::mt19937 &random) {
    RatioSums sums;
    for (int i = 0; i < 40; ++i)
      sums.add(std::uniform_int_distribution(80, 100)(random), 100);
    return estimateShare(sums);
  });
  EXPECT_NEAR(share, 0.95, 0.02);
}

TEST(IntervalTest, CoversTheTrueDrop) {
  double share = coverage(0.02, [](std::mt19937 &random) {
    int64_t lost = 0, won = 0;
    for (int i = 0; i < 300; ++i) {
      double draw = std::uniform_real_distribution()(random);
      lost += draw < 0.04;
      won += draw > 0.98;
    }
    return estimateDrop(lost, won, 300);
  });
  EXPECT_NEAR(share, 0.95, 0.02);
  EXPECT_NEAR(estimateDrop(0, 0, 100).high, 0.027, 1e-3);
}
