//===- NumericsTest.cpp - Results that are known in advance ---------------===//

#include "GraphMaker.h"
#include "Harness.h"
#include "tune/Runtime/Ops.h"
#include "tune/Runtime/Timing.h"

#include <cmath>
#include <gmock/gmock.h>

namespace tune::rt::test {
namespace {

Tensor bytes(Shape shape, float scale, int32_t zeroPoint) {
  return {"bytes", ElementType::U8, std::move(shape), {{scale}, zeroPoint}};
}

Tensor floats(Shape shape) {
  return {"floats", ElementType::F32, std::move(shape)};
}

Tensor weights(Shape shape, std::vector<int8_t> values, float scale = 1) {
  return {"weights",
          ElementType::I8,
          std::move(shape),
          {{scale}},
          ownData(std::move(values))};
}

/// One integer layer, whose operands are inputs unless they are constant.
Graph integerLayer(const std::string &op, const std::vector<Tensor> &operands,
                   Tensor result, Attributes attributes = {}) {
  Graph graph;
  Layer layer = {"layer", *readOp(op, attributes), Precision::QInt8};
  for (const Tensor &operand : operands) {
    layer.inputs.push_back(graph.addTensor(operand));
    if (!operand.isConstant())
      graph.inputs.push_back(
          {concat("x", graph.inputs.size()), layer.inputs.back()});
  }
  if (op == "conv" || op == "matmul")
    layer.inputs.resize(4, noTensor);
  layer.outputs = {graph.addTensor(std::move(result))};
  graph.outputs = {{"y", layer.outputs[0]}};
  graph.layers = {layer};
  return graph;
}

void expectEverywhere(const Graph &graph, const Values &inputs,
                      const Reals &expected, std::string_view variant) {
  EXPECT_EQ(run(withReferenceRoutines(graph), inputs, {})[0], expected);
  checkRoutines(graph, inputs, variant);
}

Reals repeat(const Reals &values, int times) {
  Reals all;
  for (int i = 0; i < times; ++i)
    all.insert(all.end(), values.begin(), values.end());
  return all;
}

TEST(Numerics, QuantizeRoundsTiesToEvenInEveryLane) {
  // An odd zero point shows that it is added after rounding.
  Graph graph =
      integerLayer("quantize", {floats({7 * 13})}, bytes({7 * 13}, 1, 11));
  expectEverywhere(graph, {repeat({0.5, 1.5, 2.5, -0.5, -1.5, -2.5, 3.5}, 13)},
                   repeat({11, 13, 13, 11, 9, 9, 15}, 13), "vector");
}

TEST(Numerics, QuantizeSaturates) {
  Graph graph = integerLayer("quantize", {floats({75})}, bytes({75}, 1, 11));
  expectEverywhere(graph,
                   {repeat({1e30F, INFINITY, -1e30F, -INFINITY, -12}, 15)},
                   repeat({255, 255, 0, 0, 0}, 15), "vector");
}

TEST(Numerics, RequantizationRoundsTiesToEven) {
  Graph graph = integerLayer(
      "matmul", {bytes({1, 1}, 1, 0), weights({6, 1}, {1, 3, 5, -1, -3, -5})},
      bytes({1, 6}, 2, 11));
  expectEverywhere(graph, {{1}}, {11, 13, 13, 11, 9, 9}, "direct");
}

TEST(Numerics, LargestSumsAreExact) {
  // Winograd's large tile fits the first depth, and must be refused the second.
  for (int64_t channels : {112, 512}) {
    for (int8_t weight : {127, -128}) {
      int64_t depth = 9 * channels;
      Graph graph = integerLayer(
          "conv",
          {bytes({1, 11, 11, channels}, 1, 0),
           weights({1, 3, 3, channels}, std::vector<int8_t>(depth, weight))},
          floats({1, 9, 9, 1}));
      Values inputs = {Reals(11 * 11 * channels, 255)};
      Reals sums(81, static_cast<float>(depth * 255 * weight));
      expectEverywhere(graph, inputs, sums, "winograd");
      checkRoutines(graph, inputs, "winograd",
                    {{"cpu:qint8/winograd", {{"tile", 4}}}});
    }
  }
}

TEST(Numerics, LargeWeightsAmongSmallOnesAreExact) {
  for (unsigned seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    GraphMaker maker(Precision::QInt8, seed);
    const int64_t taps = maker.oneOf({1, 3}), outputs = maker.oneOf({3, 8, 27});
    const int64_t inputs = maker.between(90, 110), depth = taps * inputs;
    std::vector<int8_t> values(outputs * depth);
    for (int8_t &value : values)
      value = static_cast<int8_t>(maker.between(-20, 20));
    // In places that a kernel may add up in 16 bits, the first and last too.
    for (int64_t count = maker.between(1, 3); count > 0; --count) {
      const int64_t at = maker.between(0, outputs - 1) * depth +
                         maker.oneOf({0, 8, 42, depth - 6});
      const int64_t large = maker.oneOf({-128, -90, -50, 65, 96, 127});
      for (int64_t offset : {0, 1, 4, 5})
        if (maker.chance(0.8))
          values[at + offset] = static_cast<int8_t>(large);
    }
    Graph graph = integerLayer("conv",
                               {bytes({1, 6 + taps, 1, inputs}, 1, 0),
                                weights({outputs, taps, 1, inputs}, values)},
                               floats({1, 7, 1, outputs}));
    Reals image((6 + taps) * inputs);
    for (float &value : image)
      value = maker.chance(0.8) ? 255 : 0;
    checkRoutines(graph, {image}, "direct");
  }
}

TEST(Numerics, PaddingStandsForZero) {
  Graph graph =
      integerLayer("conv",
                   {bytes({1, 2, 2, 1}, 0.5, 100),
                    weights({1, 3, 3, 1}, std::vector<int8_t>(9, 2))},
                   floats({1, 2, 2, 1}), {{"pads", Integers{1, 1, 1, 1}}});
  expectEverywhere(graph, {{101, 102, 103, 104}}, {10, 10, 10, 10}, "direct");
}

TEST(Numerics, ReluHoldsWhereTheRangeIsNegative) {
  Graph graph = integerLayer(
      "matmul", {bytes({1, 1}, 1, 0), weights({2, 1}, {-7, 7})},
      bytes({1, 2}, 1, 128),
      {{"activation", "clamp"}, {"activation_args", Reals{0, INFINITY}}});
  expectEverywhere(graph, {{3}}, {128, 149}, "direct");
}

TEST(Numerics, FloatLayersPassNanOn) {
  GraphMaker maker(Precision::F32, 0);
  TensorId x =
      maker.layer("unary", {maker.input({1, 1, 3, 20})},
                  {{"activation", "clamp"}, {"activation_args", Reals{0, 6}}});
  maker.layer("pool", {x}, {{"kind", "max"}, {"window", Integers{1, 3}}});
  Reals input(60, 1);
  input[20 + 17] = NAN;
  for (Isa isa : availableIsas()) {
    Reals output = run(maker.finish(), {input}, {isa})[0];
    EXPECT_TRUE(std::isnan(output[17]));
    EXPECT_EQ(output[16], 1);
  }
}

/// On inputs that are nearly all 0.9, which each addition rounds the same way.
void expectLongSum(const std::string &op, const std::vector<Shape> &inputs,
                   const Attributes &attributes, const Shape &weights = {}) {
  SCOPED_TRACE(concat(op, " of ", formatShape(inputs[0])));
  GraphMaker maker(Precision::F32, 0);
  std::vector<TensorId> operands;
  Values values;
  for (const Shape &shape : inputs) {
    operands.push_back(maker.input(shape));
    values.emplace_back(elementCount(shape), 0.9F).back() = 1;
  }
  if (!weights.empty())
    operands.push_back(maker.floats(weights, 0.7F, 0.7001F));
  operands.resize(infoOf(*parseEnum<OpKind>(op)).operands.size(), noTensor);
  maker.layer(op, operands, attributes);
  Graph graph = maker.finish();
  Reals expected = run(withReferenceRoutines(graph), values, {})[0];
  for (Isa isa : availableIsas()) {
    Reals actual = run(graph, values, {isa})[0];
    for (size_t i : {size_t{0}, expected.size() / 2, expected.size() - 1})
      EXPECT_NEAR(actual[i] / expected[i], 1, 3e-5) << toString(isa);
  }
}

TEST(Numerics, LongFloatSumsDoNotDrift) {
  Attributes mean = {{"kind", "mean"}, {"axes", Integers{1, 2}}};
  expectLongSum("reduce", {{1, 500, 500, 1}}, mean);
  expectLongSum("reduce", {{1, 100, 100, 83}}, mean);
  expectLongSum("pool", {{1, 301, 300, 3}},
                {{"kind", "average"}, {"window", Integers{300, 300}}});
  expectLongSum("softmax", {{1, 300001}}, {});
  expectLongSum("norm", {{1, 1000001}},
                {{"kind", "rms"}, {"epsilon", Reals{0}}});
  expectLongSum("batch_matmul", {{3, 100001}, {2, 100001}}, {});
  expectLongSum("matmul", {{2, 100001}}, {}, {3, 100001});
  expectLongSum("conv", {{1, 200, 200, 2}}, {{"groups", Integers{2}}},
                {2, 200, 200, 1});
}

TEST(Numerics, LongProductsAgreeWithTheReference) {
  for (unsigned seed = 0; seed < 2; ++seed) {
    GraphMaker maker(Precision::F32, seed);
    maker.weighted(
        "conv", maker.input({1, 3, 4, 1900}), {seed ? 19 : 3, 3, 3, 1900},
        {{"pads", Integers{1, 1, 1, 1}}, {"strides", Integers{1, 2}}});
    Graph graph = maker.finish();
    checkRoutines(graph, randomInputs(graph, seed), "direct", {},
                  sampleOfRuns(seed));
  }
}

/// With a NaN in `place` of the last input, on any routine.
void expectNanRefused(const Graph &graph, size_t place) {
  Values inputs = randomInputs(graph, 0);
  inputs.back()[place] = NAN;
  auto refuses = testing::ThrowsMessage<std::runtime_error>(
      testing::HasSubstr(concat("input '", graph.inputs.back().name,
                                "': element ", place, " is NaN")));
  EXPECT_THAT([&] { run(withReferenceRoutines(graph), inputs, {}); }, refuses);
  for (Isa isa : availableIsas())
    for (int threads : {1, 2})
      EXPECT_THAT(([&] { run(graph, inputs, {isa, threads}); }), refuses);
}

TEST(Numerics, IntegerLayersRefuseNanFromAnInput) {
  for (int64_t size : {3, 75, 60001}) {
    Graph graph =
        integerLayer("quantize", {floats({size})}, bytes({size}, 1, 11));
    expectNanRefused(graph, 0);
    expectNanRefused(graph, size - 1);
  }

  Graph banded = integerLayer("quantize", {floats({1, 9, 9, 1})},
                              bytes({1, 9, 9, 1}, 1, 11));
  banded.layers.push_back(
      {"conv",
       op::Conv(),
       Precision::QInt8,
       {banded.outputs[0].tensor, banded.addTensor(weights({1, 1, 1, 1}, {1})),
        noTensor, noTensor},
       {banded.addTensor(floats({1, 9, 9, 1}))}});
  banded.outputs[0].tensor = banded.layers.back().outputs[0];
  expectNanRefused(withRoutine(banded, {"cpu:qint8/banded"}), 40);

  Graph dynamic = integerLayer(
      "matmul", {floats({4, 2}), weights({1, 2}, {2, 3})}, floats({4, 1}));
  dynamic.layers[0].precision = Precision::QInt8Dyn;
  expectNanRefused(dynamic, 6);

  Tensor sequence = bytes({1, 3, 1}, 1, 0);
  expectNanRefused(
      integerLayer("attention",
                   {sequence, sequence, sequence, floats({1, 1, 1, 3})},
                   sequence, {{"heads", Integers{1}}, {"scale", Reals{1}}}),
      1);
}

/// x / x, which is NaN where x is 0, quantized and dequantized again.
struct ZeroOverZero {
  explicit ZeroOverZero(const Tensor &stored = bytes({2, 3}, 0.125F, 11)) {
    graph.inputs = {{"x", graph.addTensor(floats({2, 3}))}};
    Precision precision = conversionPrecision(ElementType::F32, stored.type);
    quotient = add("quotient", op::Binary{.kind = BinaryKind::Div}, {0, 0},
                   floats({2, 3}));
    rounded = add("rounded", op::Quantize(), {quotient}, stored, precision);
    real = add("real", op::Dequantize(), {rounded}, floats({2, 3}), precision);
  }

  TensorId add(const std::string &name, const Op &op,
               const std::vector<TensorId> &inputs, const Tensor &result,
               Precision precision = Precision::F32) {
    graph.layers.push_back(
        {name, op, precision, inputs, {graph.addTensor(result)}});
    return graph.layers.back().outputs[0];
  }

  Graph giving(TensorId output) {
    graph.outputs = {{"y", output}};
    return graph;
  }

  Graph graph;
  TensorId quotient, rounded, real;
};

void expectOnEveryRoutine(const Graph &graph, const Reals &input,
                          const Reals &expected) {
  auto matches =
      testing::Pointwise(testing::NanSensitiveFloatNear(1e-6), expected);
  EXPECT_THAT(run(withReferenceRoutines(graph), {input}, {})[0], matches);
  for (Isa isa : availableIsas())
    EXPECT_THAT(run(graph, {input}, {isa, 2})[0], matches) << toString(isa);
}

TEST(Numerics, ANanThatFloatLayersMakeReachesTheOutputsThatDependOnIt) {
  for (const Tensor &stored :
       {bytes({2, 3}, 0.125F, 11),
        Tensor{"q", ElementType::I16, {2, 3}, {{0.125F}}}}) {
    ZeroOverZero model(stored);
    expectOnEveryRoutine(model.giving(model.real), {1, 0, 3, 4, 5, 0},
                         {1, NAN, 1, 1, 1, NAN});
    // A softmax is blind to what a whole row shares.
    TensorId shares =
        model.add("shares", op::Softmax(), {model.real}, floats({2, 3}));
    std::vector<float> found =
        run(model.giving(shares), {{0, 0, 0, 1, 2, 3}}, {})[0];
    EXPECT_TRUE(std::isnan(found[0]) && std::isnan(found[1]) &&
                std::isnan(found[2]));
    EXPECT_FLOAT_EQ(found[3], 1.0F / 3);
  }
}

TEST(Numerics, ANanThatNoOutputDependsOnIsHarmless) {
  ZeroOverZero model;
  TensorId row = model.add(
      "row", op::Slice{.starts = {0, 0}, .sizes = {1, 3}, .steps = {1, 1}},
      {model.rounded}, bytes({1, 3}, 0.125F, 11), Precision::QInt8);
  expectOnEveryRoutine(model.giving(row), {1, 2, 3, 0, 0, 0}, {19, 19, 19});

  // The model's own test for NaN sees one in both runs.
  TensorId isNumber = model.add(
      "number", op::Compare{.kind = CompareKind::Equal},
      {model.quotient, model.quotient}, {"b", ElementType::Bool, {2, 3}});
  expectOnEveryRoutine(model.giving(isNumber), {1, 0, 3, 4, 5, 6},
                       {1, 0, 1, 1, 1, 1});
}

TEST(Numerics, ANanFailsTheRunIfAnIntegerOutputDependsOnIt) {
  ZeroOverZero model;
  EXPECT_THAT(
      ([&] { run(model.giving(model.rounded), {{1, 2, 3, 4, 0, 6}}, {}); }),
      testing::ThrowsMessage<std::runtime_error>(
          testing::StrEq("layer 'rounded' reads a NaN, on which element 4 of "
                         "the integer output 'y' depends")));
}

TEST(Numerics, ANanPassesThroughMasksAndScaledRows) {
  ZeroOverZero model;
  TensorId product = model.add(
      "product", op::MatMul(),
      {model.quotient, model.graph.addTensor(weights({1, 3}, {0, 0, 0})),
       noTensor, noTensor},
      floats({2, 1}), Precision::QInt8Dyn);
  expectOnEveryRoutine(model.giving(product), {1, 0, 3, 4, 5, 6}, {NAN, 0});

  auto sequence = [&](std::vector<uint8_t> values) {
    Tensor tensor = bytes({1, std::ssize(values), 1}, 1, 0);
    tensor.data = ownData(std::move(values));
    return model.graph.addTensor(tensor);
  };
  TensorId mask = model.add("mask", op::Reshape{.shape = {1, 1, 2, 3}},
                            {model.quotient}, floats({1, 1, 2, 3}));
  TensorId mixed = model.add(
      "mixed", op::Attention{.heads = 1, .scale = 1},
      {sequence({0, 0}), sequence({1, 2, 3}), sequence({3, 6, 9}), mask},
      floats({1, 2, 1}), Precision::QInt8);
  expectOnEveryRoutine(model.giving(mixed), {1, 2, 3, 0, 5, 6}, {6, NAN});
  expectOnEveryRoutine(model.giving(mixed), {0, 0, 0, 4, 5, 6}, {NAN, 6});
}

TEST(Numerics, TimingOnSeededInputsIgnoresTheirNans) {
  // Some seeded values are negative.
  ZeroOverZero model;
  model.graph.layers[0] = {"root",
                           op::Math{.kind = MathKind::Sqrt},
                           Precision::F32,
                           {0},
                           {model.quotient}};
  auto session =
      Session::create(*Program::prepare(model.giving(model.rounded), {}));
  EXPECT_TRUE(timeRuns(*session, {}, 1, 0));
  Reals input(6, -1);
  EXPECT_FALSE(timeRuns(*session, {{input.data()}}, 1, 0));
}

/// The same layers in f32, on the real values that the integers stand for.
Graph dequantized(Graph graph, Values &inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Quantization &q = graph.tensors[graph.inputs[i].tensor].quantization;
    for (float &value : inputs[i])
      value = (value - q.zeroPoint) * q.scale();
  }
  Layer &layer = graph.layers[0];
  layer.precision = Precision::F32;
  if (layer.op.is(OpKind::MatMul)) {
    Tensor &w = graph.tensors[layer.inputs[1]];
    Reals real(w.size()), bias(w.shape[0]);
    for (int64_t i = 0; i < w.size(); ++i)
      real[i] = (w.values<int8_t>()[i] - w.quantization.zeroPoint) *
                w.quantization.scale(i / w.shape[1]);
    w.data = ownData(real);
    if (layer.inputs[2] != noTensor) {
      Tensor &b = graph.tensors[layer.inputs[2]];
      for (int64_t i = 0; i < b.size(); ++i)
        bias[i] = b.values<int32_t>()[i] * w.quantization.scale(i) *
                  graph.tensors[layer.inputs[0]].quantization.scale();
      b.data = ownData(bias);
    }
  }
  for (Tensor &tensor : graph.tensors) {
    tensor.type = ElementType::F32;
    tensor.quantization = {};
  }
  return graph;
}

TEST(Numerics, CurvesStayCloseOverTheWholeLine) {
  Reals input = {0, 1e-20F, 1e-4F, 87, 88, 1e5F, 1e30F};
  for (int i = 1; i < 2000; ++i)
    input.push_back(i * 0.01F);
  for (size_t i = 0, count = input.size(); i < count; ++i)
    input.push_back(-input[i]);
  for (const char *curve : {"sigmoid", "tanh", "silu", "gelu", "gelu_tanh"}) {
    GraphMaker maker(Precision::F32, 0);
    maker.layer("unary", {maker.input({std::ssize(input)})},
                {{"activation", curve}});
    Graph graph = maker.finish();
    Reals exact = run(withReferenceRoutines(graph), {input}, {})[0];
    Reals portable = run(graph, {input}, {})[0];
    for (size_t i = 0; i < input.size(); ++i)
      ASSERT_NEAR(portable[i], exact[i], 3e-7 * (1 + std::abs(input[i])))
          << curve << " of " << input[i];
    for (Isa isa : availableIsas())
      EXPECT_EQ(run(graph, {input}, {isa})[0], portable) << curve;
  }
}

TEST(Numerics, ExponentialKeepsItsPrecisionToBothEnds) {
  Reals input = {-INFINITY, -200, 88.72F, 88.73F, INFINITY, NAN};
  for (int i = -1040; i < 887; ++i)
    input.push_back(i * 0.1F);
  GraphMaker maker(Precision::F32, 0);
  maker.layer("math", {maker.input({std::ssize(input)})}, {{"kind", "exp"}});
  Graph graph = maker.finish();
  for (Isa isa : availableIsas()) {
    Reals found = run(graph, {input}, {isa})[0];
    for (size_t i = 0; i < input.size(); ++i) {
      auto exact = static_cast<float>(std::exp(double{input[i]}));
      if (found[i] == exact || (std::isnan(found[i]) && std::isnan(exact)))
        continue;
      ASSERT_NEAR(found[i], exact, 4e-7 * exact + 2e-45) << input[i];
    }
  }
}

TEST(Numerics, EachRowHasItsOwnDynamicScale) {
  Graph graph = integerLayer(
      "matmul", {floats({3, 2}), weights({1, 2}, {2, 3}, 0.5)}, floats({3, 1}));
  graph.layers[0].precision = Precision::QInt8Dyn;
  // The first two rows are whole steps of 1/1024 and of 4.
  Values inputs = {{255 / 1024.0F, 1 / 1024.0F, -400, 620, 0, 0}};
  Reals results = run(withReferenceRoutines(graph), inputs, {})[0];
  EXPECT_FLOAT_EQ(results[0], 256.5F / 1024);
  EXPECT_FLOAT_EQ(results[1], 530);
  EXPECT_EQ(results[2], 0);
  checkRoutines(graph, inputs, "scaled");
}

/// A 1x1 conv of two rows of two pixels, whose weights are `first` and 3.
Graph lineConv(int16_t first) {
  Tensor factors = weights({1, 1, 1, 2}, {0, 0}, 0.5);
  factors.type = ElementType::I16;
  factors.data = ownData(std::vector<int16_t>{first, 3});
  Graph graph = integerLayer("conv", {floats({1, 2, 2, 2}), factors},
                             floats({1, 2, 2, 1}));
  graph.layers[0].precision = Precision::QInt16Dyn;
  return graph;
}

TEST(Numerics, EachLineOfPixelsHasItsOwnDynamicScale) {
  // Steps of 1 and of 1/1024. Ties round to even.
  Values inputs = {{-8191, 2, 2.5F, 0.4F, 8191 / 1024.0F, 0, 0, 1 / 1024.0F}};
  const Graph graph = lineConv(2000);
  EXPECT_EQ(run(withReferenceRoutines(graph), inputs, {})[0],
            (Reals{-8190997, 2000, 8191000 / 1024.0F, 1.5F / 1024}));
  checkRoutines(graph, inputs, "scaled");
}

TEST(Numerics, AnInfinitySpoilsItsOwnPixelAlone) {
  const Graph graph = lineConv(2);
  for (const Graph &each : {graph, withReferenceRoutines(graph)}) {
    const Reals results = run(each, {{INFINITY, 0, 1, -8191, 8191, 0, 0, 2}},
                              {*selectIsa(), 1})[0];
    EXPECT_TRUE(std::isnan(results[0]));
    EXPECT_EQ(results[1], -12285.5F);
    EXPECT_EQ(results[2], 8191);
    EXPECT_EQ(results[3], 3);
  }
}

TEST(Numerics, DynamicSumsOf16BitsMustFit32) {
  for (int64_t depth : {8, 9}) {
    Tensor factors = weights({1, depth}, std::vector<int8_t>(depth), 1);
    factors.type = ElementType::I16;
    factors.data = ownData(std::vector<int16_t>(depth, INT16_MIN));
    Graph graph =
        integerLayer("matmul", {floats({1, depth}), factors}, floats({1, 1}));
    graph.layers[0].precision = Precision::QInt16Dyn;
    ASSERT_EQ(static_cast<bool>(verify(graph)), depth == 8);
    if (depth == 8)
      expectEverywhere(graph, {Reals(depth, -8191)}, {8 * 8191 * 32768.0F},
                       "scaled");
  }
}

TEST(Numerics, MaskedKeysGetNoWeight) {
  for (float hidden : {-INFINITY, -3.4028235e38F, -1e4F}) {
    Tensor mask = floats({1, 1, 1, 3});
    mask.data = ownData(Reals{0, hidden, 0});
    Graph graph = integerLayer("attention",
                               {bytes({1, 1, 1}, 1, 0), bytes({1, 3, 1}, 1, 0),
                                bytes({1, 3, 1}, 1, 0), mask},
                               bytes({1, 1, 1}, 1, 0),
                               {{"heads", Integers{1}}, {"scale", Reals{1}}});
    expectEverywhere(graph, {{1}, {5, 200, 5}, {10, 255, 20}}, {15}, "heads");
  }
}

TEST(Numerics, AQueryThatSeesNoKeyGivesZero) {
  Tensor mask = {.shape = {1, 1, 2, 1}, .data = ownData(Reals{0, -INFINITY})};
  Graph graph = integerLayer("attention",
                             {bytes({1, 2, 1}, 1, 0), bytes({1, 2, 1}, 1, 0),
                              bytes({1, 2, 1}, 1, 3), mask},
                             bytes({1, 2, 1}, 1, 7),
                             {{"heads", Integers{1}}, {"scale", Reals{1}}});
  expectEverywhere(graph, {{1, 1}, {5, 5}, {13, 23}}, {22, 7}, "heads");
}

TEST(Numerics, IntegerLayersRoundTheRealResult) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    GraphMaker maker(Precision::QInt8, seed);
    TensorId x = maker.input({1, 4, 4, 6});
    Attributes attributes;
    maker.addRandomActivation(attributes);
    const char *kinds[] = {"add", "sub", "mul", "min", "max", "prelu"};
    switch (seed % 8) {
    case 0:
      maker.weighted("matmul", x, {5, 6});
      break;
    case 1:
      attributes["kind"] = kinds[maker.between(0, 5)];
      maker.layer("binary", {x, maker.input({1, 1, 1, 6})}, attributes);
      break;
    case 2:
      maker.layer("unary", {x}, attributes);
      break;
    case 3:
      maker.layer("concat", {x, maker.input({1, 4, 4, 3})},
                  {{"axis", Integers{3}}});
      break;
    case 4:
      maker.layer("reduce", {x}, {{"kind", "mean"}, {"axes", Integers{1, 3}}});
      break;
    case 5:
      maker.layer("batch_matmul", {x, maker.input({1, 1, 3, 6})});
      break;
    case 6:
      maker.graph = {};
      maker.layer("attention",
                  {maker.input({1, 3, 4}), maker.input({1, 5, 4}),
                   maker.input({1, 5, 6}), noTensor},
                  {{"heads", Integers{2}}, {"scale", Reals{0.2F}}});
      break;
    default:
      maker.layer("pool", {x},
                  {{"kind", "average"}, {"window", Integers{3, 2}}});
    }
    Graph graph = maker.finish();
    Values inputs = randomInputs(graph, seed);
    Reals stored = run(graph, inputs, {})[0];
    Graph inFloat = dequantized(graph, inputs);
    Reals real = run(inFloat, inputs, {})[0];
    const Quantization &q = graph.tensors[graph.outputs[0].tensor].quantization;
    for (size_t i = 0; i < real.size(); ++i) {
      if (q.empty())
        ASSERT_NEAR(stored[i], real[i], 1e-4);
      else
        ASSERT_NEAR(stored[i],
                    std::clamp(real[i] / q.scale() + q.zeroPoint, 0.0F, 255.0F),
                    0.52);
    }
  }
}

} // namespace
} // namespace tune::rt::test
