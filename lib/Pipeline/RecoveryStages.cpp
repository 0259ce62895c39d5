//===- RecoveryStages.cpp - Accuracy recovery in the flow -----------------===//

#include "RecoveryStages.h"

#include "mlir/Pass/PassManager.h"
#include "tune/Transforms/Passes.h"

namespace tune {
namespace {

/// Adds a pass if it could run, or has to say why it cannot.
template <typename Options>
void addStep(mlir::OpPassManager &manager, const PipelineOptions &pipeline,
             std::unique_ptr<mlir::Pass> (*create)(Options),
             const std::string &mode) {
  if (mode == "off" ||
      (mode.empty() && pipeline.data.empty() && pipeline.recipe.empty()))
    return;
  Options options{.data = pipeline.data,
                  .mode = mode,
                  .recipe = pipeline.recipe,
                  .jobs = pipeline.jobs};
  if constexpr (requires { options.routines; })
    options.routines.assign(pipeline.routines.begin(), pipeline.routines.end());
  manager.addPass(create(options));
}

} // namespace

void addRescaling(mlir::OpPassManager &manager,
                  const PipelineOptions &options) {
  addStep<EqualizePassOptions>(manager, options, createEqualizePass,
                               options.equalize);
  addStep<SmoothPassOptions>(manager, options, createSmoothPass,
                             options.smooth);
}

void addFitting(mlir::OpPassManager &manager, const PipelineOptions &options) {
  if (!options.data.empty())
    manager.addPass(createPruneSmoothingPass());
  if (options.effort == "high" || !options.roundWeights.empty() ||
      !options.recipe.empty())
    addStep<RoundWeightsPassOptions>(manager, options, createRoundWeightsPass,
                                     options.roundWeights);
  addStep<CorrectBiasPassOptions>(manager, options, createCorrectBiasPass,
                                  options.correctBias);
}

} // namespace tune
