//===- Benchmark.cpp - Timing a model and the CPU -------------------------===//

#include "Commands.h"
#include "Runner.h"
#include "tune/Runtime/Ops.h"
#include "tune/Runtime/Timing.h"
#include "tune/Support/File.h"

#include <algorithm>
#include <chrono>

#include <sys/resource.h>

namespace tune::run {
namespace {

using Clock = std::chrono::steady_clock;

double millisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start)
      .count();
}

/// On Linux, getrusage() has only the peak, and counts the parent's memory from
/// before exec too.
size_t residentBytes(std::string_view key) {
  if (Result<std::string> status = readFile("/proc/self/status"))
    if (size_t at = status->find(key); at != std::string::npos)
      return std::strtoull(&(*status)[at + key.size()], nullptr, 10) * 1024;
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

class CallTimer final : public rt::Observer {
public:
  explicit CallTimer(size_t calls) : times(calls) {}

  void startRun() override {
    for (std::vector<double> &own : times)
      own.push_back(0);
    last = Clock::now();
  }

  /// Loops, parts of a batch and bands make a call many times, and a branch
  /// perhaps never.
  void afterCall(size_t call, rt::TensorId, const void *) override {
    times[call].back() += millisecondsSince(last);
    last = Clock::now();
  }

  bool readsData() const override { return false; }

  double median(size_t call) const { return rt::median(times[call]); }

private:
  std::vector<std::vector<double>> times;
  Clock::time_point last;
};

/// These are runs of their own, so that watching does not slow the total.
Result<Json> timeCalls(Runner &runner, std::span<void *const> inputs,
                       size_t runs) {
  constexpr size_t maxRuns = 1000;
  const rt::Graph &graph = runner.graph();
  CallTimer timer(graph.calls.size());
  TUNE_TRY(
      rt::timeRuns(runner.session, inputs, std::min(runs, maxRuns), 0, &timer));

  Json reports = Json::array();
  auto layer = graph.layers.begin();
  const rt::Target &target = runner.session.program().target();
  std::map<rt::Precision, double> peaks;
  for (const rt::Call &call : graph.calls) {
    const rt::Precision precision =
        rt::precisionOfCall({layer, call.layerCount});
    std::vector<std::string_view> names, ops;
    int64_t macs = 0;
    for (uint32_t i = 0; i < call.layerCount; ++i, ++layer) {
      names.push_back(layer->name);
      ops.push_back(layer->op.name());
      macs += rt::countMacs(graph, *layer);
    }
    double time = timer.median(reports.size()), share = 0;
    if (macs > 0 && time > 0) {
      if (!peaks.contains(precision))
        peaks[precision] = rt::measurePeak(target.isa, precision);
      share = macs / (time / 1e3) / (peaks[precision] * target.threads);
    }
    reports.push_back({{"layers", names},
                       {"ops", ops},
                       {"routine", rt::toString(call.routine)},
                       {"median_ms", time},
                       {"macs", macs},
                       {"share_of_peak", share}});
  }
  return reports;
}

} // namespace

Result<Json> runBenchmark(const Options &options) {
  Clock::time_point start = Clock::now();
  Result<Entries> entries = Entries::load(options);
  TUNE_TRY(entries);
  double loadMs = millisecondsSince(start);

  std::unique_ptr<data::SampleReader> reader;
  auto entry = entries->find(options);
  TUNE_TRY(entry);
  if (options.input) {
    auto opened = entries->openSamples(options);
    TUNE_TRY(opened);
    reader = std::move(*opened);
    entry = entries->find(*reader, 0, *options.input);
    TUNE_TRY(entry);
  }
  start = Clock::now();
  Result<Runner> runner = Runner::create(*entry);
  TUNE_TRY(runner);
  loadMs += millisecondsSince(start);
  runner->session.loopLimits.maxIterations = options.maxIterations;

  std::span<void *const> inputs;
  if (reader) {
    TUNE_TRY(runner->read(*reader, 0));
    inputs = runner->inputs.pointers();
  } else {
    // timeRuns() brings its own, so these must not count as resident.
    runner->inputs = Buffers(runner->graph(), {});
  }
  reader.reset();
  auto timed =
      rt::timeRuns(runner->session, inputs, options.runs, options.seconds);
  TUNE_TRY(timed);

  const rt::Program &program = runner->session.program();
  int64_t macs = 0;
  for (const rt::Layer &layer : program.graph().layers)
    macs += rt::countMacs(program.graph(), layer);
  Json report = {{"median_ms", rt::median(*timed)},
                 {"min_ms", std::ranges::min(*timed)},
                 {"runs", timed->size()},
                 {"load_ms", loadMs},
                 {"entry", program.graph().name},
                 {"isa", rt::toString(program.target().isa)},
                 {"threads", program.target().threads},
                 {"macs", macs},
                 {"packed_weight_bytes", program.weightBytes()},
                 {"arena_bytes", program.arenaBytes()},
                 {"rss_bytes", residentBytes("VmRSS:")},
                 {"peak_rss_bytes", residentBytes("VmHWM:")}};
  if (options.layers || !options.json) {
    Result<Json> calls = timeCalls(*runner, inputs, timed->size());
    TUNE_TRY(calls);
    report["calls"] = std::move(*calls);
  }
  return report;
}

Result<Json> runPeak() {
  Result<rt::Isa> isa = rt::selectIsa();
  TUNE_TRY(isa);
  Json report = {{"isa", rt::toString(*isa)}};
  for (rt::Precision precision : {rt::Precision::F32, rt::Precision::QInt8})
    report["peak_gmacs"][rt::toString(precision)] =
        rt::measurePeak(*isa, precision) / 1e9;
  return report;
}

} // namespace tune::run
