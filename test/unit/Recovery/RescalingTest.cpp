//===- RescalingTest.cpp - Groups, and changing their scales --------------===//

#include "Rescaling.h"
#include "Network.h"

#include <gmock/gmock.h>

namespace tune::recovery {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<Group> groupsOf(const Network &network) {
  return findGroups(network.getModel().entries);
}

TEST(Groups, ReachThroughRectifiersPoolsPadsAndResiduals) {
  Network n({1, 4, 4, 3});
  auto x = n.conv(0, 4, 3, clampTo(INFINITY));
  auto depthwise = n.conv(x, 4, 3, {}, 4);
  auto pooled =
      n.add("pool", {x}, {{"kind", "max"}, {"window", Integers{1, 1}}});
  auto padded = n.add("pad", {pooled},
                      {{"kind", "constant"},
                       {"before", Integers(4)},
                       {"after", Integers{0, 0, 0, 2}}});
  n.conv(n.conv(depthwise, 6, 1, {}, 1, padded), 2);

  std::vector<Group> groups = groupsOf(n);
  ASSERT_EQ(groups.size(), 2U);
  EXPECT_THAT(groups[0].tensors,
              ElementsAre("conv 0", "conv 4", "pad 3", "pool 2"));
  EXPECT_THAT(groups[0].writers, ElementsAre("conv 0", "conv 4"));
  EXPECT_THAT(groups[0].readers, ElementsAre("conv 1", "conv 5"));
  EXPECT_EQ(groups[0].channels, 6);
  EXPECT_FALSE(groups[0].canShift);
  EXPECT_THAT(groups[1].tensors, ElementsAre("conv 1"));
  EXPECT_TRUE(groups[1].canShift);
}

TEST(Groups, StopAtAClampAtSix) {
  Network n({1, 4, 4, 3});
  n.conv(n.conv(0, 4, 1, clampTo(6)), 2);
  EXPECT_THAT(groupsOf(n), IsEmpty());
}

TEST(Groups, HoldOnlyIfTheyDoInEveryEntryPoint) {
  Network n({1, 4, 4, 3});
  auto x = n.conv(0, 4);
  n.conv(x, 2);
  std::vector<tuning::Entry> entries(2, n.getModel().entries[0]);
  EXPECT_EQ(findGroups(entries).size(), 1U);
  entries[0].graph.outputs.push_back({"also", x});
  EXPECT_THAT(findGroups(entries), IsEmpty());
}

/// Adds a layer or two that keep the shape 1x4x4x4, in which every axis could
/// be mistaken for the channels.
rt::TensorId addRandomLayer(Network &n, rt::TensorId x, rt::TensorId other) {
  auto pick = [&](const auto &list) { return list[n.random() % list.size()]; };
  const auto axis = static_cast<int64_t>(1 + n.random() % 3);
  auto along = [&](int64_t value, int64_t elsewhere) {
    Integers list(4, elsewhere);
    list[axis] = value;
    return list;
  };
  auto slice = [&](rt::TensorId input, int64_t start, int64_t step) {
    return n.add("slice", {input},
                 {{"starts", along(start, 0)},
                  {"sizes", Integers{1, 4, 4, 4}},
                  {"steps", along(step, 1)}});
  };
  rt::Attributes activation = pick(std::vector<rt::Attributes>{
      {},
      {},
      {},
      clampTo(INFINITY),
      clampTo(0.5),
      {{"activation", "gelu"}},
      {{"activation", "leaky_relu"}, {"activation_args", std::vector{0.2F}}}});
  switch (n.random() % 14) {
  case 0:
    return n.conv(x, 4, 1, activation, 1, other);
  case 1:
    return n.add("unary", {x}, clampTo(pick(std::vector{INFINITY, 0.5F})));
  case 2:
    activation["kind"] =
        pick(std::vector<std::string>{"add", "sub", "mul", "max", "prelu"});
    return n.add("binary",
                 {x, pick(std::vector{x, other, n.constant({1, 1, 1, 4})})},
                 activation);
  case 3:
    return n.add("pool", {x},
                 {{"kind", pick(std::vector<std::string>{"max", "average"})},
                  {"window", Integers{3, 3}},
                  {"pads", Integers(4, 1)}});
  case 4:
    return slice(n.add("pad", {x},
                       {{"kind", "constant"},
                        {"before", along(n.random() % 2, 0)},
                        {"after", along(1, 0)},
                        {"value", std::vector{pick(std::vector{0.0F, 1.0F})}}}),
                 1, 1);
  case 5:
    return slice(x, 3, -1);
  case 6:
    return n.add("transpose", {x},
                 {{"permutation",
                   pick(std::vector<Integers>{{0, 2, 1, 3}, {0, 3, 2, 1}})}});
  case 7:
    return slice(n.add("concat",
                       {x, pick(std::vector{other, n.constant({1, 4, 4, 4})})},
                       {{"axis", Integers{axis}}}),
                 2, 1);
  case 8:
    return slice(n.add("reduce", {x},
                       {{"kind", pick(std::vector<std::string>{
                                     "mean", "sum", "min", "product"})},
                        {"axes", Integers{axis}}}),
                 0, 0);
  case 9:
    return n.add("norm", {x},
                 {{"kind", "layer"}, {"epsilon", std::vector{0.1F}}});
  case 10: {
    rt::Attributes flat = {{"shape", Integers{1, 16, 4}}};
    auto key = n.add("reshape", {other}, flat);
    auto mixed = n.add("attention", {key, key, n.add("reshape", {x}, flat)},
                       {{"heads", Integers{2}}, {"scale", std::vector{0.01F}}});
    return n.add("reshape", {mixed}, {{"shape", Integers{1, 4, 4, 4}}});
  }
  default:
    return n.conv(x, 4, pick(Integers{1, 3}), activation,
                  pick(Integers{1, 2, 4}));
  }
}

TEST(Rescaling, KeepsTheFloatFunctionOfRandomGraphs) {
  size_t scaled = 0;
  size_t shifted = 0;
  for (unsigned seed = 0; seed < 600; ++seed) {
    Network n({1, 4, 4, 4}, seed);
    std::vector<rt::TensorId> tensors = {0, n.conv(0, 4)};
    for (int i = 0; i < 4; ++i)
      tensors.push_back(addRandomLayer(n, tensors.back(),
                                       tensors[n.random() % tensors.size()]));
    n.conv(tensors.back(), 4);

    Rescaling rescaling;
    for (const Group &group : groupsOf(n)) {
      Affine affine{n.draw(group.channels)};
      for (float &scale : affine.scales)
        scale = std::exp(scale);
      if (group.canShift)
        affine.shifts = n.draw(group.channels);
      rescaling.set(group, affine);
      ++(group.canShift ? shifted : scaled);
    }
    std::optional<Model> changed = applyRescaling(n.getModel(), rescaling);
    ASSERT_TRUE(changed);
    std::vector<float> input = n.draw(64);
    std::vector<float> expected = run(n.graph, input);
    ASSERT_EQ(expected.size(), 64U);
    float size = 1;
    for (float value : expected)
      size = std::max(size, std::abs(value));
    ASSERT_THAT(run(changed->entries[0].graph, input),
                testing::Pointwise(testing::FloatNear(1e-4F * size), expected))
        << "seed " << seed;
  }
  EXPECT_GT(scaled, 200U);
  EXPECT_GT(shifted, 100U);
}

TEST(Rescaling, GivesUpWhereAWeightWouldOverflow) {
  Network n({1, 4, 4, 3});
  n.conv(n.conv(0, 2), 2);
  Rescaling rescaling;
  rescaling.set(groupsOf(n)[0], {{1e-45F, 1}});
  EXPECT_FALSE(applyRescaling(n.getModel(), rescaling));
}

} // namespace
} // namespace tune::recovery
