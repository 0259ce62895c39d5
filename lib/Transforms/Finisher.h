//===- Finisher.h - Trial plans as later passes leave them ------*- C++ -*-===//

#ifndef TUNE_LIB_TRANSFORMS_FINISHER_H
#define TUNE_LIB_TRANSFORMS_FINISHER_H

#include "tune/Bridge/EntryPoint.h"
#include "tune/Recovery/Recovery.h"
#include "tune/Tuning/Plan/PortTypes.h"
#include "tune/Tuning/Search/Search.h"

namespace tune {

/// Takes a search's trials through the steps of finishingOrder.
class Finisher {
public:
  /// `mode` is that of tune-correct-bias. `problem` must outlive the result.
  static Result<Finisher> create(const EntryPoint &entry,
                                 const tuning::SearchProblem &problem,
                                 llvm::StringRef mode);

  Result<std::vector<tuning::Entry>>
  buildPlans(const tuning::ModelPrecisions &precisions);

  /// The names of the layers that tune-prune-smoothing will remove.
  std::set<std::string>
  listRemoved(const tuning::ModelPrecisions &precisions) const;

  bool correctsBias() const { return corrects.value_or(false); }

  bool roundsPorts() const {
    return !inputTypes.empty() || !outputTypes.empty();
  }

  /// Tells tune-correct-bias, in `tune.search`, what the trials were run with.
  void note(EntryPoints model) const;

private:
  explicit Finisher(const tuning::SearchProblem &problem) : problem(problem) {}

  recovery::Model makeModel(const tuning::ModelPrecisions &precisions) const;
  Status correct(recovery::Model &model);

  const tuning::SearchProblem &problem;
  recovery::Options options;
  tuning::PortTypes inputTypes, outputTypes;
  /// In the mode "auto", the first trial that it changes decides for all.
  std::optional<bool> corrects;
  bool decides = false;
};

} // namespace tune

#endif // TUNE_LIB_TRANSFORMS_FINISHER_H
