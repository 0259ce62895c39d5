//===- Statistics.h - What the samples showed of each tensor ----*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_CALIBRATION_STATISTICS_H
#define TUNE_LIB_TUNING_CALIBRATION_STATISTICS_H

#include "tune/Solver/Extremes.h"
#include "tune/Solver/Histogram.h"
#include "tune/Tuning/Calibration/Recording.h"

namespace tune::tuning {

struct SampleRecord {
  /// Of a sample that is set aside, only the inputs' magnitudes are kept.
  enum Use : uint8_t { Counted, Skipped, SetAside };

  /// Its number in the data.
  int64_t index = 0;
  Use use = Counted;
  /// Identifies its inputs.
  std::string checksum;
};

struct TensorStatistics {
  /// One for each sample: solver::noValues if it does not count, has only
  /// padding here, or ran on an entry point without this tensor.
  std::vector<solver::Range> extremes;
  /// For a model's input, one for each sample; else none.
  std::vector<solver::Magnitude> magnitudes;
  solver::Histogram histogram;
};

/// All that any method needs to know of the samples.
struct Statistics {
  Shard shard;
  /// How many samples there are in all shards.
  int64_t dataSize = 0;
  /// Ascending.
  std::vector<SampleRecord> samples;
  std::map<std::string, TensorStatistics> tensors;
  /// How images became inputs, as a phrase; empty if no sample is an image.
  std::string preprocessing;
  /// False after a file of version 1, which has a hash of the fused model.
  bool isChecked = true;
};

/// Identifies a model with its weights and shapes.
struct ModelHashes {
  /// Of the file that was imported, and of the fused graphs.
  std::string source, graphs;
};
ModelHashes hashModel(Entries fused);

std::string formatStatistics(const Statistics &statistics,
                             const ModelHashes &model);

/// The statistics of one run over the samples of all files. These are all the
/// shards of one set of samples, in any order, or else follow each other in the
/// order given.
Result<Statistics> loadStatistics(std::span<const std::string> paths,
                                  const ModelHashes &model);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_CALIBRATION_STATISTICS_H
