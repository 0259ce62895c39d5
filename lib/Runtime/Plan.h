//===- Plan.h - A graph bound to its sizes and threads ----------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_PLAN_H
#define TUNE_LIB_RUNTIME_PLAN_H

#include "Packer.h"
#include "tune/Runtime/Placement.h"

namespace tune::rt {

struct Stages;

/// All that is decided about a graph before it runs.
struct Plan : Placement {
  /// Verifies the graphs, packs their weights and binds each.
  static Result<std::vector<Plan>> buildAll(std::vector<Graph> graphs,
                                            const Target &target);
  /// Binds the same weights to other sizes and threads. What it gives keeps
  /// only as much of
  /// the graph as a run needs, and cannot be bound again.
  Result<Plan> rebind(Symbols symbols, int threads) const;
  /// The same on as many threads, with a large batch in parts.
  Result<Plan> rebindInParts(const Symbols &symbols) const;

  /// Makes the steps and places the tensors. It reads no weights.
  void bind();

  Graph graph;
  Target target;
  Packings packings;
  std::shared_ptr<const Weights> weights;
  std::shared_ptr<const TableScales> tables;

  /// One for each of the graph's calls.
  std::vector<std::unique_ptr<Step>> steps;
  /// After the tensors, the arena has a scratch area for each thread.
  size_t scratchStride = 0;
  /// For each step, whether its results depend on the sizes alone and stay in
  /// the arena, so that only a binding's first run needs it.
  std::vector<bool> runsOnce;

  /// In place of steps: the plan for some items of the batch, which runs while
  /// so many are left, and then perhaps one for the rest.
  std::vector<Plan> parts;
  /// In place of steps, for a graph with control flow.
  std::shared_ptr<const Stages> stages;
  /// Whether, outside loops, it keeps the sizes that it was bound to in place
  /// of those that it would read.
  bool hasGivenSizes = false;

  /// The layers of each call.
  std::vector<Site> sites() const;

  size_t arenaBytes() const;
};

/// Whether `symbol` is the ports' first axis, and the graph keeps the items
/// along it apart and computes each as it would in any other batch.
bool isSeparableBatch(const Graph &graph, std::string_view symbol);

/// Lets tensors share memory wherever that spares one of the plan's steps its
/// copy, and lays out the arena.
void placeTensors(Plan &plan);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_PLAN_H
