//===- Plan.h - A graph bound to its sizes and threads ----------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_PLAN_H
#define TUNE_LIB_RUNTIME_PLAN_H

#include "Packer.h"
#include "tune/Runtime/Placement.h"

namespace tune::rt {

/// All that is decided about a graph before it runs.
struct Plan : Placement {
  /// Verifies the graphs, packs their weights and binds each.
  static Result<std::vector<Plan>> buildAll(std::vector<Graph> graphs,
                                            const Target &target);
  /// Binds the same weights to other inputs' shapes and threads.
  Result<Plan> rebind(std::span<const Shape> inputShapes, int threads) const;

  /// Makes the steps and places the tensors. It reads no weights.
  void bind();

  Graph graph;
  Target target;
  Packings packings;
  std::shared_ptr<const Weights> weights;

  /// One for each of the graph's calls.
  std::vector<std::unique_ptr<Step>> steps;
  /// After the tensors, the arena has a scratch area for each thread.
  size_t scratchStride = 0;

  /// The layers of each call.
  std::vector<Site> sites() const;

  size_t arenaBytes() const {
    return tensorBytes + scratchStride * target.threads;
  }
};

/// Lets tensors share memory wherever that spares one of the plan's steps its
/// copy, and lays out the arena.
void placeTensors(Plan &plan);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_PLAN_H
