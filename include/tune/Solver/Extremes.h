//===- Extremes.h - The least and greatest values of samples ----*- C++ -*-===//

#ifndef TUNE_SOLVER_EXTREMES_H
#define TUNE_SOLVER_EXTREMES_H

#include "tune/Solver/Range.h"
#include "tune/Support/Result.h"

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace tune::solver {

/// The extremes of no values.
constexpr Range noValues = {std::numeric_limits<float>::infinity(),
                            -std::numeric_limits<float>::infinity()};

/// A NaN or infinity is an error ("element 7 is NaN"). The lowest float stands
/// for "nothing here" and is ignored, as in ONE.
Result<Range> findExtremes(std::span<const float> values);

/// The least range that holds all of `ranges`.
Range enclose(std::span<const Range> ranges);

/// How large the values of one sample of one input are.
struct Magnitude {
  float peak = 0;
  /// The mean of the absolute values.
  float mean = 0;

  bool operator==(const Magnitude &) const = default;
};

/// The values are finite, and `extremes` are theirs.
Magnitude measureMagnitude(std::span<const float> values, Range extremes);

/// Samples that seem to have been prepared differently from the others.
struct OffScale {
  /// Ascending positions; empty if there are none.
  std::vector<size_t> samples;
  /// The least peak among them, and the greatest among the others.
  float peak = 0;
  float otherPeak = 0;
};

/// Finds a minority whose peaks and means both lie far above all the others'.
/// Peaks alone do not count, since they may be the rare events that a model is
/// there to find.
OffScale findOffScale(std::span<const Magnitude> samples);

} // namespace tune::solver

#endif // TUNE_SOLVER_EXTREMES_H
