//===- RoutinesTest.cpp - Fast routines against the reference -------------===//
//
// Sizes fall below, on and above every vector width and register tile.
//
//===----------------------------------------------------------------------===//

#include "GraphMaker.h"
#include "Harness.h"
#include "tune/Runtime/Ops.h"

#include <cfloat>
#include <gtest/gtest.h>
#include <numeric>

namespace tune::rt::test {
namespace {

const Integers channelCounts = {1,  2,  3,  4,  5,  7,  8,  9,  15, 16, 17,
                                24, 31, 32, 33, 47, 48, 63, 64, 65, 80, 130};

class Routines : public testing::TestWithParam<Precision> {
protected:
  /// Checks `cases` graphs, each made by `make`.
  template <typename Make>
  void sweep(std::string_view variant, unsigned cases, const Make &make) {
    for (unsigned seed = 0; seed < cases && !HasFailure(); ++seed) {
      SCOPED_TRACE(concat("seed ", seed));
      GraphMaker maker(GetParam(), seed);
      maker.rescales = true;
      make(maker);
      Graph graph = maker.finish();
      checkRoutines(graph, randomInputs(graph, seed), variant,
                    {oddRoutine(maker, variant)}, sampleOfRuns(seed));
    }
  }

  /// Parameters that no listing would give, some of them out of range.
  Routine oddRoutine(GraphMaker &maker, std::string_view variant) {
    return {concat(toString(GetParam()), "/", variant),
            {{"rows", maker.oneOf({-1, 1, 2, 3, 5, INT64_MAX})},
             {"vectors", maker.between(0, 5)},
             {"tile", maker.between(1, 5)},
             {"split", maker.between(1, 3)},
             {"threads", maker.between(2, 4)},
             {"staged", maker.between(0, 1)},
             {"retired", 1}}};
  }

  static Attributes randomWindow(GraphMaker &maker, bool dilated) {
    auto pair = [&](const Integers &values) {
      return Integers{maker.oneOf(values), maker.oneOf(values)};
    };
    Attributes attributes = {{"strides", pair({1, 1, 2, 2, 3, 5})}};
    if (dilated && maker.chance(0.3))
      attributes["dilations"] = pair({1, 2, 3});
    if (maker.chance(0.7))
      attributes["pads"] = Integers{maker.between(0, 3), maker.between(0, 3),
                                    maker.between(0, 3), maker.between(0, 3)};
    return attributes;
  }

  static TensorId randomConv(GraphMaker &maker, int64_t groups, int64_t inputs,
                             int64_t outputs) {
    Attributes attributes = randomWindow(maker, true);
    attributes["groups"] = Integers{groups};
    Shape weights = {groups * outputs, maker.oneOf({1, 1, 2, 3, 3, 5}),
                     maker.oneOf({1, 1, 2, 3, 3, 4, 5, 7}), inputs};
    Integers dilations = attributes.contains("dilations")
                             ? std::get<Integers>(attributes["dilations"])
                             : Integers{1, 1};
    Shape image = {maker.oneOf({1, 1, 2}),
                   (weights[1] - 1) * dilations[0] + maker.between(1, 7),
                   (weights[2] - 1) * dilations[1] + maker.between(1, 11),
                   groups * inputs};
    return maker.weighted("conv", maker.input(image), weights, attributes);
  }

  static Shape randomShape(GraphMaker &maker) {
    Shape shape(maker.between(1, 4));
    for (int64_t &size : shape)
      size = maker.between(1, 5);
    shape.back() = maker.oneOf(channelCounts);
    return shape;
  }

  static void randomMatmul(GraphMaker &maker) {
    int64_t depth = maker.oneOf(channelCounts);
    Shape shape = {maker.between(1, 2), maker.between(1, 13), depth};
    shape.erase(shape.begin(), shape.begin() + maker.between(0, 2));
    maker.weighted("matmul", maker.input(shape),
                   {maker.oneOf(channelCounts), depth});
  }
};

using FloatRoutines = Routines;
using DynamicRoutines = Routines;
using BlockRoutines = Routines;
/// What has no 16-bit form.
using NarrowRoutines = Routines;
using WideRoutines = Routines;

TEST_P(Routines, Conv) {
  sweep("direct", 80, [](GraphMaker &maker) {
    randomConv(maker, 1, maker.oneOf({1, 2, 3, 4, 5, 8, 13}),
               maker.oneOf(channelCounts));
    // Padding that multiplies as 0 is skipped. To sdot, that is 128.
    if (maker.chance(0.4))
      maker.graph.tensors.front().quantization.zeroPoint =
          GetParam() == Precision::QInt8 ? maker.oneOf({0, 0, 128}) : 0;
  });
}

TEST_P(Routines, GroupedConv) {
  sweep("direct", 25, [](GraphMaker &maker) {
    randomConv(maker, maker.between(2, 4), maker.oneOf({1, 3, 4, 8}),
               maker.oneOf({2, 3, 8, 17, 40}));
  });
}

TEST_P(Routines, Matmul) { sweep("direct", 60, randomMatmul); }

TEST_P(DynamicRoutines, Matmul) { sweep("scaled", 120, randomMatmul); }

TEST_P(DynamicRoutines, PointwiseConv) {
  sweep("scaled", 60, [](GraphMaker &maker) {
    int64_t depth = maker.oneOf({3, 16, 24, 40, 96, 288, 2080});
    maker.weighted("conv",
                   maker.input({maker.between(1, 2), maker.between(1, 7),
                                maker.between(1, 9), depth}),
                   {maker.oneOf(channelCounts), 1, 1, depth});
  });
}

TEST_P(DynamicRoutines, DenseConv) {
  sweep("scaled", 20, [](GraphMaker &maker) {
    randomConv(maker, 1, maker.oneOf({16, 17, 24}), maker.oneOf({64, 67}));
  });
}

TEST_P(DynamicRoutines, Table) {
  sweep("lookup", 20, [](GraphMaker &maker) {
    TensorId x = maker.input({1, maker.oneOf(channelCounts)});
    maker.weighted("matmul", x,
                   {maker.between(1, 9), maker.graph.tensors[x].shape[1]});
    TensorId table = maker.graph.layers.back().inputs[1];
    maker.graph.layers.clear();
    maker.layer("gather",
                {table, maker.indices<int64_t>(
                            {2, 5}, maker.graph.tensors[table].shape[0])},
                {{"axis", Integers{0}}});
    maker.graph.tensors.back().quantization = {};
  });
}

TEST_P(BlockRoutines, Matmul) {
  sweep("blocks", 40, [](GraphMaker &maker) {
    const int64_t depth = maker.oneOf({32, 64, 96, 544});
    maker.weighted(
        "matmul",
        maker.input({maker.oneOf({1, 1, 2, 4, 5, 6, 7, 13, 25}), depth}),
        {maker.oneOf(channelCounts), depth});
  });
}

TEST_P(BlockRoutines, EqualInputsSaturateNoSum) {
  for (float value : {-3.0F, 3.0F}) {
    GraphMaker maker(GetParam(), 1);
    maker.residuals = false;
    maker.weighted("matmul", maker.input({7, 256}), {40, 256});
    checkRoutines(maker.finish(), {Reals(7 * 256, value)}, "blocks");
  }
}

TEST_P(BlockRoutines, Table) {
  sweep("lookup", 5, [](GraphMaker &maker) {
    maker.weighted("matmul", maker.input({1, 96}), {7, 96});
    const TensorId table = maker.graph.layers.back().inputs[1];
    maker.graph.layers.clear();
    maker.layer("gather", {table, maker.indices<int64_t>({2, 5}, 7)},
                {{"axis", Integers{0}},
                 {"weight_bits", Integers{infoOf(GetParam()).blockBits}}});
  });
}

TEST_P(FloatRoutines, CachedAttention) {
  sweep("cached", 60, [](GraphMaker &maker) {
    const int64_t batch = maker.between(1, 2), keyHeads = maker.between(1, 2),
                  heads = keyHeads * maker.oneOf({1, 3, 30}),
                  queries = maker.oneOf({1, 1, 5, heads > 9 ? 2 : 70}),
                  past = maker.oneOf({0, 1, 15, 64, 131}),
                  size = maker.oneOf({2, 8, 18}),
                  valueSize = maker.oneOf({1, 8, 19, 70}),
                  keys = past + queries;
    std::vector<TensorId> inputs = {
        maker.input({batch, queries, heads * size}),
        maker.input({batch, queries, keyHeads * size}),
        maker.input({batch, queries, keyHeads * valueSize})};
    inputs.resize(8, noTensor);
    if (maker.chance(0.8)) {
      const Shape shape = {maker.oneOf({1, batch}), maker.oneOf({1, heads}),
                           maker.oneOf({1, queries, queries}), keys};
      inputs[3] = maker.floats(shape, -5, 0);
      // Rows end early, and some are masked throughout.
      Tensor &mask = maker.graph.tensors[inputs[3]];
      Reals values(mask.values<float>().begin(), mask.values<float>().end());
      for (auto row = values.begin(); row != values.end(); row += keys)
        std::fill(row + maker.between(0, keys * 3 / 4), row + keys,
                  maker.chance(0.5) ? -INFINITY : -FLT_MAX);
      mask.data = ownData(std::move(values));
    }
    for (int i = 0; i < 2 && past > 0; ++i)
      inputs[4 + i] =
          maker.input({batch, keyHeads, past, i == 0 ? size : valueSize});
    if (const int64_t items = maker.oneOf({0, 1, batch}))
      for (int i : {6, 7})
        inputs[i] = maker.floats({items, queries, size}, -1, 1);
    maker.layer("cached_attention", inputs,
                {{"heads", Integers{heads}}, {"scale", Reals{0.1F}}});
  });
}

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
    chain.calls = {{{"cpu:qint8dyn/banded", {{"rows", 3}}}, 3}};
    const Target target = {*selectIsa(), 1};
    ASSERT_EQ(resolveCalls(chain, target).size(), 1);
    EXPECT_EQ(run(chain, randomInputs(chain, seed), target),
              run(apart, randomInputs(apart, seed), target))
        << seed;
    chain.calls.front().routine.name = "cpu/banded";
    EXPECT_FALSE(verify(chain));
  }
}

TEST_P(NarrowRoutines, BatchMatmul) {
  sweep("packing", 40, [](GraphMaker &maker) {
    int64_t depth = maker.oneOf({1, 2, 7, 16, 33});
    TensorId lhs = maker.input({maker.oneOf({1, 2}), maker.oneOf({1, 3}),
                                maker.oneOf({1, 7, 50}), depth});
    TensorId rhs = maker.input({maker.oneOf({1, 2}), maker.oneOf({1, 3}),
                                maker.oneOf(channelCounts), depth});
    maker.layer("batch_matmul", {lhs, rhs}, {}, maker.chance(0.3));
  });
}

TEST_P(NarrowRoutines, Attention) {
  sweep("heads", 40, [](GraphMaker &maker) {
    int64_t batch = maker.between(1, 2), heads = maker.between(1, 3);
    int64_t queries = maker.oneOf({1, 5, 50}),
            keys = maker.oneOf(channelCounts);
    int64_t size = heads * maker.oneOf({1, 4, 9, 70});
    Shape mask = {batch, heads, queries, keys};
    for (int64_t &dimension : mask)
      dimension = maker.oneOf({1, dimension});
    maker.layer("attention",
                {maker.input({batch, queries, size}),
                 maker.input({batch, keys, size}),
                 maker.input({batch, keys, heads * maker.oneOf({1, 8, 19})}),
                 maker.chance(0.6) ? maker.floats(mask, -5, 0) : noTensor},
                {{"heads", Integers{heads}}, {"scale", Reals{0.1F}}},
                maker.chance(0.3));
  });
}

TEST_P(FloatRoutines, SoftmaxAndNorms) {
  sweep("rows", 60, [](GraphMaker &maker) {
    Shape shape = randomShape(maker);
    shape.front() *= maker.oneOf({1, 9});
    TensorId x = maker.input(shape);
    auto parameter = [&] {
      return maker.chance(0.7) ? maker.floats({shape.back()}, -2, 2) : noTensor;
    };
    if (maker.chance(0.4))
      maker.layer("softmax", {x});
    else
      maker.layer("norm", {x, parameter(), parameter()},
                  {{"kind", maker.chance(0.5) ? "layer" : "rms"},
                   {"epsilon", Reals{1e-3F}}});
  });
}

TEST_P(FloatRoutines, Exponential) {
  sweep("vector", 10, [](GraphMaker &maker) {
    maker.layer("math", {maker.input(randomShape(maker))}, {{"kind", "exp"}});
  });
}

TEST_P(FloatRoutines, SimpleMath) {
  sweep("vector", 12, [](GraphMaker &maker) {
    maker.layer(
        "math", {maker.floats({maker.oneOf(channelCounts)}, 0, 9)},
        {{"kind", std::array{"abs", "neg", "sqrt"}[maker.between(0, 2)]}});
  });
}

TEST_P(FloatRoutines, Recurrent) {
  sweep("steps", 80, [](GraphMaker &maker) {
    const auto kind = static_cast<RecurrentKind>(maker.between(0, 4));
    // The routine takes 48 items at a time.
    const int64_t batch = maker.oneOf({1, 1, 2, 3, 5, 7, 13, 48, 49, 150}),
                  units = batch > 13 ? maker.between(1, 9)
                                     : maker.oneOf(channelCounts),
                  steps = maker.between(1, 4), width = units * countGates(kind);
    const float most = 1 / std::sqrt(static_cast<float>(units));
    const TensorId absent = noTensor;
    maker.layer(
        "recurrent",
        {maker.input({steps, batch, width}),
         maker.floats({width, units}, -most, most), maker.input({batch, units}),
         kind == RecurrentKind::Lstm ? maker.input({batch, units}) : absent,
         kind == RecurrentKind::Gru ? maker.floats({width}, -1, 1) : absent,
         maker.chance(0.4) ? maker.indices<int32_t>({batch}, steps + 2)
                           : absent},
        {{"kind", std::string(toString(kind))},
         {"reverse", Integers{maker.between(0, 1)}},
         {"cell_clip", Reals{maker.chance(0.3) ? 0.8F : 0}}});
  });
}

/// Checks a layer with i64 results on few distinct values, so that many tie.
void checkPicks(GraphMaker &maker, unsigned seed, const Reals &specials = {}) {
  maker.graph.tensors[maker.graph.layers.back().outputs[0]].type =
      ElementType::I64;
  const Graph graph = maker.finish();
  Values inputs = randomInputs(graph, seed);
  for (Reals &input : inputs)
    for (float &value : input)
      value = !specials.empty() && maker.chance(0.3)
                  ? specials[maker.between(0, std::ssize(specials) - 1)]
                  : std::round(value);
  checkRoutines(graph, inputs, "pick", {}, sampleOfRuns(seed));
}

const Reals oddFloats = {0, -0.0F, INFINITY, -INFINITY, NAN, -NAN};

TEST(PickRoutines, TopK) {
  for (unsigned seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    GraphMaker maker(Precision::F32, seed);
    const int64_t length = maker.oneOf(channelCounts);
    const TensorId order = maker.layer(
        "top_k",
        {maker.input({maker.between(1, 3), maker.between(1, 4), length})},
        {{"k", Integers{maker.oneOf({1, length, maker.between(1, length)})}},
         {"largest", Integers{maker.between(0, 1)}}});
    if (maker.chance(0.5))
      maker.graph.layers.back().outputs.push_back(maker.graph.addTensor(
          {"values", ElementType::F32, maker.graph.tensors[order].shape}));
    checkPicks(maker, seed, seed % 2 ? oddFloats : Reals());
  }
}

TEST(PickRoutines, Suppression) {
  for (unsigned seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    GraphMaker maker(Precision::F32, seed);
    const int64_t batch = maker.between(1, 3),
                  boxes = maker.oneOf(channelCounts);
    const Reals thresholds = {maker.between(0, 4) / 4.0F,
                              maker.chance(0.3)
                                  ? -INFINITY
                                  : static_cast<float>(maker.between(-2, 4))};
    maker.layer(
        "nms",
        {maker.input({batch, boxes, 4}),
         maker.input({batch, maker.between(1, 3), boxes}),
         maker.graph.addTensor(
             {"thresholds", ElementType::F32, {2}, {}, ownData(thresholds)})},
        {{"k", Integers{maker.between(1, boxes + 2)}}});
    checkPicks(maker, seed, seed % 2 ? oddFloats : Reals());
  }
}

TEST(ScatterRoutine, Rows) {
  unsigned seed = 0;
  for (const char *kind : {"replace", "add", "mul", "min", "max"}) {
    for (int64_t inner : channelCounts) {
      GraphMaker maker(Precision::F32, ++seed);
      const int64_t outer = maker.between(1, 3);
      const TensorId input = maker.input({outer, 4, inner}),
                     updates = maker.input({outer, 3, inner});
      const TensorId indices =
          maker.graph.addTensor({"indices",
                                 ElementType::I64,
                                 {1, 3, 1},
                                 {},
                                 ownData(Integers{3, 0, -1})});
      maker.layer("scatter", {input, indices, updates},
                  {{"kind", kind}, {"axis", Integers{1}}});
      const Graph graph = maker.finish();
      checkRoutines(graph, randomInputs(graph, seed), "scatter", {},
                    sampleOfRuns(seed));
    }
  }
}

TEST(PickRoutines, NonZero) {
  for (int64_t count : channelCounts) {
    for (double share : {0.0, 0.5, 1.0}) {
      GraphMaker maker(Precision::F32, count);
      const TensorId mask = maker.input({count}),
                     found = maker.layer("nonzero", {mask});
      maker.graph.tensors[mask].type = ElementType::Bool;
      maker.graph.tensors[found].type = ElementType::I64;
      Reals bits(count);
      std::ranges::generate(bits, [&] { return maker.chance(share); });
      checkRoutines(maker.finish(), {bits}, "pick", {}, sampleOfRuns(count));
    }
  }
}

TEST_P(FloatRoutines, Interpolate) {
  sweep("lookup", 25, [](GraphMaker &maker) {
    Shape shape = randomShape(maker),
          table = {maker.between(1, 7), maker.between(1, 4)};
    int64_t axis = maker.between(0, std::ssize(shape) - 1);
    maker.layer("interpolate",
                {maker.input(shape), maker.indices<int32_t>(table, shape[axis]),
                 maker.floats(table, -1, 1)},
                {{"axis", Integers{axis}}});
  });
}

TEST_P(Routines, Gather) {
  sweep("lookup", 30, [](GraphMaker &maker) {
    Shape shape = randomShape(maker), picked(maker.between(0, 2), 3);
    int64_t axis = maker.between(0, std::ssize(shape) - 1);
    maker.layer(
        "gather",
        {maker.input(shape), maker.indices<int64_t>(picked, shape[axis])},
        {{"axis", Integers{axis}}});
  });
}

TEST_P(Routines, Slice) {
  sweep("strided", 50, [](GraphMaker &maker) {
    Shape shape = randomShape(maker);
    Integers starts, sizes, steps;
    for (int64_t size : shape) {
      int64_t start =
          starts.emplace_back(maker.oneOf({0, maker.between(0, size - 1)}));
      int64_t step = steps.emplace_back(maker.oneOf({1, 1, 1, 2, 0, -1, -3}));
      int64_t most =
          step == 0 ? 3 : (step > 0 ? size - 1 - start : -start) / step + 1;
      sizes.push_back(maker.oneOf({most, maker.between(1, most)}));
    }
    maker.layer("slice", {maker.input(shape)},
                {{"starts", starts}, {"sizes", sizes}, {"steps", steps}});
  });
}

TEST_P(Routines, Pad) {
  sweep("strided", 30, [](GraphMaker &maker) {
    Shape shape = randomShape(maker);
    Integers before = shape, after = shape;
    for (Integers *side : {&before, &after})
      for (int64_t &amount : *side)
        amount = maker.oneOf({0, 0, 1, 2});
    maker.layer("pad", {maker.input(shape)},
                {{"kind", "constant"},
                 {"before", before},
                 {"after", after},
                 {"value", Reals{GetParam() == Precision::F32 ? 1.5F : 0}}});
  });
}

TEST_P(Routines, Concat) {
  sweep("strided", 50, [](GraphMaker &maker) {
    Shape shape = randomShape(maker);
    int64_t axis = maker.between(0, std::ssize(shape) - 1);
    std::vector<TensorId> inputs(maker.between(1, 4));
    for (TensorId &input : inputs) {
      shape[axis] = maker.oneOf({1, 2, 5, 33});
      input = maker.input(shape);
    }
    TensorId result = maker.layer("concat", inputs, {{"axis", Integers{axis}}},
                                  maker.chance(0.2));
    Quantization &scale = maker.graph.tensors[result].quantization;
    if (!scale.empty())
      scale = maker.graph.tensors[inputs[0]].quantization;
  });
}

TEST_P(Routines, AnyTranspose) {
  sweep("strided", 30, [](GraphMaker &maker) {
    Shape shape = randomShape(maker);
    Integers permutation;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
      permutation.insert(permutation.begin() + maker.between(0, axis), axis);
    maker.layer("transpose", {maker.input(shape)},
                {{"permutation", permutation}});
  });
}

TEST_P(Routines, DepthwiseConv) {
  sweep("depthwise", 100, [](GraphMaker &maker) {
    randomConv(maker, std::max<int64_t>(maker.oneOf(channelCounts), 2), 1, 1);
  });
}

TEST_P(FloatRoutines, DepthwiseInPlace) {
  sweep("depthwise", 60, [](GraphMaker &maker) {
    int64_t channels = maker.oneOf({16, 24, 48, 67}),
            taps = maker.oneOf({3, 5, 7});
    maker.weighted(
        "conv",
        maker.input({maker.between(1, 2), taps + maker.between(0, 4),
                     taps + maker.between(0, 30), channels}),
        {channels, maker.oneOf({1, taps, taps}), taps, 1},
        {{"groups", Integers{channels}},
         {"strides", Integers{maker.between(1, 3), maker.between(1, 2)}},
         {"pads", Integers{maker.between(0, 8), maker.between(0, 8),
                           maker.between(0, 3), maker.between(0, 3)}}});
  });
}

TEST_P(NarrowRoutines, DepthwiseStrips) {
  sweep("strips", 60, [](GraphMaker &maker) {
    maker.asymmetricWeights = maker.residuals = false;
    int64_t channels = std::max<int64_t>(maker.oneOf(channelCounts), 2);
    int64_t taps = maker.oneOf({3, 5}), stride = maker.between(1, 2);
    // Wide enough for the longest strip.
    int64_t width = (64 / channels + maker.between(0, 4)) * stride + taps;
    Integers pads = {maker.between(0, 5), maker.between(0, 5),
                     maker.between(0, 3), maker.between(0, 3)};
    maker.weighted("conv",
                   maker.input({maker.between(1, 2), taps + maker.between(0, 6),
                                width + maker.between(0, 1), channels}),
                   {channels, taps, taps, 1},
                   {{"groups", Integers{channels}},
                    {"strides", Integers{stride, stride}},
                    {"pads", pads}},
                   false);
  });
}

TEST_P(NarrowRoutines, Winograd) {
  sweep("winograd", 25, [](GraphMaker &maker) {
    maker.asymmetricWeights = false;
    int64_t channels = maker.oneOf({8, 9, 16, 33});
    Shape image = {maker.between(1, 2), maker.between(3, 13),
                   maker.between(3, 13), channels};
    Integers pads = {maker.between(0, 2), maker.between(0, 2),
                     maker.between(0, 2), maker.between(0, 2)};
    maker.weighted("conv", maker.input(image),
                   {maker.oneOf({1, 7, 16, 24, 35, 70}), 3, 3, channels},
                   {{"pads", pads}});
  });
}

TEST_P(Routines, Pool) {
  sweep("window", 60, [](GraphMaker &maker) {
    Integers window = {maker.between(1, 4), maker.between(1, 4)};
    Integers pads(4), counted(4);
    for (int i = 0; i < 4; ++i)
      counted[i] =
          maker.between(0, pads[i] = maker.between(0, window[i % 2] - 1));
    Attributes attributes = randomWindow(maker, false);
    attributes["kind"] = maker.chance(0.5) ? "max" : "average";
    attributes["window"] = window;
    attributes["pads"] = pads;
    attributes["counted_pads"] = counted;
    maker.layer(
        "pool",
        {maker.input({maker.between(1, 2), maker.between(4, 9),
                      maker.between(4, 9), maker.oneOf(channelCounts)})},
        attributes, maker.chance(0.3));
  });
}

TEST_P(Routines, Mean) {
  sweep("sum", 50, [](GraphMaker &maker) {
    Shape shape = randomShape(maker);
    int64_t first = maker.between(0, std::ssize(shape) - 1);
    Integers axes(maker.between(1, std::ssize(shape) - first));
    std::iota(axes.begin(), axes.end(), first);
    maker.layer("reduce", {maker.input(shape)},
                {{"kind", "mean"}, {"axes", axes}}, maker.chance(0.3));
  });
}

TEST_P(FloatRoutines, SumsAndExtremes) {
  sweep("sum", 90, [](GraphMaker &maker) {
    Shape shape = randomShape(maker);
    const char *kinds[] = {"sum", "max", "min"};
    maker.layer("reduce", {maker.input(shape)},
                {{"kind", kinds[maker.between(0, 2)]},
                 {"axes", Integers{maker.between(0, std::ssize(shape) - 1)}}});
  });
}

TEST_P(Routines, Unary) {
  sweep("vector", 40, [](GraphMaker &maker) {
    Attributes attributes;
    maker.addRandomActivation(attributes);
    maker.layer("unary", {maker.input(randomShape(maker))}, attributes,
                maker.chance(0.3));
  });
}

TEST_P(Routines, BinaryWithBroadcasting) {
  sweep("vector", 150, [](GraphMaker &maker) {
    Shape lhs = randomShape(maker), rhs = lhs;
    for (size_t axis = 0; axis < lhs.size(); ++axis)
      if (maker.chance(0.4))
        (maker.chance(0.5) ? lhs : rhs)[axis] = 1;
    const char *kinds[] = {"add", "sub", "mul", "min", "max", "prelu", "div"};
    Attributes attributes = {
        {"kind",
         kinds[maker.between(0, GetParam() == Precision::F32 ? 6 : 5)]}};
    maker.addRandomActivation(attributes);
    TensorId first = maker.input(lhs);
    TensorId second =
        maker.chance(0.3) ? maker.constant(rhs) : maker.input(rhs);
    maker.layer("binary", {first, second}, attributes, maker.chance(0.3));
  });
}

TEST_P(Routines, OneValueForEachChannelOfManyPixels) {
  sweep("vector", 12, [](GraphMaker &maker) {
    int64_t batch = maker.between(1, 2), channels = maker.oneOf({3, 16, 24});
    std::vector<TensorId> operands = {
        maker.input({batch, maker.between(520, 600), channels}),
        maker.input({batch, 1, channels})};
    if (maker.chance(0.5))
      std::swap(operands[0], operands[1]);
    maker.layer("binary", operands, {{"kind", "sub"}});
  });
}

TEST_P(Routines, Transpose) {
  sweep("blocked", 50, [](GraphMaker &maker) {
    Shape shape = randomShape(maker);
    Integers permutation(shape.size());
    std::iota(permutation.begin(), permutation.end(), 0);
    int64_t kept = maker.between(0, std::ssize(shape) / 2);
    std::rotate(permutation.begin() + kept,
                permutation.begin() +
                    maker.between(kept, std::ssize(shape) - 1),
                permutation.end());
    maker.layer("transpose", {maker.input(shape)},
                {{"permutation", permutation}});
  });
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
    chain.calls = {{{"cpu:qint8dyn/banded", {{"rows", 4}}},
                    static_cast<uint32_t>(chain.layers.size())}};
    const Target target = {*selectIsa(), 1};
    ASSERT_EQ(resolveCalls(chain, target).size(), 1);
    EXPECT_EQ(run(chain, randomInputs(chain, seed), target),
              run(apart, randomInputs(apart, seed), target))
        << seed;
  }
}

TEST_P(FloatRoutines, MasksAndIntegers) {
  const char *types[] = {"bool", "u8", "i32", "i64", "f32"};
  const char *comparisons[] = {"equal", "not_equal", "less", "less_equal"};
  const char *kinds[] = {"min", "max", "add", "sub", "mul"};
  for (unsigned seed = 0; seed < 100; ++seed) {
    GraphMaker maker(GetParam(), seed);
    const Shape shape = {maker.between(1, 3), maker.between(1, 4),
                         maker.oneOf({1, 5, 1100})};
    const std::string type = types[seed % 5];
    auto typed = [&](const std::string &name, TensorId id) {
      maker.graph.tensors[id].type = *parseEnum<ElementType>(name);
      return id;
    };
    auto cast = [&](const std::string &to, TensorId from) {
      return typed(to, maker.layer("cast", {from}, {{"to", to}}));
    };
    auto operand = [&] {
      Shape own = shape;
      for (int64_t &size : own)
        size = maker.chance(0.3) ? 1 : size;
      return cast(type, cast("i64", maker.input(own)));
    };
    TensorId mask =
        typed("bool", maker.layer("compare", {operand(), operand()},
                                  {{"kind", comparisons[seed % 4]}}));
    TensorId mixed = typed(
        type, maker.layer(
                  "binary", {operand(), operand()},
                  {{"kind", kinds[maker.between(0, type == "bool" ? 1 : 4)]}}));
    cast("f32", typed(type, maker.layer("select", {mask, mixed, operand()})));
    const Graph graph = maker.finish();
    const Values inputs = randomInputs(graph, seed);
    const Target target = {*selectIsa(), 2};
    // The casts of floats alone.
    EXPECT_EQ(std::ranges::count_if(resolveCalls(graph, target),
                                    [](const Call &call) {
                                      return call.routine.name != "cpu/vector";
                                    }),
              (type == "u8" ? 5 : 0) + (type == "f32"));
    EXPECT_EQ(run(graph, inputs, target),
              run(withReferenceRoutines(graph), inputs, target))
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

TEST_P(WideRoutines, SumsLongerThan32BitsHold) {
  sweep("direct", 12, [](GraphMaker &maker) {
    int64_t depth = maker.oneOf({84, 85, 127, 170, 171, 600});
    maker.weighted("conv", maker.input({1, 3, 4, depth}), {9, 3, 3, depth});
  });
}

TEST_P(WideRoutines, ExtremeValuesGiveTheExactSum) {
  for (int64_t depth : {508, 512, 4608}) {
    for (float weight : {-128.0F, -32768.0F, 32767.0F, 255.0F}) {
      bool isShort = GetParam() == Precision::QInt16;
      if (!isShort && weight != -128)
        continue;
      GraphMaker maker(GetParam(), 0);
      TensorId input = maker.input({2, depth});
      maker.graph.tensors[input].quantization = {{1}};
      TensorId weights = maker.graph.addTensor(
          {"w",
           infoOf(GetParam()).weights,
           {3, depth},
           {{1}},
           isShort ? ownData(std::vector<int16_t>(3 * depth, weight))
                   : ownData(std::vector<int8_t>(3 * depth, weight))});
      maker.layer("matmul", {input, weights, noTensor, noTensor}, {}, true);
      Graph graph = maker.finish();
      Values inputs = {std::vector<float>(2 * depth, -32768)};
      checkRoutines(graph, inputs, "direct");
      EXPECT_EQ(run(graph, inputs, {})[0][0],
                static_cast<float>(-32768.0 * weight * depth));
    }
  }
}

TEST(IntegerRoutines, Conversions) {
  using enum ElementType;
  const std::map<ElementType, Quantization> types = {
      {F32, {}}, {U8, {{0.02F}, 101}}, {I8, {{0.03F}, -5}}, {I16, {{1e-4F}}}};
  for (int64_t count : channelCounts) {
    for (const auto &[from, before] : types) {
      for (const auto &[to, after] : types) {
        if (from == F32 && to == F32)
          continue;
        Graph graph;
        graph.inputs = {
            {"x", graph.addTensor({"x", from, {3, count}, before})}};
        graph.outputs = {{"y", graph.addTensor({"y", to, {3, count}, after})}};

        graph.layers = {{"y",
                         conversionOp(from, to),
                         conversionPrecision(from, to),
                         {0},
                         {1}}};
        checkRoutines(graph, randomInputs(graph, count), "vector", {},
                      sampleOfRuns(count));
      }
    }
  }
}

std::string nameOf(const testing::TestParamInfo<Precision> &info) {
  std::string_view name = toString(info.param);
  return std::string(name.substr(name.find(':') + 1));
}

INSTANTIATE_TEST_SUITE_P(, FloatRoutines, testing::Values(Precision::F32));
INSTANTIATE_TEST_SUITE_P(, DynamicRoutines,
                         testing::Values(Precision::QInt8Dyn));
INSTANTIATE_TEST_SUITE_P(, BlockRoutines,
                         testing::Values(Precision::QInt4Dyn,
                                         Precision::QInt5Dyn,
                                         Precision::QInt6Dyn,
                                         Precision::QInt8x32Dyn),
                         nameOf);
INSTANTIATE_TEST_SUITE_P(, NarrowRoutines, testing::ValuesIn(staticPrecisions),
                         nameOf);
INSTANTIATE_TEST_SUITE_P(, WideRoutines,
                         testing::Values(Precision::QInt16x8,
                                         Precision::QInt16),
                         nameOf);
INSTANTIATE_TEST_SUITE_P(, Routines,
                         testing::Values(Precision::F32, Precision::QInt8,
                                         Precision::QInt16x8,
                                         Precision::QInt16),
                         nameOf);

} // namespace
} // namespace tune::rt::test
