//===- ThreadsTest.cpp - Tiles, their balance and the pool ----------------===//

#include "GraphMaker.h"
#include "Harness.h"
#include "Plan.h"
#include "ThreadPool.h"
#include "tune/Runtime/Geometry.h"

#include <gmock/gmock.h>
#include <thread>

namespace tune::rt::test {
namespace {

/// One layer whose weights are 0, with no call chosen.
Graph weightedLayer(Precision precision, const Shape &input, const Shape &shape,
                    int64_t stride = 1) {
  // Drawing millions of weights would take long, and only shapes count.
  GraphMaker maker(precision, 0);
  const PrecisionInfo &info = infoOf(precision);
  TensorId weights = maker.graph.addTensor(
      {"w", info.weights, shape,
       precision == Precision::F32 ? Quantization() : Quantization{{1}},
       ownData(Reals(elementCount(shape)))});
  std::vector<TensorId> operands = {maker.input(input), weights, noTensor,
                                    noTensor};
  if (shape.size() == 2)
    maker.layer("matmul", operands);
  else
    maker.layer("conv", operands,
                {{"strides", Integers(2, stride)},
                 {"pads", Integers(4, shape[1] / 2)}});
  return maker.finish();
}

std::vector<Graph> resNet50Layers(Precision precision) {
  std::vector<Graph> layers;
  auto conv = [&](int64_t size, int64_t from, int64_t to, int64_t taps,
                  int64_t stride) {
    layers.push_back(weightedLayer(precision, {1, size, size, from},
                                   {to, taps, taps, from}, stride));
  };
  conv(224, 3, 64, 7, 2);
  conv(56, 64, 64, 1, 1);
  for (int64_t size = 56, width = 64; size >= 7; size /= 2, width *= 2) {
    conv(size, 4 * width, width, 1, 1);
    conv(size, width, width, 3, 1);
    conv(size, width, 4 * width, 1, 1);
    if (size == 56)
      continue;
    conv(2 * size, 2 * width, width, 1, 1);
    conv(2 * size, width, width, 3, 2);
    conv(2 * size, 2 * width, 4 * width, 1, 2);
  }
  return layers;
}

std::vector<Graph> miniLmLayers(Precision precision) {
  std::vector<Graph> layers;
  for (const Shape &shape : {Shape{384, 384}, {1536, 384}, {384, 1536}})
    layers.push_back(weightedLayer(precision, {1, 128, shape[1]}, shape));
  if (precision == Precision::QInt8Dyn)
    return layers;
  GraphMaker maker(precision, 0);
  TensorId x = maker.input({1, 128, 384});
  maker.layer("attention", {x, x, x, noTensor},
              {{"heads", Integers{12}}, {"scale", Reals{0.2F}}});
  layers.push_back(maker.finish());
  return layers;
}

/// The busiest thread's share of the outputs over the mean of all the target's
/// threads, on the default routine and before any takes over another's tiles.
double imbalanceOf(const Graph &graph, const Target &target) {
  Packer packer;
  Plan plan = {{}, graph, target};
  plan.graph.calls = resolveCalls(graph, target);
  plan.packings = packer.add(plan.graph, target.isa);
  plan.bind();
  const Tiles &tiles = plan.steps[0]->tiles;

  // The last unit along either axis may be a partial one.
  int64_t rows = tiles.rows.end, channels = 1, height = 1, width = 1;
  if (const Packing *packing = plan.packings[0]) {
    rows = weightedWindow(graph, graph.layers[0]).y.output;
    channels = packing->channels;
    height = std::max(packing->tile, 1);
    width = packing->panelWidth();
  }
  int64_t most = 0, total = 0;
  for (int block = 0; block < tiles.threads(); ++block) {
    int64_t outputs = 0;
    for (int index = 0; index < tiles.perBlock(); ++index) {
      Tile tile = tiles.at(block, index);
      outputs +=
          (std::min(tile.rows.end * height, rows) - tile.rows.begin * height) *
          (std::min(tile.columns.end * width, channels) -
           tile.columns.begin * width);
    }
    most = std::max(most, outputs);
    total += outputs;
  }
  EXPECT_EQ(total, rows * channels);
  return static_cast<double>(most) * target.threads / total;
}

TEST(Threads, HeavyLayersDivideEvenlyAmongMany) {
  for (Precision precision :
       {Precision::F32, Precision::QInt8, Precision::QInt8Dyn}) {
    std::vector<Graph> layers = miniLmLayers(precision);
    if (precision != Precision::QInt8Dyn)
      std::ranges::move(resNet50Layers(precision), std::back_inserter(layers));
    for (const Graph &graph : layers)
      for (Isa isa : availableIsas())
        for (int threads : {8, 16, 64})
          EXPECT_LE(imbalanceOf(graph, {isa, threads}), 1.25)
              << toString(resolveCalls(graph, {isa, threads})[0].routine)
              << " to "
              << formatShape(graph.tensors[graph.outputs[0].tensor].shape)
              << " on " << threads << " threads of " << toString(isa);
  }
}

TEST(Threads, EachStepHasItsOwnCount) {
  Graph graph = weightedLayer(Precision::F32, {1, 128, 384}, {384, 384});
  auto threadsOf = [&](const Parameters &parameters) {
    auto plans = Plan::buildAll(
        {withRoutine(graph, {"cpu/direct", parameters})}, {Isa::Portable, 8});
    return plans->front().steps[0]->tiles.threads();
  };
  EXPECT_EQ(threadsOf({}), 8);
  EXPECT_EQ(threadsOf({{"threads", 4}}), 4);
  EXPECT_EQ(threadsOf({{"threads", 99}}), 8);
  EXPECT_EQ(threadsOf({{"split", 0}}), 1);
  EXPECT_EQ(threadsOf({{"split", 2}}), 8);

  auto countsListed = [&](int threads) {
    std::vector<int64_t> counts;
    for (const Routine &routine :
         listRoutines(graph, 0, 1, {Isa::Portable, threads})) {
      EXPECT_TRUE(verify(Call{routine}));
      if (routine.parameters.contains("threads"))
        counts.push_back(routine.parameters.at("threads"));
    }
    return counts;
  };
  EXPECT_EQ(countsListed(8), (Integers{4, 1}));
  EXPECT_EQ(countsListed(1), Integers());
}

TEST(Threads, EachTileRunsOnceOnTheStepsThreadsWhoeverElseUsesThePool) {
  std::shared_ptr<ThreadPool> pool = *createThreadPool(5);
  auto check = [&](unsigned seed) {
    GraphMaker maker(Precision::F32, seed);
    for (int round = 0; round < 300; ++round) {
      Work work = {maker.between(1, 40), maker.between(1, 9),
                   maker.between(0, 5)};
      int threads = maker.between(1, 5);
      Integers visits(work.rows * work.columns);
      std::vector<Range> lastRows(threads, Tile().lastRows);
      pool->run({work, threads, Split::Rows}, [&](const Tile &tile) {
        ASSERT_LT(tile.thread, threads);
        EXPECT_EQ(std::exchange(lastRows[tile.thread], tile.rows),
                  tile.lastRows);
        for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row)
          for (int64_t i = tile.columns.begin; i < tile.columns.end; ++i)
            ++visits[row * work.columns + i];
        // Gives late workers the chance to join in.
        if (round % 2 == 0)
          std::this_thread::yield();
      });
      ASSERT_EQ(visits, Integers(visits.size(), 1));
    }
  };
  std::jthread other(check, 1);
  check(2);
}

TEST(Threads, SessionsShareAPool) {
  Graph graph = makeNetwork(Precision::F32, 0);
  graph.calls = resolveCalls(graph, {*selectIsa(), 1});
  for (Call &call : graph.calls)
    call.routine.parameters["threads"] = 3;
  Values inputs = randomInputs(graph, 0);
  Values expected = run(graph, inputs, {*selectIsa(), 3});
  std::vector<const void *> pointers;
  for (const Reals &input : inputs)
    pointers.push_back(input.data());

  auto program = *Program::prepare(graph, {*selectIsa(), 3});
  std::shared_ptr<ThreadPool> pool = *createThreadPool(4);
  auto work = [&] {
    auto session = Session::create(program, NanInputs::Fail, pool);
    for (int i = 0; i < 20; ++i) {
      Reals output(expected[0].size());
      ASSERT_TRUE(session->run(pointers, {{output.data()}}));
      ASSERT_EQ(output, expected[0]);
    }
  };
  std::jthread other(work);
  work();
  EXPECT_EQ(Session::create(program, NanInputs::Fail, *createThreadPool(2))
                .error()
                .message,
            "the pool has 2 threads, expected at least 3");
  EXPECT_FALSE(createThreadPool(0));
}

} // namespace
} // namespace tune::rt::test
