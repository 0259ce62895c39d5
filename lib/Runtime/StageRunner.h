//===- StageRunner.h - Running a graph stage by stage -----------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_STAGERUNNER_H
#define TUNE_LIB_RUNTIME_STAGERUNNER_H

#include "Memory.h"
#include "Plan.h"
#include "Stages.h"

namespace tune::rt {

/// Has a session for each stage, and holds the tensors that pass between them.
/// It allocates only for sizes that it has not met.
class StageRunner {
public:
  StageRunner(const Plan &plan, std::shared_ptr<ThreadPool> pool);

  struct Request {
    const Plan &plan;
    Observer *observer;
    NanInputs nanInputs;
    const LoopLimits &limits;
    /// Counts the runs of stages.
    uint64_t &runs;
    bool repeatsNoise;
  };

  Status run(const Request &request, std::span<const void *const> inputs,
             std::span<void *const> outputs);

  const std::shared_ptr<const Stages> stages;
  /// Of the last run.
  Symbols sizes;
  std::vector<Tensor> results;

private:
  /// Keeps its content as it grows.
  struct Buffer {
    Status reserve(size_t bytes, size_t kept = 0);

    Block block;
    size_t capacity = 0;
  };

  struct Held {
    const void *data = nullptr;
    Shape shape;
    Buffer buffer;
    /// A carry's next value, while others still read the present one.
    Buffer spare;
    Shape spareShape;
    /// Whether the loop has just given the carry its value.
    bool isCarried = false;
  };

  size_t bytesOf(TensorId id) const;
  Status allocate(TensorId id, std::span<const int64_t> shape);
  /// Works a constant of sizes out.
  Status refresh(TensorId id);
  bool holds(TensorId id) const {
    return bytesOf(id) == 1 && *static_cast<const char *>(held[id].data) != 0;
  }
  Status store(TensorId id, int64_t value);
  bool isGiven(const Action &action) const {
    return request->plan.hasGivenSizes && !action.isInLoop;
  }

  Status runStage(size_t index);
  /// Moves `index` on if it jumps.
  Status steer(size_t &index);
  Status settle(const Action &action, const Sizes &expected,
                std::span<const int64_t> found);
  Status readSize(const Action &action, const Layer &layer);
  Status take(const Action &action, TensorId from, TensorId to,
              const Sizes &shape);
  Status append(const Layer &layer);
  Status repeat(const Layer &end);

  std::shared_ptr<ThreadPool> pool;
  std::vector<std::optional<Session>> sessions;
  std::vector<Held> held;
  std::vector<const void *> stageInputs;
  std::vector<void *> stageOutputs;
  const Request *request = nullptr;
  int64_t iterations = 0;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_STAGERUNNER_H
