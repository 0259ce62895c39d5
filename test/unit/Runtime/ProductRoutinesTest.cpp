//===- ProductRoutinesTest.cpp - Convs, matmuls and attention -------------===//

#include "RoutineSweep.h"

namespace tune::rt::test {
namespace {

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

TEST_P(Routines, NarrowGroups) {
  auto make = [](GraphMaker &maker) {
    randomConv(maker, maker.oneOf({5, 6, 8, 12}), maker.oneOf({2, 3, 4}),
               maker.oneOf({1, 2, 4, 5}));
  };
  sweep("direct", 20, make);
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

TEST_P(DynamicRoutines, NarrowAndGroupedConv) {
  if (!infoOf(GetParam()).scalesLines())
    GTEST_SKIP();
  sweep("scaled", 60, [](GraphMaker &maker) {
    randomConv(maker, maker.oneOf({1, 1, 3}), maker.oneOf({2, 3, 8, 33}),
               maker.oneOf({1, 8, 17}));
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

TEST_P(FloatRoutines, DepthwiseAlongRows) {
  sweep("depthwise", 60, [](GraphMaker &maker) {
    maker.residuals = false;
    maker.rescales = true;
    const int64_t channels = maker.oneOf({16, 24, 48, 67}),
                  stride = maker.between(1, 2);
    maker.weighted(
        "conv",
        maker.input({maker.between(1, 2), maker.between(3, 19),
                     maker.between(3, 12), channels}),
        {channels, 3, 3, 1},
        {{"groups", Integers{channels}},
         {"strides", Integers{stride, stride}},
         {"pads", Integers{maker.between(0, 5), maker.between(0, 5),
                           maker.between(0, 5), maker.between(0, 5)}}});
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

} // namespace
} // namespace tune::rt::test
