//===- Clipping.h - Where to cut a histogram for 8 bits ---------*- C++ -*-===//

#ifndef TUNE_LIB_SOLVER_CLIPPING_H
#define TUNE_LIB_SOLVER_CLIPPING_H

#include "tune/Solver/Histogram.h"

namespace tune::solver {

/// At least one, ascending and within the extremes, which are not both 0.
using Bars = std::span<const Histogram::Bar>;

/// The value that `percent` of all values lie below.
float findPercentile(Bars bars, double percent);

/// The range with the least squared error of rounding plus `clipWeight` times
/// that of clipping.
Range minimizeSquaredError(Bars bars, Range extremes, double clipWeight);

/// The range whose cut on magnitudes gives the least Kullback-Leibler
/// divergence between the values and their quantized form.
Range minimizeDivergence(Bars bars, Range extremes);

} // namespace tune::solver

#endif // TUNE_LIB_SOLVER_CLIPPING_H
