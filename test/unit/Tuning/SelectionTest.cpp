//===- SelectionTest.cpp - Precisions against brute force -----------------===//

#include "tune/Tuning/Profiling/Selection.h"

#include "FloatGraph.h"
#include "RandomGraphs.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace tune::tuning {
namespace {

TEST(ChoosePrecisions, EqualsBruteForceUnderTheStorageRule) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    rt::Graph graph = makeGraph(random);
    ASSERT_TRUE(rt::verify(graph));
    Profile profile = makeProfile(graph, random);
    const size_t count = graph.layers.size();
    Pins pins(count);
    pins[random() % count] = F32;
    Candidates candidates = *listCandidates(
        graph, {Ranges(graph.tensors.size(), solver::Range{-1, 1})},
        seed % 10 != 0 ? PrecisionSet{F32, QInt8, QInt16x8}
                       : PrecisionSet{QInt8},
        pins);
    Penalties penalties(count);
    for (auto &layer : penalties)
      for (rt::Precision precision : choices)
        layer[precision] = seed % 2 * (random() % 20);

    double best = INFINITY;
    forEachPlan(candidates, [&](const auto &precisions) {
      best = std::min(best, totalCost(graph, profile, precisions, penalties));
    });
    Result<PrecisionChoice> choice =
        choosePrecisions(graph, candidates, profile, penalties);
    ASSERT_TRUE(choice) << seed << ": " << choice.error().message;
    EXPECT_EQ(totalCost(graph, profile, choice->precisions, penalties), best)
        << seed;
    EXPECT_EQ(*predictNanoseconds(graph, choice->precisions, profile),
              totalCost(graph, profile, choice->precisions))
        << seed;
  }
}

TEST(ProfileGraph, TimesAllThatSelectionNeeds) {
  std::mt19937 random(3);
  rt::Graph graph = makeGraph(random);
  Ranges ranges(graph.tensors.size(), solver::Range{-1, 1});
  Candidates candidates = *listCandidates(graph, {ranges}, PrecisionSet::all(),
                                          Pins(graph.layers.size()));
  Result<Profile> profile =
      profileGraph(graph, {ranges}, candidates, *Device::local(), {});
  ASSERT_TRUE(profile) << profile.error().message;
  Result<PrecisionChoice> choice =
      choosePrecisions(graph, candidates, *profile);
  EXPECT_TRUE(choice) << choice.error().message;
}

/// Profiles a graph for int8, and has a group take 10 ns and a single layer
/// 100. Checks the predicted time, and gives the sizes of the plan's calls.
std::vector<uint32_t> groupAll(const rt::Graph &graph, double expected) {
  PlanInputs inputs;
  for (const rt::Tensor &tensor : graph.tensors)
    inputs.ranges.push_back(tensor.isConstant()
                                ? std::nullopt
                                : std::optional(solver::Range{-1, 1}));
  Candidates candidates =
      *listCandidates(graph, inputs, {QInt8}, Pins(graph.layers.size()));
  Profile profile =
      *profileGraph(graph, inputs, candidates, *Device::local(), {});
  for (auto *lists : {&profile.layers, &profile.quantize})
    for (Timings &timings : *lists)
      for (Timing &timing : timings)
        timing.nanoseconds = timing.call.layerCount == 1 ? 100 : 10;
  const std::vector precisions(graph.layers.size(), QInt8);
  EXPECT_EQ(*predictNanoseconds(graph, precisions, profile), expected);

  // The plan has one conversion, of the input.
  profile.layers.insert(profile.layers.begin(),
                        profile.quantize[graph.inputs[0].tensor]);
  auto calls =
      chooseCalls(*buildPlan(graph, precisions, inputs), profile.layers);
  std::vector<uint32_t> sizes;
  for (const rt::Call &call : *calls)
    sizes.push_back(call.layerCount);
  return sizes;
}

TEST(ProfileGraph, AFirstConvCanQuantizeAndReorderItsInput) {
  FloatGraph made;
  rt::TensorId x = made.add("transpose", {made.input({1, 3, 112, 112})},
                            {{"permutation", rt::Shape{0, 2, 3, 1}}});
  x = made.add("conv",
               {x, made.constant({4, 1, 1, 3}, 1), rt::noTensor, rt::noTensor});
  made.graph.outputs = {{"y", x}};
  EXPECT_EQ(groupAll(made.graph, 10), std::vector<uint32_t>{3});
}

TEST(ProfileGraph, MatmulsOfOneInputCanRunAsOne) {
  FloatGraph made;
  rt::TensorId x = made.input({4, 8});
  for (const char *name : {"q", "k", "v"})
    made.graph.outputs.push_back(
        {name, made.add("matmul", {x, made.constant({8, 8}, 1), rt::noTensor,
                                   rt::noTensor})});
  EXPECT_EQ(groupAll(made.graph, 110), (std::vector<uint32_t>{1, 3}));
}

TEST(BuildPlan, ConversionsDoNotPartSiblings) {
  FloatGraph made;
  rt::TensorId x = made.input({4, 8}), weights = made.constant({8, 8}, 1);
  rt::TensorId q = made.add("matmul", {x, weights, rt::noTensor, rt::noTensor});
  rt::TensorId k = made.add("matmul", {x, weights, rt::noTensor, rt::noTensor});
  made.graph.outputs = {{"y", made.add("binary", {q, k}, {{"kind", "add"}})}};
  PlanInputs inputs{Ranges(made.graph.tensors.size(), solver::Range{-1, 1})};
  Result<rt::Graph> plan =
      buildPlan(made.graph, std::vector{F32, F32, QInt8}, inputs);
  ASSERT_TRUE(plan);
  std::string ops;
  for (const rt::Layer &layer : plan->layers)
    ops += concat(layer.op.name(), " ");
  EXPECT_EQ(ops, "matmul matmul quantize quantize binary ");
}

} // namespace
} // namespace tune::tuning
