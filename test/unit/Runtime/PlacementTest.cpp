//===- PlacementTest.cpp - Tensors that share memory ----------------------===//

#include "GraphMaker.h"
#include "Harness.h"

#include <gtest/gtest.h>

namespace tune::rt::test {
namespace {

/// With the result's scale for every operand, as the compiler gives it.
TensorId concatenate(GraphMaker &maker, const std::vector<TensorId> &parts,
                     int64_t axis) {
  TensorId whole = maker.layer("concat", parts, {{"axis", Integers{axis}}});
  maker.graph.tensors[whole].quantization =
      maker.graph.tensors[parts[0]].quantization;
  return whole;
}

TensorId takeRows(GraphMaker &maker, TensorId from, int64_t first,
                  int64_t count) {
  Shape sizes = maker.graph.tensors[from].shape;
  sizes[1] = count;
  return maker.layer("slice", {from},
                     {{"starts", Integers{0, first, 0, 0}},
                      {"sizes", sizes},
                      {"steps", Integers{1, 1, 1, 1}}});
}

/// Convs, reshapes, slices and concats that read each other at random. All
/// tensors have one scale.
Graph makeTangle(Precision precision, unsigned seed) {
  GraphMaker maker(precision, seed);
  std::vector<Tensor> &tensors = maker.graph.tensors;
  std::vector<TensorId> all = {maker.input({maker.oneOf({1, 1, 2}), 4, 5, 16})};
  auto pick = [&] {
    return all[std::max(maker.between(0, std::ssize(all) - 1),
                        maker.between(0, std::ssize(all) - 1))];
  };
  auto conv = [&](TensorId from) {
    int64_t taps = maker.oneOf({1, 3});
    TensorId result = maker.weighted(
        "conv", from,
        {maker.oneOf({16, 16, 32, 5}), taps, taps, tensors[from].shape[3]},
        {{"pads", Integers(4, taps / 2)}}, false);
    tensors[result].quantization = tensors[all[0]].quantization;
    return result;
  };
  for (int i = 0; i < 8; ++i) {
    TensorId x = pick();
    const Shape shape = tensors[x].shape;
    if (int64_t kind = maker.between(0, 5); kind == 0) {
      all.push_back(maker.layer("reshape", {x}, {{"shape", shape}}));
    } else if (kind == 1) {
      int64_t first = maker.between(0, shape[1] - 1);
      all.push_back(
          takeRows(maker, x, first, maker.between(1, shape[1] - first)));
    } else if (kind == 2) {
      all.push_back(conv(x));
    } else if (kind == 3 && shape[3] < 64) {
      all.push_back(concatenate(maker, {conv(x), x, conv(x)}, 3));
    } else {
      TensorId other = pick();
      all.push_back(concatenate(
          maker, {x, tensors[other].shape == shape ? other : x}, 1));
    }
  }
  return maker.finish({pick(), pick(), all.back()});
}

TEST(Placement, SharingChangesNoResult) {
  for (unsigned seed = 0; seed < 80 && !HasFailure(); ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    Graph graph = makeTangle(staticPrecisions[seed % 2], seed);
    Values inputs = randomInputs(graph, seed);
    expectSame(graph, run(graph, inputs, {*selectIsa(), seed % 3 ? 1 : 3}),
               run(withReferenceRoutines(graph), inputs, {}));
  }
}

size_t arenaBytes(const Graph &graph) {
  return (*Program::prepare(graph, {*selectIsa(), 1}))->arenaBytes();
}

/// Two convs of one input, joined along `axis`.
Graph makeBranches(int64_t axis) {
  GraphMaker maker(Precision::F32, 0);
  maker.residuals = false;
  TensorId x = maker.input({1, 4, 4, 4});
  TensorId whole = concatenate(maker,
                               {maker.weighted("conv", x, {16, 1, 1, 4}),
                                maker.weighted("conv", x, {16, 1, 1, 4})},
                               axis);
  maker.layer("reshape", {whole}, {{"shape", Integers{512}}});
  return maker.finish();
}

TEST(Placement, ConvsWriteStraightIntoAnOutputThatJoinsThem) {
  EXPECT_EQ(arenaBytes(makeBranches(1)), 0U);
  EXPECT_EQ(arenaBytes(makeBranches(3)), 0U);
}

TEST(Placement, RowsAreReadWhereTheyLie) {
  GraphMaker maker(Precision::F32, 0);
  maker.layer("unary", {takeRows(maker, maker.input({1, 9, 4, 4}), 2, 5)});
  EXPECT_EQ(arenaBytes(maker.finish()), 0U);
}

TEST(Placement, ABandedChainWritesIntoAConcat) {
  GraphMaker maker(Precision::F32, 0);
  maker.residuals = false;
  TensorId x = maker.input({2, 7, 3, 4});
  TensorId inner = maker.weighted("conv", x, {8, 1, 1, 4});
  concatenate(maker, {x, maker.weighted("conv", inner, {16, 1, 1, 8})}, 3);
  Graph graph = maker.finish();
  Values inputs = randomInputs(graph, 0);
  Values expected = run(withReferenceRoutines(graph), inputs, {});
  graph.calls = {{{"cpu/banded", {{"rows", 2}, {"split", 1}}}, 2}, {{"cpu"}}};
  expectSame(graph, run(graph, inputs, {*selectIsa(), 3}), expected);
}

TEST(Placement, AnObserverSeesEachResultWhole) {
  struct Recorder : Observer {
    void afterCall(size_t, TensorId, const void *data) override {
      seen.emplace_back(static_cast<const float *>(data),
                        static_cast<const float *>(data) + 256);
    }
    Values seen;
  } recorder;
  Graph graph = makeBranches(3);
  Values inputs = randomInputs(graph, 0);
  auto session = Session::create(*Program::prepare(graph, {*selectIsa(), 1}));
  Reals output(512);
  ASSERT_TRUE(session->run({{inputs[0].data()}}, {{output.data()}}, &recorder));

  graph.outputs = {{"a", graph.layers[0].outputs[0]},
                   {"b", graph.layers[1].outputs[0]}};
  recorder.seen.resize(2);
  EXPECT_EQ(recorder.seen, run(graph, inputs, {*selectIsa(), 1}));
}

} // namespace
} // namespace tune::rt::test
