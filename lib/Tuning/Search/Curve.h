//===- Curve.h - Time against error, for reports ----------------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_SEARCH_CURVE_H
#define TUNE_LIB_TUNING_SEARCH_CURVE_H

#include "Sensitivity.h"

namespace tune::tuning {

/// Estimated points from `fastest` towards the most accurate plan. They are
/// shifted so that the estimate for `fastest` is the `sqnr` that was measured.
Result<std::vector<SearchPoint>> estimateCurve(const SearchProblem &problem,
                                               const Sensitivity &sensitivity,
                                               const Precisions &fastest,
                                               double sqnr);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_SEARCH_CURVE_H
