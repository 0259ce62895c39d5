//===- ReadOptions.h - How samples are read ---------------------*- C++ -*-===//
//
// One table of options serves every tool, the pass and the pipeline. Values
// stay text until a source is opened, so that they pass through IR unchanged.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_DATA_READOPTIONS_H
#define TUNE_DATA_READOPTIONS_H

#include "tune/Support/Result.h"

#include <map>
#include <span>
#include <vector>

namespace tune::data {

class Samples;

/// What a command takes samples for.
enum class DataUse { Calibration, Validation, Both };

struct ReadOptionInfo {
  /// Without dashes.
  std::string_view name;
  /// What the help calls its value.
  std::string_view value;
  std::string_view help;
  /// What a command must take samples for to offer it; Calibration means any.
  DataUse needs = DataUse::Calibration;

  bool isOfferedFor(DataUse use) const { return use >= needs; }
};

std::span<const ReadOptionInfo> readOptionTable();

struct ReadOptions {
  /// By their names in the table.
  std::map<std::string, std::string> values;
  /// Where there are two sets of samples, the path of the validation data.
  /// `labels` and `validation-format` are then for it alone, and
  /// `input-data-format` for the other.
  std::string validation;
  /// Inputs that the model holds as their default values. Samples that give one
  /// are refused, since their array would go unused.
  std::vector<std::string> fixedInputs;

  bool empty() const { return values.empty(); }
  /// Empty if the option is not set.
  std::string get(const std::string &name) const;
  /// Sets `validation` if it is needed. An empty path stands for no data.
  void assignRoles(const std::string &calibrationPath,
                   const std::string &validationPath);

  /// Fails on an unknown name or a malformed value.
  Status check() const;
  /// Fails on an option that none of these samples would heed. Those that
  /// cannot be opened are left for openSamples() to report.
  Status checkHeededBy(std::span<const Samples> sets) const;
  Status checkHeededBy(std::span<const std::string> paths) const;
};

} // namespace tune::data

#endif // TUNE_DATA_READOPTIONS_H
