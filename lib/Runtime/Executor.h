//===- Executor.h - A plan with an arena ------------------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_EXECUTOR_H
#define TUNE_LIB_RUNTIME_EXECUTOR_H

#include "Plan.h"
#include "ThreadPool.h"

namespace tune::rt {

class Executor {
public:
  /// `arena` has plan.arenaBytes(). It, the plan and the pool outlive the
  /// executor.
  Executor(const Plan &plan, std::byte *arena, ThreadPool &pool);

  Status run(std::span<const void *const> inputs,
             std::span<void *const> outputs, Observer *observer,
             NanInputs nanInputs);

  const Plan &plan;
  /// Whether the arena holds the results of the steps that run once.
  bool isWarm = false;
  /// See Workspace.
  uint64_t runs = 0;
  /// Null, or the cache of each layer that has one, by its result.
  const KvCache *const *caches = nullptr;

private:
  void show(Observer &observer, size_t call, TensorId id) const;
  /// With `replacesNan`, integer layers read high values in place of NaNs.
  Status runSteps(std::span<const void *const> inputs,
                  std::span<void *const> outputs, Observer *observer,
                  NanInputs nanInputs, bool replacesNan);
  /// For what needs whole tensors of a plan in bands. The arena for that lasts
  /// for this run.
  Status runWhole(std::span<const void *const> inputs,
                  std::span<void *const> outputs, Observer *observer,
                  NanInputs nanInputs) const;

  std::byte *arena;
  ThreadPool &pool;
  std::vector<Site> sites;
  /// The first layer of the last run at which a NaN became an integer, or null.
  const Layer *tookNan = nullptr;
  std::vector<std::byte *> tensors;
  std::vector<TensorId> views;
  /// For each output, whether a step writes it in place. The others repeat an
  /// input, a constant or another output, and are copied.
  std::vector<bool> writtenInPlace;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_EXECUTOR_H
