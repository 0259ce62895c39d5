//===- RangeEstimatorTest.cpp - Tests of histograms and estimators --------===//

#include "tune/Solver/RangeEstimator.h"

#include "../Support/TestSupport.h"
#include "tune/Solver/Extremes.h"

#include <cfloat>
#include <cmath>
#include <random>

using namespace tune;
using namespace tune::solver;
using namespace tune::test;
using Values = std::vector<float>;

static Range fromExtremes(std::string_view method,
                          const std::vector<Range> &extremes) {
  return valueOf(createRangeEstimator(method))->estimate(extremes, {});
}

static Range fromValues(std::string_view method, const Values &values) {
  Histogram histogram;
  histogram.add(values);
  Range extremes = valueOf(findExtremes(values));
  return valueOf(createRangeEstimator(method))
      ->estimate({&extremes, 1}, histogram);
}

static void expectRange(Range found, float min, float max) {
  EXPECT_FLOAT_EQ(found.min, min);
  EXPECT_FLOAT_EQ(found.max, max);
}

/// Heavy tails, with `low` times the scale below 0.
static Values makeTails(size_t count, float low) {
  std::mt19937 random(1);
  Values values(count);
  for (float &value : values) {
    float size = -std::log((static_cast<float>(random()) + 1) / 0x1p32f);
    value = size * std::sqrt(size) * (random() % 2 == 0 ? 1 : -low);
  }
  return values;
}

static double findSquaredError(const Values &values, Range range) {
  double step = (std::max(range.max, 0.0f) - std::min(range.min, 0.0f)) / 255.0;
  double zero = std::nearbyint(-std::min(range.min, 0.0f) / step), sum = 0;
  for (float value : values) {
    double level = std::clamp(std::nearbyint(value / step), -zero, 255 - zero);
    sum += (level * step - value) * (level * step - value);
  }
  return sum;
}

TEST(RangeEstimatorTest, GivesTheWorkedExamplesOfOne) {
  const std::vector<Range> first = {
      {-1, 2}, {-3, 10}, {-2, 4}, {-5, 8}, {-4, 6}};
  expectRange(fromExtremes("minmax", first), -5, 10);
  expectRange(fromExtremes("percentile", first), -4.96f, 9.92f);
  expectRange(fromExtremes("moving_average:moving-avg-batch=2", first), -3.28f,
              9.42f);
  const std::vector<Range> second = {{-0.5, 1}, {-8, 3}, {-1, 100}, {-2, 2}};
  expectRange(
      fromExtremes("percentile:min-percentile=25,max-percentile=75", second),
      -3.5, 27.25);
  expectRange(
      fromExtremes("moving_average:moving_avg_batch=3,moving_avg_const=0.5",
                   second),
      -5, 51);
  expectRange(
      fromExtremes("percentile:min-percentile=0,max-percentile=100", second),
      -8, 100);
}

TEST(HistogramTest, MergesToTheHistogramOfAll) {
  Values values = makeTails(5000, 1);
  values.insert(values.begin(), {0, -0.0f, 1e-42f, FLT_MAX, -FLT_MAX});
  Histogram all, first, second;
  all.add(values);
  first.add(Values{7, 1e20f});
  first.clear();
  first.add(std::span(values).subspan(777));
  second.add(std::span(values).first(777));
  first.merge(second);
  EXPECT_EQ(first.counts(), all.counts());
  EXPECT_EQ(all.counts().front(), (Histogram::Count{0, 3}));
  for (auto [bin, count] : all.counts())
    EXPECT_TRUE(Histogram::isBin(bin)) << bin;
}

TEST(HistogramTest, BarsAscendAndAreCutToTheRange) {
  Histogram histogram;
  histogram.add(Values{6, 6, -1, 0, -3, 500});
  std::vector<Histogram::Bar> bars = histogram.bars({-3, 6});
  ASSERT_EQ(bars.size(), 4);
  EXPECT_EQ(bars[0].low, -3);
  EXPECT_EQ(bars[1].high, -1);
  EXPECT_NEAR(bars[1].low, -1 - 1.0 / 64, 1e-6);
  EXPECT_EQ(bars[2].high, 0);
  EXPECT_EQ(bars[3].high, 6);
  EXPECT_EQ(bars[3].count, 2);
}

TEST(RangeEstimatorTest, HistogramPercentilesAreThoseOfTheElements) {
  Values values = makeTails(50000, 0.3f);
  Range range = fromValues(
      "histogram_percentile:min-percentile=1,max-percentile=99.9", values);
  std::ranges::sort(values);
  EXPECT_NEAR(range.min / values[500], 1, 0.01);
  EXPECT_NEAR(range.max / values[49950], 1, 0.01);
}

TEST(RangeEstimatorTest, MseIsAsGoodAsTryingEveryRange) {
  for (float low : {0.0f, 0.05f, 1.0f}) {
    Values values = makeTails(200000, low);
    Range all = fromValues("minmax", values);
    double least = INFINITY;
    for (float below : {1.0f, 0.9f, 0.75f})
      for (float above : {1.0f, 0.95f, 0.9f, 0.8f, 0.6f})
        least = std::min(least, findSquaredError(values, {all.min * below,
                                                          all.max * above}));
    EXPECT_LE(findSquaredError(values, fromValues("mse", values)),
              least * 1.02);
  }
}

TEST(RangeEstimatorTest, MoreClipWeightClipsLess) {
  Values values = makeTails(200000, 0);
  EXPECT_LT(fromValues("mse:clip-weight=0.1", values).max,
            fromValues("mse", values).max);
  EXPECT_EQ(fromValues("mse:clip-weight=1000000", values),
            fromValues("minmax", values));
}

TEST(RangeEstimatorTest, EntropyCutsATailAndKeepsEvenValues) {
  Values values = makeTails(50000, 1);
  values.push_back(400);
  Range range = fromValues("entropy", values);
  EXPECT_GT(range.max, 8);
  EXPECT_LT(range.max, 100);

  // Far from 0, a cut through all values must not pass for a perfect match.
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = 5 + static_cast<float>(i) / static_cast<float>(values.size());
  EXPECT_NEAR(fromValues("entropy", values).max, 6, 0.05);
}

TEST(RangeEstimatorTest, EveryMethodTakesConstantAndExtremeTensors) {
  for (const char *method : {"minmax", "percentile", "moving_average", "mse",
                             "entropy", "histogram_percentile"}) {
    SCOPED_TRACE(method);
    for (float value : {0.0f, 3.3f, -3.3f, 1e-42f, FLT_MAX})
      expectRange(fromValues(method, Values(9, value)), value, value);
    Range range = fromValues(method, {-3e38f, 0, 1, 3e38f});
    EXPECT_TRUE(std::isfinite(range.min) && std::isfinite(range.max));
  }
}

TEST(RangeEstimatorTest, MethodsHaveOneSpelling) {
  EXPECT_EQ(valueOf(normalizeMethod("moving-average")), "moving_average");
  EXPECT_EQ(valueOf(normalizeMethod(
                "percentile:max_percentile=9.950e1,min-percentile=1")),
            "percentile:max-percentile=99.5");
}

TEST(RangeEstimatorTest, ExplainsWrongMethods) {
  auto errorFor = [](const char *text) {
    return errorOf(normalizeMethod(text));
  };
  EXPECT_EQ(errorFor("min-max"),
            "unknown calibration method 'min-max'; did you mean 'minmax'?");
  EXPECT_EQ(errorFor("mse:weight=2"),
            "unknown mse option 'weight'; did you mean 'clip-weight'?");
  EXPECT_EQ(errorFor("percentile:max-percentile=nan"),
            "max-percentile is 'nan', expected a number from 0 to 100");
  EXPECT_EQ(errorFor("moving_average:moving-avg-batch=1.5"),
            "moving-avg-batch is '1.5', expected an integer from 1 to "
            "1000000000");
  EXPECT_EQ(errorFor("mse:clip-weight=2,clip-weight=2"),
            "clip-weight is given twice");
  for (const char *text :
       {"mse:", "minmax:a=1", "histogram_percentile:min-percentile=100"})
    EXPECT_NE(errorFor(text), "") << text;
}
