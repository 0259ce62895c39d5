//===- Recording.h - Ranges and statistics into files -----------*- C++ -*-===//

#ifndef TUNE_TUNING_CALIBRATION_RECORDING_H
#define TUNE_TUNING_CALIBRATION_RECORDING_H

#include "tune/Tuning/Calibration/Calibration.h"

namespace tune::tuning {

/// One of `count` runs of consecutive samples.
struct Shard {
  /// From 1.
  int64_t number = 1;
  int64_t count = 1;
};

/// Parses "2/8".
Result<Shard> parseShard(std::string_view text);

/// An empty path means none.
struct RecordingOptions {
  /// With `statistics`, these serve only for the trials of `auto`.
  data::Samples data;
  /// Empty for `auto`.
  std::string method;
  /// The ranges file to write.
  Destination output;
  /// Files to merge, in place of running all samples.
  std::vector<std::string> statistics;
  Destination saveStatistics;
  /// As parseShard() takes it; empty for all samples.
  std::string shard;
  bool skipNonFinite = false;
  int jobs = 0;
};

/// Finds options that are missing, wrong or without effect. Messages put
/// `dashes` before their names, and call the samples `dataOption`.
Status checkRecordingOptions(const RecordingOptions &options,
                             std::string_view dashes,
                             std::string_view dataOption);

/// Writes the ranges or statistics of all float tensors of a source model.
/// `unfused` and `fused` are that model before and after fusion.
Result<Calibration> recordRanges(const NamedModel &unfused,
                                 const NamedModel &fused,
                                 const RecordingOptions &options);

} // namespace tune::tuning

#endif // TUNE_TUNING_CALIBRATION_RECORDING_H
