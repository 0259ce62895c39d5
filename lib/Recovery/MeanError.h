//===- MeanError.h - The part of an error that a bias can undo --*- C++ -*-===//

#ifndef TUNE_LIB_RECOVERY_MEANERROR_H
#define TUNE_LIB_RECOVERY_MEANERROR_H

#include "tune/Tuning/Analysis/Padding.h"

namespace tune::recovery {

/// Weighted sums over the rows of one sample's result.
struct SampleError {
  double rows = 0;
  /// For each channel: expected less actual, and how often expected is above 0.
  std::vector<double> shortfalls;
  std::vector<double> positives;
};

/// Padding does not count, and rows with far more error than is usual count
/// less: shifting all rows does not mend the few that were clipped.
SampleError sumErrors(std::span<const float> expected,
                      std::span<const float> actual, const rt::Shape &shape,
                      const tuning::Padding &padding);

/// What to add to each channel's bias, or nothing if the scatter between
/// samples explains the mean error.
std::vector<double> estimateCorrection(std::vector<SampleError> samples,
                                       bool movesPositivePart);

} // namespace tune::recovery

#endif // TUNE_LIB_RECOVERY_MEANERROR_H
