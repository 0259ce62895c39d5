//===- Selection.cpp - The passes that decide precisions ------------------===//

#include "Selection.h"

#include "mlir/Pass/PassManager.h"
#include "tune/Transforms/Passes.h"
#include "tune/Tuning/Evaluation/Budget.h"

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
       .hasIntegers = !options.ranges.empty() || !options.routines.empty(),
       .searches = hasChoice,
       .recipe = options.recipe}));
}

/// These settle every precision without times, so that only those need timing.
static bool selectsFirst(const PipelineOptions &options) {
  return !options.mpqConfig.empty() || !options.bisection.empty();
}

static void addSelectMpq(OpPassManager &manager,
                         const PipelineOptions &options) {
  manager.addPass(createSelectMpqPass(
      {.routines = llvm::to_vector_of<std::string>(options.routines),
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
}

void tune::addProfiling(OpPassManager &manager,
                        const PipelineOptions &options) {
  if (!options.pins.empty() || options.wideVariance || options.wideSubExp)
    manager.addPass(
        createPinPass({.pins = {options.pins.begin(), options.pins.end()},
                       .wideVariance = options.wideVariance,
                       .wideSubExp = options.wideSubExp}));
  if (selectsFirst(options))
    addSelectMpq(manager, options);
  if (options.recipe.empty())
    manager.addPass(createProfilePass(
        {.routines = llvm::to_vector_of<std::string>(options.routines),
         .threads = options.threads == 0 ? 1 : options.threads,
         .cache = options.cache}));
}

void tune::addSelection(OpPassManager &manager,
                        const PipelineOptions &options) {
  if (!selectsFirst(options))
    addSelectMpq(manager, options);
}

StringRef SelectionText::findContradiction() const {
  if (!noBudget)
    return {};
  for (const auto *limit :
       {&minSqnr, &minAgreement, &maxAccuracyDrop, &qerrorRatio})
    if (limit->hasValue())
      return limit->getArgStr();
  return bisection.empty() ? StringRef() : bisection.getArgStr();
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
