//===- Pipeline.cpp - The whole flow --------------------------------------===//

#include "tune/Pipeline/Pipeline.h"

#include "RecoveryStages.h"
#include "Selection.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "tune/Bridge/PortNotes.h"
#include "tune/Conversion/Passes.h"
#include "tune/Report/Passes.h"
#include "tune/Support/FormatName.h"
#include "tune/Support/InputLog.h"
#include "tune/Target/Passes.h"
#include "tune/Transforms/Passes.h"
#include "tune/Transforms/ReadOptions.h"

using namespace mlir;

namespace tune {
namespace {

struct TextOptions : PassPipelineOptions<TextOptions> {
  using Help = llvm::cl::desc;

  Option<std::string> data{*this, "data", Help("Calibration samples")};
  Option<std::string> validation{*this, "validation",
                                 Help("Samples to measure error on")};
  ReadOptionFlags<Option<std::string>> read{*this};
  Option<std::string> method{*this, "method", Help("Range estimator")};
  Option<std::string> ranges{*this, "ranges", Help("A file of ranges to keep")};
  Option<bool> skipNonFinite{*this, "skip-non-finite",
                             Help("Skip samples that give a NaN or infinity")};
  ListOption<std::string> routines{*this, "routines",
                                   Help("Candidate precisions")};
  Option<std::string> granularity{*this, "granularity",
                                  Help("Weight scales by channel or tensor")};
  Option<int> weightBits{*this, "weight-bits",
                         Help("7 or 8, for int8 weights that could saturate")};
  enum class Effort : uint8_t { Normal, High };
  Option<Effort> effort{
      *this, "effort", Help("How much to recover accuracy"),
      llvm::cl::values(clEnumValN(Effort::Normal, "normal", "The default"),
                       clEnumValN(Effort::High, "high", "Round weights too"))};
  Option<std::string> equalize{*this, "equalize", Help("auto, on or off")};
  Option<std::string> smooth{*this, "smooth", Help("auto, on or off")};
  Option<std::string> roundWeights{*this, "round-weights",
                                   Help("auto, on or off")};
  Option<std::string> correctBias{*this, "correct-bias",
                                  Help("auto, on or off")};
  ListOption<std::string> inputTypes{*this, "input-type",
                                     Help("TYPE or NAME=TYPE for inputs")};
  ListOption<std::string> outputTypes{*this, "output-type",
                                      Help("TYPE or NAME=TYPE for outputs")};
  Option<std::string> mpqConfig{*this, "mpq-config",
                                Help("A .mpq.json file of precisions")};
  Option<std::string> recipe{*this, "recipe", Help("Recipe to replay")};
  Option<std::string> saveRecipe{*this, "save-recipe",
                                 Help("File to write the decisions to")};
  Option<std::string> output{*this, "output", Help("The .tuned file to write")};
  SelectionText selection{*this};
  Option<int> threads{*this, "threads", Help("Threads that the model runs on")};
  Option<int> jobs{*this, "jobs", Help("Samples to run at once")};
  Option<std::string> cache{*this, "cache-dir",
                            Help("Folder that keeps timings")};
  Option<std::string> report{*this, "report", Help("HTML page to write")};
};

Status buildFromText(OpPassManager &manager, const TextOptions &text) {
  PipelineOptions options{
      .data = text.data,
      .validation = text.validation,
      .read = text.read.get(),
      .method = text.method,
      .ranges = text.ranges,
      .skipNonFinite = text.skipNonFinite,
      .routines = {text.routines.begin(), text.routines.end()},
      .inputTypes = {text.inputTypes.begin(), text.inputTypes.end()},
      .outputTypes = {text.outputTypes.begin(), text.outputTypes.end()},
      .effort = text.effort == TextOptions::Effort::High ? "high" : "",
      .equalize = text.equalize,
      .smooth = text.smooth,
      .roundWeights = text.roundWeights,
      .correctBias = text.correctBias,
      .mpqConfig = text.mpqConfig,
      .recipe = text.recipe,
      .saveRecipe = text.saveRecipe,
      .output = text.output,
      .threads = text.threads,
      .jobs = text.jobs};
  options.granularity = text.granularity;
  options.weightBits = text.weightBits;
  options.cache = text.cache;
  options.report = text.report;
  options.explore = !options.report.empty();
  text.selection.copyTo(options);
  TUNE_TRY(checkFormatName(options.output, {".tuned"}));
  TUNE_TRY(announceOutputs(options));
  buildPipeline(manager, options);
  return {};
}

SelectPortsPassOptions portOptions(const PipelineOptions &options) {
  return {.inputTypes = llvm::to_vector_of<std::string>(options.inputTypes),
          .outputTypes = llvm::to_vector_of<std::string>(options.outputTypes)};
}

} // namespace

Status announceOutputs(const PipelineOptions &options,
                       const std::string &another) {
  InputLog::allowUpdate(options.recipe, options.saveRecipe);
  return InputLog::announce({options.output, options.saveRecipe, options.report,
                             options.saveMpqConfig, another});
}

void buildProfilingPipeline(OpPassManager &manager,
                            const PipelineOptions &options) {
  manager.addPass(createFusePass());
  if (!options.granularity.empty() || !options.mpqConfig.empty() ||
      !options.recipe.empty())
    manager.addPass(
        createSelectGranularityPass({.granularity = options.granularity,
                                     .mpqConfig = options.mpqConfig,
                                     .recipe = options.recipe}));
  if (options.weightBits != 0 || !options.recipe.empty())
    manager.addPass(createSelectWeightBitsPass(
        {.bits = options.weightBits, .recipe = options.recipe}));
  if (data::ReadOptions read = options.read; !read.empty()) {
    read.assignRoles(options.data, options.validation);
    manager.addPass(createAttachReadOptionsPass(read));
  }
  addBudget(manager, options);
  // A wrong name is better found before the long passes than after them.
  if (!options.inputTypes.empty() || !options.outputTypes.empty())
    manager.addPass(createSelectPortsPass(portOptions(options)));
  if (!options.data.empty() || !options.ranges.empty() ||
      !options.validation.empty())
    manager.addPass(createCalibratePass({.data = options.data,
                                         .method = options.method,
                                         .ranges = options.ranges,
                                         .skipNonFinite = options.skipNonFinite,
                                         .validation = options.validation,
                                         .recipe = options.recipe,
                                         .jobs = options.jobs}));
  addRescaling(manager, options);
  addProfiling(manager, options);
}

void buildPlanningPipeline(OpPassManager &manager,
                           const PipelineOptions &options) {
  addSelection(manager, options);
  SelectPortsPassOptions ports = portOptions(options);
  ports.recipe = options.recipe;
  manager.addPass(createSelectPortsPass(ports));
  addFitting(manager, options);
  manager.addPass(createAttachQParamsPass());
  manager.addPass(createQuantizePass());
  manager.addPass(createConvertPortsPass());
  manager.addPass(createAssignRoutinesPass({.recipe = options.recipe,
                                            .saveRecipe = options.saveRecipe,
                                            .threads = options.threads}));
  manager.addPass(createVerifyPass(
      {.data = options.validation.empty() ? options.data : options.validation,
       .measureTime = options.recipe.empty(),
       .jobs = options.jobs}));
  if (!options.report.empty())
    manager.addPass(createReportPass(
        {.output = options.report, .title = options.reportTitle}));
}

void buildTuningPipeline(OpPassManager &manager,
                         const PipelineOptions &options) {
  buildProfilingPipeline(manager, options);
  buildPlanningPipeline(manager, options);
}

void buildLoweringPipeline(OpPassManager &manager, const std::string &output) {
  manager.addPass(createLowerToKernelsPass());
  if (!output.empty())
    manager.addPass(createSerializePass({.output = output}));
}

void buildPipeline(OpPassManager &manager, const PipelineOptions &options) {
  buildTuningPipeline(manager, options);
  buildLoweringPipeline(manager, options.output);
}

void registerPipeline() {
  registerPass([] { return createAttachReadOptionsPass(); });
  registerPassPipeline(
      "tune-pipeline", "The whole flow, from imported layers to a .tuned file",
      [](OpPassManager &passes, StringRef text,
         function_ref<LogicalResult(const Twine &)> fail) {
        // MLIR aborts when a pass is added to a manager of another op.
        if (auto op = passes.getOpName(); op && *op != "builtin.module")
          return fail("tune-pipeline runs on 'builtin.module', not on '" + *op +
                      "'");
        TextOptions options;
        std::string reason;
        llvm::raw_string_ostream stream(reason);
        if (failed(options.parseFromString(text, stream)))
          return fail(reason);
        if (StringRef limit = options.selection.findContradiction();
            !limit.empty())
          return fail("'no-budget' contradicts '" + limit + "'");
        Status status = buildFromText(passes, options);
        return status ? success() : fail(status.error().message);
      },
      [](function_ref<void(const mlir::detail::PassOptions &)> visit) {
        visit(TextOptions());
      });
}

} // namespace tune
