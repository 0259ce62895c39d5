//===- Parallel.h - Spreading the compiler's work over threads --*- C++ -*-===//

#ifndef TUNE_SUPPORT_PARALLEL_H
#define TUNE_SUPPORT_PARALLEL_H

#include "tune/Support/Result.h"

#include <functional>

namespace tune {

/// The cores that this thread may run on, or fewer if the process has a CPU
/// quota. At least 1.
int countUsableCores();

/// The tightest CPU quota of the process's control groups and their parents, in
/// cores and rounded up. `process` is its folder in /proc.
std::optional<int> readCpuQuota(const std::string &process = "/proc/self");

/// Gives an exception of `work`, such as a failed allocation, as an error.
Status catchExceptions(const std::function<Status()> &work);

/// Calls `task` with each index below `count`, in rising order, and with the
/// number of its thread. There are `threads`, the caller among them, or as many
/// as could start. An error is that of the lowest index that fails or throws.
Status forEachIndexOnThreads(size_t count, size_t threads,
                             const std::function<Status(size_t, size_t)> &task);

} // namespace tune

#endif // TUNE_SUPPORT_PARALLEL_H
