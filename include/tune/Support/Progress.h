//===- Progress.h - Progress of long tasks ----------------------*- C++ -*-===//

#ifndef TUNE_SUPPORT_PROGRESS_H
#define TUNE_SUPPORT_PROGRESS_H

#include "tune/Support/Result.h"

#include <cstdint>
#include <cstdio>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

namespace tune {

struct ProgressEvent {
  /// Such as "calibrating".
  std::string_view task;
  int64_t done = 0;
  int64_t total = 0;
  /// The task's last event, whether or not it got to `total`.
  bool finished = false;
};

/// Returns false to cancel the task. A task never makes two calls at once.
using ProgressCallback = std::function<bool(const ProgressEvent &)>;

/// Prints one updating line if `stream` is a terminal, else a plain line now
/// and then. A task that ends within `quietSeconds` prints nothing.
ProgressCallback printProgress(std::FILE *stream, double quietSeconds = 0.5);

/// Makes `callback` the one for tasks that this thread starts while the scope
/// lives, in place of printProgress(stderr). An empty one silences them.
class ProgressScope {
public:
  explicit ProgressScope(ProgressCallback callback);
  ProgressScope(const ProgressScope &) = delete;
  ProgressScope &operator=(const ProgressScope &) = delete;
  ~ProgressScope();

private:
  ProgressCallback callback;
  const ProgressCallback *outer;
};

/// While it lives, says on `stream` that work goes on whenever printProgress()
/// has shown nothing for `seconds`.
class Heartbeat {
public:
  explicit Heartbeat(std::FILE *stream, double seconds = 2.5);
  ~Heartbeat();

private:
  std::promise<void> stop;
  std::thread thread;
};

/// One task of `total` steps. It finishes when it is destroyed.
class Progress {
public:
  /// Reports to the innermost ProgressScope, or else to standard error.
  Progress(std::string task, int64_t total);
  Progress(std::string task, int64_t total, ProgressCallback callback);
  ~Progress();

  /// Fails once the task is cancelled. Any thread may call it.
  Status advance(int64_t steps = 1);

private:
  void report(bool finished);

  std::string task;
  int64_t total;
  ProgressCallback callback;
  std::mutex mutex;
  int64_t done = 0;
  bool cancelled = false;
};

} // namespace tune

#endif // TUNE_SUPPORT_PROGRESS_H
