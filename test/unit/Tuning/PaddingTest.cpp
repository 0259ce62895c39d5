//===- PaddingTest.cpp - Padding and masks, op by op ----------------------===//

#include "tune/Tuning/Analysis/Padding.h"
#include "FloatGraph.h"
#include "tune/Tuning/Analysis/Masks.h"

#include <gtest/gtest.h>

#include <cmath>

namespace tune::tuning {
namespace {

using Ints = std::vector<int64_t>;

struct PaddingMaker : FloatGraph {
  /// Each axis as "-" if it has no padding, else with "x" for padding.
  std::string trace(rt::TensorId id,
                    const std::vector<rt::Shape> &extents) const {
    std::string text;
    Padding padding = tracePadding(graph, extents)[id];
    for (const std::vector<bool> &axis : padding) {
      text += text.empty() ? "" : " ";
      text += axis.empty() ? "-" : "";
      for (bool padded : axis)
        text += padded ? 'x' : '.';
    }
    return text;
  }
};

TEST(TracePadding, DoesNotMistakeAnAxisOfTheSameSize) {
  PaddingMaker m;
  rt::TensorId x = m.input({4, 4});
  rt::TensorId dense = m.add("matmul", {x, m.constant({4, 4}, 1)});
  rt::TensorId turned =
      m.add("transpose", {dense}, {{"permutation", Ints{1, 0}}});
  rt::TensorId scores = m.add("batch_matmul", {dense, dense});
  rt::TensorId mixed = m.add("matmul", {turned, m.constant({4, 4}, 1)});
  EXPECT_EQ(m.trace(dense, {{3, 4}}), "...x -");
  EXPECT_EQ(m.trace(turned, {{3, 4}}), "- ...x");
  EXPECT_EQ(m.trace(scores, {{3, 4}}), "...x ...x");
  EXPECT_EQ(m.trace(mixed, {{3, 4}}), "- -");
  EXPECT_EQ(m.trace(scores, {{4, 4}}), "- -");
}

TEST(TracePadding, FollowsMergedReversedAndShiftedAxes) {
  PaddingMaker m;
  rt::TensorId x = m.input({2, 3});
  rt::TensorId flat = m.add("reshape", {x}, {{"shape", Ints{1, 6, 1}}});
  rt::TensorId back = m.add("reshape", {flat}, {{"shape", Ints{2, 1, 3}}});
  rt::TensorId unsure = m.add("reshape", {flat}, {{"shape", Ints{3, 2}}});
  rt::TensorId reversed = m.add(
      "slice", {x},
      {{"starts", Ints{0, 2}}, {"sizes", Ints{2, 3}}, {"steps", Ints{1, -1}}});
  rt::TensorId shifted =
      m.add("concat", {m.constant({2, 1}, 0), x}, {{"axis", Ints{1}}});
  rt::TensorId mean =
      m.add("reduce", {x}, {{"kind", "mean"}, {"axes", Ints{1}}});
  EXPECT_EQ(m.trace(flat, {{2, 2}}), "- ..x..x -");
  EXPECT_EQ(m.trace(back, {{2, 2}}), "- - ..x");
  EXPECT_EQ(m.trace(unsure, {{2, 2}}), "- -");
  EXPECT_EQ(m.trace(reversed, {{2, 2}}), "- x..");
  EXPECT_EQ(m.trace(shifted, {{2, 2}}), "- ...x");
  EXPECT_EQ(m.trace(mean, {{2, 2}}), "- -");
}

TEST(TracePadding, KeepsWhatAConvWouldGiveForTheDataAlone) {
  for (int64_t length = 1; length < 9; ++length) {
    PaddingMaker m;
    auto conv = [&](int64_t width) {
      return m.add("conv",
                   {m.input({1, 1, width, 2}), m.constant({2, 1, 3, 2}, 1)},
                   {{"strides", Ints{1, 2}}, {"pads", Ints{0, 1, 0, 1}}});
    };
    rt::TensorId padded = conv(9);
    rt::TensorId exact = conv(length);
    int64_t kept = m.graph.tensors[exact].shape[2];
    EXPECT_EQ(m.trace(padded, {{1, 1, length, 2}, {1, 1, length, 2}}),
              "- - " + std::string(kept, '.') + std::string(5 - kept, 'x') +
                  " -");
  }
}

TEST(TracePadding, GoesFromIndicesToEmbeddings) {
  PaddingMaker m;
  rt::TensorId ids = m.input({1, 3}, rt::ElementType::I64);
  rt::TensorId rows =
      m.add("gather", {m.constant({9, 3}, 1), ids}, {{"axis", Ints{0}}});
  EXPECT_EQ(m.trace(rows, {{1, 1}}), "- .xx -");
}

TEST(DropPadding, KeepsTheRestInOrder) {
  std::vector<float> values = {0, 1, 2, 3, 4, 5, 6, 7};
  EXPECT_EQ(dropPadding(values, {2, 2, 2}, {{}, {true, false}, {}}),
            (std::vector<float>{2, 3, 6, 7}));
}

TEST(FindMasks, FollowsAMaskToItsSoftmax) {
  for (float hidden : {-1e4F, -3.4e38F, -INFINITY}) {
    PaddingMaker m;
    rt::TensorId scores =
        m.add("matmul", {m.input({2, 2}), m.constant({2, 2}, 1)});
    rt::TensorId sum = m.add("binary", {scores, m.constant({1, 2}, hidden)},
                             {{"kind", "add"}});
    rt::TensorId moved = m.add("reshape", {sum}, {{"shape", Ints{1, 2, 2}}});
    rt::TensorId weights = m.add("softmax", {moved});
    std::vector<bool> masks = findMasks(m.graph);
    EXPECT_TRUE(masks[sum] && masks[moved]);
    EXPECT_FALSE(masks[0] || masks[scores] || masks[weights]);
  }
}

TEST(FindMasks, LeavesLargeFactorsAndOpenBoundsAlone) {
  PaddingMaker m;
  rt::TensorId scaled = m.add("binary", {m.input({2}), m.constant({1}, -32768)},
                              {{"kind", "mul"}});
  rt::TensorId bounded =
      m.add("binary", {scaled, m.constant({1}, INFINITY)}, {{"kind", "min"}});
  std::vector<bool> masks = findMasks(m.graph);
  EXPECT_FALSE(masks[scaled] || masks[bounded]);
}

} // namespace
} // namespace tune::tuning
