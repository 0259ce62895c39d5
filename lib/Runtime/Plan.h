//===- Plan.h - Steps, packed weights and arena offsets ---------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_PLAN_H
#define TUNE_LIB_RUNTIME_PLAN_H

#include "Memory.h"
#include "Routines/Step.h"

namespace tune::rt {

/// Where a tensor lies: in the memory of `owner`, which may be itself.
struct Home {
  TensorId owner;
  /// As in a Slot.
  size_t offset = 0;
  int64_t pixelStride = 0;
};

/// All that is decided about a graph before it runs.
struct Plan {
  /// Verifies the graphs first. Their plans share `packed`.
  static Result<std::vector<Plan>> buildAll(std::vector<Graph> graphs,
                                            const Target &target);

  Graph graph;
  Target target;
  /// One for each of the graph's calls.
  std::vector<std::unique_ptr<Step>> steps;

  /// In the order of the steps, so prefetching runs on into the next one's.
  Block packed;
  size_t weightBytes = 0;

  /// One for each tensor.
  std::vector<Home> homes;
  /// The owners that live in the arena, with their offsets.
  std::vector<std::pair<TensorId, size_t>> placements;
  /// The arena ends with a scratch area for each thread.
  size_t scratchOffset = 0, scratchStride = 0;

  /// The layers of each call.
  std::vector<Site> sites() const;

  size_t arenaBytes() const {
    return scratchOffset + scratchStride * target.threads;
  }
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_PLAN_H
