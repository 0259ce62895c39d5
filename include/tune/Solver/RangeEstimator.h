//===- RangeEstimator.h - A tensor's range from samples ---------*- C++ -*-===//

#ifndef TUNE_SOLVER_RANGEESTIMATOR_H
#define TUNE_SOLVER_RANGEESTIMATOR_H

#include "tune/Solver/Range.h"
#include "tune/Support/Result.h"

#include <memory>
#include <span>
#include <vector>

namespace tune::solver {

/// The statistics of one tensor.
class RangeEstimator {
public:
  virtual ~RangeEstimator() = default;

  /// Takes in the tensor's values for one sample. A NaN or infinity is an error
  /// ("element 7 is NaN") and leaves the statistics as they were.
  virtual Status observe(std::span<const float> values) = 0;

  /// Takes in what `later`, an estimator of the same method, observed on the
  /// samples that follow this one's.
  virtual void merge(const RangeEstimator &later) = 0;

  /// Nothing until a value has been observed. It need not contain 0.
  virtual std::optional<Range> range() const = 0;
};

/// The names of the methods: "minmax".
std::vector<std::string> rangeEstimatorNames();

/// An unknown method is an error that gives the nearest name.
Result<std::unique_ptr<RangeEstimator>>
createRangeEstimator(std::string_view method);

} // namespace tune::solver

#endif // TUNE_SOLVER_RANGEESTIMATOR_H
