//===- ClosedLoop.h - Samples as the steps of a stream ----------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_EVALUATION_CLOSEDLOOP_H
#define TUNE_LIB_TUNING_EVALUATION_CLOSEDLOOP_H

#include "Supply.h"
#include "tune/Tuning/Evaluation/SampleSet.h"

namespace tune::tuning {

/// For each sample, whether a stream starts there: at the first, and wherever
/// samples that hold real states have the initial ones. `steps` has each sample
/// as `supply` makes it.
Result<std::vector<bool>> findStreamStarts(const SampleSet &steps,
                                           const Supply &supply);

/// A reader that gives each sample the states that the graphs of `steps` reach
/// on those before it. It runs them all, so ascending order is far the fastest.
ReaderResult createLoopReader(SampleSet steps, std::vector<bool> starts);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_EVALUATION_CLOSEDLOOP_H
