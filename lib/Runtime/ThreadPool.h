//===- ThreadPool.h - Threads that take tiles from counters -----*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_THREADPOOL_H
#define TUNE_LIB_RUNTIME_THREADPOOL_H

#include "Tiles.h"
#include "tune/Runtime/Session.h"

#include <atomic>
#include <pthread.h>

namespace tune::rt {

/// Workers spin briefly between steps, since a layer may take less time than
/// waking a thread does, and then sleep.
class ThreadPool {
public:
  explicit ThreadPool(int threads) : workers(threads) {}
  ~ThreadPool();

  int size() const { return static_cast<int>(workers.size()); }

  /// Starts the workers unless this process has them. The child of a fork() has
  /// none.
  Status start();

  /// Calls `task(tile)` for each tile, on tiles.threads() threads at most. The
  /// caller is thread 0, and the only one while the pool serves another caller.
  template <typename Task>
  void run(const Tiles &tiles, const Task &task) {
    if (tiles.threads() == 1)
      return task(Tile{tiles.rows, tiles.columns});
    dispatch({&tiles, &task, [](const void *context, const Tile &tile) {
                (*static_cast<const Task *>(context))(tile);
              }});
  }

private:
  struct Job {
    /// Null tells a worker to stop.
    const Tiles *tiles;
    const void *context;
    void (*function)(const void *context, const Tile &tile);

    /// Computes a tile as the one after `last`, which it then replaces.
    void compute(int block, int index, Tile &last) const;
  };

  enum State : int32_t { Idle, Asleep, Offered, Working };

  /// Each waits on its own cache line, so a step disturbs no thread that it
  /// does not use.
  struct alignas(64) Worker {
    std::atomic<State> state;
    /// How many tiles of its block are left, and where they end. It takes them
    /// from the front, and other threads from the back.
    std::atomic<int32_t> left, end;
    Job job;
    ThreadPool *pool;
    /// Not std::thread, which a child could neither join nor destroy.
    pthread_t thread;

    void offer(const Job &next);
    void serve();
  };

  bool tryLock();
  void stop(int started);
  void dispatch(const Job &job);
  void work(const Job &job, int thread);

  /// The first stands for the caller.
  std::vector<Worker> workers;
  /// The generation of the process that has the workers, and of that in which a
  /// caller is using them; else 0. So a parent's lock does not bind its child.
  std::atomic<uint32_t> owner = 0;
  alignas(64) std::atomic<uint32_t> lock = 0;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_THREADPOOL_H
