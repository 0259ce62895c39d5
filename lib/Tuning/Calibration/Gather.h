//===- Gather.h - Running samples for their statistics ----------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_CALIBRATION_GATHER_H
#define TUNE_LIB_TUNING_CALIBRATION_GATHER_H

#include "Probe.h"
#include "Statistics.h"
#include "tune/Tuning/Evaluation/SampleSet.h"

namespace tune::tuning {

struct GatherOptions {
  /// Ascending. Those that are set aside are only looked at for bad values.
  std::vector<SampleRecord> samples;
  bool histograms = true;
  bool skipNonFinite = false;
  int jobs = 0;
};

/// Records for samples that all count.
std::vector<SampleRecord> countAll(std::span<const int64_t> samples);

/// What SampleRecord::checksum holds.

/// There is a probe for each entry point of `set`, with its tensor numbers.
Result<Statistics> gatherStatistics(const SampleSet &set,
                                    std::span<const Probe> probes,
                                    const GatherOptions &options);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_CALIBRATION_GATHER_H
