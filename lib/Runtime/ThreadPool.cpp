//===- ThreadPool.cpp - Threads that take tiles from counters -------------===//

#include "ThreadPool.h"

#include <chrono>
#include <system_error>
#include <thread>

namespace tune::rt {
namespace {

/// Raised in the child by each fork(). Unlike a process id, it takes no system
/// call to read.
std::atomic<uint32_t> generation = 1;

/// Spins for some microseconds at most, and says whether `test` came true.
template <typename Test>
bool spinUntil(const Test &test) {
  for (int i = 0; i < 256; ++i) {
    if (test())
      return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
  }
  // With more threads than cores, the awaited one may need this core.
  std::this_thread::yield();
  return false;
}

} // namespace

Result<std::shared_ptr<ThreadPool>> createThreadPool(int threads) {
  TUNE_TRY(verify(Target{.threads = threads}));
  auto pool = std::make_shared<ThreadPool>(threads);
  TUNE_TRY(pool->start());
  return pool;
}

ThreadPool::~ThreadPool() {
  if (owner == generation)
    stop(size());
}

bool ThreadPool::tryLock() { return lock.exchange(generation) != generation; }

Status ThreadPool::start() {
  static const int watching =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
  if (owner == generation || !tryLock())
    return {};
  auto enter = [](void *worker) -> void * {
    static_cast<Worker *>(worker)->serve();
    return nullptr;
  };
  int error = watching;
  for (int i = 1; i < size() && error == 0 && owner != generation; ++i) {
    workers[i].state = Idle;
    workers[i].left = 0;
    workers[i].pool = this;
    error = pthread_create(&workers[i].thread, nullptr, enter, &workers[i]);
    if (error != 0)
      stop(i);
  }
  owner = error == 0 ? generation.load() : 0;
  lock = 0;
  if (error != 0)
    return makeError("cannot start ", size(),
                     " threads: ", std::generic_category().message(error));
  return {};
}

void ThreadPool::stop(int started) {
  for (int i = 1; i < started; ++i) {
    workers[i].offer({});
    pthread_join(workers[i].thread, nullptr);
  }
}

void ThreadPool::Worker::offer(const Job &next) {
  job = next;
  if (state.exchange(Offered) == Asleep)
    state.notify_one();
}

void ThreadPool::Worker::serve() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds patience(500);
  for (;;) {
    for (Clock::time_point start = Clock::now();
         !spinUntil([&] { return state == Offered; });) {
      if (State idle = Idle; Clock::now() - start > patience &&
                             state.compare_exchange_strong(idle, Asleep)) {
        state.wait(Asleep);
        start = Clock::now();
      }
    }
    if (State offered = Offered;
        !state.compare_exchange_strong(offered, Working))
      continue;
    if (!job.tiles)
      return;
    pool->work(job, static_cast<int>(this - pool->workers.data()));
    state.store(Idle, std::memory_order_release);
  }
}

void ThreadPool::Job::compute(int block, int index, Tile &last) const {
  Tile tile = tiles->at(block, index);
  if (tile.rows.size() == 0)
    return;
  last = {tile.rows, tile.columns, last.rows, last.thread};
  function(context, last);
}

void ThreadPool::work(const Job &job, int thread) {
  Tile last = {.rows = Tile().lastRows, .thread = thread};
  for (int i = 0, next = 0, count = job.tiles->threads(); i < count; ++i) {
    int block = (thread + i) % count;
    Worker &home = workers[block];
    // Reading first leaves the line of a finished block with its owner.
    while (home.left > 0 && home.left.fetch_sub(1) > 0)
      job.compute(block, i == 0 ? next++ : --home.end, last);
  }
}

void ThreadPool::dispatch(const Job &job) {
  const int threads = job.tiles->threads(), count = job.tiles->perBlock();
  if (owner != generation || !tryLock()) {
    Tile last = {.rows = Tile().lastRows};
    for (int block = 0; block < threads; ++block)
      for (int index = 0; index < count; ++index)
        job.compute(block, index, last);
    return;
  }
  for (int i = 0; i < threads; ++i) {
    workers[i].end.store(count, std::memory_order_relaxed);
    workers[i].left.store(count, std::memory_order_release);
    if (i > 0)
      workers[i].offer(job);
  }
  work(job, 0);
  // Every tile is taken, so a worker that has not begun is not waited for.
  for (Worker &worker : std::span(workers).subspan(1, threads - 1))
    if (State state = worker.state;
        state != Offered || !worker.state.compare_exchange_strong(state, Idle))
      while (!spinUntil([&] { return worker.state != Working; }))
        ;
  lock.store(0, std::memory_order_release);
}

} // namespace tune::rt
