//===- Pipeline.h - The whole flow ------------------------------*- C++ -*-===//

#ifndef TUNE_PIPELINE_PIPELINE_H
#define TUNE_PIPELINE_PIPELINE_H

#include "mlir/Pass/PassManager.h"
#include "tune/Context/Options.h"

namespace tune {

/// InputLog::announce() for the files that these options write.
Status announceOutputs(const CompileOptions &options);
/// Makes the passes' files wait for Destination::release(), and lists them.
std::vector<Destination> holdOutputs(CompileOptions &options);

/// Adds every pass from `tune-fuse` on to a pass manager for modules.
void buildPipeline(mlir::OpPassManager &manager, const CompileOptions &options);

/// Its two halves: up to `tune-verify`, which leaves the final plan in the
/// `tune` dialect, and from there to the file `output`, if that is not empty.
void buildTuningPipeline(mlir::OpPassManager &manager,
                         const CompileOptions &options);
void buildLoweringPipeline(mlir::OpPassManager &manager,
                           const Destination &output = {});

/// The tuning pipeline in two: up to `tune-profile`, and the rest.
void buildProfilingPipeline(mlir::OpPassManager &manager,
                            const CompileOptions &options);
void buildPlanningPipeline(mlir::OpPassManager &manager,
                           const CompileOptions &options);

/// Adds our dialects and the upstream ones that our IR uses.
void registerDialects(mlir::DialectRegistry &registry);

/// Makes the flow known as `tune-pipeline`, and each of its passes by its name.
void registerPipeline();

} // namespace tune

#endif // TUNE_PIPELINE_PIPELINE_H
