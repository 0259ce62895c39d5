//===- FusedRoutinesTest.cpp - Routines that cover several layers ---------===//

#include "RoutineSweep.h"

namespace tune::rt::test {
namespace {

/// Bands change no float's bits, so the chain must equal its layers on the same
/// routines.
TEST_P(DynamicRoutines, BandedWithFloatLayers) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    GraphMaker maker(GetParam(), seed);
    maker.rescales = true;
    TensorId x =
        maker.weighted("conv", maker.input({1, 23, 9, 8}), {32, 1, 1, 8});
    maker.precision = Precision::F32;
    x = maker.weighted("conv", x, {32, 2, 2, 1}, {{"groups", Integers{32}}});
    maker.precision = GetParam();
    maker.weighted("conv", x, {8, 1, 1, 32});
    Graph apart = maker.finish(), chain = apart;
    chain.calls = {
        {{concat(toString(GetParam()), "/banded"), {{"rows", 3}}}, 3}};
    const Target target = {*selectIsa(), 1};
    ASSERT_EQ(resolveCalls(chain, target).size(), 1);
    EXPECT_EQ(run(chain, randomInputs(chain, seed), target),
              run(apart, randomInputs(apart, seed), target))
        << seed;
    chain.calls.front().routine.name = "cpu/banded";
    EXPECT_FALSE(verify(chain));
  }
}

TEST_P(Routines, BandedChain) {
  sweep("banded", 60, [](GraphMaker &maker) {
    TensorId x = maker.input({maker.between(1, 2), maker.between(20, 40), 9,
                              maker.oneOf({3, 8, 20})});
    for (int64_t left = maker.between(2, 3); left > 0; --left) {
      int64_t channels = maker.graph.tensors[x].shape[3];
      int64_t taps = maker.between(1, 3), kind = maker.between(0, 2);
      Attributes attributes = {
          {"strides", Integers{maker.oneOf({1, 1, 2, 3}), 1}},
          {"pads",
           Integers{maker.between(0, kind ? 3 : taps - 1), 0, taps - 1, 0}}};
      if (kind == 0) {
        attributes["kind"] = "max";
        attributes["window"] = Integers{taps, 2};
        x = maker.layer("pool", {x}, attributes);
        continue;
      }
      Shape weights = {maker.oneOf({5, 16, 36}), taps, taps, channels};
      if (kind == 1) {
        attributes["groups"] = Integers{channels};
        weights = {channels, taps, taps, 1};
      }
      x = maker.weighted("conv", x, weights, attributes, left == 1);
    }
  });
}

TEST_P(Routines, BandedIntake) {
  const bool quantizes =
      GetParam() == Precision::QInt8 || GetParam() == Precision::QInt16x8;
  sweep("banded", 16, [&](GraphMaker &maker) {
    int64_t batch = maker.between(1, 2), channels = maker.oneOf({3, 17});
    Shape shape = {batch, 60, 600 / channels, channels};
    bool reorders = maker.chance(0.5);
    if (reorders)
      std::rotate(shape.begin() + 1, shape.begin() + 3, shape.end());
    TensorId x = maker.input(shape);
    if (int64_t kind = maker.between(0, reorders ? 2 : 1);
        kind == 0 && quantizes) {
      TensorId real = std::exchange(x, maker.layer("quantize", {x}));
      maker.graph.tensors[real] = {"real", ElementType::F32, shape};
    } else if (kind < 2) {
      for (int64_t &size : shape)
        size = maker.chance(0.5) ? size : 1;
      std::vector<TensorId> operands = {x, maker.input(shape)};
      if (maker.chance(0.5))
        std::swap(operands[0], operands[1]);
      x = maker.layer("binary", operands, {{"kind", "mul"}});
    }
    if (reorders)
      x = maker.layer("transpose", {x},
                      {{"permutation", Integers{0, 2, 3, 1}}});
    int64_t taps = maker.oneOf({1, 3});
    maker.weighted(
        "conv", x, {5, taps, taps, channels},
        {{"strides", Integers{2, 7}}, {"pads", Integers{1, 1, 0, 1}}});
  });
}

TEST_P(DynamicRoutines, BandedRows) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    GraphMaker maker(Precision::F32, seed);
    maker.rescales = true;
    const Shape shape = {maker.between(1, 3), maker.between(1, 9), 32};
    TensorId x = maker.input(shape);
    if (seed % 3 == 0)
      x = maker.layer("norm", {x, maker.floats({32}, 1, 2), noTensor},
                      {{"kind", "layer"}, {"epsilon", Reals{1e-5F}}});
    else if (seed % 3 == 1)
      x = maker.layer("binary", {x, maker.input(shape)}, {{"kind", "mul"}});
    maker.precision = GetParam();
    maker.weighted("matmul", maker.weighted("matmul", x, {64, 32}), {9, 64});
    Graph apart = maker.finish(), chain = apart;
    chain.calls = {{{concat(toString(GetParam()), "/banded"), {{"rows", 4}}},
                    static_cast<uint32_t>(chain.layers.size())}};
    const Target target = {*selectIsa(), 1};
    ASSERT_EQ(resolveCalls(chain, target).size(), 1);
    EXPECT_EQ(run(chain, randomInputs(chain, seed), target),
              run(apart, randomInputs(apart, seed), target))
        << seed;
  }
}

TEST(JointRoutine, EqualsItsMatmuls) {
  for (unsigned seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    Precision precision = allPrecisions[seed % std::size(allPrecisions)];
    GraphMaker maker(precision, seed);
    maker.asymmetricWeights = false;
    int64_t depth = infoOf(precision).blockBits > 0
                        ? maker.oneOf({32, 288})
                        : maker.oneOf({7, 16, 259, 260});
    TensorId x = maker.input({maker.between(1, 2), maker.between(1, 9), depth});
    std::vector<TensorId> results;
    for (int64_t left = maker.between(2, 4); left > 0; --left)
      results.push_back(
          maker.weighted("matmul", x, {maker.oneOf({1, 9, 32, 70}), depth}));
    Graph graph = maker.finish(results);
    Routine odd = {concat(toString(precision), "/joint"),
                   {{"rows", maker.between(0, 5)},
                    {"vectors", maker.between(0, 5)},
                    {"split", maker.between(1, 2)}}};
    checkRoutines(graph, randomInputs(graph, seed), "joint", {odd},
                  sampleOfRuns(seed));
  }
}

} // namespace
} // namespace tune::rt::test
