//===- RegionsTest.cpp - Regions are convex and cannot be joined ----------===//

#include "tune/Solver/Regions.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>
#include <set>

using namespace tune::solver;

namespace {

constexpr int maxNodes = 24;
using Nodes = std::vector<RegionNode>;
using NodeSet = std::bitset<maxNodes>;

Nodes makeGraph(int seed, bool withTies) {
  std::mt19937 random(seed);
  Nodes nodes(1 + random() % maxNodes);
  for (int node = 0; node < std::ssize(nodes); ++node) {
    nodes[node].supported = random() % 3 != 0;
    for (int count = node == 0 ? 0 : random() % 4; count > 0; --count) {
      int input = random() % 2 ? node - 1 : random() % node;
      nodes[node].inputs.push_back(input);
      if (withTies && random() % 8 == 0)
        nodes[node].ties.push_back(input);
    }
  }
  return nodes;
}

NodeSet regionAt(const std::vector<Placement> &places, int stage) {
  NodeSet region;
  for (size_t node = 0; node < places.size(); ++node)
    region[node] = places[node].offloaded && places[node].stage == stage;
  return region;
}

/// Whether no path leaves `region` and comes back.
bool isConvex(const Nodes &nodes, const NodeSet &region) {
  NodeSet downstream;
  for (size_t node = 0; node < nodes.size(); ++node) {
    for (int input : nodes[node].inputs) {
      if (region[node] && downstream[input])
        return false;
      if (!region[node] && (region[input] || downstream[input]))
        downstream.set(node);
    }
  }
  return true;
}

void expectValid(const Nodes &nodes, const std::vector<Placement> &places) {
  auto timeOf = [&](int node) {
    return 2 * places[node].stage + places[node].offloaded;
  };
  std::set<int> stages;
  for (int node = 0; node < std::ssize(nodes); ++node) {
    EXPECT_TRUE(nodes[node].supported || !places[node].offloaded);
    for (int input : nodes[node].inputs)
      EXPECT_LE(timeOf(input), timeOf(node));
    for (int tie : nodes[node].ties)
      EXPECT_TRUE(timeOf(tie) == timeOf(node) ||
                  (!places[tie].offloaded && !places[node].offloaded));
    if (places[node].offloaded)
      stages.insert(places[node].stage);
  }
  for (int first : stages) {
    for (int second : stages) {
      NodeSet joined = regionAt(places, first) | regionAt(places, second);
      EXPECT_EQ(isConvex(nodes, joined), first == second);
    }
  }
}

TEST(Regions, CoverAllSupportedNodesAndAreLargestConvexSets) {
  for (int seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(seed);
    Nodes nodes = makeGraph(seed, /*withTies=*/false);
    std::vector<Placement> places = findRegions(nodes);
    expectValid(nodes, places);
    for (size_t node = 0; node < nodes.size(); ++node)
      ASSERT_EQ(places[node].offloaded, nodes[node].supported);
  }
}

TEST(Regions, NeverCutATie) {
  for (int seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(seed);
    Nodes nodes = makeGraph(seed, /*withTies=*/true);
    expectValid(nodes, findRegions(nodes));
  }
}

// {0, 5} and {1, 4} are each convex, but would wait for one another.
TEST(Regions, DoNotDependOnEachOther) {
  Nodes nodes = {{true},       {true},         {false, {0}},
                 {false, {1}}, {true, {1, 2}}, {true, {0, 3}}};
  std::vector<Placement> places = findRegions(nodes);
  EXPECT_EQ(regionAt(places, 0), NodeSet(0b000011));
  EXPECT_EQ(regionAt(places, 1), NodeSet(0b110000));
}

TEST(Regions, DelayATiedNodeUntilItsReader) {
  Nodes nodes = {{true}, {true, {0}}, {false, {0}}, {true, {1, 2}, {1}}};
  EXPECT_EQ(regionAt(findRegions(nodes), 1), NodeSet(0b1010));
}

} // namespace
