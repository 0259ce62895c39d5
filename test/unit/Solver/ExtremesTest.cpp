//===- ExtremesTest.cpp - Tests of extremes and samples off scale ---------===//

#include "tune/Solver/Extremes.h"

#include "../Support/TestSupport.h"

#include <cfloat>
#include <cmath>

using namespace tune;
using namespace tune::solver;
using namespace tune::test;
using testing::ElementsAre;
using testing::IsEmpty;
using Values = std::vector<float>;

TEST(ExtremesTest, FindsExtremesAtEveryPosition) {
  for (size_t size = 2; size < 50; ++size) {
    for (size_t at = 0; at < size; ++at) {
      Values values(size, 3);
      values[at] = 2;
      values[(at + 1) % size] = FLT_MAX;
      ASSERT_EQ(valueOf(findExtremes(values)), (Range{2, FLT_MAX}))
          << size << " " << at;
    }
  }
}

TEST(ExtremesTest, RefusesNonFiniteValues) {
  for (float bad : {NAN, INFINITY, -INFINITY}) {
    for (size_t at = 0; at < 37; ++at) {
      Values values(37, 100);
      values[at] = bad;
      EXPECT_EQ(
          errorOf(findExtremes(values)),
          concat("element ", at, std::isnan(bad) ? " is NaN" : " is infinite"));
    }
  }
}

TEST(ExtremesTest, IgnoresTheLowestFloat) {
  EXPECT_EQ(valueOf(findExtremes(Values{-FLT_MAX, -2, 1})), (Range{-2, 1}));
  EXPECT_EQ(valueOf(findExtremes(Values{-FLT_MAX})), noValues);
  EXPECT_EQ(valueOf(findExtremes({})), noValues);
}

TEST(ExtremesTest, ZeroHasNoSign) {
  EXPECT_FALSE(std::signbit(valueOf(findExtremes(Values{-0.0f, 0.0f})).min));
}

TEST(ExtremesTest, MeasuresMagnitudes) {
  EXPECT_EQ(measureMagnitude(Values{-4, 2, 0}, {-4, 2}), (Magnitude{4, 2}));
}

TEST(ExtremesTest, FindsImagesThatWereNotNormalised) {
  std::vector<Magnitude> samples(10, {2.6f, 1});
  EXPECT_THAT(findOffScale(samples).samples, IsEmpty());
  samples[7] = {255, 110};
  samples[2] = {90, 20};
  OffScale found = findOffScale(samples);
  EXPECT_THAT(found.samples, ElementsAre(2, 7));
  EXPECT_EQ(found.peak, 90);
  EXPECT_EQ(found.otherPeak, 2.6f);
}

TEST(ExtremesTest, RarePeaksAndSpreadLoudnessAreNotOffScale) {
  std::vector<Magnitude> samples(10, {0.01f, 0.005f});
  samples[3] = {1, 0.006f};
  EXPECT_THAT(findOffScale(samples).samples, IsEmpty());
  for (int i = 0; i < 10; ++i)
    samples[i] = {std::ldexp(1.0f, i), std::ldexp(0.9f, i)};
  EXPECT_THAT(findOffScale(samples).samples, IsEmpty());
}

TEST(ExtremesTest, AMajorityOrOneOfTwoIsNotOffScale) {
  std::vector<Magnitude> samples(10, {255, 110});
  samples[0] = samples[1] = samples[2] = {1, 0.5f};
  EXPECT_THAT(findOffScale(samples).samples, IsEmpty());
  EXPECT_THAT(findOffScale(std::span(samples).subspan(2, 2)).samples,
              IsEmpty());
}
