//===- Pipeline.cpp - The whole flow --------------------------------------===//

#include "tune/Pipeline/Pipeline.h"

#include "tune/Conversion/Passes.h"
#include "tune/Report/Passes.h"
#include "tune/Support/InputLog.h"
#include "tune/Target/Passes.h"
#include "tune/Transforms/Finishing.h"
#include "tune/Transforms/Passes.h"
#include "tune/Tuning/Evaluation/Budget.h"

#include "llvm/Support/Path.h"

using namespace mlir;

namespace tune {
namespace {

/// A step that is left to its default is off if the one that it extends is.
std::string follow(const std::string &mode, const std::string &extended) {
  return mode.empty() && extended == "off" ? extended : mode;
}

CompileOptions addTargetDefaults(CompileOptions options) {
  if (options.target.empty() || !options.recipe.empty())
    return options;
  // Other runtimes would run these as separate float ops.
  for (std::string *mode : {&options.scaleChannels, &options.rotate})
    if (mode->empty())
      *mode = "off";
  if (options.target == toString(tuning::ExportTarget::OnnxRuntime) &&
      options.weightBits == 0)
    options.weightBits = 7;
  return options;
}

struct Stages {
  /// Gives a pass the options that it declares, and then lets `edit` at them.
  template <typename Own>
  void add(std::unique_ptr<Pass> (*create)(Own),
           std::type_identity_t<function_ref<void(Own &)>> edit = {}) const {
    auto own = copyOptions<Own>(options);
    if (edit)
      edit(own);
    manager.addPass(create(std::move(own)));
  }

  /// Adds a step of recovery if it could run, or has to say why it cannot.
  template <typename Own>
  void addStep(std::unique_ptr<Pass> (*create)(Own),
               const std::string &mode) const {
    if (mode != "off" && (!mode.empty() || !options.data.empty() || replays))
      add(create, [&](Own &own) { own.mode = mode; });
  }

  void addBudget() const {
    add(createSetBudgetPass, [&](auto &own) {
      own.searches =
          !replays && options.mpqConfig.empty() &&
          (options.routines.empty() || !llvm::all_equal(options.routines));
      own.useDefault = own.searches && !options.noBudget;
      own.hasIntegers = !options.ranges.empty() || !options.routines.empty();
      if (!options.bisection.empty() && !own.qerrorRatio)
        own.qerrorRatio = tuning::defaultQerrorRatio;
    });
  }

  void addSelection() const {
    add(createSelectMpqPass, [&](auto &own) {
      own.allowUncalibrated = options.data.empty();
      own.explore = !options.report.empty();
      own.measureTime = true;
      if (own.correctBias.empty())
        own.correctBias = "auto";
    });
  }

  void addFinishing(Finishing step) const {
    switch (step) {
    case Finishing::PruneSmoothing:
      if (!options.data.empty())
        manager.addPass(createPruneSmoothingPass());
      return;
    case Finishing::RoundWeights:
      if (options.effort == "high" || !options.roundWeights.empty() || replays)
        addStep(createRoundWeightsPass, options.roundWeights);
      return;
    case Finishing::CorrectBias:
      return addStep(createCorrectBiasPass, options.correctBias);
    case Finishing::Quantize:
      manager.addPass(createAttachQParamsPass());
      return manager.addPass(createQuantizePass());
    case Finishing::ConvertPorts:
      return manager.addPass(createConvertPortsPass());
    }
  }

  OpPassManager &manager;
  const CompileOptions &options;
  const bool replays = !options.recipe.empty();
  /// These settle every precision without times, so only those need timing.
  const bool selectsFirst =
      !options.mpqConfig.empty() || !options.bisection.empty();
};

} // namespace

Status announceOutputs(const CompileOptions &options) {
  InputLog::allowUpdate(options.recipe.path(), options.saveRecipe.path());
  return InputLog::announce({options.output.path(), options.saveRecipe.path(),
                             options.report.path(),
                             options.saveMpqConfig.path(), options.depfile});
}

std::vector<Destination> holdOutputs(CompileOptions &options) {
  return {options.output.hold(), options.saveMpqConfig.hold(),
          options.saveRecipe.hold(), options.report.hold()};
}

void buildProfilingPipeline(OpPassManager &manager,
                            const CompileOptions &given) {
  const CompileOptions options = addTargetDefaults(given);
  const Stages stages{manager, options};
  const bool mayExport = !options.target.empty() || stages.replays;
  if (mayExport)
    stages.add(createSelectTargetPass);
  manager.addPass(createFusePass());
  if (mayExport)
    manager.addPass(createFitTargetPass());
  if (!options.granularity.empty() || !options.mpqConfig.empty() ||
      stages.replays)
    stages.add(createSelectGranularityPass);
  if (options.weightBits != 0 || stages.replays)
    stages.add(createSelectWeightBitsPass);
  // Before anything is fitted to the samples.
  stages.addBudget();
  // A wrong name is better found before the long passes than after them.
  if (!options.inputTypes.empty() || !options.outputTypes.empty())
    stages.add(createSelectPortsPass, [](auto &own) { own.recipe = {}; });
  if (!options.data.empty() || !options.ranges.empty() ||
      !options.validation.empty())
    stages.add(createCalibratePass);
  stages.addStep(createEqualizePass, options.equalize);
  stages.addStep(createScaleChannelsPass,
                 follow(options.scaleChannels, options.equalize));
  stages.addStep(createSmoothPass, options.smooth);
  stages.addStep(createRotatePass, follow(options.rotate, options.smooth));
  stages.addStep(createPreroundPass,
                 follow(options.preround, options.roundWeights));
  if (!options.pins.empty() || options.wideVariance || options.wideSubExp)
    stages.add(createPinPass);
  if (stages.selectsFirst)
    stages.addSelection();
  if (!stages.replays)
    stages.add(createProfilePass,
               [](auto &own) { own.threads = own.threads ? own.threads : 1; });
}

void buildPlanningPipeline(OpPassManager &manager,
                           const CompileOptions &options) {
  const Stages stages{manager, options};
  if (!stages.selectsFirst)
    stages.addSelection();
  stages.add(createSelectPortsPass);
  for (Finishing step : finishingOrder)
    stages.addFinishing(step);
  stages.add(createAssignRoutinesPass);
  // The limits reach it as the budget.
  manager.addPass(createVerifyPass(
      {.data = options.validation.empty() ? options.data : options.validation,
       .jobs = options.jobs,
       .device = options.device,
       .measureTime = !stages.replays}));
  if (!options.report.empty())
    manager.addPass(createReportPass(
        {.output = options.report,
         .title = llvm::sys::path::filename(options.modelPath).str()}));
}

void buildTuningPipeline(OpPassManager &manager,
                         const CompileOptions &options) {
  buildProfilingPipeline(manager, options);
  buildPlanningPipeline(manager, options);
}

void buildLoweringPipeline(OpPassManager &manager, const Destination &output) {
  manager.addPass(createLowerToKernelsPass());
  if (!output.empty())
    manager.addPass(createSerializePass({.output = output}));
}

void buildPipeline(OpPassManager &manager, const CompileOptions &options) {
  buildTuningPipeline(manager, options);
  buildLoweringPipeline(manager, options.output);
}

} // namespace tune
