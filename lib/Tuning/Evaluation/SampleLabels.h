//===- SampleLabels.h - Labels matched with an output -----------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_EVALUATION_SAMPLELABELS_H
#define TUNE_LIB_TUNING_EVALUATION_SAMPLELABELS_H

#include "tune/Tuning/Evaluation/OutputComparer.h"
#include "tune/Tuning/Evaluation/SampleSet.h"

namespace tune::tuning {

/// By default there are none.
class SampleLabels {
public:
  /// Fails if the samples have no labels, or none that an output fits.
  static Result<SampleLabels> read(const SampleSet &set,
                                   const OutputComparer &comparer);

  /// Empty for any output but the one that they are for.
  std::span<const int64_t> of(int64_t sample, size_t output) const {
    if (output != labelled)
      return {};
    return std::span(labels).subspan(sample * perSample, perSample);
  }

private:
  std::vector<int64_t> labels;
  int64_t perSample = 0;
  size_t labelled = 0;
};

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_EVALUATION_SAMPLELABELS_H
