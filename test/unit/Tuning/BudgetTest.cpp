//===- BudgetTest.cpp - When samples resolve a budget ---------------------===//

#include "tune/Tuning/Evaluation/Budget.h"

#include <gtest/gtest.h>

namespace tune::tuning {
namespace {

/// Against a limit of 40 dB.
Figure sqnrOf(double value, double halfWidth) {
  Figure figure;
  figure.reached = {value, value - halfWidth, value + halfWidth};
  figure.limit = 40;
  return figure;
}

TEST(Budget, AnIntervalPastTheLimitIsUnresolved) {
  EXPECT_TRUE(sqnrOf(41, 1.4).isResolved(1000));
  EXPECT_FALSE(sqnrOf(41, 1.6).isResolved(1000));
}

TEST(Budget, ANarrowIntervalFromFewSamplesNeedsRoomForRareErrors) {
  EXPECT_FALSE(sqnrOf(42.3, 0.7).isResolved(31));
  EXPECT_TRUE(sqnrOf(42.3, 0.7).isResolved(32));
  EXPECT_TRUE(sqnrOf(46.1, 0.7).isResolved(13));
}

} // namespace
} // namespace tune::tuning
