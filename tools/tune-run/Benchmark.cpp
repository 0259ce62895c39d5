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

  void afterCall(size_t call, rt::TensorId, const void *) override {
    times[call].push_back(millisecondsSince(last));
    last = Clock::now();
  }

  bool readsData() const override { return false; }

  double median(size_t call) const { return rt::median(times[call]); }

private:
  std::vector<std::vector<double>> times;
  Clock::time_point last = Clock::now();
};

/// These are runs of their own, so that watching does not slow the total.
Result<std::vector<CallReport>>
timeCalls(Runner &runner, std::span<void *const> inputs, size_t runs) {
  constexpr size_t maxRuns = 1000;
  const rt::Graph &graph = runner.graph();
  CallTimer timer(graph.calls.size());
  TUNE_TRY(
      rt::timeRuns(runner.session, inputs, std::min(runs, maxRuns), 0, &timer));

  std::vector<CallReport> reports;
  auto layer = graph.layers.begin();
  const rt::Target &target = runner.session.program().target();
  std::map<rt::Precision, double> peaks;
  for (const rt::Call &call : graph.calls) {
    CallReport report{.routine = rt::toString(call.routine),
                      .medianMs = timer.median(reports.size())};
    for (uint32_t i = 0; i < call.layerCount; ++i, ++layer) {
      report.layers.push_back(layer->name);
      report.ops.emplace_back(layer->op.name());
      report.macs += rt::countMacs(graph, *layer);
    }
    if (report.macs > 0 && report.medianMs > 0) {
      rt::Precision precision = layer[-1].precision;
      if (!peaks.contains(precision))
        peaks[precision] = rt::measurePeak(target.isa, precision);
      report.shareOfPeak = report.macs / (report.medianMs / 1e3) /
                           (peaks[precision] * target.threads);
    }
    reports.push_back(std::move(report));
  }
  return reports;
}

} // namespace

Result<BenchmarkReport> runBenchmark(const Options &options) {
  BenchmarkReport report;
  Clock::time_point start = Clock::now();
  Result<Entries> entries = Entries::load(options);
  TUNE_TRY(entries);
  report.loadMs = millisecondsSince(start);

  std::unique_ptr<data::SampleReader> reader;
  Result<size_t> entry = entries->programs.size() - 1;
  if (options.input) {
    auto opened = entries->openSamples(options);
    TUNE_TRY(opened);
    reader = std::move(*opened);
    entry = entries->find(*reader, 0, *options.input);
    TUNE_TRY(entry);
  }
  start = Clock::now();
  Result<Runner> runner = Runner::create(entries->programs[*entry]);
  TUNE_TRY(runner);
  report.loadMs += millisecondsSince(start);
  report.entry = runner->graph().name;

  std::span<void *const> inputs;
  if (reader) {
    TUNE_TRY(runner->read(*reader, 0));
    inputs = runner->inputs.pointers();
  }
  reader.reset();
  auto timed =
      rt::timeRuns(runner->session, inputs, options.runs, options.seconds);
  TUNE_TRY(timed);
  const std::vector<double> &times = *timed;
  report.rssBytes = residentBytes("VmRSS:");
  report.peakRssBytes = residentBytes("VmHWM:");
  report.medianMs = rt::median(times);
  report.minMs = std::ranges::min(times);
  report.runs = times.size();

  const rt::Program &program = runner->session.program();
  report.isa = rt::toString(program.target().isa);
  report.threads = program.target().threads;
  report.weightBytes = program.weightBytes();
  report.arenaBytes = program.arenaBytes();
  for (const rt::Layer &layer : program.graph().layers)
    report.macs += rt::countMacs(program.graph(), layer);
  if (options.layers || !options.json) {
    auto calls = timeCalls(*runner, inputs, report.runs);
    TUNE_TRY(calls);
    report.calls = std::move(*calls);
  }
  return report;
}

Result<PeakReport> runPeak() {
  Result<rt::Isa> isa = rt::selectIsa();
  TUNE_TRY(isa);
  PeakReport report{std::string(rt::toString(*isa))};
  for (rt::Precision precision : {rt::Precision::F32, rt::Precision::QInt8})
    report.gmacs.emplace_back(rt::toString(precision),
                              rt::measurePeak(*isa, precision) / 1e9);
  return report;
}

} // namespace tune::run
