//===- AssignmentTest.cpp - Worked examples of assignment -----------------===//

#include "tune/Solver/Assignment.h"

#include "../Support/TestSupport.h"

#include <cmath>

using namespace tune::solver;
using namespace tune::test;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {

constexpr Format f32 = 0, int8 = 1;

/// Tensor 0 is the input, and layer N writes tensor N + 1.
class AssignmentTest : public testing::Test {
protected:
  AssignmentTest() { addTensor().inputFormat = f32; }

  TensorCosts &addTensor() {
    TensorCosts &tensor = problem.tensors.emplace_back();
    tensor.conversion[f32][int8] = tensor.conversion[int8][f32] = 3;
    return tensor;
  }

  /// Adds candidates 2N in f32 and 2N + 1 in int8, and returns the result.
  int addLayer(const std::vector<int> &inputs, double f32Cost,
               double int8Cost) {
    int layer = problem.layerCount++;
    addTensor();
    for (Format format : {f32, int8}) {
      Candidate candidate{{layer},
                          format == f32 ? f32Cost : int8Cost,
                          {},
                          {{layer + 1, format}}};
      for (int input : inputs)
        candidate.reads.push_back({input, format});
      problem.candidates.push_back(candidate);
    }
    return layer + 1;
  }

  void markOutput(int tensor) { problem.tensors[tensor].outputFormat = f32; }
  Assignment solve() { return valueOf(solveAssignment(problem)); }
  std::string refusal() { return errorOf(solveAssignment(problem)); }

  AssignmentProblem problem;
};

TEST_F(AssignmentTest, SolvesAnEmptyGraph) {
  markOutput(0);
  EXPECT_EQ(solve().cost, 0);
}

TEST_F(AssignmentTest, KeepsFloatWhereConversionsEatTheGain) {
  markOutput(addLayer({0}, 10, 5));
  EXPECT_THAT(solve().candidates, ElementsAre(0));
}

TEST_F(AssignmentTest, PaysOnceForAConversionWithManyReaders) {
  for (int i = 0; i < 4; ++i)
    addLayer({0}, 2, 1);
  Assignment result = solve();
  EXPECT_EQ(result.cost, 7);
  EXPECT_THAT(result.conversions, ElementsAre(Conversion{0, f32, int8}));
}

TEST_F(AssignmentTest, TakesAGroupUnlessItHidesWhatIsNeeded) {
  markOutput(addLayer({addLayer({0}, 5, 9)}, 5, 9));
  problem.candidates.push_back({{0, 1}, 1, {{0, f32}}, {{2, f32}}});
  EXPECT_THAT(solve().candidates, ElementsAre(4));
  markOutput(1);
  EXPECT_THAT(solve().candidates, ElementsAre(0, 2));
}

TEST_F(AssignmentTest, TheFirstOfEqualCandidatesWins) {
  addLayer({0}, 2, 9);
  Candidate faster = problem.candidates[0];
  faster.cost = 1;
  problem.candidates.insert(problem.candidates.end(), 2, faster);
  EXPECT_THAT(solve().candidates, ElementsAre(2));
}

TEST_F(AssignmentTest, NamesTheLayerThatCannotRun) {
  problem.layerNames = {"conv"};
  addLayer({0}, infiniteCost, 1);
  problem.tensors[0].conversion[f32][int8] = infiniteCost;
  EXPECT_EQ(refusal(),
            "no routines and conversions fit together near layer 'conv'");
  problem.candidates.pop_back();
  EXPECT_EQ(refusal(), "no routine can run layer 'conv'");
}

TEST_F(AssignmentTest, RefusesMalformedProblems) {
  addLayer({addLayer({0}, 1, 1)}, 1, 1);
  std::pair<Candidate, std::string> cases[] = {
      {{{0}, NAN}, "NaN cost"},
      {{{}, 1}, "covers no layer"},
      {{{2}, 1}, "layer 2"},
      {{{1, 1}, 1}, "layer 1"},
      {{{0}, 1, {{3, f32}}}, "unknown tensor"},
      {{{0}, 1, {{0, maxFormats}}}, "or format"},
      {{{0}, 1, {}, {{0, f32}}}, "already exists"},
      {{{0}, 1, {}, {{2, f32}}}, "no layer in common"}};
  for (const auto &[candidate, message] : cases) {
    problem.candidates.push_back(candidate);
    EXPECT_THAT(refusal(), HasSubstr(message));
    problem.candidates.pop_back();
  }
}

TEST_F(AssignmentTest, IsExactOnThousandsOfLayersThatShareATensor) {
  constexpr int blocks = 2000;
  int last = 0;
  for (int i = 0; i < blocks; ++i) {
    int inner = addLayer({addLayer({last, 0}, 4, 1)}, 4, 1);
    last = addLayer({last, inner}, 1, 2);
  }
  markOutput(last);
  Assignment result = solve();
  EXPECT_TRUE(result.exact);
  EXPECT_EQ(result.cost, 4 * blocks + 6);
}

TEST_F(AssignmentTest, SaysWhenAGraphIsTooWide) {
  constexpr int layers = 60;
  std::vector<int> all = {0};
  for (int i = 0; i < layers; ++i)
    all.push_back(addLayer(all, 4, 1));
  markOutput(all.back());
  Assignment result = solve();
  EXPECT_FALSE(result.exact);
  EXPECT_EQ(result.cost, layers + 6);
}

} // namespace
