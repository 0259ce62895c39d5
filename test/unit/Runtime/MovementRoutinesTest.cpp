//===- MovementRoutinesTest.cpp - Moving and picking elements -------------===//

#include "RoutineSweep.h"

namespace tune::rt::test {
namespace {

TEST_P(DynamicRoutines, Table) {
  if (infoOf(GetParam()).scalesLines())
    GTEST_SKIP();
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

} // namespace
} // namespace tune::rt::test
