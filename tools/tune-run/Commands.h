//===- Commands.h - What tune-run can do ------------------------*- C++ -*-===//

#ifndef TUNE_TOOLS_TUNE_RUN_COMMANDS_H
#define TUNE_TOOLS_TUNE_RUN_COMMANDS_H

#include "Options.h"

#include <nlohmann/json.hpp>

namespace tune::run {

/// Each command gives what `--json` prints.
using Json = nlohmann::ordered_json;

/// Runs every sample, writes the outputs and scores them against any labels.
Result<Json> runSamples(const Options &options);
Result<Json> runBenchmark(const Options &options);
Result<Json> runPeak();

/// The same results as text.
std::string describeSamples(const Json &report);
std::string describeBenchmark(const Json &report);
std::string describePeak(const Json &report);

} // namespace tune::run

#endif // TUNE_TOOLS_TUNE_RUN_COMMANDS_H
