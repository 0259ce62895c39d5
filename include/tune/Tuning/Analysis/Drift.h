//===- Drift.h - Ranges that move with open sizes ---------------*- C++ -*-===//

#ifndef TUNE_TUNING_ANALYSIS_DRIFT_H
#define TUNE_TUNING_ANALYSIS_DRIFT_H

#include "tune/Runtime/Graph.h"

namespace tune::tuning {

/// For each tensor, whether its range at some sizes says nothing of that at
/// others. So it is with positions, and with sums, means and softmaxes over an
/// open axis, and then with all that follows, up to a norm or a bounded
/// function.
std::vector<bool> findDriftingTensors(const rt::Graph &graph);

/// The same for those whose very scale follows the sizes, unlike a mean's.
/// Nothing that is fitted to their values holds at other sizes.
std::vector<bool> findGrowingTensors(const rt::Graph &graph);

} // namespace tune::tuning

#endif // TUNE_TUNING_ANALYSIS_DRIFT_H
