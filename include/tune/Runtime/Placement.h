//===- Placement.h - Where a graph's tensors lie ----------------*- C++ -*-===//

#ifndef TUNE_RUNTIME_PLACEMENT_H
#define TUNE_RUNTIME_PLACEMENT_H

#include "tune/Runtime/Graph.h"
#include "tune/Runtime/Isa.h"

namespace tune::rt {

/// A tensor lies in the memory of `owner`, which may be itself.
struct Home {
  TensorId owner;
  /// In bytes.
  size_t offset = 0;
  /// Elements from one index of the last axis but one to the next, or 0 if the
  /// tensor is contiguous.
  int64_t pixelStride = 0;
  /// For an owner that is no port or constant, and is ever stored whole.
  std::optional<size_t> arenaOffset;
};

struct Placement {
  /// One for each tensor.
  std::vector<Home> homes;
  /// The part of the arena that holds them.
  size_t tensorBytes = 0;
};

/// What Program::prepare() would decide, with no weights packed, unless it runs
/// a large image in bands.
Result<Placement> planPlacement(Graph graph, const Target &target);

} // namespace tune::rt

#endif // TUNE_RUNTIME_PLACEMENT_H
