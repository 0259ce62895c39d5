//===- Progress.cpp - Progress of long tasks ------------------------------===//

#include "tune/Support/Progress.h"

#include <chrono>
#include <unistd.h>

namespace tune {
namespace {

thread_local const ProgressCallback *scopedCallback = nullptr;

class Printer {
public:
  Printer(std::FILE *stream, double quietSeconds)
      : stream(stream), quietSeconds(quietSeconds),
        terminal(::isatty(::fileno(stream)) != 0) {}

  bool operator()(const ProgressEvent &event) {
    if (!task)
      task = Task{Clock::now()};
    double seconds =
        std::chrono::duration<double>(Clock::now() - task->start).count();
    if (seconds >= quietSeconds) {
      if (terminal)
        updateLine(event, seconds);
      else
        addLine(event);
      std::fflush(stream);
    }
    if (event.finished)
      task.reset();
    return true;
  }

private:
  using Clock = std::chrono::steady_clock;

  struct Task {
    Clock::time_point start;
    double nextUpdate = 0;
    int64_t quartersShown = 0;
  };

  static std::string describe(const ProgressEvent &event) {
    return concat(event.task, ": ", event.done, "/", event.total);
  }

  /// The cursor returns to the start of the line, so that a diagnostic printed
  /// during the task does not continue it.
  void updateLine(const ProgressEvent &event, double seconds) {
    if (!event.finished && seconds < task->nextUpdate)
      return;
    task->nextUpdate = seconds + 0.1;
    std::fprintf(stream, "%s\x1b[K%c", describe(event).c_str(),
                 event.finished ? '\n' : '\r');
  }

  void addLine(const ProgressEvent &event) {
    int64_t quarters = event.total > 0 ? 4 * event.done / event.total : 0;
    if (quarters <= task->quartersShown)
      return;
    task->quartersShown = quarters;
    std::fprintf(stream, "%s\n", describe(event).c_str());
  }

  std::FILE *stream;
  double quietSeconds;
  bool terminal;
  std::optional<Task> task;
};

} // namespace

ProgressCallback printProgress(std::FILE *stream, double quietSeconds) {
  return Printer(stream, quietSeconds);
}

ProgressScope::ProgressScope(ProgressCallback callback)
    : callback(std::move(callback)),
      outer(std::exchange(scopedCallback, &this->callback)) {}

ProgressScope::~ProgressScope() { scopedCallback = outer; }

Progress::Progress(std::string task, int64_t total)
    : Progress(std::move(task), total,
               scopedCallback ? *scopedCallback : printProgress(stderr)) {}

Progress::Progress(std::string task, int64_t total, ProgressCallback callback)
    : task(std::move(task)), total(total), callback(std::move(callback)) {
  report(/*finished=*/false);
}

Progress::~Progress() { report(/*finished=*/true); }

Status Progress::advance(int64_t steps) {
  std::lock_guard lock(mutex);
  if (!cancelled) {
    done += steps;
    report(/*finished=*/false);
  }
  if (cancelled)
    return makeError("cancelled while ", task);
  return {};
}

void Progress::report(bool finished) {
  if (callback && !callback({task, done, total, finished}))
    cancelled = true;
}

} // namespace tune
