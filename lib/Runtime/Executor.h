//===- Executor.h - A plan with an arena ------------------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_EXECUTOR_H
#define TUNE_LIB_RUNTIME_EXECUTOR_H

#include "Plan.h"
#include "tune/Runtime/Session.h"

namespace tune::rt {

class Executor {
public:
  /// `arena` has plan.arenaBytes(). Both outlive the executor.
  Executor(const Plan &plan, std::byte *arena,
           NanInputs nanInputs = NanInputs::Fail);

  Status run(ThreadPool &pool, std::span<const void *const> inputs,
             std::span<void *const> outputs, Observer *observer);

private:
  void show(Observer &observer, size_t call, TensorId id) const;

  const Plan &plan;
  std::byte *arena;
  NanInputs nanInputs;
  std::vector<std::byte *> tensors;
  std::vector<TensorId> views;
  /// For each output, whether a step writes it in place. The others repeat an
  /// input, a constant or another output, and are copied.
  std::vector<bool> writtenInPlace;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_EXECUTOR_H
