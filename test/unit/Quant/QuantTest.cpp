//===- QuantTest.cpp - Parameters and quantized layers --------------------===//

#include "tune/Quant/Parameters.h"
#include "tune/Quant/QuantizeBlocks.h"
#include "tune/Quant/QuantizeLayer.h"
#include "tune/Runtime/Blocks.h"
#include "tune/Runtime/Session.h"

#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>
#include <random>

namespace tune::quantization {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;

/// A matmul from u8 inputs in `0..inputMax` to f32, yet to be quantized.
rt::Graph makeMatmul(std::vector<float> weights, std::vector<float> bias,
                     float inputMax = 1) {
  int64_t channels = std::ssize(bias);
  int64_t depth = std::ssize(weights) / channels;
  using enum rt::ElementType;
  rt::Graph graph;
  graph.tensors = {
      {"x", U8, {1, depth}, activationParameters(0, inputMax)},
      {"w", F32, {channels, depth}, {}, rt::ownData(std::move(weights))},
      {"b", F32, {channels}, {}, rt::ownData(std::move(bias))},
      {"y", F32, {1, channels}}};
  graph.layers = {{"dense",
                   op::MatMul(),
                   rt::Precision::F32,
                   {0, 1, 2, rt::noTensor},
                   {3}}};
  graph.inputs = {{"x", 0}};
  graph.outputs = {{"y", 3}};
  return graph;
}

/// Quantizes the layer and runs it with every input at its maximum.
std::vector<float> runAtMaximum(rt::Graph graph) {
  Status status = quantizeLayer(graph, graph.layers[0]);
  auto program = status ? rt::Program::prepare(graph, {}) : status.error();
  if (!program) {
    ADD_FAILURE() << program.error().message;
    return {};
  }
  std::vector<uint8_t> input(graph.tensors[0].size(), 255);
  std::vector<float> output(graph.tensors[3].size());
  const void *inputs[] = {input.data()};
  void *outputs[] = {output.data()};
  EXPECT_TRUE(rt::Session::create(*program)->run(inputs, outputs));
  return output;
}

TEST(ActivationParameters, SpanTheRangeAndZero) {
  rt::Quantization parameters = activationParameters(-4.96F, 9.92F);
  EXPECT_FLOAT_EQ(parameters.scale(), 0.05835294F);
  EXPECT_EQ(parameters.zeroPoint, 85);
  EXPECT_EQ(activationParameters(100, 255), (rt::Quantization{{1}, 0}));
  EXPECT_EQ(activationParameters(-255, -100), (rt::Quantization{{1}, 255}));
}

TEST(ActivationParameters, RoundTiesToEven) {
  EXPECT_EQ(activationParameters(-0.5F, 254.5F).zeroPoint, 0);
  EXPECT_EQ(activationParameters(-1.5F, 253.5F).zeroPoint, 2);
  EXPECT_EQ(activationParameters(-2.5F, 252.5F).zeroPoint, 2);
}

TEST(ActivationParameters, AreNormalForDegenerateRanges) {
  for (float end : {0.0F, 1e-42F, FLT_MIN, FLT_MAX}) {
    float scale = activationParameters(-end, end).scale();
    EXPECT_TRUE(std::isnormal(scale) && std::isnormal(1 / scale)) << end;
  }
}

TEST(QuantizeLayer, IsSymmetricForEachChannelWithTiesToEven) {
  rt::Graph graph =
      makeMatmul({127, 0.5, 1.5, -2.5, -254, 1, 3, 5}, {2.5, 7}, 255);
  rt::Layer &layer = graph.layers[0];
  ASSERT_TRUE(quantizeLayer(graph, layer));
  const rt::Tensor &weights = graph.tensors[layer.inputs[1]];
  EXPECT_EQ(weights.quantization, (rt::Quantization{{1, 2}, 0}));
  EXPECT_TRUE(
      std::ranges::equal(weights.values<int8_t>(),
                         std::vector<int>{127, 0, 2, -2, -127, 0, 2, 2}));
  EXPECT_TRUE(std::ranges::equal(
      graph.tensors[layer.inputs[2]].values<int32_t>(), std::vector{2, 4}));
  EXPECT_EQ(graph.tensors[1].type, rt::ElementType::F32);
}

TEST(QuantizeLayer, EmptyAndDenormalChannelsGiveTheirBias) {
  EXPECT_THAT(
      runAtMaximum(makeMatmul({0, 0, 1e-42F, -2e-42F, 0, 0}, {0.3F, -7, 0})),
      ElementsAre(FloatNear(0.3F, 1e-6F), FloatNear(-7, 1e-5F), 0));
}

TEST(QuantizeLayer, WidensTheScaleUntilTheBiasFits) {
  EXPECT_THAT(runAtMaximum(makeMatmul({1e-8F, 2e-8F, 1, 1}, {3, 3})),
              ElementsAre(FloatNear(3, 1e-5F), FloatNear(5, 1e-4F)));
}

TEST(QuantizeLayer, WidensTheScaleUntilALongSumFits) {
  EXPECT_THAT(runAtMaximum(makeMatmul(std::vector<float>(100000, 1), {0})),
              ElementsAre(FloatNear(100000, 1000)));
}

TEST(QuantizeLayer, KeepsTheResultAtAnyMagnitude) {
  std::mt19937 random(1);
  auto draw = [&] {
    return std::ldexp(std::uniform_real_distribution<float>(1, 2)(random),
                      std::uniform_int_distribution(-40, 40)(random));
  };
  for (int trial = 0; trial < 500; ++trial) {
    float weight = draw();
    float bias = draw();
    float input = draw();
    float expected = weight * input + bias;
    EXPECT_THAT(runAtMaximum(makeMatmul({weight}, {bias}, input)),
                ElementsAre(FloatNear(expected, expected / 100)));
  }
}

TEST(QuantizeLayer, NamesTheLayerWhoseValuesCannotBeHeld) {
  auto messageFor = [](rt::Graph graph) {
    Status status = quantizeLayer(graph, graph.layers[0]);
    return status ? "" : status.error().message;
  };
  EXPECT_THAT(messageFor(makeMatmul({NAN}, {0})),
              HasSubstr("layer 'dense': operand 'weights' holds NaN"));
  EXPECT_THAT(messageFor(makeMatmul({1}, {INFINITY})), HasSubstr("'bias'"));
  EXPECT_THAT(messageFor(makeMatmul({FLT_MAX}, {0}, FLT_MAX)),
              HasSubstr("channel 0 are too large"));
}

std::vector<float> roundInBlocks(const std::vector<float> &weights, int bits,
                                 const std::vector<float> &importance = {}) {
  const rt::Tensor stored = quantizeBlocks({"w",
                                            rt::ElementType::F32,
                                            {std::ssize(weights) / 64, 64},
                                            {},
                                            rt::ownData(weights)},
                                           bits, importance);
  std::vector<float> rounded(weights.size());
  rt::widenBlocks(stored.values<uint8_t>().data(), bits, rounded);
  return rounded;
}

TEST(Blocks, EachBitGivesSixDecibelsAndImportantColumnsGetMore) {
  std::mt19937 random(1);
  std::vector<float> weights(6400), importance(64, 1);
  for (float &weight : weights)
    weight = std::normal_distribution<float>(0, 1e-9F)(random);
  importance[5] = importance[40] = 1000;
  auto sqnr = [&](const std::vector<float> &rounded,
                  const std::vector<float> &shares) {
    double signal = 0, noise = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      signal += shares[i % 64] * std::pow(double{weights[i]}, 2);
      noise += shares[i % 64] * std::pow(double{weights[i]} - rounded[i], 2);
    }
    return 10 * std::log10(signal / noise);
  };
  for (int bits : {4, 5, 6, 8})
    EXPECT_GT(sqnr(roundInBlocks(weights, bits), std::vector<float>(64, 1)),
              6 * bits - 3)
        << bits;
  EXPECT_GT(sqnr(roundInBlocks(weights, 4, importance), importance),
            sqnr(roundInBlocks(weights, 4), importance) + 4);
}

TEST(Blocks, WeightsOnAGridAreKept) {
  std::mt19937 random(2);
  for (int bits : {4, 5, 6, 8}) {
    std::vector<float> weights(640);
    for (size_t i = 32; i < weights.size(); ++i) {
      const int half = (1 << (bits - 1)) - static_cast<int>(i / 32 % 4);
      weights[i] = (i / 32 % 3 == 0 ? -0.375F : 0.625F) *
                   static_cast<float>(
                       std::uniform_int_distribution(-half, half - 1)(random));
    }
    EXPECT_EQ(roundInBlocks(weights, bits), weights) << bits;
  }
}

TEST(Blocks, ExtremeWeightsStayFinite) {
  std::vector<float> weights(64, FLT_TRUE_MIN);
  weights[0] = FLT_MAX / 2;
  const std::vector<float> rounded = roundInBlocks(weights, 4);
  EXPECT_NEAR(rounded[0] / weights[0], 1, 0.01);
  EXPECT_EQ(std::ranges::count(rounded, 0), 63);
}

} // namespace
} // namespace tune::quantization
