//===- Tails.h - What samples to come will lose to a range ------*- C++ -*-===//

#ifndef TUNE_SOLVER_TAILS_H
#define TUNE_SOLVER_TAILS_H

#include "tune/Solver/Range.h"

#include <span>
#include <vector>

namespace tune::solver {

/// One sample's values of one tensor.
struct Moments {
  Range extremes;
  double count = 0;
  double sum = 0;
  double squares = 0;
};

/// The values are finite, and there is at least one.
Moments measureMoments(std::span<const float> values);

/// The noise that clipping to `range` is expected to add to samples like these,
/// over the variance of their values.
///
/// A few samples carry most of that noise, and those at hand may well have none
/// of them. So each end's peaks are extended to one sample in a thousand, by a
/// Pareto tail with Hill's estimate of its index, unless they are no larger
/// than those of normally distributed values.
double predictClipping(std::span<const Moments> samples, Range range);

/// A way to see now what such clipping does: to clip the samples with the
/// largest peaks, and some others, to a narrower range.
struct ClippingTest {
  Range range;
  /// Positions in the list of samples.
  std::vector<size_t> samples;
  /// What predictClipping() would make of it, over those samples' variance.
  double noise = 0;
};

/// It clips the end of `range` at which more is expected to be lost.
ClippingTest planClippingTest(std::span<const Moments> samples, Range range);

} // namespace tune::solver

#endif // TUNE_SOLVER_TAILS_H
