//===- Samples.h - The samples to fit to and to judge on --------*- C++ -*-===//

#ifndef TUNE_LIB_RECOVERY_SAMPLES_H
#define TUNE_LIB_RECOVERY_SAMPLES_H

#include "tune/Tuning/Evaluation/SampleSet.h"

namespace tune::recovery {

/// Each list ascends. With few samples they are all the same.
struct SampleSplit {
  std::vector<int64_t> fit;
  /// As many of those as can be held in memory together.
  std::vector<int64_t> held;
  std::vector<int64_t> trial;

  bool isHeldOut() const { return fit != trial; }
};

/// How many samples recovery looks at: 128, or more if the model is small.
int64_t countSamples(tuning::Entries entries);

SampleSplit splitSamples(const tuning::SampleSet &set, tuning::Entries entries);

/// Those of `samples` that run on an entry point.
std::vector<int64_t> samplesOf(const tuning::SampleSet &set, size_t entry,
                               std::span<const int64_t> samples);

} // namespace tune::recovery

#endif // TUNE_LIB_RECOVERY_SAMPLES_H
