//===- AssignmentPropertyTest.cpp - Assignment against brute force --------===//

#include "tune/Solver/Assignment.h"

#include "../Support/TestSupport.h"

#include <algorithm>
#include <bit>
#include <random>

using namespace tune::solver;
using namespace tune::test;

namespace {

/// Makes graphs with branches, shared tensors, overlapping groups and missing
/// conversions. Costs are whole numbers, so sums are exact and ties common.
/// Tensor 0 is the input, and layer N writes tensor N + 1.
class Generator {
public:
  explicit Generator(int seed) : random(seed), formats(1 + below(3)) {}

  /// If `feasible`, every layer can run in format 0.
  AssignmentProblem make(int layers, bool feasible) {
    problem.layerCount = layers;
    for (int tensor = 0; tensor <= layers; ++tensor)
      addTensor(tensor == layers || below(8) == 0);
    problem.tensors[0].inputFormat = 0;
    inputs.resize(layers);
    for (int layer = 0; layer < layers; ++layer) {
      for (int n = below(3); n >= 0; --n)
        inputs[layer].push_back(below(3) == 0 ? layer : below(layer + 1));
      for (int n = below(3); n >= 0; --n)
        addCandidate({layer}, feasible && n == 0 ? 1 : formats);
      if (layer >= 1 && below(2) == 0)
        addCandidate({layer - 1, layer}, formats);
      if (layer >= 2 && below(3) == 0)
        addCandidate({layer, below(layer - 1), layer - 1}, formats);
    }
    std::ranges::shuffle(problem.candidates, random);
    return problem;
  }

private:
  int below(int limit) { return random() % limit; }

  void addTensor(bool isOutput) {
    TensorCosts &tensor = problem.tensors.emplace_back();
    for (Format from = 0; from < formats; ++from)
      for (Format to = 0; to < formats; ++to)
        tensor.conversion[from][to] = below(6) == 0 ? infiniteCost : below(8);
    if (isOutput)
      tensor.outputFormat = 0;
  }

  void addCandidate(const std::vector<int> &layers, int formatCount) {
    Candidate candidate{layers, static_cast<double>(below(20))};
    for (int layer : layers) {
      for (int tensor : inputs[layer])
        if (std::ranges::count(layers, tensor - 1) == 0)
          candidate.reads.push_back({tensor, below(formatCount)});
      if (layer == std::ranges::max(layers) || below(2) == 0)
        candidate.writes.push_back({layer + 1, below(formatCount)});
    }
    problem.candidates.push_back(candidate);
  }

  std::mt19937 random;
  int formats;
  AssignmentProblem problem;
  std::vector<std::vector<int>> inputs;
};

/// The definition of a plan's cost, sharing no code with the solver.
double costOf(const AssignmentProblem &problem, const std::vector<int> &plan) {
  double cost = 0;
  for (int index : plan)
    cost += problem.candidates[index].cost;
  for (int tensor = 0; tensor < std::ssize(problem.tensors); ++tensor) {
    const TensorCosts &costs = problem.tensors[tensor];
    std::optional<Format> stored = costs.inputFormat;
    std::set<Format> wanted;
    if (costs.outputFormat)
      wanted.insert(*costs.outputFormat);
    for (int index : plan) {
      for (TensorUse use : problem.candidates[index].writes)
        if (use.tensor == tensor)
          stored = use.format;
      for (TensorUse use : problem.candidates[index].reads)
        if (use.tensor == tensor)
          wanted.insert(use.format);
    }
    for (Format format : wanted)
      if (format != stored)
        cost += stored ? costs.conversion[*stored][format] : infiniteCost;
  }
  return cost;
}

/// The least cost over all ways to cover the layers that `plan` leaves open.
double bruteForce(const AssignmentProblem &problem, std::vector<int> plan = {},
                  unsigned covered = 0) {
  int open = std::countr_one(covered);
  if (open == problem.layerCount)
    return costOf(problem, plan);
  double least = infiniteCost;
  plan.push_back(0);
  for (const Candidate &candidate : problem.candidates) {
    unsigned layers = 0;
    for (int layer : candidate.layers)
      layers |= 1u << layer;
    if ((layers >> open & 1) && !(layers & covered))
      least = std::min(least, bruteForce(problem, plan, covered | layers));
    ++plan.back();
  }
  return least;
}

void expectValid(const AssignmentProblem &problem, const Assignment &result) {
  std::vector<int> counts(problem.layerCount);
  double cost = 0;
  for (int index : result.candidates) {
    cost += problem.candidates[index].cost;
    for (int layer : problem.candidates[index].layers)
      ++counts[layer];
  }
  for (auto [tensor, from, to] : result.conversions)
    cost += problem.tensors[tensor].conversion[from][to];
  EXPECT_THAT(counts, testing::Each(1));
  EXPECT_EQ(result.cost, cost);
  EXPECT_EQ(result.cost, costOf(problem, result.candidates));
}

TEST(AssignmentPropertyTest, EqualsBruteForce) {
  int infeasible = 0, grouped = 0;
  for (int seed = 0; seed < 1500; ++seed) {
    SCOPED_TRACE(seed);
    AssignmentProblem problem = Generator(seed).make(1 + seed % 8, false);
    double least = bruteForce(problem);
    auto result = solveAssignment(problem);
    ASSERT_EQ(static_cast<bool>(result), least != infiniteCost);
    if (!result) {
      ++infeasible;
      continue;
    }
    expectValid(problem, *result);
    EXPECT_TRUE(result->exact);
    ASSERT_EQ(result->cost, least);
    grouped += std::ssize(result->candidates) < problem.layerCount;
  }
  EXPECT_GT(infeasible, 50);
  EXPECT_GT(grouped, 200);
}

TEST(AssignmentPropertyTest, TheFallbackIsSoundAndClose) {
  int inexact = 0;
  double found = 0, possible = 0;
  for (int seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    AssignmentProblem problem = Generator(seed).make(7, false);
    double least = bruteForce(problem);
    auto result = solveAssignment(problem, {.maxTableSize = 4});
    ASSERT_EQ(static_cast<bool>(result), least != infiniteCost);
    if (!result)
      continue;
    expectValid(problem, *result);
    if (result->exact) {
      EXPECT_EQ(result->cost, least);
      continue;
    }
    ++inexact;
    found += result->cost;
    possible += least;
  }
  EXPECT_GT(inexact, 200);
  EXPECT_LT(found, 1.1 * possible);
}

TEST(AssignmentPropertyTest, TheFallbackSolvesLargeTangles) {
  int inexact = 0;
  for (int seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    AssignmentProblem problem = Generator(seed).make(300, true);
    Assignment result =
        valueOf(solveAssignment(problem, {.maxTableSize = 256}));
    expectValid(problem, result);
    inexact += !result.exact;
  }
  EXPECT_GT(inexact, 4);
}

} // namespace
