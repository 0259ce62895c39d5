//===- RangeEstimator.h - A tensor's range from statistics ------*- C++ -*-===//

#ifndef TUNE_SOLVER_RANGEESTIMATOR_H
#define TUNE_SOLVER_RANGEESTIMATOR_H

#include "tune/Solver/Histogram.h"
#include "tune/Support/Result.h"

#include <memory>

namespace tune::solver {

class RangeEstimator {
public:
  virtual ~RangeEstimator() = default;

  /// Whether estimate() needs the histogram.
  virtual bool readsHistogram() const = 0;

  /// `extremes` are those of each sample, in order; there is at least one.
  /// Values of `histogram` that lie outside all of them do not count. The range
  /// is finite, and need not contain 0.
  virtual Range estimate(std::span<const Range> extremes,
                         const Histogram &histogram) const = 0;
};

/// The method that chooses among the others. It has no estimator.
constexpr std::string_view autoMethod = "auto";

/// A method is written NAME[:OPTION=VALUE,...]. This gives the one spelling of
/// it that files hold: options at their defaults are left out. Errors give the
/// nearest known name.
Result<std::string> normalizeMethod(std::string_view method);

Result<std::unique_ptr<RangeEstimator>>
createRangeEstimator(std::string_view method);

/// The methods that take an option, such as "min-percentile".
std::vector<std::string> findMethodsWith(std::string_view option);

} // namespace tune::solver

#endif // TUNE_SOLVER_RANGEESTIMATOR_H
