//===- Outrun.h - Ranges that samples to come will pass ---------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_SEARCH_OUTRUN_H
#define TUNE_LIB_TUNING_SEARCH_OUTRUN_H

#include "RangeSurvey.h"

namespace tune::tuning {

/// A tensor's name, and an integer type to store it in.
using StoredTensor = std::pair<std::string, rt::ElementType>;

/// Of the tensors that candidates would round, those whose clipping alone is
/// expected to miss the budget on other samples. A budget on answers counts as
/// the default one.
///
/// The tails of the samples' peaks predict the noise at the tensor. Where that
/// is large, the samples with the largest peaks run with the tensor clipped,
/// which shows how much of it reaches the outputs.
Result<std::set<StoredTensor>> findOutrun(const SearchProblem &problem,
                                          const RangeSurvey &survey,
                                          const Budget &budget);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_SEARCH_OUTRUN_H
