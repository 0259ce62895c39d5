//===- SessionTest.cpp - Planning and running whole graphs ----------------===//

#include "ArenaLayout.h"
#include "GraphMaker.h"
#include "Harness.h"
#include "tune/Runtime/BatchAxis.h"
#include "tune/Runtime/Timing.h"

#include <cstdlib>
#include <gmock/gmock.h>
#include <thread>

namespace tune::rt::test {
namespace {

using testing::HasSubstr;

std::vector<std::string> routinesOf(const Graph &graph, const Target &target) {
  std::vector<std::string> names;
  for (const Call &call : resolveCalls(graph, target))
    names.push_back(call.routine.name);
  return names;
}

Graph convAndPool() {
  GraphMaker maker(Precision::QInt8, 1);
  TensorId x = maker.weighted("conv", maker.input({1, 100, 100, 1}),
                              {32, 1, 1, 1}, {}, false);
  maker.layer("pool", {x}, {{"kind", "max"}, {"window", Integers{2, 2}}});
  return maker.finish();
}

TEST(Session, NetworksAgreeOnEveryIsaAndThreadCount) {
  for (Precision precision : staticPrecisions) {
    for (unsigned seed = 0; seed < 3; ++seed) {
      Graph graph = makeNetwork(precision, seed);
      Values inputs = randomInputs(graph, seed);
      Values expected = run(withReferenceRoutines(graph), inputs, {});
      for (Isa isa : availableIsas())
        for (int threads : {1, 2, 5})
          expectSame(graph, run(graph, inputs, {isa, threads}), expected);
    }
  }
}

TEST(Session, SessionsShareAProgram) {
  GraphMaker maker(Precision::F32, 0);
  TensorId x = maker.input({300, 300});
  x = maker.layer("binary", {x, x}, {{"kind", "add"}});
  maker.layer("binary", {x, x}, {{"kind", "add"}});
  auto program = Program::prepare(maker.finish(), {*selectIsa(), 2});
  ASSERT_TRUE(program);
  auto work = [&](float value) {
    auto session = Session::create(*program);
    Reals input(300 * 300, value), output(input.size());
    for (int i = 0; i < 20; ++i) {
      ASSERT_TRUE(session->run({{input.data()}}, {{output.data()}}));
      ASSERT_TRUE(output == Reals(input.size(), 4 * value));
    }
  };
  std::thread other(work, 1);
  work(2);
  other.join();
}

TEST(Session, OutputsMayRepeatInputsConstantsViewsAndEachOther) {
  GraphMaker maker(Precision::F32, 0);
  TensorId x = maker.input({2}), constant = maker.constant({2});
  TensorId view = maker.layer("reshape", {x}, {{"shape", Integers{1, 2}}});
  TensorId sum = maker.layer("binary", {view, view}, {{"kind", "add"}});
  TensorId sumView = maker.layer("reshape", {sum}, {{"shape", Integers{2}}});
  TensorId product = maker.layer("binary", {sumView, x}, {{"kind", "mul"}});
  TensorId last =
      maker.layer("reshape", {product}, {{"shape", Integers{2, 1}}});
  Graph graph = maker.finish({x, constant, sum, sum, last});
  auto fixed = graph.tensors[constant].values<float>();
  EXPECT_EQ(run(graph, {{3, 5}}, {}),
            (Values{{3, 5}, {fixed[0], fixed[1]}, {6, 10}, {6, 10}, {18, 50}}));
}

TEST(Session, AViewKeepsItsSourceAlive) {
  GraphMaker maker(Precision::F32, 0);
  auto twice = [&](TensorId x) {
    return maker.layer("binary", {x, x}, {{"kind", "add"}});
  };
  TensorId x = maker.input({2});
  TensorId view = maker.layer("reshape", {twice(x)}, {{"shape", Integers{2}}});
  maker.layer("binary", {twice(twice(twice(x))), view}, {{"kind", "sub"}});
  EXPECT_EQ(run(maker.finish(), {{1, 2}}, {}), (Values{{6, 12}}));
}

TEST(Session, TheArenaIsReusedAndPackedWeightsAreLetGo) {
  GraphMaker maker(Precision::F32, 0);
  TensorId x = maker.weighted("matmul", maker.input({64, 4}), {16, 4});
  for (int i = 0; i < 10; ++i)
    x = maker.layer("unary", {x});
  Graph graph = maker.finish();
  auto program = Program::prepare(graph, {});
  ASSERT_TRUE(program);
  EXPECT_EQ((*program)->arenaBytes(), 2 * 64 * 16 * sizeof(float));
  EXPECT_FALSE((*program)->graph().tensors[graph.layers[0].inputs[1]].data);
}

TEST(Session, SharedWeightsOutliveTheFirstPacking) {
  GraphMaker maker(Precision::F32, 0);
  TensorId x = maker.weighted("matmul", maker.input({2, 4}), {4, 4});
  TensorId weights = maker.graph.layers[0].inputs[1];
  x = maker.layer("matmul", {x, weights, noTensor, noTensor});
  Graph graph = maker.finish();
  Values inputs = randomInputs(graph, 0);
  Values expected = run(withReferenceRoutines(graph), inputs, {});
  graph.calls = {{{"cpu/direct"}}, {{"cpu/reference"}}};
  expectSame(graph, run(graph, inputs, {}), expected);
}

TEST(Session, ImagesOfAnyWidthShareAConvsWeights) {
  GraphMaker maker(Precision::QInt8, 0);
  maker.asymmetricWeights = maker.residuals = false;
  maker.weighted("conv", maker.input({1, 4, 3, 32}), {16, 3, 3, 32});
  auto entry = [&](int64_t width) {
    Graph graph = withRoutine(maker.finish(), {"cpu:qint8/pairs"});
    graph.tensors[graph.inputs[0].tensor].shape[2] = width;
    graph.tensors[graph.outputs[0].tensor].shape[2] = width - 2;
    return graph;
  };
  for (Isa isa : availableIsas()) {
    if (resolveCalls(entry(8), {isa})[0].routine.name != "cpu:qint8/pairs")
      continue;
    auto programs = *Program::prepareAll({{entry(8), entry(9)}}, {isa});
    EXPECT_EQ(programs[0]->weightBytes(),
              (*Program::prepare(entry(8), {isa}))->weightBytes());
  }
}

TEST(Session, EntriesShareWeightsThatArePackedAlike) {
  GraphMaker maker(Precision::F32, 0);
  TensorId weights = maker.floats({64, 64}, -1, 1);
  maker.layer("matmul", {maker.input({2, 64}), weights, noTensor, noTensor});
  auto entry = [&](int64_t rows, int64_t vectors) {
    Graph graph = withRoutine(
        maker.finish(), {"cpu/direct", {{"vectors", vectors}, {"rows", rows}}});
    graph.tensors[graph.inputs[0].tensor].shape[0] = rows;
    graph.tensors[graph.outputs[0].tensor].shape[0] = rows;
    return graph;
  };
  size_t once = (*Program::prepare(entry(2, 2), {}))->weightBytes();
  auto programs =
      *Program::prepareAll({{entry(2, 2), entry(5, 2), entry(7, 1)}}, {});
  EXPECT_EQ(programs[0]->weightBytes(), 2 * once);

  EXPECT_EQ(*bindNearest(programs, {{Shape{5, 64}}}), programs[1]);
  EXPECT_FALSE(bindNearest(programs, {{Shape{6, 64}}}));
  Values inputs = randomInputs(entry(5, 2), 0);
  Reals output(5 * 64);
  ASSERT_TRUE(Session::create(programs[1])
                  ->run({{inputs[0].data()}}, {{output.data()}}));
  EXPECT_EQ(output, run(entry(5, 2), inputs, {})[0]);
}

TEST(Session, EntriesOfOtherWidthsShareIntegerWeights) {
  GraphMaker maker(Precision::QInt8, 1);
  maker.asymmetricWeights = maker.residuals = false;
  maker.weighted("conv", maker.input({1, 4, 5, 8}), {9, 3, 3, 8});
  Model model;
  for (int64_t width : {5, 5, 9}) {
    Graph graph = withRoutine(maker.finish(), {"cpu:qint8/pairs"});
    graph.tensors[graph.inputs[0].tensor].shape[2] = width;
    Tensor &result = graph.tensors[graph.outputs[0].tensor];
    result = {result.name, ElementType::F32, {1, 2, width - 2, 9}};
    model.entries.push_back(graph);
  }
  auto programs = *Program::prepareAll(model, {*selectIsa()});
  for (size_t i = 0; i < programs.size(); ++i) {
    const Graph &graph = model.entries[i];
    Values inputs = randomInputs(graph, i);
    Reals expected = run(withReferenceRoutines(graph), inputs, {})[0];
    std::vector<uint8_t> bytes(inputs[0].begin(), inputs[0].end());
    Reals found(expected.size());
    ASSERT_TRUE(
        Session::create(programs[i])->run({{bytes.data()}}, {{found.data()}}));
    EXPECT_EQ(found, expected);
  }
}

/// A dense conv and a depthwise one, on images of any size.
Graph twoConvs(Precision precision, const Shape &input) {
  GraphMaker maker(precision, 3);
  maker.asymmetricWeights = maker.residuals = false;
  TensorId x = maker.weighted("conv", maker.input(input), {24, 3, 3, 16},
                              {{"pads", Integers(4, 1)}}, false);
  maker.weighted("conv", x, {24, 3, 3, 1},
                 {{"groups", Integers{24}}, {"pads", Integers(4, 1)}}, false);
  return maker.finish();
}

TEST(Session, PackedWeightsBindToOtherSizesAndThreads) {
  for (Precision precision : staticPrecisions) {
    auto named = [&](const char *variant, uint32_t layers = 1) {
      return Call{{concat(toString(precision), "/", variant)}, layers};
    };
    Graph graph = twoConvs(precision, {1, 8, 8, 16});
    for (Tensor &tensor : graph.tensors)
      if (!tensor.isConstant())
        tensor.formulas = {"n", "h", "w", ""};
    for (const std::vector<Call> &calls :
         {std::vector{named("winograd"), named("strips")},
          {named("direct"), named("depthwise")},
          {named("pairs"), named("reference")},
          {named("banded", 2)}}) {
      graph.calls = calls;
      for (Isa isa : availableIsas()) {
        auto program = *Program::prepare(graph, {isa, 1});
        ASSERT_FALSE(program->graph().tensors[graph.layers[0].inputs[1]].data);
        for (const Shape &shape :
             {Shape{2, 5, 3, 16}, {1, 30, 41, 16}, {1, 9, 1, 16}}) {
          auto bound = *program->rebind(
              {{"n", shape[0]}, {"h", shape[1]}, {"w", shape[2]}}, 3);
          EXPECT_EQ(bound->weightBytes(), program->weightBytes());
          Graph sized = withReferenceRoutines(twoConvs(precision, shape));
          Values inputs = randomInputs(sized, 0);
          expectSame(sized, run(bound, inputs), run(sized, inputs, {}));
        }
      }
    }
  }
}

TEST(Session, APoolsPaddingTakesNoMemory) {
  GraphMaker maker(Precision::F32, 0);
  maker.layer("pool", {maker.input({1, 1, 2, 1})},
              {{"kind", "max"},
               {"window", Integers{1, 200'001}},
               {"pads", Integers{0, 100'000, 0, 100'000}}});
  Graph graph = maker.finish();
  EXPECT_LT((*Program::prepare(graph, {}))->arenaBytes(), 4096);
  EXPECT_EQ(run(graph, {{-3, -2}}, {})[0], (Reals{-2, -2}));
}

TEST(Session, AnIndexOutOfRangeFailsTheRun) {
  GraphMaker maker(Precision::F32, 0);
  TensorId indices = maker.input({2});
  maker.graph.tensors[indices].type = ElementType::I64;
  maker.layer("gather", {maker.floats({4}, 0, 1), indices},
              {{"axis", Integers{0}}});
  for (const Graph &graph :
       {maker.finish(), withReferenceRoutines(maker.finish())}) {
    auto session = Session::create(*Program::prepare(graph, {}));
    float output[2];
    int64_t bad[] = {0, 4}, good[] = {-4, 3};
    EXPECT_EQ(session->run({{bad}}, {{output}}).error().message,
              "layer 't2': index 4 is outside an axis of size 4");
    EXPECT_TRUE(session->run({{good}}, {{output}}));
  }
}

TEST(Session, RefusesAThreadCountOutOfRange) {
  auto program = Program::prepare(convAndPool(), {Isa::Portable, 0});
  ASSERT_FALSE(program);
  EXPECT_THAT(program.error().message, HasSubstr("0 threads"));
}

/// Whether the first axis of a 2x4x6 input is still a batch after these layers.
bool staysBatch(const std::vector<std::pair<std::string, Attributes>> &layers) {
  GraphMaker maker(Precision::F32, 0);
  TensorId x = maker.input({2, 4, 6});
  for (const auto &[op, attributes] : layers)
    x = maker.layer(op, std::vector(op == "batch_matmul" ? 2 : 1, x),
                    attributes);
  return traceBatch(maker.finish(), 0).has_value();
}

TEST(BatchAxis, IsFollowedThroughMovesUntilALayerMixesIt) {
  using Op = std::pair<std::string, Attributes>;
  auto reshape = [](Integers to) { return Op{"reshape", {{"shape", to}}}; };
  auto reduce = [](const char *kind, Integers axes) {
    return Op{"reduce", {{"kind", kind}, {"axes", axes}}};
  };
  Op last = {"transpose", {{"permutation", Integers{1, 2, 0}}}};
  Op softmax = {"softmax", {}}, product = {"batch_matmul", {}};
  EXPECT_TRUE(staysBatch({softmax, product, reduce("sum", {1, 2})}));
  EXPECT_TRUE(staysBatch({last, reshape({24, 2}), reduce("sum", {0})}));
  EXPECT_TRUE(staysBatch({reshape({48}), reshape({4, 4, 3}), product}));
  EXPECT_TRUE(staysBatch({reduce("max", {0, 1, 2})}));
  EXPECT_FALSE(staysBatch({reduce("mean", {0})}));
  EXPECT_FALSE(staysBatch({last, softmax}));
  EXPECT_FALSE(staysBatch({reshape({8, 6}), product}));
  EXPECT_FALSE(staysBatch({reshape({3, 16})}));
  EXPECT_FALSE(staysBatch({{"cumsum", {{"axis", Integers{0}}}}}));
}

TEST(ArenaLayout, LiveBuffersNeverOverlap) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    GraphMaker maker(Precision::F32, seed);
    std::vector<Lifetime> buffers(30);
    for (Lifetime &buffer : buffers) {
      buffer.bytes = maker.between(1, 1000);
      buffer.first = maker.between(0, 20);
      buffer.last = buffer.first + maker.between(0, 6);
    }
    ArenaLayout layout = layOutArena(buffers);
    for (size_t a = 0; a < buffers.size(); ++a) {
      size_t end = layout.offsets[a] + buffers[a].bytes;
      ASSERT_EQ(layout.offsets[a] % 64, 0);
      ASSERT_LE(end, layout.bytes);
      for (size_t b = 0; b < a; ++b)
        ASSERT_TRUE(buffers[a].last < buffers[b].first ||
                    buffers[b].last < buffers[a].first ||
                    end <= layout.offsets[b] ||
                    layout.offsets[b] + buffers[b].bytes <= layout.offsets[a]);
    }
  }
}

TEST(Resolve, RoutinesArePreferences) {
  using Names = std::vector<std::string>;
  const Names defaults = {"cpu:qint8/direct", "cpu:qint8/window"};
  Graph graph = withRoutine(convAndPool(), {"cpu:qint8/banded"});
  EXPECT_EQ(routinesOf(graph, {}), Names{"cpu:qint8/banded"});

  graph.tunedFor = "another CPU";
  EXPECT_EQ(routinesOf(graph, {}), defaults);
  graph.calls = {{{"cpu:qint8/reference"}}, {{"cpu:qint8"}}};
  EXPECT_EQ(routinesOf(graph, {}), (Names{"cpu:qint8/reference", defaults[1]}));

  graph.tunedFor.clear();
  graph.calls = {{{"cpu:qint8/retired"}}, {{"cpu:qint8/winograd"}}};
  EXPECT_EQ(routinesOf(graph, {}), defaults);
}

TEST(Resolve, VariantsSayWhichParametersAffectPacking) {
  Routine routine = {
      "cpu/winograd",
      {{"tile", 4}, {"vectors", 2}, {"rows", 8}, {"threads", 2}}};
  EXPECT_EQ(toString(packingOf(routine)), "cpu/winograd tile=4 vectors=2");
  routine.name = "cpu/direct";
  EXPECT_EQ(toString(packingOf(routine)), "cpu/direct vectors=2");
}

TEST(Resolve, AChainHidesNoTensorThatOthersRead) {
  Graph graph = convAndPool();
  EXPECT_FALSE(listRoutines(graph, 0, 2, {}).empty());
  graph.outputs.push_back({"between", graph.layers[0].outputs[0]});
  EXPECT_TRUE(listRoutines(graph, 0, 2, {}).empty());
  EXPECT_EQ(resolveCalls(withRoutine(graph, {"cpu:qint8/banded"}), {}).size(),
            2);
}

TEST(Isa, TheEnvironmentCapsIt) {
  const char *before = std::getenv("TUNE_MAX_ISA");
  std::string saved = before ? before : "";
  std::vector<Isa> isas = availableIsas();
  for (Isa isa : isas) {
    setenv("TUNE_MAX_ISA", concat(toString(isa)).c_str(), 1);
    EXPECT_EQ(*selectIsa(), isa);
  }
  const char *foreign = isas.back() >= Isa::Neon ? "avx2" : "neon";
  for (const char *cap : {"avx512vnni", "neoni8mm", foreign, ""}) {
    setenv("TUNE_MAX_ISA", cap, 1);
    EXPECT_EQ(*selectIsa(), isas.back()) << cap;
  }
  // AVX-512 VNNI does not imply it.
  if (std::ranges::count(isas, Isa::Avx2) >
      std::ranges::count(isas, Isa::AvxVnni)) {
    setenv("TUNE_MAX_ISA", "avxvnni", 1);
    EXPECT_EQ(*selectIsa(), Isa::Avx2);
  }
  setenv("TUNE_MAX_ISA", "avx3", 1);
  EXPECT_THAT(selectIsa().error().message, HasSubstr("'avx3'"));
  setenv("TUNE_MAX_ISA", saved.c_str(), 1);
}

TEST(Timing, GivesATimeForEachRoutineAndRun) {
  Graph graph = convAndPool();
  Target target = {*selectIsa(), 2};
  std::vector<Routine> routines = listRoutines(graph, 0, 2, target);
  auto times = timeRoutines(graph, routines, target, 1 << 20);
  ASSERT_TRUE(times);
  EXPECT_EQ(times->size(), routines.size());
  EXPECT_THAT(*times, testing::Each(testing::Gt(0)));

  auto session = Session::create(*Program::prepare(graph, target));
  EXPECT_EQ(timeRuns(*session, {}, 3, 0)->size(), 3);
  EXPECT_EQ(median({4, 1, 2, 9}), 3);
}

} // namespace
} // namespace tune::rt::test
