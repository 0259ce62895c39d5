//===- MetricNotes.h - A caller's metric in the IR --------------*- C++ -*-===//
//
// All of it is the field `metric` of `tune.budget`.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TRANSFORMS_METRICNOTES_H
#define TUNE_TRANSFORMS_METRICNOTES_H

#include "tune/Bridge/EntryPoint.h"
#include "tune/Tuning/Evaluation/Budget.h"

namespace tune {

/// If the budget has a metric, scores the float model on the samples that are
/// kept for the final check, since tune-verify runs when its weights are gone.
Status noteFloatScores(EntryPoints model, tuning::Entries entries,
                       const data::Samples &data,
                       const data::Samples &validation, int jobs);

/// Scores the final plans on the same samples of `data`, and notes the outcome.
/// Nothing if the budget has no metric.
Result<std::optional<tuning::Figure>> noteFinalScore(EntryPoints model,
                                                     tuning::Entries plans,
                                                     const data::Samples &data,
                                                     int jobs);

} // namespace tune

#endif // TUNE_TRANSFORMS_METRICNOTES_H
