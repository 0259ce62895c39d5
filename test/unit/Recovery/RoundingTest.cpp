//===- RoundingTest.cpp - Weight rounding and bias correction -------------===//

#include "Layers.h"
#include "Network.h"
#include "Rounder.h"
#include "tune/Data/NpzWriter.h"

#include <gmock/gmock.h>

#include <filesystem>

#include <unistd.h>

namespace tune::recovery {
namespace {

using testing::ElementsAre;

TEST(Rounder, MakesUpForErrorsAmongInputsThatMoveTogether) {
  std::vector<float> steps = {0.4F, 0.4F};
  Rounder(std::vector<float>{1, 1, 1, 1}, 2, 1000).round(steps, 127, 2);
  EXPECT_THAT(steps, ElementsAre(1, 0));
}

TEST(Rounder, RoundsToTheNearestWhereInputsAreUnrelatedOrStill) {
  for (float variance : {1.0F, 0.0F}) {
    std::vector<float> steps = {0.4F, -2.6F};
    Rounder(std::vector<float>{variance, 0, 0, variance}, 2, 1000)
        .round(steps, 127, 2);
    EXPECT_THAT(steps, ElementsAre(0, -3));
  }
}

TEST(Rounder, KeepsThePinnedStepAndTheLimit) {
  Rounder rounder(std::vector<float>{1, 3, 3, 9}, 2, 1000);
  std::vector<float> steps = {127, -0.4F};
  rounder.round(steps, 127, 0);
  EXPECT_THAT(steps, ElementsAre(127, 0));
  steps = {127, 0.4F};
  rounder.round(steps, 127, 2);
  EXPECT_THAT(steps, ElementsAre(127, 0));
}

struct Case {
  int64_t taps, groups, stride, dilation;
  tuning::Granularity granularity = tuning::Granularity::Channel;
};

/// One conv on inputs that are exact in u8, so that all error is the weights'.
/// They have a mean, and a part that all of a sample's elements share.
class OneConv : public testing::TestWithParam<Case> {
protected:
  void SetUp() override {
    const Case &c = GetParam();
    network.conv(0, 16, c.taps,
                 {{"strides", Integers{c.stride, 1}},
                  {"dilations", Integers{1, c.dilation}}},
                 c.groups);
    model = network.getModel();
    model.precisions[0] = {rt::Precision::QInt8};
    model.inputs[0].granularities = {c.granularity};
    model.inputs[0].ranges[0] = solver::Range{0, 255};

    rt::Shape shape = network.shapeOf(0);
    const int64_t size = rt::elementCount(shape);
    shape[0] = 64;
    auto writer = data::NpzWriter::create(options.data.name(),
                                          {{"x", rt::ElementType::F32, shape}});
    ASSERT_TRUE(writer);
    for (float level : network.draw(shape[0])) {
      std::vector<float> sample = network.draw(size);
      for (float &value : sample)
        value = std::nearbyint(150 + 80 * level + 10 * value);
      ASSERT_TRUE(writer->append(0, sample.data(), size * sizeof(float)));
    }
    ASSERT_TRUE(writer->commit());
  }

  void TearDown() override { std::filesystem::remove(options.data.name()); }

  Network network{{1, 6, 7, 16}};
  Model model;
  Options options{
      data::Samples(concat(testing::TempDir(), "recovery", getpid(), ".npz")),
      1};
};

TEST_P(OneConv, RoundedWeightsHelpAndSurviveQuantization) {
  Outcome rounded = roundWeights(model, options);
  ASSERT_TRUE(rounded && *rounded);
  EXPECT_GT(compare(model, **rounded, options)->gain, 6);

  auto weightsOf = [](const rt::Graph &graph) {
    return graph.tensors[graph.layers.back().inputs[Weights]];
  };
  rt::Tensor plain = weightsOf(buildPlans(model)->front());
  rt::Tensor stored = weightsOf(buildPlans(**rounded)->front());
  rt::Tensor chosen = weightsOf((*rounded)->entries[0].graph);
  ASSERT_EQ(stored.quantization, plain.quantization);
  for (int64_t i = 0; i < stored.size(); ++i)
    ASSERT_NEAR(chosen.values<float>()[i] /
                    stored.quantization.scale(i / (stored.size() / 16)),
                stored.values<int8_t>()[i], 1e-4);
}

TEST_P(OneConv, BiasCorrectionHelpsAtAnyNumberOfJobs) {
  Outcome corrected = correctBias(model, options);
  ASSERT_TRUE(corrected && *corrected);
  EXPECT_GT(compare(model, **corrected, options)->gain, 3);

  options.jobs = 3;
  auto biasOf = [](const Outcome &outcome) {
    const rt::Graph &graph = (*outcome)->entries[0].graph;
    return readOperand(graph, graph.layers[0], Bias);
  };
  EXPECT_EQ(biasOf(correctBias(model, options)), biasOf(corrected));
}

INSTANTIATE_TEST_SUITE_P(Recovery, OneConv,
                         testing::Values(Case{1, 1, 1, 1}, Case{3, 1, 2, 1},
                                         Case{3, 2, 1, 2}, Case{3, 16, 1, 1},
                                         Case{3, 1, 1, 1,
                                              tuning::Granularity::Tensor}));

} // namespace
} // namespace tune::recovery
