//===- Trials.h - Plans measured on the real kernels ------------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_SEARCH_TRIALS_H
#define TUNE_LIB_TUNING_SEARCH_TRIALS_H

#include "RangeSurvey.h"
#include "tune/Tuning/Evaluation/Metric.h"
#include "tune/Tuning/Evaluation/Verification.h"
#include "tune/Tuning/Search/Search.h"

namespace tune::tuning {

/// For each output, over all entry points.
using Errors = std::vector<solver::OutputError>;

/// `precision` wherever it can and should be had, around the pins.
Result<ModelPrecisions> choosePlain(const SearchProblem &problem,
                                    rt::Precision precision);

/// The leading entry point's precisions in all of them. A layer that it lacks,
/// or that cannot follow it, keeps what it has in `others`.
ModelPrecisions followLead(const SearchProblem &problem, const Precisions &lead,
                           ModelPrecisions others);

/// The errors that a qerror ratio of 1 and of 0 stand for.
struct QerrorScale {
  double coarse = 0;
  double fine = 0;

  double at(double ratio) const {
    return ratio == 1 ? coarse : fine + ratio * (coarse - fine);
  }
};

/// Measures plans, each once, and writes ONE's intermediate files.
class Trials {
public:
  /// Runs the float model. `problem` must outlive the result.
  static Result<Trials> start(const SearchProblem &problem);

  /// Before any trial. From now on fitted samples run by their folds, so those
  /// that gave nothing but ranges can steer the search too. `survey` is that
  /// of withholdRanges(), which makes none if no static precision is left.
  Status crossValidate(std::optional<RangeSurvey> survey);

  /// The float outputs on the samples that steer the search.
  std::span<const Reference> getReferences() const { return searched; }

  /// How much of them gave the plan its ranges.
  double getFittedShare() const { return fittedShare; }

  /// On those samples.
  Result<Errors> measure(const ModelPrecisions &precisions);
  /// The same, as a numbered step.
  Result<Errors> step(const ModelPrecisions &precisions);
  Result<QerrorScale> measureScale();

  /// On those samples together with others that the plan was fitted to; empty
  /// if that adds none. These flatter it, but can show errors that are too rare
  /// for the others to have.
  Result<Errors> survey(const ModelPrecisions &precisions);

  /// On the samples that are kept for the final check; empty if there are none
  /// besides those that steer the search.
  Result<Errors> check(const ModelPrecisions &precisions);

  /// The caller's metric, on the samples that steer the search or on those that
  /// are kept for the final check.
  Result<Figure> score(const ModelPrecisions &precisions,
                       const MetricLimit &limit, SampleUse use);

  /// Completes the intermediate files.
  Status conclude(const ModelPrecisions &precisions);

private:
  explicit Trials(const SearchProblem &problem) : problem(problem) {}

  Status build(const ModelPrecisions &precisions);
  Result<Errors> run(const ModelPrecisions &precisions,
                     const data::Samples &data,
                     std::span<const Reference> references, bool hasFitted);
  const data::Samples &heldOutData() const {
    return problem.validation.empty() ? problem.data : problem.validation;
  }
  Status save(const std::string &name, std::string_view content) const;
  Status logError(const std::string &label, const Errors &errors);

  const SearchProblem &problem;
  std::vector<Reference> searched, fitted, checked;
  /// If set, fitted samples are cross-validated.
  std::optional<RangeSurvey> ranges;
  double fittedShare = 0;
  std::map<ModelPrecisions, Errors> known;
  std::map<SampleUse, MetricScores> floatScores;
  /// The latest that was built, since one is often wanted twice in a row.
  ModelPrecisions built;
  std::vector<Entry> plans;
  std::optional<QerrorScale> scale;
  int steps = 0;
  std::string log;
};

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_SEARCH_TRIALS_H
