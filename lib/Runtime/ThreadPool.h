//===- ThreadPool.h - Fork and join for one caller --------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_THREADPOOL_H
#define TUNE_LIB_RUNTIME_THREADPOOL_H

#include "tune/Support/Result.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <pthread.h>
#include <vector>

namespace tune::rt {

/// Workers spin briefly between tasks, since a layer may take less time than
/// waking a thread does, and then sleep.
class ThreadPool {
public:
  /// The caller counts as one of `threads`.
  static Result<std::unique_ptr<ThreadPool>> create(int threads);
  ~ThreadPool();

  int size() const { return static_cast<int>(workers.size()) + 1; }

  /// The child of a fork() has none of the workers. Tasks may follow only if
  /// this succeeds.
  Status restartIfForked();

  /// Calls `task(part)` for each part below `parts`, which is at most size(),
  /// each on its own thread, and waits for all of them.
  template <typename Task>
  void run(int parts, const Task &task) {
    if (parts == 1)
      return task(0);
    dispatch(parts, &task, [](const void *context, int part) {
      (*static_cast<const Task *>(context))(part);
    });
  }

private:
  using Function = void (*)(const void *context, int part);

  struct Worker {
    ThreadPool *pool;
    int part;
    pthread_t thread;
  };

  ThreadPool() = default;
  Status start();
  void stop(size_t started);
  void dispatch(int parts, const void *context, Function function);
  void work(int part);

  /// Not std::thread, which a child could neither join nor destroy.
  std::vector<Worker> workers;
  /// How many forks had led to the process that has the workers, if one has.
  std::optional<uint32_t> owner;
  /// Raised once for each task, after the three fields below are set.
  alignas(64) std::atomic<uint32_t> generation{0};
  /// Null tells the workers to stop.
  Function function = nullptr;
  const void *context = nullptr;
  int parts = 0;
  alignas(64) std::atomic<uint32_t> pending{0};
};

/// The `part`-th of `parts` nearly equal runs of 0 to `count`.
struct Share {
  int64_t begin, end;

  Share(int64_t count, int part, int parts)
      : begin(count * part / parts), end(count * (part + 1) / parts) {}
  int64_t size() const { return end - begin; }
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_THREADPOOL_H
