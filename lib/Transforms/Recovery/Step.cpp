//===- Step.cpp - What the passes of recovery share -----------------------===//

#include "Step.h"

#include "tune/Bridge/EntryPoint.h"
#include "tune/Bridge/Ranges.h"
#include "tune/Tuning/Plan/Recipe.h"

using namespace mlir;

namespace tune {
namespace {

void addNote(EntryPoints model, const RecoveryAttr::Fields &added) {
  auto notes = annotation::recovery.of(model.front().getFunction());
  std::erase_if(notes, [&](const RecoveryAttr::Fields &note) {
    return note.step == added.step;
  });
  notes.push_back(added);
  for (EntryPoint &entry : model)
    annotation::recovery.set(entry.getFunction(), notes);
}

bool isFromQuantizedSource(const tuning::PlanInputs &inputs) {
  return llvm::any_of(inputs.sources, [](const auto &source) {
    return !source.parameters.empty() || !source.constants.weights.empty();
  });
}

/// The narrowest static precision among `routines`, if there is one.
Result<std::optional<rt::Precision>>
findLikelyPrecision(std::span<const std::string> routines) {
  Result<tuning::PrecisionSet> allowed = tuning::parsePrecisions(routines);
  TUNE_TRY(allowed);
  for (rt::Precision precision : allowed->members())
    if (tuning::isStatic(precision))
      return std::optional(precision);
  return std::optional<rt::Precision>();
}

Status assumePrecision(recovery::Model &model, rt::Precision precision) {
  model.precisions.clear();
  for (auto [entry, inputs] : llvm::zip(model.entries, model.inputs)) {
    auto chosen = tuning::choosePlainPrecisions(entry.graph, inputs, precision);
    TUNE_TRY(chosen);
    model.precisions.push_back(std::move(*chosen));
  }
  return {};
}

recovery::Model readModel(EntryPoints model) {
  recovery::Model read;
  for (EntryPoint &entry : model) {
    read.entries.push_back(entry.getEntry());
    read.inputs.push_back(entry.getPlanInputs());
  }
  return read;
}

Status readPrecisions(EntryPoints model, recovery::Model &read) {
  for (EntryPoint &entry : model) {
    Result<std::vector<rt::Precision>> precisions = entry.getPrecisions();
    TUNE_TRY(precisions);
    read.precisions.push_back(std::move(*precisions));
  }
  return {};
}

class StepRunner {
public:
  StepRunner(const RecoveryStep &step, EntryPoints model)
      : step(step), model(model), name(step.pass.substr(strlen("tune-"))),
        mode(step.mode.empty() ? "auto" : step.mode),
        options{step.data, step.jobs} {}

  Status run() {
    if (!step.recipe.empty())
      TUNE_TRY(followRecipe());
    followSearch();
    // A second run would take the first one's result for the float model.
    if (mode == "off" || llvm::is_contained(model.front().getKeptSteps(), name))
      return {};
    if (step.data.empty())
      return step.recipe.empty()
                 ? makeError(step.pass, " needs samples: give it data=FILE")
                 : makeError(step.recipe, ": the recipe's step '", name,
                             "' needs samples: give calibration data");
    recovery::Model before = readModel(model);
    if (llvm::any_of(before.inputs, isFromQuantizedSource))
      return skip("the model keeps the quantization of its source");
    auto likely =
        findLikelyPrecision(step.routines.value_or(std::vector<std::string>()));
    TUNE_TRY(likely);
    if (!*likely && step.recipe.empty())
      return skip("none of the routines has calibrated activations");
    TUNE_TRY(addPrecisions(before));
    if (llvm::all_of(before.precisions, [](const auto &precisions) {
          return llvm::count(precisions, rt::Precision::F32) ==
                 std::ssize(precisions);
        }))
      return skip("no layer has an integer precision");
    options.calibration = getCalibrationNotes(model.front());

    recovery::Outcome after = step.compute(before, options);
    TUNE_TRY(after);
    if (!*after)
      return skip("it found nothing to change");
    RecoveryAttr::Fields note{name, true};
    if (mode == "auto") {
      auto verdict = judge(before, **after, *likely);
      TUNE_TRY(verdict);
      note = {name, verdict->helps, verdict->gain};
    }
    addNote(model, note);
    return note.kept ? applyModel(model, **after) : Status();
  }

  Status skip(StringRef reason) {
    if (step.mode == "on")
      emitWarning(model.front().getFunction()->getLoc())
          << step.pass << " has no effect: " << reason;
    return {};
  }

private:
  /// The budget was seen to hold with what the search's trials had.
  void followSearch() {
    auto corrects =
        annotation::search.of(model.front().getFunction()).correctsBias;
    if (corrects && mode == "auto" && step.compute == recovery::correctBias &&
        !llvm::is_contained(model.front().getKeptSteps(), "round-weights"))
      mode = *corrects ? "on" : "off";
  }

  Status followRecipe() {
    Result<tuning::Recipe> recipe = tuning::loadRecipe(step.recipe);
    TUNE_TRY(recipe);
    options.recipe.emplace();
    mode = "off";
    for (EntryPoint &entry : model) {
      auto found = tuning::findRecipeEntry(*recipe, entry.getEntry());
      if (!found)
        return makeError(step.recipe, ": ", found.error().message);
      if (llvm::is_contained(found->recovery, name))
        mode = "on";
      for (const tuning::RecipeCall &call : found->calls)
        for (const std::string &layer : call.layers)
          options.recipe->emplace(layer,
                                  *rt::precisionOfRoutine(call.routine.name));
    }
    return {};
  }

  /// Before selection it takes int8 whatever the routines are, since a recipe
  /// does not keep them.
  Status addPrecisions(recovery::Model &before) const {
    if (step.routines && model.front().getCalibrationMethod().empty())
      return makeError(step.pass, " needs ranges; run tune-calibrate first");
    if (step.routines)
      return assumePrecision(before, rt::Precision::QInt8);
    return readPrecisions(model, before);
  }

  Result<recovery::Verdict> judge(recovery::Model before, recovery::Model after,
                                  std::optional<rt::Precision> likely) const {
    if (step.routines) {
      TUNE_TRY(assumePrecision(before, *likely));
      TUNE_TRY(assumePrecision(after, *likely));
    }
    return step.compute == recovery::equalize
               ? recovery::compareCorrected(before, after, options)
               : recovery::compare(before, after, options);
  }

  const RecoveryStep &step;
  EntryPoints model;
  std::string name;
  std::string mode;
  recovery::Options options;
};

Status checkOptions(const RecoveryStep &step) {
  if (!llvm::is_contained<StringRef>({"", "auto", "on", "off"}, step.mode))
    return makeError("the mode of ", step.pass, " is '", step.mode,
                     "', expected auto, on or off");
  if (!step.mode.empty() && !step.recipe.empty())
    return makeError("a mode and a recipe each decide whether ", step.pass,
                     " runs; give only one of them");
  return {};
}

} // namespace

Status pruneSmoothing(EntryPoints model) {
  if (llvm::any_of(model, std::mem_fn(&EntryPoint::isQuantized)) ||
      !llvm::is_contained(model.front().getKeptSteps(), "smooth"))
    return {};
  recovery::Model before = readModel(model);
  TUNE_TRY(readPrecisions(model, before));
  std::optional<recovery::Model> after = recovery::pruneSmoothing(before);
  return after ? applyModel(model, *after) : Status();
}

LogicalResult runRecoveryStep(ModuleOp module, const RecoveryStep &step) {
  if (failed(report(module, checkOptions(step))))
    return failure();
  return forEachModel(module, [&](EntryPoints model) {
    if (llvm::any_of(model, std::mem_fn(&EntryPoint::isQuantized)))
      return StepRunner(step, model).skip("the model is already quantized");
    return StepRunner(step, model).run();
  });
}

} // namespace tune
