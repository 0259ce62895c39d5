//===- Progress.cpp - Progress of long tasks ------------------------------===//

#include "tune/Support/Progress.h"

#include <atomic>
#include <chrono>
#include <unistd.h>

namespace tune {
namespace {

thread_local const ProgressCallback *scopedCallback = nullptr;

using Clock = std::chrono::steady_clock;

std::atomic<Clock::time_point> lastShown;

void show(std::FILE *stream, const std::string &text, bool endsLine) {
  // The cursor returns to the start of the line, so that a diagnostic printed
  // during a task does not continue it.
  const bool isTerminal = ::isatty(::fileno(stream)) != 0;
  std::fprintf(stream, "%s%s%c", text.c_str(), isTerminal ? "\x1b[K" : "",
               isTerminal && !endsLine ? '\r' : '\n');
  std::fflush(stream);
  lastShown = Clock::now();
}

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
        addLine(event, seconds);
    }
    if (event.finished)
      task.reset();
    return true;
  }

private:
  struct Task {
    Clock::time_point start;
    double nextUpdate = 0;
    int64_t quartersShown = 0;
  };

  static std::string describe(const ProgressEvent &event) {
    return concat(event.task, ": ", event.done, "/", event.total);
  }

  void updateLine(const ProgressEvent &event, double seconds) {
    if (!event.finished && seconds < task->nextUpdate)
      return;
    task->nextUpdate = seconds + 0.1;
    show(stream, describe(event), event.finished);
  }

  void addLine(const ProgressEvent &event, double seconds) {
    constexpr double longestPause = 2;
    int64_t quarters = event.total > 0 ? 4 * event.done / event.total : 0;
    if (quarters <= task->quartersShown &&
        (event.finished || seconds < task->nextUpdate + longestPause))
      return;
    task->nextUpdate = seconds;
    task->quartersShown = quarters;
    show(stream, describe(event), true);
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

Heartbeat::Heartbeat(std::FILE *stream, double seconds)
    : thread([stream, stopped = stop.get_future(),
              pause = std::chrono::duration<double>(seconds)] {
        const Clock::time_point start = Clock::now();
        while (stopped.wait_for(pause / 8) == std::future_status::timeout)
          if (const Clock::time_point now = Clock::now();
              now - std::max(start, lastShown.load()) >= pause)
            show(stream,
                 concat("working: ", (now - start) / std::chrono::seconds(1),
                        " s"),
                 false);
      }) {}

Heartbeat::~Heartbeat() {
  stop.set_value();
  thread.join();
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
