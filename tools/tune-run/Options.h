//===- Options.h - The command line of tune-run -----------------*- C++ -*-===//

#ifndef TUNE_TOOLS_TUNE_RUN_OPTIONS_H
#define TUNE_TOOLS_TUNE_RUN_OPTIONS_H

#include "tune/Data/ReadOptions.h"

#include <cstdint>

namespace tune::run {

struct Options {
  /// Help or the version: if set, it is all that the user wants.
  std::optional<std::string> information;
  std::string model;
  std::optional<std::string> input;
  data::ReadOptions read;
  std::optional<std::string> output;
  std::optional<int> threads;
  int64_t maxIterations = INT64_MAX;
  /// Sizes of open axes to time at.
  std::vector<std::pair<std::string, int64_t>> dims;
  bool benchmark = false;
  bool layers = false;
  bool peak = false;
  bool serve = false;
  bool json = false;
  /// A benchmark goes on until it has reached both.
  int runs = 10;
  double seconds = 1;
};

/// An error is wrong usage.
Result<Options> parseOptions(int argc, char **argv);

} // namespace tune::run

#endif // TUNE_TOOLS_TUNE_RUN_OPTIONS_H
