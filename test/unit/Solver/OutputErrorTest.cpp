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

TEST(OutputErrorTest, ComparesTop1ByRow) {
  OutputError error;
  error.add(Values{1, 2, 4, 3}, Values{2, 1, 4, 3}, 2);
  EXPECT_EQ(error.top1Agreement(), 0.5);
  EXPECT_EQ(argMax(Values{NAN, 1, 3, 3, NAN}), 2);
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
  EXPECT_EQ(merged.top1Agreement(), serial.top1Agreement());
}
