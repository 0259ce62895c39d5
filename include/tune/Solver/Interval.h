//===- Interval.h - Figures with 95% confidence intervals -------*- C++ -*-===//

#ifndef TUNE_SOLVER_INTERVAL_H
#define TUNE_SOLVER_INTERVAL_H

#include <cstdint>

namespace tune::solver {

/// A measured figure, and where it would lie on endless samples of the same
/// kind, with 95% confidence. None of the three is NaN.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

/// Sums over samples that each give two numbers, `top` and `bottom`.
struct RatioSums {
  int64_t count = 0;
  double top = 0;
  double bottom = 0;
  double topSquares = 0;
  double bottomSquares = 0;
  double products = 0;

  void add(double sampleTop, double sampleBottom);
  void merge(const RatioSums &later);
};

/// Top over bottom in dB, for sums of squares: infinity if the bottom is 0.
/// With fewer than two samples the interval has no ends.
Estimate estimateDecibels(const RatioSums &sums);

/// Top over bottom, for sums that are not negative and a bottom that is not 0.
/// With fewer than two samples the interval has no upper end.
Estimate estimateRatio(const RatioSums &sums);

/// The share of trials (bottom) that succeeded (top), from 0 to 1. The trials
/// of one sample may depend on each other. There must be at least one.
Estimate estimateShare(const RatioSums &sums);

/// The share of `trials` that were `lost` less the share that were `won`, when
/// two contestants take the same trials. There must be at least one.
Estimate estimateDrop(int64_t lost, int64_t won, int64_t trials);

} // namespace tune::solver

#endif // TUNE_SOLVER_INTERVAL_H
