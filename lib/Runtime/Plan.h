//===- Plan.h - A graph bound to its sizes and threads ----------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_PLAN_H
#define TUNE_LIB_RUNTIME_PLAN_H

#include "Bands/Stretch.h"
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

  /// The same graph and weights, with no steps yet.
  Plan copyUnbound() const;

  /// Makes the steps and places the tensors. It reads no weights.
  void bind();
  /// Takes a large image in bands, if that shrinks the arena of this bound
  /// plan.
  void bindInBands();

  Graph graph;
  Target target;
  Packings packings;
  std::shared_ptr<const Weights> weights;
  std::shared_ptr<const TableScales> tables;

  /// One for each of the graph's calls; null for those that stretches make.
  std::vector<std::unique_ptr<Step>> steps;
  std::vector<Stretch> stretches;
  /// What runs, in turn: the number of a step, or that of a stretch counted on
  /// from the last step.
  std::vector<size_t> order;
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

  /// Null if that entry of `order` is a step.
  const Stretch *stretchAt(size_t turn) const {
    return turn < steps.size() ? nullptr : &stretches[turn - steps.size()];
  }

  size_t arenaBytes() const;
};

/// Whether `symbol` is the ports' first axis, and the graph keeps the items
/// along it apart and computes each as it would in any other batch.
bool isSeparableBatch(const Graph &graph, std::string_view symbol);

/// Gives `plan`, which is not yet bound, its stretches and its order. `whole`
/// is the same graph, bound without them.
void findStretches(Plan &plan, const Plan &whole);

/// Lets tensors share memory wherever that spares one of the plan's steps its
/// copy, and lays out the arena.
void placeTensors(Plan &plan);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_PLAN_H
