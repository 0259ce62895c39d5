//===- Commands.h - What tune-run can do ------------------------*- C++ -*-===//

#ifndef TUNE_TOOLS_TUNE_RUN_COMMANDS_H
#define TUNE_TOOLS_TUNE_RUN_COMMANDS_H

#include "Options.h"

#include <cstdint>
#include <vector>

namespace tune::run {

struct Accuracy {
  /// The classifier output that was scored.
  std::string output;
  int64_t correct = 0;
  /// The items of all batches.
  int64_t labels = 0;
};

struct SamplesReport {
  int64_t samples = 0;
  std::optional<Accuracy> accuracy;
};

/// Runs every sample, writes the outputs and scores them against any labels.
Result<SamplesReport> runSamples(const Options &options);

struct CallReport {
  std::vector<std::string> layers;
  std::vector<std::string> ops;
  std::string routine;
  double medianMs = 0;
  int64_t macs = 0;
  /// Of what the threads' cores can multiply at the routine's precision.
  double shareOfPeak = 0;
};

struct BenchmarkReport {
  /// The entry point that was timed.
  std::string entry;
  double medianMs = 0;
  double minMs = 0;
  size_t runs = 0;
  double loadMs = 0;
  std::string isa;
  int threads = 0;
  int64_t macs = 0;
  size_t weightBytes = 0;
  size_t arenaBytes = 0;
  size_t rssBytes = 0;
  size_t peakRssBytes = 0;
  std::optional<std::vector<CallReport>> calls;
};

Result<BenchmarkReport> runBenchmark(const Options &options);

struct PeakReport {
  std::string isa;
  /// Billions of multiply-accumulates a second, by precision.
  std::vector<std::pair<std::string, double>> gmacs;
};

Result<PeakReport> runPeak();

} // namespace tune::run

#endif // TUNE_TOOLS_TUNE_RUN_COMMANDS_H
