//===- OutputComparerTest.cpp - Parts and classes of outputs --------------===//

#include "tune/Tuning/Evaluation/OutputComparer.h"
#include "FloatGraph.h"

#include <gtest/gtest.h>
#include <random>

namespace tune::tuning {
namespace {

using Ints = std::vector<int64_t>;
using Names = std::vector<std::string>;
using Values = std::vector<float>;

struct Maker : FloatGraph {
  rt::TensorId linear(const rt::Shape &shape,
                      const std::string &activation = "none") {
    return add("matmul",
               {input(shape), constant({shape.back(), shape.back()}, 1)},
               {{"activation", activation}});
  }

  rt::TensorId join(std::vector<rt::TensorId> inputs, int64_t axis) {
    return add("concat", std::move(inputs), {{"axis", Ints{axis}}});
  }

  /// For `count` samples that repeat `pattern`.
  OutputComparer compare(rt::TensorId id, const Values &pattern = {1},
                         int64_t count = 4) {
    graph.outputs = {{"y", id}};
    Values values(graph.tensors[id].size() * count);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = pattern[i % pattern.size()];
    return {{graph, StandIns(1)}, values};
  }

  Names parts(rt::TensorId id, const Values &pattern, int64_t count = 4) {
    return compare(id, pattern, count).partsOf(0).names;
  }
};

TEST(OutputParts, FollowConcatsThroughMovementAndArithmetic) {
  Maker m;
  auto level = [&](int64_t rows) {
    return m.join({m.linear({1, rows, 2}), m.linear({1, rows, 1}, "sigmoid")},
                  2);
  };
  rt::TensorId all = m.join({level(3), level(1)}, 1);
  EXPECT_EQ(m.parts(all, {2, 1, 0.9F}), (Names{"[:, :, 0:2]", "[:, :, 2:3]"}));

  rt::TensorId moved =
      m.add("transpose", {all}, {{"permutation", Ints{2, 0, 1}}});
  moved = m.add("slice", {moved},
                {{"starts", Ints{2, 0, 0}},
                 {"sizes", Ints{2, 1, 2}},
                 {"steps", Ints{-1, 1, 3}}});
  moved = m.add("reshape", {moved}, {{"shape", Ints{1, 4}}});
  moved = m.add("binary", {moved, m.constant({1, 1}, 2)}, {{"kind", "mul"}});
  EXPECT_EQ(m.parts(moved, {1, 1, 9, 9}), (Names{"[:, 0:2]", "[:, 2:4]"}));
}

TEST(OutputParts, KeepLevelsOfOneKindTogether) {
  Maker m;
  rt::TensorId scores =
      m.join({m.linear({1, 2}, "sigmoid"), m.linear({1, 2}, "sigmoid")}, 1);
  EXPECT_EQ(m.parts(scores, {0.9F, 0.5F, 1e-4F, 1e-4F}), Names());
  rt::TensorId boxes = m.join({m.linear({1, 2}), m.linear({1, 2})}, 1);
  EXPECT_EQ(m.parts(boxes, {300, 200, 100, 90}), Names());
  EXPECT_EQ(m.parts(boxes, {300, 200, 0, 0}), Names());
  EXPECT_EQ(m.parts(boxes, {300, 200, 30, 20}).size(), 2);
}

TEST(OutputParts, AreFoundWithoutAConcatIfEverySampleShowsThem) {
  Maker m;
  rt::TensorId y = m.linear({1, 2, 6});
  EXPECT_EQ(m.parts(y, {600, 300, 80, 90, 0.5F, 0.1F}),
            (Names{"[:, :, 0:4]", "[:, :, 4:6]"}));
  EXPECT_EQ(m.parts(y, {600, 1, 600, 1, 600, 1}).size(), 2);
  EXPECT_EQ(m.parts(y, {0.99F, 1e-3F, 1e-3F, 1e-3F, 1e-3F, 1e-3F}),
            (Names{"[:, :, 0:1]", "[:, :, 1:6]"}));
  // No two neighbours in size are far apart, but the ends are.
  EXPECT_EQ(m.parts(y, {1000, 300, 100, 30, 10, 3}),
            (Names{"[:, :, 0:3]", "[:, :, 3:6]"}));
  // Too few samples, and dead features.
  EXPECT_EQ(m.parts(y, {600, 300, 80, 90, 0.5F, 0.1F}, 2), Names());
  EXPECT_EQ(m.parts(y, {6, 3, 8, 9, 1e-20F, 0}), Names());
  // Keypoints with confidences, and the scattered weak features of an
  // embedding.
  EXPECT_EQ(m.parts(m.linear({1, 51}), {9, 9, 0.1F}).size(), 2);
  Values features(16, 9);
  features[5] = 0.1F;
  EXPECT_EQ(m.parts(m.linear({1, 64}), features), Names());
  // A peak that one sample has.
  EXPECT_EQ(m.parts(m.linear({1, 2}), {900, 1, 1, 1, 1, 1, 1, 1}), Names());
}

TEST(OutputParts, SetABackgroundClassApartButNoOther) {
  Maker m;
  rt::TensorId y = m.add("softmax", {m.linear({1, 4, 3})});
  EXPECT_EQ(m.parts(y, {0.97F, 0.02F, 0.01F}),
            (Names{"[:, :, 0:1]", "[:, :, 1:3]"}));
  EXPECT_EQ(m.parts(y, {0.5F, 0.49F, 0.01F}), Names());
  EXPECT_TRUE(m.compare(y, {0.97F, 0.02F, 0.01F}).hasClasses(0));
}

TEST(OutputParts, SetOutlyingFeaturesApartButNotBusyPlaces) {
  Maker m;
  rt::TensorId y = m.linear({1, 64});
  Values values(4 * 64, 0.01F);
  for (size_t sample = 0; sample < 4; ++sample)
    values[sample * 64 + 7] = values[sample * 64 + 40] = 9;
  EXPECT_EQ(m.parts(y, values).size(), 2);
  rt::TensorId best = m.add("reduce", {m.linear({1, 64, 3}, "sigmoid")},
                            {{"kind", "max"}, {"axes", Ints{2}}});
  std::ranges::replace(values, 9, 0.5F);
  EXPECT_EQ(m.parts(best, values), Names());

  std::ranges::fill(values, 0.01F);
  for (size_t sample = 0; sample < 4; ++sample)
    values[sample * 65 + 7] = 9;
  EXPECT_EQ(m.parts(y, values), Names());
}

TEST(OutputParts, SetApartAColumnThatVariesLittle) {
  Maker m;
  rt::TensorId y = m.linear({1, 2});
  EXPECT_EQ(m.compare(y, {200, 100, 400, 101}, 8).partsOf(0).names.size(), 2);
  EXPECT_EQ(m.compare(y, {200, 100, 400, 150}, 8).partsOf(0).names, Names());
}

TEST(OutputComparer, TakesTheVariationAboutEachElementsMean) {
  Maker m;
  solver::OutputError error;
  m.compare(m.linear({1, 2}), {289, 199, 291, 201})
      .compare(0, Values{291, 201}, Values{291.1F, 200.9F}, Padding(2), error);
  EXPECT_NEAR(error.sqnr(), 67.96, 0.01);
  EXPECT_NEAR(error.variationSqnr()->value, 20, 0.01);
}

/// The SQNR of rows whose scores are off by a tenth, when `mask` has changed
/// every third score on both sides.
double measureMasked(bool selects, float (*mask)(float)) {
  constexpr int64_t width = 16, count = 32;
  Maker m;
  rt::TensorId y = m.linear({1, width});
  if (selects)
    y = m.add("select", {m.input({1, width}, rt::ElementType::Bool), y,
                         m.constant({1, 1}, 0)});
  m.graph.outputs = {{"y", y}};
  std::mt19937 random(0);
  Values expected, actual;
  for (int64_t i = 0; i < width * count; ++i) {
    const float score = std::uniform_real_distribution<float>(-5, 5)(random);
    expected.push_back(i % 3 == 0 ? mask(score) : score);
    actual.push_back(i % 3 == 0 ? mask(1.1F * score) : 1.1F * score);
  }
  const OutputComparer comparer({m.graph, StandIns(1)}, expected);
  solver::OutputError error;
  for (int64_t i = 0; i < count; ++i)
    comparer.compare(0, std::span(expected).subspan(i * width, width),
                     std::span(actual).subspan(i * width, width), Padding(2),
                     error);
  return error.sqnr();
}

TEST(OutputComparer, TakesNoFillForSignal) {
  EXPECT_NEAR(measureMasked(true, [](float) { return -1e9F; }), 20, 0.1);
  EXPECT_NEAR(measureMasked(true, [](float) { return 1e9F; }), 20, 0.1);
  EXPECT_NEAR(measureMasked(true, [](float) { return -20.F; }), 20, 0.1);
  EXPECT_NEAR(measureMasked(true, [](float z) { return z - 100; }), 20, 0.1);
  EXPECT_NEAR(measureMasked(true, [](float z) { return z + 1e4F; }), 20, 0.1);
  EXPECT_NEAR(measureMasked(true, [](float z) { return z + 500; }), 20, 0.1);
  // As in a bias.
  EXPECT_NEAR(measureMasked(false, [](float z) { return z - 1e4F; }), 20, 0.1);
  // With nothing in the graph to put a fill there, these are data.
  EXPECT_GT(measureMasked(false, [](float z) { return z - 100; }), 40);
}

TEST(Decisions, AreJudgedByWhatGoesIntoThem) {
  Maker m;
  rt::TensorId scores = m.linear({1, 8}), boxes = m.linear({1, 8});
  rt::TensorId best = m.add("top_k", {scores}, {{"k", Ints{2}}});
  m.graph.tensors[best].type = rt::ElementType::I64;
  rt::TensorId above =
      m.add("compare", {m.constant({1, 1}, 0), scores}, {{"kind", "less"}});
  m.graph.tensors[above].type = rt::ElementType::Bool;
  m.graph.outputs = {
      {"ranked", m.add("gather_elements", {boxes, best}, {{"axis", Ints{1}}})},
      {"kept", m.add("select", {above, scores, m.constant({1, 1}, 0)})},
      {"continuous", m.add("select", {above, scores, boxes})}};
  const JudgedGraph judged = exposeStandIns(m.graph);
  EXPECT_EQ(judged.standIns, (StandIns{{3, 4}, {4}, {}}));
  EXPECT_EQ(judged.graph.outputs[3].tensor, boxes);
  EXPECT_EQ(judged.graph.outputs[4].tensor, scores);
}

TEST(OutputComparer, NoticesTheLossOfASmallPart) {
  Maker m;
  rt::TensorId y = m.join({m.linear({2, 1}), m.linear({2, 1}, "sigmoid")}, 1);
  OutputComparer comparer = m.compare(y, {600, 0.5F});
  solver::OutputError error;
  comparer.compare(0, Values{600, 0.5F, 7, 7}, Values{600, 0, 9, 9},
                   {{false, true}, {}}, error);
  EXPECT_GT(error.sqnr(), 60);
  EXPECT_EQ(error.worstSqnr().value, 0);
  EXPECT_EQ(error.worstPart()->name, "[:, 1:2]");
  EXPECT_FALSE(error.top1Agreement());
}

TEST(OutputComparer, TakesTop1OnlyOfClasses) {
  Maker m;
  EXPECT_TRUE(m.compare(m.linear({1, 5})).hasClasses(0));
  EXPECT_TRUE(m.compare(m.linear({1, 7, 5})).hasClasses(0));
  EXPECT_FALSE(m.compare(m.linear({4, 1})).hasClasses(0));
  EXPECT_FALSE(m.compare(m.linear({1, 5}, "tanh")).hasClasses(0));
  EXPECT_FALSE(m.compare(m.linear({1, 7, 5}, "sigmoid")).hasClasses(0));
  rt::TensorId places =
      m.add("conv", {m.input({1, 2, 2, 3}), m.constant({1, 1, 1, 3}, 1)});
  places = m.add("reshape", {places}, {{"shape", Ints{1, 4, 1}}});
  EXPECT_FALSE(m.compare(places).hasClasses(0));
  EXPECT_FALSE(m.compare(m.join({places, places}, 1)).hasClasses(0));
  rt::TensorId unit =
      m.add("binary", {m.linear({1, 2}), m.input({1, 1})}, {{"kind", "div"}});
  EXPECT_FALSE(m.compare(unit, {0.6F, -0.8F}).hasClasses(0));
  EXPECT_TRUE(m.compare(unit, {1, 0}).hasClasses(0));
}

TEST(OutputComparer, FollowsTheAxisOfASoftmax) {
  Maker m;
  rt::TensorId y = m.add("transpose", {m.add("softmax", {m.input({1, 3, 2})})},
                         {{"permutation", Ints{0, 2, 1}}});
  solver::OutputError error;
  m.compare(y).compare(0, Values{1, 0, 1, 0, 1, 0}, Values{1, 0, 0, 0, 1, 1},
                       Padding(3), error);
  EXPECT_DOUBLE_EQ(error.top1Agreement()->value, 2.0 / 3);
}

TEST(OutputComparer, CountsClassesOfScoresAndOfAnArgmax) {
  Maker m;
  rt::TensorId scores = m.linear({2, 5});
  rt::TensorId best = m.add("top_k", {scores}, {{"k", Ints{1}}});
  for (rt::TensorId y : {scores, best}) {
    OutputComparer comparer = m.compare(y);
    EXPECT_EQ(comparer.countClasses(0, 2), 5);
    EXPECT_FALSE(comparer.countClasses(0, 1));
  }
}

} // namespace
} // namespace tune::tuning
