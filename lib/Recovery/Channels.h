//===- Channels.h - Statistics along a tensor's last axis -------*- C++ -*-===//

#ifndef TUNE_LIB_RECOVERY_CHANNELS_H
#define TUNE_LIB_RECOVERY_CHANNELS_H

#include "tune/Tuning/Evaluation/SampleSet.h"

#include <cmath>

namespace tune::recovery {

struct Channel {
  float min = INFINITY;
  float max = -INFINITY;
  double count = 0;
  double sum = 0;
  double squares = 0;
  double positives = 0;
  double zeros = 0;

  void merge(const Channel &other);
  double mean() const { return sum / count; }
  double energy() const { return squares / count; }
  double variance() const { return std::max(energy() - mean() * mean(), 0.0); }
};

using Channels = std::vector<Channel>;

struct TensorStatistics {
  Channels all;
  /// Of every other sample. Scales from one half, tried on both, show how they
  /// hold up on samples that they have not seen.
  Channels halves[2];
};

/// By nameTensors(). It lacks the tensors that cannot be measured.
using Statistics = std::map<std::string, TensorStatistics>;

Result<Statistics> gatherStatistics(tuning::Entries entries,
                                    const data::Samples &data, int jobs,
                                    const std::string &task);

} // namespace tune::recovery

#endif // TUNE_LIB_RECOVERY_CHANNELS_H
