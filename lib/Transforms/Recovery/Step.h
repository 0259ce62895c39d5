//===- Step.h - What the passes of recovery share ---------------*- C++ -*-===//

#ifndef TUNE_LIB_TRANSFORMS_RECOVERY_STEP_H
#define TUNE_LIB_TRANSFORMS_RECOVERY_STEP_H

#include "tune/Bridge/EntryPoint.h"
#include "tune/Context/Options.h"
#include "tune/Recovery/Recovery.h"

namespace tune {

using RecoveryFunction = recovery::Outcome (*)(const recovery::Model &,
                                               const recovery::Options &);

/// A pass with its options.
struct RecoveryStep {
  llvm::StringRef pass;
  RecoveryFunction compute;
  std::string mode;
  CompileOptions options;
  /// The kinds of precision that it prepares for, before selection, the
  /// likelier first. None for a step after it.
  std::vector<rt::Scaling> serves;
};

/// Runs the step on each float model, keeps the result as its mode says, and
/// notes that in `tune.recovery`.
mlir::LogicalResult runRecoveryStep(mlir::ModuleOp module,
                                    const RecoveryStep &step);

/// Why no step applies to a model, whose precisions may be missing; or empty.
llvm::StringRef findObstacle(const recovery::Model &model);

struct Attempt {
  /// If not empty, why there is no result.
  llvm::StringRef obstacle;
  /// Whether the result has taken the model's place.
  bool kept = false;
  std::optional<double> gain;
};

/// Runs a step on `model`. If it is `judged`, its result is kept only if it
/// helps, at the precision `assumed` or else at the model's own.
Result<Attempt> attemptStep(RecoveryFunction compute, recovery::Model &model,
                            const recovery::Options &options, bool judged,
                            std::optional<rt::Precision> assumed = {});

Status pruneSmoothing(EntryPoints model);

/// Gives the functions of `model` the constants, layers and ranges of
/// `changed`, which was made from them. `model` is stale afterwards.
Status applyModel(EntryPoints model, const recovery::Model &changed);

} // namespace tune

#endif // TUNE_LIB_TRANSFORMS_RECOVERY_STEP_H
