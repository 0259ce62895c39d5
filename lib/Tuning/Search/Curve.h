//===- Curve.h - Time against error, for reports ----------------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_SEARCH_CURVE_H
#define TUNE_LIB_TUNING_SEARCH_CURVE_H

#include "Sensitivity.h"

namespace tune::tuning {

/// Estimated points from `fastest` towards the most accurate plan. They are
/// shifted so that the estimate for `fastest` is what was `measured`. They
/// follow its KL divergence if it has one.
Result<std::vector<SearchPoint>> estimateCurve(const SearchProblem &problem,
                                               const Sensitivity &sensitivity,
                                               const Precisions &fastest,
                                               const SearchPoint &measured);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_SEARCH_CURVE_H
