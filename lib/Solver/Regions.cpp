//===- Regions.cpp - The parts of a graph that can be offloaded -----------===//
//
// A node's stage is the most times that a path to it leaves the offloaded
// nodes. Each time needs another region, so no partition has fewer.
//
//===----------------------------------------------------------------------===//

#include "tune/Solver/Regions.h"

#include <algorithm>

namespace tune::solver {
namespace {

void placeEarly(std::span<const RegionNode> nodes,
                std::span<Placement> places) {
  for (size_t node = 0; node < nodes.size(); ++node) {
    Placement &place = places[node];
    place.stage = 0;
    for (int input : nodes[node].inputs) {
      bool leaves = places[input].offloaded && !place.offloaded;
      place.stage = std::max(place.stage, places[input].stage + leaves);
    }
  }
}

/// Moves a node that others are tied to into the region that reads it, if
/// nothing else does.
void followTies(std::span<const RegionNode> nodes,
                std::span<Placement> places) {
  constexpr int unread = -1, scattered = -2;
  std::vector<int> readIn(nodes.size(), unread);
  std::vector<bool> isTied(nodes.size());
  for (size_t node = nodes.size(); node-- > 0;) {
    Placement &place = places[node];
    if (place.offloaded && isTied[node] && readIn[node] >= 0)
      place.stage = readIn[node];
    for (int input : nodes[node].inputs) {
      bool agrees = readIn[input] == unread || readIn[input] == place.stage;
      readIn[input] = place.offloaded && agrees ? place.stage : scattered;
    }
    for (int tie : nodes[node].ties)
      isTied[tie] = true;
  }
}

/// Takes both ends of each tie that crosses a border out of their regions.
bool dropBrokenTies(std::span<const RegionNode> nodes,
                    std::span<Placement> places) {
  bool changed = false;
  for (size_t node = 0; node < nodes.size(); ++node) {
    for (int tie : nodes[node].ties) {
      Placement &reader = places[node], &writer = places[tie];
      if (reader.offloaded != writer.offloaded ||
          (reader.offloaded && reader.stage != writer.stage)) {
        reader.offloaded = writer.offloaded = false;
        changed = true;
      }
    }
  }
  return changed;
}

} // namespace

std::vector<Placement> findRegions(std::span<const RegionNode> nodes) {
  std::vector<Placement> places;
  for (const RegionNode &node : nodes)
    places.push_back({.offloaded = node.supported});
  do {
    placeEarly(nodes, places);
    followTies(nodes, places);
  } while (dropBrokenTies(nodes, places));
  return places;
}

} // namespace tune::solver
