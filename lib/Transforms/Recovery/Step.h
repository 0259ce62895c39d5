//===- Step.h - What the passes of recovery share ---------------*- C++ -*-===//

#ifndef TUNE_LIB_TRANSFORMS_RECOVERY_STEP_H
#define TUNE_LIB_TRANSFORMS_RECOVERY_STEP_H

#include "tune/Bridge/EntryPoint.h"
#include "tune/Recovery/Recovery.h"

namespace tune {

/// A pass with its options.
struct RecoveryStep {
  llvm::StringRef pass;
  recovery::Outcome (*compute)(const recovery::Model &,
                               const recovery::Options &);
  std::string data;
  std::string mode;
  std::string recipe;
  int jobs;
  /// The candidates, for a step that comes before precisions are selected.
  std::optional<std::vector<std::string>> routines;
};

/// Runs the step on each float model, keeps the result as its mode says, and
/// notes that in `tune.recovery`.
mlir::LogicalResult runRecoveryStep(mlir::ModuleOp module,
                                    const RecoveryStep &step);

Status pruneSmoothing(EntryPoints model);

/// Gives the functions of `model` the constants, layers and ranges of
/// `changed`, which was made from them. `model` is stale afterwards.
Status applyModel(EntryPoints model, const recovery::Model &changed);

} // namespace tune

#endif // TUNE_LIB_TRANSFORMS_RECOVERY_STEP_H
