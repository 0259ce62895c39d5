//===- Regions.h - The parts of a graph that can be offloaded ---*- C++ -*-===//

#ifndef TUNE_SOLVER_REGIONS_H
#define TUNE_SOLVER_REGIONS_H

#include <span>
#include <vector>

namespace tune::solver {

/// Nodes are numbered so that each comes after those that it names.
struct RegionNode {
  bool supported = false;
  /// The nodes that must run before it.
  std::vector<int> inputs;
  /// Those of `inputs` whose result cannot cross the border of a region.
  std::vector<int> ties;
};

/// Stages run in order: first a stage's nodes that are not offloaded, then its
/// region, which is all the others.
struct Placement {
  int stage = 0;
  bool offloaded = false;
};

/// Offloads each supported node whose ties allow it, in as few regions as can
/// run one after another. So no path leaves a region and comes back, and no two
/// regions can be joined.
std::vector<Placement> findRegions(std::span<const RegionNode> nodes);

} // namespace tune::solver

#endif // TUNE_SOLVER_REGIONS_H
