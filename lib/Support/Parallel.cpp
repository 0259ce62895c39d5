//===- Parallel.cpp - Spreading the compiler's work over threads ----------===//

#include "tune/Support/Parallel.h"

#include <atomic>
#include <thread>
#include <vector>

namespace tune {

Status catchExceptions(const std::function<Status()> &work) {
  try {
    return work();
  } catch (const std::bad_alloc &) {
    return makeError("out of memory");
  } catch (const std::exception &error) {
    return makeError(error.what());
  }
}

Status
forEachIndexOnThreads(size_t count, size_t threads,
                      const std::function<Status(size_t, size_t)> &task) {
  std::vector<Status> outcomes(count);
  std::atomic<size_t> next = 0;
  auto work = [&](size_t thread) {
    for (size_t index = next++; index < count; index = next++) {
      outcomes[index] = catchExceptions([&] { return task(index, thread); });
      if (!outcomes[index])
        next = count;
    }
  };
  std::vector<std::thread> others;
  // Those that did start do the work of any that cannot.
  (void)catchExceptions([&] {
    for (size_t thread = 1; thread < threads; ++thread)
      others.emplace_back(work, thread);
    return Status();
  });
  work(0);
  for (std::thread &thread : others)
    thread.join();
  for (const Status &outcome : outcomes)
    TUNE_TRY(outcome);
  return {};
}

} // namespace tune
