//===- ThreadPool.cpp - Fork and join for one caller ----------------------===//

#include "ThreadPool.h"

#include <chrono>
#include <system_error>
#include <thread>

namespace tune::rt {
namespace {

/// How many calls of fork() have led to this process.
std::atomic<uint32_t> forks = 0;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

/// Returns the first value of `word` that is not `old`.
uint32_t awaitChange(const std::atomic<uint32_t> &word, uint32_t old) {
  using Clock = std::chrono::steady_clock;
  constexpr int spinsBetweenYields = 256;
  constexpr std::chrono::microseconds patience(500);
  Clock::time_point start = Clock::now();
  do {
    for (int i = 0; i < spinsBetweenYields; ++i) {
      if (uint32_t value = word.load(std::memory_order_acquire); value != old)
        return value;
      relax();
    }
    // With more threads than cores, the awaited one may need this core.
    std::this_thread::yield();
  } while (Clock::now() - start < patience);
  word.wait(old);
  return word.load();
}

} // namespace

Result<std::unique_ptr<ThreadPool>> ThreadPool::create(int threads) {
  std::unique_ptr<ThreadPool> pool(new ThreadPool);
  for (int part = 1; part < threads; ++part)
    pool->workers.push_back({pool.get(), part, {}});
  TUNE_TRY(pool->start());
  return pool;
}

ThreadPool::~ThreadPool() {
  if (owner == forks.load())
    stop(workers.size());
}

Status ThreadPool::restartIfForked() {
  return owner == forks.load() ? Status() : start();
}

Status ThreadPool::start() {
  // Unlike a process id, the count takes no system call to read.
  static const int watching = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  auto enter = [](void *worker) -> void * {
    static_cast<Worker *>(worker)->pool->work(
        static_cast<Worker *>(worker)->part);
    return nullptr;
  };
  generation = 0;
  for (size_t i = 0; i < workers.size(); ++i) {
    if (int error = watching != 0 ? watching
                                  : pthread_create(&workers[i].thread, nullptr,
                                                   enter, &workers[i])) {
      stop(i);
      return makeError("cannot start ", size(),
                       " threads: ", std::generic_category().message(error));
    }
  }
  owner = forks;
  return {};
}

void ThreadPool::stop(size_t started) {
  function = nullptr;
  ++generation;
  generation.notify_all();
  for (size_t i = 0; i < started; ++i)
    pthread_join(workers[i].thread, nullptr);
}

void ThreadPool::dispatch(int taskParts, const void *taskContext,
                          Function taskFunction) {
  function = taskFunction;
  context = taskContext;
  parts = taskParts;
  // Idle workers report back too, so none reads the fields of a later task.
  pending.store(workers.size(), std::memory_order_relaxed);
  ++generation;
  generation.notify_all();
  taskFunction(taskContext, 0);
  for (uint32_t left = pending.load(); left != 0;)
    left = awaitChange(pending, left);
}

void ThreadPool::work(int part) {
  for (uint32_t seen = 0;;) {
    seen = awaitChange(generation, seen);
    if (!function)
      return;
    if (part < parts)
      function(context, part);
    if (--pending == 0)
      pending.notify_one();
  }
}

} // namespace tune::rt
