//===- BandsTest.cpp - Large images, band by band -------------------------===//

#include "GraphMaker.h"
#include "Harness.h"
#include "Plan.h"

#include <cmath>
#include <gtest/gtest.h>

namespace tune::rt::test {
namespace {

/// Any image is large, and a band is a few rows.
Target inSmallBands(int threads = 1, int64_t bandBytes = 64) {
  return {*selectIsa(), threads, {1, 1, bandBytes}};
}

Target neverInBands(int threads = 1) {
  return {*selectIsa(), threads, Banding::never()};
}

size_t countStretches(const Program &program) {
  return planOf(program).stretches.size();
}

/// Adds the layers of image networks to a graph.
class ImageNetMaker : public GraphMaker {
public:
  ImageNetMaker(Precision precision, unsigned seed)
      : GraphMaker(precision, seed), own(precision),
        plain(infoOf(precision).isStatic() ? precision : Precision::F32) {
    residuals = false;
    rescales = true;
    this->precision = plain;
  }

  Shape shapeOf(TensorId id) const { return graph.tensors[id].shape; }

  /// Floats with channels first, as most models take and give them.
  TensorId planarInput(const Shape &shape) {
    precision = Precision::F32;
    TensorId x = input(shape);
    precision = plain;
    if (plain != Precision::F32)
      x = layer("quantize", {x});
    return transpose(x, {0, 2, 3, 1});
  }

  TensorId planarOutput(TensorId x) {
    x = transpose(x, {0, 3, 1, 2});
    return plain == Precision::F32 ? x : layer("dequantize", {x}, {}, true);
  }

  TensorId conv(TensorId x, int64_t channels, int64_t taps, int64_t stride = 1,
                TensorId residual = noTensor) {
    const TensorId y = product(
        "conv", x, {channels, taps, taps, shapeOf(x)[3]},
        {{"pads", Integers(4, taps / 2)}, {"strides", Integers(2, stride)}});
    graph.layers.back().inputs[3] = residual;
    return y;
  }

  TensorId anyConv(TensorId x) {
    const bool isDepthwise = own == plain && chance(0.35);
    const int64_t depth = shapeOf(x)[3], taps = oneOf({1, 2, 3, 3, 3, 5});
    const int64_t stride = oneOf({1, 1, 1, 2, 2, 3}),
                  dilation = oneOf({1, 1, 1, 2, 3});
    const int64_t span = (taps - 1) * dilation + 1;
    const int64_t least = span > std::min(shapeOf(x)[1], shapeOf(x)[2]);
    Integers pads(4);
    // Some bands lie wholly in the padding.
    for (int64_t &pad : pads)
      pad = between(least * span, chance(0.1) ? span + 9 : span);
    return product("conv", x,
                   {isDepthwise ? depth : oneOf({3, 8, 16, 64}), taps, taps,
                    isDepthwise ? 1 : depth},
                   {{"pads", pads},
                    {"groups", Integers{isDepthwise ? depth : 1}},
                    {"strides", Integers{stride, std::min<int64_t>(stride, 2)}},
                    {"dilations", Integers{dilation, dilation}}});
  }

  TensorId pool(TensorId x) {
    return layer("pool", {x},
                 {{"kind", chance(0.5) ? "max" : "average"},
                  {"window", Integers{3, 3}},
                  {"strides", Integers(2, between(1, 2))},
                  {"pads", Integers{between(1, 2), 1, between(1, 2), 1}}});
  }

  TensorId binary(const char *kind, TensorId a, TensorId b) {
    return layer("binary", {a, b}, {{"kind", kind}});
  }

  TensorId transpose(TensorId x, const Integers &permutation) {
    return layer("transpose", {x}, {{"permutation", permutation}});
  }

  TensorId reshape(TensorId x, const Shape &shape) {
    return layer("reshape", {x}, {{"shape", shape}});
  }

  TensorId concatChannels(TensorId a, TensorId b) {
    return layer("concat", {a, b}, {{"axis", Integers{3}}});
  }

  /// Nearest, or in floats sometimes a blend, with channels first or last.
  TensorId resize(TensorId x, int64_t height, int64_t width) {
    const bool isPlanar = chance(0.4);
    if (isPlanar)
      x = transpose(x, {0, 3, 1, 2});
    for (int64_t axis : {2 + isPlanar, 1 + isPlanar}) {
      const int64_t from = shapeOf(x)[axis],
                    to = axis == 1 + isPlanar ? height : width;
      const int64_t taps = plain == Precision::F32 ? oneOf({1, 2, 4}) : 1;
      std::vector<int32_t> sources(to * taps);
      for (int64_t i = 0; i < to * taps; ++i)
        sources[i] = std::min(i / taps * from / to + i % taps, from - 1);
      const Shape shape = taps == 1 ? Shape{to} : Shape{to, taps};
      TensorId table = graph.addTensor(
          {"sources", ElementType::I32, shape, {}, ownData(sources)});
      // As at open sizes, where layers compute the table.
      if (chance(0.5)) {
        precision = Precision::F32;
        table = reshape(table, shape);
        graph.tensors[table].type = ElementType::I32;
        precision = plain;
      }
      x = taps == 1 ? layer("gather", {x, table}, {{"axis", Integers{axis}}})
                    : layer("interpolate", {x, table, floats(shape, 0, 1)},
                            {{"axis", Integers{axis}}});
    }
    return isPlanar ? transpose(x, {0, 2, 3, 1}) : x;
  }

  TensorId shufflePixels(TensorId image) {
    const Shape s = shapeOf(image);
    TensorId x = reshape(conv(image, 8, 1), {s[0], s[1], s[2], 2, 2, 2});
    if (chance(0.5))
      return reshape(transpose(x, {0, 1, 4, 2, 5, 3}),
                     {s[0], 2 * s[1], 2 * s[2], 2});
    // With channels first, and beside an image that is cut in other rows.
    const Shape planar = {s[0], 2, 2 * s[1], 2 * s[2]};
    const TensorId other = transpose(
        resize(conv(image, 2, 3), planar[2], planar[3]), {0, 3, 1, 2});
    x = reshape(transpose(x, {0, 3, 1, 4, 2, 5}), planar);
    return transpose(chance(0.5) ? binary("add", x, other)
                                 : binary("add", other, x),
                     {0, 2, 3, 1});
  }

  TensorId pad(TensorId x) {
    const std::array kinds = {"constant", "edge", "reflect", "wrap"};
    return layer("pad", {x},
                 {{"kind", kinds[between(0, 3)]},
                  {"before", Integers{0, between(0, 6), between(0, 1), 0}},
                  {"after", Integers{0, between(0, 6), 0, between(0, 1)}}});
  }

  TensorId slice(TensorId x) {
    Shape starts(4), sizes = shapeOf(x), steps(4, 1);
    for (int64_t axis : {1, 3}) {
      if (chance(0.4))
        continue;
      starts[axis] = between(0, std::min<int64_t>(sizes[axis] - 1, 5));
      steps[axis] = between(1, 2);
      sizes[axis] = std::max<int64_t>(
          (sizes[axis] - starts[axis]) / steps[axis] - between(0, 2), 1);
    }
    return layer("slice", {x},
                 {{"starts", starts}, {"sizes", sizes}, {"steps", steps}});
  }

  TensorId squeezeAndExcite(TensorId x) {
    const TensorId mean =
        layer("reduce", {x}, {{"kind", "mean"}, {"axes", Integers{1, 2}}});
    return binary("mul", x, conv(mean, shapeOf(x)[3], 1));
  }

  /// A constant that broadcasts along some of the axes.
  TensorId addConstant(TensorId x) {
    Shape shape = shapeOf(x);
    for (int64_t &size : shape)
      size = chance(0.5) ? 1 : size;
    return binary("add", x, constant(shape));
  }

  /// One or a few layers, which may also read `other`.
  TensorId anyBlock(TensorId x, TensorId other) {
    const Shape s = shapeOf(x);
    switch (between(0, 14)) {
    case 0:
      return pool(x);
    case 1:
      return conv(conv(x, 32, 3), s[3], 3, 1, x);
    case 2:
      return binary("add", x, conv(x, s[3], 5));
    case 3:
      return concatChannels(x, resize(other, s[1], s[2]));
    case 4:
      return binary("sub", conv(x, 8, 1, 2), conv(conv(x, 8, 3), 8, 3, 2));
    case 5:
      return s[1] < 200 ? shufflePixels(x) : pool(x);
    case 6:
      return pad(x);
    case 7:
      return slice(x);
    case 8:
      return squeezeAndExcite(x);
    case 9:
      return addConstant(x);
    case 10:
      return product("matmul", x, {16, s[3]}, {});
    case 11:
      return plain == Precision::F32
                 ? layer("softmax", {x})
                 : transpose(addConstant(transpose(x, {0, 3, 1, 2})),
                             {0, 2, 3, 1});
    default:
      return anyConv(x);
    }
  }

private:
  TensorId product(const char *op, TensorId x, const Shape &weights,
                   const Attributes &attributes) {
    const bool scalesRows = isPointwise(*readOp(op, attributes), weights) ||
                            (weights[0] >= 64 && weights[3] >= 16);
    precision = scalesRows ? own : plain;
    const TensorId y = weighted(op, x, weights, attributes, false);
    precision = plain;
    // Results that saturate would hide a wrong row.
    if (!graph.layers.back().op.is(ActivationKind::LeakyRelu))
      graph.layers.back().op.setActivation({});
    if (graph.tensors[y].type == ElementType::U8)
      graph.tensors[y].quantization.zeroPoint = between(100, 150);
    return y;
  }

  /// Of the layers with weights, and of the others.
  Precision own, plain;
};

/// Any of the listed routines, chains among them, and a few references.
void chooseRoutines(Graph &graph, GraphMaker &dice, const Target &target) {
  for (size_t first = 0; first < graph.layers.size();) {
    uint32_t count = 1;
    while (count < maxLayersPerCall && first + count < graph.layers.size() &&
           graph.layers[first + count].precision ==
               graph.layers[first].precision &&
           dice.chance(0.5))
      ++count;
    std::vector<Routine> routines = listRoutines(graph, first, count, target);
    const std::string precision(toString(graph.layers[first].precision));
    // A load puts default routines in the place of one that does not apply.
    if (count > 1)
      routines = {{precision + "/banded"}};
    else if (dice.chance(0.1))
      routines = {{precision + "/reference"}};
    graph.calls.push_back(
        {routines[dice.between(0, std::ssize(routines) - 1)], count});
    first += count;
  }
}

Graph makeRandomImageNet(Precision precision, unsigned seed,
                         const Target &target) {
  ImageNetMaker maker(precision, seed);
  const int64_t images = maker.oneOf({1, 1, 2, 3}),
                height = maker.between(150, 333), width = maker.between(5, 13);
  std::vector<TensorId> made = {
      maker.chance(0.6) ? maker.planarInput({images, 3, height, width})
                        : maker.input({images, height, width, 4})};
  made.push_back(maker.conv(made.back(), 16, 3));
  auto any = [&] { return made[maker.between(0, std::ssize(made) - 1)]; };
  std::vector<TensorId> ends;
  for (int64_t blocks = maker.between(2, 6); blocks > 0; --blocks) {
    const bool branches = maker.chance(0.2);
    if (branches || maker.chance(0.1))
      ends.push_back(made.back());
    const TensorId x = branches ? any() : made.back();
    made.push_back(maker.anyBlock(x, any()));
  }
  ends.push_back(made.back());
  for (TensorId &x : ends) {
    const Shape s = maker.shapeOf(x);
    if (maker.chance(0.5))
      x = maker.planarOutput(x);
    else if (maker.chance(0.5))
      x = maker.reshape(x, {s[0], s[1] * s[2], s[3]});
  }
  Graph graph = maker.finish(ends);
  chooseRoutines(graph, maker, target);
  return graph;
}

void checkRandomImageNets(Precision precision, unsigned count) {
  unsigned ran = 0, banded = 0;
  const RunFilter filter = sampleOfRuns(count);
  for (unsigned seed = 0; seed < count; ++seed) {
    if (filter && !filter())
      continue;
    SCOPED_TRACE(concat("seed ", seed));
    Target target = inSmallBands(1 + seed % 3, 64 << 2 * (seed / 3 % 3));
    const std::vector<Isa> isas = availableIsas();
    target.isa = isas[isas.size() - 1 - seed / 9 % isas.size()];
    const Graph graph = makeRandomImageNet(precision, seed, target);
    const auto program = Program::prepare(graph, target);
    ASSERT_TRUE(program) << program.error().message;
    ++ran;
    banded += countStretches(**program) > 0;
    const Values inputs = randomInputs(graph, seed);
    target.banding = Banding::never();
    ASSERT_NO_FATAL_FAILURE(
        expectSame(graph, run(*program, inputs), run(graph, inputs, target)));
  }
  EXPECT_GT(2 * banded, ran) << "too few of the graphs ran in bands";
}

TEST(Bands, BytesKeepTheirBits) { checkRandomImageNets(Precision::QInt8, 300); }

TEST(Bands, ShortsKeepTheirBits) {
  checkRandomImageNets(Precision::QInt16x8, 100);
}

TEST(Bands, FloatsAgree) { checkRandomImageNets(Precision::F32, 200); }

TEST(Bands, ScaledRowsAgree) { checkRandomImageNets(Precision::QInt8Dyn, 100); }

TEST(Bands, ScaledLinesAgree) {
  checkRandomImageNets(Precision::QInt16Dyn, 100);
}

/// A U-Net with a residual block, a second output and channels first at its
/// ports.
Graph makeUNet(int64_t height, int64_t width, int64_t images = 1) {
  ImageNetMaker maker(Precision::QInt8, 1);
  const TensorId image = maker.planarInput({images, 3, height, width});
  const TensorId skip = maker.conv(image, 16, 3);
  TensorId x = maker.conv(skip, 32, 3, 2);
  x = maker.conv(maker.conv(x, 32, 3), 32, 3, 1, x);
  const TensorId side = maker.planarOutput(maker.conv(x, 4, 1));
  x = maker.concatChannels(skip, maker.resize(x, height, width));
  x = maker.binary("add", image, maker.conv(x, 3, 3));
  return maker.finish({maker.planarOutput(maker.shufflePixels(x)), side});
}

size_t arenaOf(const Graph &graph, const Target &target) {
  return (*Program::prepare(graph, target))->arenaBytes();
}

TEST(Bands, TheArenaDoesNotGrowWithTheHeight) {
  for (int threads : {1, 4}) {
    const Target target = {*selectIsa(), threads};
    const size_t first = arenaOf(makeUNet(2001, 1000), target);
    EXPECT_LT(4 * first, arenaOf(makeUNet(2001, 1000), neverInBands(threads)));
    // Only the resize's table has an entry for each row.
    for (int64_t height : {4000, 8191, 32000})
      EXPECT_LT(arenaOf(makeUNet(height, 1000), target), 1.15 * first)
          << height << " rows on " << threads << " threads";
    EXPECT_LT(arenaOf(makeUNet(2001, 1000, 3), target), 1.15 * first);
  }
}

TEST(Bands, UsualSizesRunWhole) {
  for (int64_t side : {224, 640})
    EXPECT_EQ(countStretches(
                  **Program::prepare(makeUNet(side, side), {*selectIsa()})),
              0U);
}

TEST(Bands, OnlyWhatCrossesAGlobalPoolIsWhole) {
  ImageNetMaker maker(Precision::QInt8, 2);
  TensorId x = maker.conv(maker.planarInput({1, 3, 4000, 500}), 64, 3);
  x = maker.conv(x, 16, 3);
  const size_t crossing = maker.graph.tensors[x].byteSize();
  maker.conv(maker.conv(maker.squeezeAndExcite(x), 64, 1), 2, 3);
  const auto program = *Program::prepare(maker.finish(), {*selectIsa()});
  EXPECT_EQ(countStretches(*program), 2U);
  EXPECT_GT(program->arenaBytes(), crossing);
  EXPECT_LT(program->arenaBytes(), 1.1 * crossing);
}

/// Runs a graph of one f32 input and one f32 output.
Result<Reals> runFloats(Session &session, const Reals &input,
                        Observer *observer = nullptr) {
  const Graph &graph = session.program().graph();
  Reals output(graph.tensors[graph.outputs[0].tensor].size());
  const void *const from = input.data();
  void *const to = output.data();
  TUNE_TRY(session.run({&from, 1}, {&to, 1}, observer));
  return output;
}

/// With `takesRoots`, a negative input becomes a NaN before it is quantized.
Graph makeDenoiser(bool takesRoots = false) {
  ImageNetMaker maker(Precision::QInt8, 3);
  maker.precision = Precision::F32;
  TensorId x = maker.input({1, 300, 9, 3});
  if (takesRoots)
    x = maker.layer("math", {x}, {{"kind", "sqrt"}});
  maker.precision = Precision::QInt8;
  x = maker.conv(maker.conv(maker.layer("quantize", {x}), 32, 3), 32, 3);
  return maker.finish({maker.planarOutput(maker.conv(x, 3, 3))});
}

Session startSession(const Graph &graph, const Target &target) {
  const auto program = *Program::prepare(graph, target);
  EXPECT_EQ(countStretches(*program), target.banding.leastPixels == 1);
  return std::move(*Session::create(program));
}

TEST(Bands, ObserversSeeWholeTensorsOrEachBand) {
  struct Watcher : Observer {
    Watcher(const Graph &graph, bool reads) : graph(graph), reads(reads) {}
    void afterCall(size_t call, TensorId id, const void *data) override {
      std::string &bytes = seen[call].emplace_back();
      if (reads)
        bytes.assign(static_cast<const char *>(data),
                     graph.tensors[id].byteSize());
    }
    bool readsData() const override { return reads; }

    const Graph &graph;
    bool reads;
    std::map<size_t, std::vector<std::string>> seen;
  };
  const Graph graph = makeDenoiser();
  const Reals input = randomInputs(graph, 0)[0];
  Session banded = startSession(graph, inSmallBands()),
          whole = startSession(graph, neverInBands());
  Watcher expected(graph, true), reader(graph, true), timer(graph, false);
  const Reals output = *runFloats(whole, input, &expected);
  EXPECT_EQ(*runFloats(banded, input, &reader), output);
  EXPECT_EQ(reader.seen, expected.seen);
  EXPECT_EQ(*runFloats(banded, input, &timer), output);
  ASSERT_EQ(timer.seen.size(), graph.layers.size());
  for (const auto &[call, bands] : timer.seen)
    EXPECT_GT(bands.size(), 10U) << call;
}

TEST(Bands, NansActAsInAWholeImage) {
  const Graph graph = makeDenoiser(/*takesRoots=*/true);
  Session banded = startSession(graph, inSmallBands(2)),
          whole = startSession(graph, neverInBands(2));
  Reals input = randomInputs(graph, 0)[0];
  for (float &value : input)
    value = std::abs(value);
  const Reals sound = input;
  input[4000] = -1;
  const Reals output = *runFloats(banded, input);
  EXPECT_TRUE(
      std::ranges::any_of(output, [](float x) { return std::isnan(x); }));
  expectSame(graph, {output}, {*runFloats(whole, input)});
  input[5000] = NAN;
  EXPECT_EQ(runFloats(banded, input).error().message,
            runFloats(whole, input).error().message);
  EXPECT_EQ(*runFloats(banded, sound), *runFloats(whole, sound));
}

TEST(Bands, AFailureOnAnyThreadNamesItsLayer) {
  ImageNetMaker maker(Precision::F32, 4);
  const TensorId x = maker.conv(maker.input({1, 300, 9, 3}), 16, 3);
  const TensorId beyond = maker.graph.addTensor(
      {"beyond", ElementType::I64, {2}, {}, ownData(Integers{0, 16})});
  maker.conv(maker.layer("gather", {x, beyond}, {{"axis", Integers{3}}}), 3, 3);
  const Graph graph = maker.finish();
  Session banded = startSession(graph, inSmallBands(3)),
          whole = startSession(graph, neverInBands(3));
  const Reals input = randomInputs(graph, 0)[0];
  EXPECT_EQ(runFloats(banded, input).error().message,
            runFloats(whole, input).error().message);
}

} // namespace
} // namespace tune::rt::test
