//===- OutputError.h - An output against its reference ----------*- C++ -*-===//

#ifndef TUNE_SOLVER_OUTPUTERROR_H
#define TUNE_SOLVER_OUTPUTERROR_H

#include <cstdint>
#include <span>

namespace tune::solver {

/// The index of the first largest value. NaN ranks below every number.
size_t argMax(std::span<const float> values);

/// Accumulates the error of one output over samples. The same calls in the same
/// order give the same bits, so parallel callers keep one for each sample, or
/// for each fixed run of samples, and merge them in order.
class OutputError {
public:
  /// Adds one sample, as two spans of equal size. Top-1 is taken over each run
  /// of `classes` values, which must divide the size; 0 means all values.
  void add(std::span<const float> reference, std::span<const float> actual,
           size_t classes = 0);
  void merge(const OutputError &later);

  int64_t samples() const { return sampleCount; }
  /// Signal over noise in dB: infinity if all values are equal, and minus
  /// infinity if a NaN or infinity is on one side only. Never NaN.
  double sqnr() const;
  /// The share of equal top-1 classes, from 0 to 1; 1 with no samples.
  double top1Agreement() const;

private:
  double signal = 0;
  double noise = 0;
  int64_t sampleCount = 0;
  int64_t rows = 0;
  int64_t agreeingRows = 0;
};

} // namespace tune::solver

#endif // TUNE_SOLVER_OUTPUTERROR_H
