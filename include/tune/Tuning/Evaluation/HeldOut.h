//===- HeldOut.h - Samples that nothing is fitted to ------------*- C++ -*-===//
//
// A plan flatters the samples that gave it its ranges, so the search for
// precisions is steered by others. It flatters those a little too, so the
// figures that are reported come from a third group.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TUNING_EVALUATION_HELDOUT_H
#define TUNE_TUNING_EVALUATION_HELDOUT_H

#include "tune/Tuning/Evaluation/Budget.h"
#include "tune/Tuning/Evaluation/Verification.h"

namespace tune::tuning {

struct SampleCounts {
  int64_t calibration = 0;
  int64_t validation = 0;
  /// Whether they are the steps of a stream.
  bool areSteps = false;
};

/// Either set may be empty. With `needsLabels`, it fails unless the samples
/// that will be held out have them.
Result<SampleCounts> countSamples(Entries entries, const data::Samples &data,
                                  const data::Samples &validation,
                                  bool needsLabels);

/// `searches` says whether there will be a choice between precisions.
HoldOut planHoldOut(const Budget &budget, const SampleCounts &counts,
                    bool searches);

/// For a recipe that was made with `setAside` samples set aside.
HoldOut replayHoldOut(int64_t setAside, const SampleCounts &counts);

/// Like recordReferences(), for the held-out samples of one use: those of
/// `validation` or, if that is empty, those that are set aside from `data`.
Result<std::vector<Reference>> recordHeldOut(Entries entries,
                                             const data::Samples &data,
                                             const data::Samples &validation,
                                             SampleUse use, int jobs);

} // namespace tune::tuning

#endif // TUNE_TUNING_EVALUATION_HELDOUT_H
