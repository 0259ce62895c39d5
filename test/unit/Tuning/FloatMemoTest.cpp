//===- FloatMemoTest.cpp - Float runs that are remembered -----------------===//

#include "tune/Tuning/Evaluation/FloatMemo.h"

#include "FloatGraph.h"
#include "tune/Support/Progress.h"
#include "tune/Tuning/Analysis/Signature.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <gtest/gtest.h>

namespace tune::tuning {
namespace {

using Needs = SampleVisitor::Needs;

/// `unused` tensors come first, and give all others other numbers.
Entry makeScaling(float factor, int unused = 0) {
  FloatGraph built;
  for (int i = 0; i < unused; ++i)
    built.constant({1}, 0);
  const rt::TensorId input = built.input({1, 64});
  const rt::TensorId result = built.add(
      "binary", {input, built.constant({1, 64}, factor)}, {{"kind", "mul"}});
  built.graph.layers[0].name = "scaled";
  built.graph.inputs[0].name = "x";
  built.graph.outputs = {{"y", result}};
  return {built.graph, {{"", ""}}};
}

struct Seen {
  int calls = 0;
  std::vector<PortBuffers> outputs;
  /// Of the result.
  std::vector<double> squares;
};

class CountingVisitor : public SampleVisitor {
public:
  CountingVisitor(Needs needed, rt::TensorId result, Seen &seen)
      : needed(needed), result(result), seen(seen) {}

  Needs needs() const override { return needed; }
  void afterCall(size_t, rt::TensorId, const void *) override { ++seen.calls; }
  Status commit(const PortBuffers &outputs) override {
    seen.outputs.push_back(outputs);
    for (const auto &[id, own] : moments)
      if (id == result)
        seen.squares.push_back(own.squares);
    return {};
  }

private:
  Needs needed;
  rt::TensorId result;
  Seen &seen;
};

Seen visit(const Entry &entry, Needs needs,
           const std::vector<int64_t> &samples = {0, 1, 2}) {
  const ProgressScope quiet({});
  Seen seen;
  const Result<SampleSet> set = SampleSet::open(
      {&entry, 1}, data::Samples(std::string(data::randomData)));
  EXPECT_TRUE(set && runSamples(*set, 0, samples, 1, "", [&] {
                return std::make_unique<CountingVisitor>(
                    needs, entry.graph.outputs[0].tensor, seen);
              }));
  return seen;
}

TEST(FloatMemo, GivesWhatARunWould) {
  const Seen plain = visit(makeScaling(2), Needs::Moments);
  ASSERT_EQ(plain.squares.size(), 3);
  EXPECT_EQ(visit(makeScaling(2), Needs::Moments).calls, 3);

  FloatMemo memo;
  visit(makeScaling(2), Needs::Calls, {0, 2});
  const Seen recalled = visit(makeScaling(2, /*unused=*/2), Needs::Moments);
  EXPECT_EQ(recalled.calls, 1);
  EXPECT_EQ(recalled.outputs, plain.outputs);
  EXPECT_EQ(recalled.squares, plain.squares);
  EXPECT_EQ(visit(makeScaling(2), Needs::Outputs).outputs, plain.outputs);
  EXPECT_EQ(visit(makeScaling(2), Needs::Calls).calls, 3);
}

TEST(FloatMemo, RunsWhatItDoesNotKnow) {
  FloatMemo memo;
  visit(makeScaling(2), Needs::Outputs);
  EXPECT_EQ(visit(makeScaling(2), Needs::Moments).calls, 3);
  EXPECT_EQ(visit(makeScaling(3), Needs::Moments).calls, 3);
}

TEST(FloatMemo, ForgetsTheOldest) {
  FloatMemo memo(/*mostBytes=*/16384);
  for (int factor = 1; factor <= 20; ++factor)
    visit(makeScaling(static_cast<float>(factor)), Needs::Moments);
  EXPECT_EQ(visit(makeScaling(20), Needs::Moments).calls, 0);
  EXPECT_EQ(visit(makeScaling(1), Needs::Moments).calls, 3);
}

TEST(IdentifyResults, CountsAttributesAndOutputs) {
  const rt::Graph graph = makeScaling(2).graph;
  rt::Graph changed = graph;
  changed.layers[0].op = op::Binary{BinaryKind::Add};
  EXPECT_NE(identifyResults(changed), identifyResults(graph));
  changed = graph;
  changed.outputs[0].tensor = graph.inputs[0].tensor;
  EXPECT_NE(identifyResults(changed), identifyResults(graph));
}

} // namespace
} // namespace tune::tuning
