//===- Metric.h - A budget on a score that the caller computes --*- C++ -*-===//
//
// A score such as mAP is a function of a whole set of outputs, so its interval
// comes from a jackknife: the set is scored again without each of a few groups
// of samples, by the float model and by the plan alike.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TUNING_EVALUATION_METRIC_H
#define TUNE_TUNING_EVALUATION_METRIC_H

#include "tune/Tuning/Analysis/Entry.h"
#include "tune/Tuning/Evaluation/Budget.h"

#include <functional>

namespace tune::tuning {

struct ScoredSample {
  /// Quantized and 16-bit outputs are given as f32.
  struct Output {
    std::string name;
    rt::ElementType type;
    rt::Shape shape;
    std::vector<std::byte> bytes;
  };

  int64_t number = 0;
  std::vector<Output> outputs;
};

struct Metric {
  MetricLimit limit;
  /// Takes at least one sample, in ascending order.
  std::function<Result<double>(std::span<const ScoredSample *const>)> score;
};

/// What a metric made of a model's outputs.
struct MetricScores {
  /// Ascending.
  std::vector<int64_t> samples;
  /// For all samples, and then for all but each group.
  std::vector<double> values;
};

/// Scores float graphs on the held-out samples of one use, which are found as
/// by recordHeldOut(). It is an error for `metric` to be null.
Result<MetricScores> scoreHeldOut(const Metric *metric, Entries entries,
                                  const data::Samples &data,
                                  const data::Samples &validation,
                                  SampleUse use, int jobs);

/// Scores plans on the samples of `data` that gave `floats`.
Result<MetricScores> scoreAgain(const Metric *metric, Entries plans,
                                const data::Samples &data,
                                const MetricScores &floats, int jobs);

/// By how much `plan` is worse than `floats`, against the limit.
Figure compareScores(const MetricLimit &limit, const MetricScores &floats,
                     const MetricScores &plan);

} // namespace tune::tuning

#endif // TUNE_TUNING_EVALUATION_METRIC_H
