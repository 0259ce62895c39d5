//===- Estimates.h - Ranges from statistics ---------------------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_CALIBRATION_ESTIMATES_H
#define TUNE_LIB_TUNING_CALIBRATION_ESTIMATES_H

#include "Statistics.h"
#include "tune/Tuning/Calibration/TensorNames.h"

#include <functional>

namespace tune::tuning {

/// Whether some of the methods need histograms.
Result<bool> readsHistograms(const RangeMethods &methods);

/// Says how many samples counted, which were skipped and which are off scale,
/// in notes that already have their methods. `describe` names a sample, and
/// `source` is where they all came from. Fails if none counted.
Status reviewSamples(const Statistics &statistics, const std::string &source,
                     const std::function<std::string(int64_t)> &describe,
                     Calibration &calibration);

/// Each tensor's range by any method, worked out once.
class Estimates {
public:
  /// The samples in `offScale` do not count.
  Estimates(const Statistics &statistics, std::span<const int64_t> offScale);

  /// Those of each tensor that had values and whose range is not given.
  Result<RangeMap> estimate(const RangeMethods &methods);

  /// The samples in which some tensor goes the farthest beyond what is usual
  /// for it, ascending.
  std::vector<int64_t> findPeakSamples(size_t most) const;

  /// Whether a sample with this checksum was skipped or is off scale.
  bool isLeftOut(const std::string &checksum) const {
    return leftOut.contains(checksum);
  }

private:
  std::vector<solver::Range> extremesOf(const TensorStatistics &tensor) const;

  const Statistics &statistics;
  /// One for each sample.
  std::vector<bool> counts;
  std::set<std::string> leftOut;
  /// By tensor and method.
  std::map<std::pair<std::string, std::string>, solver::Range> known;
};

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_CALIBRATION_ESTIMATES_H
