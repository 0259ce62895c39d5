//===- OutputErrorTest.cpp - Tests of output error measures ---------------===//

#include "tune/Solver/OutputError.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

using namespace tune::solver;
using Values = std::vector<float>;

static double sqnrOf(const Values &reference, const Values &actual) {
  OutputError error;
  error.add(reference, actual);
  return error.sqnr();
}

TEST(OutputErrorTest, PoolsSignalAndNoiseOverSamples) {
  OutputError error;
  error.add(Values{6, 0}, Values{6, 1});
  error.add(Values{0, 8}, Values{0, 8});
  EXPECT_DOUBLE_EQ(error.sqnr(), 20);
  EXPECT_EQ(error.samples(), 2);
}

TEST(OutputErrorTest, IsNeverNaN) {
  EXPECT_EQ(OutputError().sqnr(), INFINITY);
  EXPECT_EQ(sqnrOf({0, 0}, {0, 0}), INFINITY);
  EXPECT_EQ(sqnrOf({0, 0}, {0, 1}), -INFINITY);
  EXPECT_EQ(sqnrOf({1, 2}, {1, NAN}), -INFINITY);
  EXPECT_EQ(sqnrOf({1, INFINITY}, {1, 2}), -INFINITY);
  EXPECT_DOUBLE_EQ(sqnrOf({10, -INFINITY, NAN}, {9, -INFINITY, NAN}), 20);
}

TEST(OutputErrorTest, AveragesCosinesAndAbsoluteErrors) {
  OutputError error;
  error.add(Values{3, 4}, Values{4, 3});
  error.add(Values{0, 0}, Values{0, 0});
  error.add(Values{0, 0}, Values{0, 4});
  EXPECT_DOUBLE_EQ(error.cosine(), (0.96 + 1 + 0) / 3);
  EXPECT_DOUBLE_EQ(error.meanAbsoluteError(), 1);
  error.add(Values{1, 1}, Values{1, NAN});
  EXPECT_DOUBLE_EQ(error.cosine(), 1.96 / 4);
  EXPECT_EQ(error.meanAbsoluteError(), INFINITY);
}

TEST(OutputErrorTest, CountsAgreementAndAccuracyByRow) {
  using Classes = std::vector<int64_t>;
  OutputError error;
  EXPECT_FALSE(error.top1Agreement());
  error.addClasses(Classes{0, 1, 2, 3}, Classes{0, 2, 1, 0});
  EXPECT_FALSE(error.accuracy());
  error.addClasses(Classes{0, 1, 2, 3}, Classes{0, 2, 1, 0},
                   Classes{0, 1, 2, 0});
  EXPECT_EQ(error.top1Agreement()->value, 0.25);
  EXPECT_EQ(error.accuracy()->reference, 0.75);
  EXPECT_EQ(error.accuracy()->actual, 0.5);
  EXPECT_EQ(error.accuracy()->drop.value, 0.25);
  EXPECT_EQ(argMax(Values{NAN, 1, 3, 3, NAN}), 2);
}

TEST(OutputErrorTest, OverallFigureSeesSmallPartsAndSkipsZeros) {
  std::vector<OutputError> outputs(2);
  outputs[0].add(Values{1000, 1}, Values{1001, 0.9F});
  outputs[0].part("large").add(Values{1000}, Values{1001});
  outputs[0].part("small").add(Values{1}, Values{0.9F});
  outputs[1].add(Values{0}, Values{0.01F});
  EXPECT_GT(outputs[0].sqnr(), 59);
  EXPECT_EQ(outputs[0].worstPart()->name, "small");
  EXPECT_NEAR(outputs[0].worstSqnr().value, 20, 1e-3);
  EXPECT_NEAR(overallSqnr(outputs), 23.01, 1e-2);
  outputs[1].add(Values{0}, Values{NAN});
  EXPECT_EQ(overallSqnr(outputs), -INFINITY);
}

TEST(OutputErrorTest, MergingSamplesInOrderGivesTheSameBits) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  OutputError serial, merged;
  for (int sample = 0; sample < 50; ++sample) {
    Values reference, actual;
    for (int i = 0; i < 33; ++i) {
      reference.push_back(normal(random));
      actual.push_back(reference.back() + normal(random));
    }
    OutputError one;
    one.add(reference, actual);
    merged.merge(one);
    serial.add(reference, actual);
  }
  EXPECT_EQ(merged.sqnr(), serial.sqnr());
  EXPECT_EQ(merged.sqnrEstimate().low, serial.sqnrEstimate().low);
  EXPECT_EQ(merged.cosine(), serial.cosine());
  EXPECT_EQ(merged.meanAbsoluteError(), serial.meanAbsoluteError());
}
