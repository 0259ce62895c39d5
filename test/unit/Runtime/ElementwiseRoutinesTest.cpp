//===- ElementwiseRoutinesTest.cpp - Element-wise ops and reductions ------===//

#include "RoutineSweep.h"

namespace tune::rt::test {
namespace {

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

} // namespace
} // namespace tune::rt::test
