//===- RangeSupport.h - Ranges that samples cannot vouch for ----*- C++ -*-===//
//
// A trial shows a plan's error on samples like those at hand. Static ranges
// fail on others, so where there is reason to expect those, a budget search
// leaves a layer only the precisions that need no ranges.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TUNING_SEARCH_RANGESUPPORT_H
#define TUNE_TUNING_SEARCH_RANGESUPPORT_H

#include "tune/Tuning/Search/Search.h"

namespace tune::tuning {

struct RangeSurvey;

/// With fewer items in all batches, or no sample held out, the default budget
/// takes no static precision.
constexpr int64_t fewestSamplesForRanges = 16;

/// The inputs that hold quantities, and the same ones in all of two or more
/// samples of `data`. Masks and flags do not count.
Result<std::vector<size_t>> findConstantInputs(Entries entries,
                                               const data::Samples &data);

/// Runs the samples in float, and takes those static precisions out of the
/// candidates whose ranges they do not support. A layer that has no others
/// keeps them. Gives one item for each cause that took any, and leaves in
/// `survey` what the runs showed, if it came to them.
Result<std::vector<WithheldRanges>>
withholdRanges(SearchProblem &problem, const Budget &budget,
               std::optional<RangeSurvey> &survey);

} // namespace tune::tuning

#endif // TUNE_TUNING_SEARCH_RANGESUPPORT_H
