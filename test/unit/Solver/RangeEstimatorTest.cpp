//===- RangeEstimatorTest.cpp - Tests of range estimators -----------------===//

#include "tune/Solver/RangeEstimator.h"

#include "../Support/TestSupport.h"

#include <cfloat>
#include <cmath>

using namespace tune;
using namespace tune::solver;
using namespace tune::test;
using Values = std::vector<float>;

static std::unique_ptr<RangeEstimator> minMax() {
  return valueOf(createRangeEstimator("minmax"));
}

TEST(RangeEstimatorTest, FindsExtremesAtEveryPosition) {
  for (size_t size = 2; size < 50; ++size) {
    for (size_t at = 0; at < size; ++at) {
      Values values(size, 3);
      values[at] = 2;
      values[(at + 1) % size] = FLT_MAX;
      auto estimator = minMax();
      ASSERT_TRUE(estimator->observe(values));
      ASSERT_EQ(estimator->range(), (Range{2, FLT_MAX})) << size << " " << at;
    }
  }
}

TEST(RangeEstimatorTest, RefusesNonFiniteValuesAndForgetsTheSample) {
  auto estimator = minMax();
  ASSERT_TRUE(estimator->observe(Values{1, 2}));
  for (float bad : {NAN, INFINITY, -INFINITY}) {
    for (size_t at = 0; at < 37; ++at) {
      Values values(37, 100);
      values[at] = bad;
      EXPECT_EQ(
          errorOf(estimator->observe(values)),
          concat("element ", at, std::isnan(bad) ? " is NaN" : " is infinite"));
    }
  }
  EXPECT_EQ(estimator->range(), (Range{1, 2}));
}

TEST(RangeEstimatorTest, MergesAlsoWhenEmpty) {
  auto all = minMax(), first = minMax(), second = minMax();
  ASSERT_TRUE(all->observe({}));
  EXPECT_EQ(all->range(), std::nullopt);
  ASSERT_TRUE(first->observe(Values{-5, -3}));
  ASSERT_TRUE(second->observe(Values{-4, -1}));
  all->merge(*first);
  all->merge(*minMax());
  all->merge(*second);
  EXPECT_EQ(all->range(), (Range{-5, -1}));
}

TEST(RangeEstimatorTest, ZeroHasNoSign) {
  auto estimator = minMax();
  ASSERT_TRUE(estimator->observe(Values{-0.0f, 0.0f}));
  EXPECT_FALSE(std::signbit(estimator->range()->min));
}

TEST(RangeEstimatorTest, SuggestsAMethod) {
  EXPECT_EQ(errorOf(createRangeEstimator("min-max")),
            "unknown calibration method 'min-max'; did you mean 'minmax'?");
}
