//===- Pipeline.h - The whole flow ------------------------------*- C++ -*-===//

#ifndef TUNE_PIPELINE_PIPELINE_H
#define TUNE_PIPELINE_PIPELINE_H

#include "tune/Data/ReadOptions.h"

#include <optional>
#include <string>
#include <vector>

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace tune {

/// Each is the pass option of the same name. An empty path means none.
struct PipelineOptions {
  /// Calibration samples. Without them a float model stays float.
  std::string data;
  /// Samples to measure the error on, in place of some of `data`.
  std::string validation;
  /// For both. If empty, those in the IR stay.
  data::ReadOptions read;
  /// Empty for the recipe's, or else "auto".
  std::string method;
  /// A file of ranges, with which `data` is not needed.
  std::string ranges;
  bool skipNonFinite = false;
  /// Empty for the default precisions.
  std::vector<std::string> routines;
  /// Empty for "channel", or what the IR has.
  std::string granularity;
  /// 7 or 8; 0 for the recipe's, or else what the IR has.
  int weightBits = 0;
  /// Each is TYPE or NAME=TYPE. Empty for the source's types.
  std::vector<std::string> inputTypes;
  std::vector<std::string> outputTypes;
  /// "normal" or "high", which makes `roundWeights` "auto". Empty for "normal".
  std::string effort;
  /// The `mode` of each pass of accuracy recovery; empty for its default.
  std::string equalize, smooth, roundWeights, correctBias;
  std::string mpqConfig;
  /// With a recipe nothing is timed.
  std::string recipe;
  std::string saveRecipe;
  /// Without it the pipeline ends in the kernel dialect and writes no model.
  std::string output;
  /// The budget. With none of these and with calibration data there is a
  /// default one, unless `noBudget` is set or the precisions are given.
  std::optional<double> minSqnr, minAgreement, maxAccuracyDrop, qerrorRatio;
  bool noBudget = false;
  /// Each is PATTERN=ROUTINE.
  std::vector<std::string> pins;
  /// ONE's two patterns.
  bool wideVariance = false, wideSubExp = false;
  std::string bisection;
  std::string saveMpqConfig, saveIntermediate, modelPath;
  /// 0 for the recipe's, or else 1.
  int threads = 0;
  /// 0 for one for each core.
  int jobs = 0;
  /// Measure sensitivities and the whole trade-off, even if the plan needs
  /// none.
  bool explore = false;
  /// The folder that keeps timings between runs.
  std::string cache;
  /// The `output` and `title` of tune-report.
  std::string report, reportTitle;
};

/// InputLog::announce() for the files that these options write, and `another`.
Status announceOutputs(const PipelineOptions &options,
                       const std::string &another = "");

/// Adds every pass from `tune-fuse` on to a pass manager for modules.
void buildPipeline(mlir::OpPassManager &manager,
                   const PipelineOptions &options);

/// Its two halves: up to `tune-verify`, which leaves the final plan in the
/// `tune` dialect, and from there to the file `output`, if that is not empty.
void buildTuningPipeline(mlir::OpPassManager &manager,
                         const PipelineOptions &options);
void buildLoweringPipeline(mlir::OpPassManager &manager,
                           const std::string &output);

/// The tuning pipeline in two: up to `tune-profile`, and the rest.
void buildProfilingPipeline(mlir::OpPassManager &manager,
                            const PipelineOptions &options);
void buildPlanningPipeline(mlir::OpPassManager &manager,
                           const PipelineOptions &options);

/// Makes the flow known as `tune-pipeline`, and each of its passes by its name.
void registerPipeline();

} // namespace tune

#endif // TUNE_PIPELINE_PIPELINE_H
