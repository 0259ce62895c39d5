//===- Outrun.h - Ranges that samples to come will pass ---------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_SEARCH_OUTRUN_H
#define TUNE_LIB_TUNING_SEARCH_OUTRUN_H

#include "RangeSurvey.h"

namespace tune::tuning {

/// Tensors by name.
struct Outrun {
  /// Those that pass their range for u8.
  std::set<std::string> narrow;
  /// Those whose tail is so heavy that no range will do.
  std::set<std::string> any;
};

/// The tensors whose clipping is alone expected to miss the budget on other
/// samples. A budget on answers counts as the default one.
///
/// The tails of the samples' peaks predict the noise at the tensor. Where that
/// is large, the samples with the largest peaks run with the tensor clipped,
/// which shows how much of it reaches the outputs.
Result<Outrun> findOutrun(const SearchProblem &problem,
                          const RangeSurvey &survey, const Budget &budget);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_SEARCH_OUTRUN_H
