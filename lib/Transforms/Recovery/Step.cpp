//===- Step.cpp - What the passes of recovery share -----------------------===//

#include "Step.h"

#include "tune/Bridge/EntryPoint.h"
#include "tune/Bridge/Ranges.h"
#include "tune/Runtime/State.h"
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

/// The narrowest precision among `routines` with one of these scalings, if
/// there is one.
Result<std::optional<rt::Precision>>
findLikelyPrecision(std::span<const std::string> routines,
                    std::span<const rt::Scaling> scalings) {
  Result<tuning::PrecisionSet> allowed = tuning::parsePrecisions(routines);
  TUNE_TRY(allowed);
  for (rt::Scaling scaling : scalings)
    for (rt::Precision precision : allowed->members())
      if (infoOf(precision).scaling == scaling)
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
        recipe(step.options.recipe),
        options{step.options.data, step.options.jobs} {}

  Status run() {
    if (!recipe.empty())
      TUNE_TRY(followRecipe());
    followSearch();
    // The others serve static precisions, or cost a decoder more time than they
    // are worth.
    if (mode == "auto" && rt::findLogits(model.front().getGraph()) &&
        step.compute != recovery::rotate &&
        step.compute != recovery::roundWeights)
      return {};
    // A second run would take the first one's result for the float model.
    if (mode == "off" || llvm::is_contained(model.front().getKeptSteps(), name))
      return {};
    if (options.data.empty())
      return recipe.empty()
                 ? makeError(step.pass, " needs samples: give it data=FILE")
                 : makeError(recipe, ": the recipe's step '", name,
                             "' needs samples: give calibration data");
    recovery::Model before = readModel(model);
    if (StringRef obstacle = findObstacle(before); !obstacle.empty())
      return skip(obstacle);
    auto likely = findLikelyPrecision(step.options.routines, step.serves);
    TUNE_TRY(likely);
    if (!*likely && recipe.empty() && precedesSelection())
      return skip(
          step.serves.front() == rt::Scaling::Static
              ? "none of the routines has calibrated activations"
              : "none of the routines scales rows to 8 bits at run time");
    TUNE_TRY(addPrecisions(before));
    options.calibration = getCalibrationNotes(model.front());
    auto attempt = attemptStep(step.compute, before, options, mode == "auto",
                               precedesSelection() ? *likely : std::nullopt);
    TUNE_TRY(attempt);
    if (!attempt->obstacle.empty())
      return skip(attempt->obstacle);
    addNote(model, {name, attempt->kept, attempt->gain});
    return attempt->kept ? applyModel(model, before) : Status();
  }

  Status skip(StringRef reason) {
    if (step.mode == "on")
      emitWarning(model.front().getFunction()->getLoc())
          << step.pass << " has no effect: " << reason;
    return {};
  }

private:
  bool precedesSelection() const { return !step.serves.empty(); }

  /// The budget was seen to hold with what the search's trials had.
  void followSearch() {
    auto corrects =
        annotation::search.of(model.front().getFunction()).correctsBias;
    if (corrects && mode == "auto" && step.compute == recovery::correctBias &&
        !llvm::is_contained(model.front().getKeptSteps(), "round-weights"))
      mode = *corrects ? "on" : "off";
  }

  Status followRecipe() {
    options.recipe.emplace();
    mode = "off";
    for (EntryPoint &entry : model) {
      auto found = tuning::findRecipeEntry(recipe, entry.getEntry());
      TUNE_TRY(found);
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
    if (step.serves == std::vector{rt::Scaling::Static} &&
        model.front().getCalibrationMethod().empty())
      return makeError(step.pass, " needs ranges; run tune-calibrate first");
    if (precedesSelection())
      return assumePrecision(
          before, *rt::findPrecision([&](const rt::PrecisionInfo &info) {
            return info.scaling == step.serves.front();
          }));
    return readPrecisions(model, before);
  }

  const RecoveryStep &step;
  EntryPoints model;
  std::string name;
  std::string mode;
  const tuning::RecipeInput &recipe;
  recovery::Options options;
};

Status checkOptions(const RecoveryStep &step) {
  if (!llvm::is_contained<StringRef>({"", "auto", "on", "off"}, step.mode))
    return makeError("the mode of ", step.pass, " is '", step.mode,
                     "', expected auto, on or off");
  if (!step.mode.empty() && !step.options.recipe.empty())
    return makeError("a mode and a recipe each decide whether ", step.pass,
                     " runs; give only one of them");
  return {};
}

} // namespace

StringRef findObstacle(const recovery::Model &model) {
  for (const tuning::PlanInputs &inputs : model.inputs)
    for (const auto &source : inputs.sources)
      if (!source.parameters.empty() || !source.constants.weights.empty())
        return "the model keeps the quantization of its source";
  auto isFloat = [](const auto &precisions) {
    return llvm::count(precisions, rt::Precision::F32) ==
           std::ssize(precisions);
  };
  if (!model.precisions.empty() && llvm::all_of(model.precisions, isFloat))
    return "no layer has an integer precision";
  return {};
}

Result<Attempt> attemptStep(RecoveryFunction compute, recovery::Model &model,
                            const recovery::Options &options, bool judged,
                            std::optional<rt::Precision> assumed) {
  if (StringRef obstacle = findObstacle(model); !obstacle.empty())
    return Attempt{obstacle};
  recovery::Outcome changed = compute(model, options);
  TUNE_TRY(changed);
  if (!*changed)
    return Attempt{"it found nothing to change"};
  Attempt attempt{.kept = true};
  if (judged) {
    recovery::Model before = model, after = **changed;
    if (assumed) {
      TUNE_TRY(assumePrecision(before, *assumed));
      TUNE_TRY(assumePrecision(after, *assumed));
    }
    auto verdict =
        compute == recovery::equalize || compute == recovery::scaleChannels
            ? recovery::compareCorrected(before, after, options)
            : recovery::compare(before, after, options);
    TUNE_TRY(verdict);
    attempt = {.kept = verdict->helps, .gain = verdict->gain};
  }
  if (attempt.kept)
    model = std::move(**changed);
  return attempt;
}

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
