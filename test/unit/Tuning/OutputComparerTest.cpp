//===- OutputComparerTest.cpp - Parts and classes of outputs --------------===//

#include "tune/Tuning/OutputComparer.h"
#include "FloatGraph.h"

#include <gtest/gtest.h>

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
    return {graph, values};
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
  // Too few samples, dead features, scattered outliers and probabilities.
  EXPECT_EQ(m.parts(y, {600, 300, 80, 90, 0.5F, 0.1F}, 2), Names());
  EXPECT_EQ(m.parts(y, {6, 3, 8, 9, 1e-20F, 0}), Names());
  EXPECT_EQ(m.parts(y, {600, 1, 600, 1, 600, 1}), Names());
  EXPECT_EQ(m.parts(y, {0.99F, 1e-3F, 1e-3F, 1e-3F, 1e-3F, 1e-3F}), Names());
  // A peak that one sample has.
  EXPECT_EQ(m.parts(m.linear({1, 2}), {900, 1, 1, 1, 1, 1, 1, 1}), Names());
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
