//===- Selection.cpp - The passes that decide precisions ------------------===//

#include "Selection.h"

#include "mlir/Pass/PassManager.h"
#include "tune/Transforms/Passes.h"
#include "tune/Tuning/Budget.h"

using namespace mlir;
using namespace tune;

void tune::addBudget(OpPassManager &manager, const PipelineOptions &options) {
  const double none = SetBudgetPassOptions().minSqnr;
  const bool bisects = !options.bisection.empty();
  const bool hasChoice =
      options.recipe.empty() && options.mpqConfig.empty() &&
      (options.routines.empty() || !llvm::all_equal(options.routines));
  manager.addPass(createSetBudgetPass(
      {.data = options.data,
       .validation = options.validation,
       .minSqnr = options.minSqnr.value_or(none),
       .minAgreement = options.minAgreement.value_or(none),
       .maxAccuracyDrop = options.maxAccuracyDrop.value_or(none),
       .qerrorRatio = options.qerrorRatio.value_or(
           bisects ? tuning::defaultQerrorRatio : none),
       .useDefault = hasChoice && !options.noBudget,
       .searches = hasChoice,
       .recipe = options.recipe}));
}

void tune::addSelection(OpPassManager &manager,
                        const PipelineOptions &options) {
  if (!options.pins.empty() || options.wideVariance || options.wideSubExp)
    manager.addPass(
        createPinPass({.pins = {options.pins.begin(), options.pins.end()},
                       .wideVariance = options.wideVariance,
                       .wideSubExp = options.wideSubExp}));
  SmallVector<std::string> routines(options.routines.begin(),
                                    options.routines.end());
  auto profile = [&] {
    if (options.recipe.empty())
      manager.addPass(createProfilePass(
          {.routines = routines,
           .threads = options.threads == 0 ? 1 : options.threads,
           .cache = options.cache}));
  };
  // These settle every precision without times, so that only those need timing.
  bool selectsFirst = !options.mpqConfig.empty() || !options.bisection.empty();
  if (!selectsFirst)
    profile();
  manager.addPass(createSelectMpqPass(
      {.routines = routines,
       .mpqConfig = options.mpqConfig,
       .allowUncalibrated = options.data.empty(),
       .recipe = options.recipe,
       .data = options.data,
       .validation = options.validation,
       .bisection = options.bisection,
       .correctBias =
           options.correctBias.empty() ? "auto" : options.correctBias,
       .explore = options.explore,
       .measureTime = true,
       .saveMpqConfig = options.saveMpqConfig,
       .saveIntermediate = options.saveIntermediate,
       .modelPath = options.modelPath,
       .jobs = options.jobs}));
  if (selectsFirst)
    profile();
}

void SelectionText::copyTo(PipelineOptions &options) const {
  auto read = [](const Owner::Option<double> &option) {
    return option.hasValue() ? std::optional(option.getValue()) : std::nullopt;
  };
  options.minSqnr = read(minSqnr);
  options.minAgreement = read(minAgreement);
  options.maxAccuracyDrop = read(maxAccuracyDrop);
  options.qerrorRatio = read(qerrorRatio);
  options.noBudget = noBudget;
  options.pins.assign(pins.begin(), pins.end());
  options.wideVariance = wideVariance;
  options.wideSubExp = wideSubExp;
  options.bisection = bisection;
  options.saveMpqConfig = saveMpqConfig;
  options.saveIntermediate = saveIntermediate;
}
