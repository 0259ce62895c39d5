//===- SelectMpq.cpp - tune-select-mpq ------------------------------------===//

#include "Finisher.h"
#include "ModelNames.h"
#include "SearchResult.h"
#include "WantedPrecisions.h"
#include "tune/Bridge/Ranges.h"
#include "tune/Context/Context.h"
#include "tune/Target/TFLite/Export.h"
#include "tune/Transforms/MetricNotes.h"
#include "tune/Transforms/Passes.h"
#include "tune/Transforms/SearchNotes.h"
#include "tune/Tuning/Evaluation/HeldOut.h"
#include "tune/Tuning/Plan/MpqConfig.h"
#include "tune/Tuning/Plan/Recipe.h"

namespace tune {
#define GEN_PASS_DEF_SELECTMPQPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

struct Request {
  /// For the layers that are not pinned.
  tuning::PrecisionSet wanted;
  tuning::Pins pins;

  /// The precisions that it leaves no way around.
  tuning::PrecisionSet demanded() const {
    tuning::PrecisionSet set;
    if (wanted.members().size() == 1)
      set = wanted;
    for (std::optional<rt::Precision> pin : pins)
      if (pin)
        set.insert(*pin);
    set.erase(rt::Precision::F32);
    return set;
  }
};

/// Drops the precisions that tune-profile was not asked for, if it has run.
void keepTimed(const tuning::Profile &profile, Request &request) {
  tuning::PrecisionSet timed;
  for (auto [timings, pin] : llvm::zip(profile.layers, request.pins))
    for (const tuning::Timing &timing : timings)
      if (auto precision = rt::precisionOfRoutine(timing.call.routine.name);
          !pin && request.wanted.contains(*precision))
        timed.insert(*precision);
  if (!timed.empty())
    request.wanted = timed;
}

Error inFile(const Named &file, const Error &error) {
  return makeError(file, ": ", error.message);
}

struct SelectMpqPass : PassOn<impl::SelectMpqPassBase<SelectMpqPass>,
                              EntryPoints, /*FloatOnly=*/true> {
  using PassOn::PassOn;

  Result<Request> fromRoutines(const EntryPoint &entry,
                               const tuning::PlanInputs &inputs) {
    auto wanted = findWantedPrecisions(*routines, inputs,
                                       /*narrows=*/bisection.empty());
    TUNE_TRY(wanted);
    Request request{*wanted};
    for (const std::string &pin : getRoutinePins(entry))
      request.pins.push_back(rt::precisionOfRoutine(pin));
    if (routines.empty() && bisection.empty() && wanted->members().size() > 1)
      keepTimed(entry.getProfile(), request);
    return request;
  }

  Result<Request> fromConfig(EntryPoints model, const EntryPoint &entry) {
    const Result<tuning::MpqConfig> &config = mpqConfig.get();
    TUNE_TRY(config);
    tuning::LayerNames names = entry.getLayerNames();
    auto list = tuning::selectList(*config, getLayerNames(model), names);
    if (!list)
      return inFile(mpqConfig, list.error());
    auto pins = tuning::resolveNames(*list, names);
    if (!pins)
      return inFile(mpqConfig, pins.error());
    return Request{{config->defaultPrecision}, *pins};
  }

  Result<Request> fromRecipe(const EntryPoint &entry) {
    auto found = tuning::findRecipeEntry(recipe, entry.getEntry());
    TUNE_TRY(found);
    auto pins = tuning::replayPrecisions(*found, entry.getGraph(),
                                         entry.getLayerNames());
    if (!pins)
      return inFile(recipe, pins.error());
    Request request{{rt::Precision::F32}, *pins};
    std::string method = entry.getCalibrationMethod();
    if (request.demanded().hasStatic() && !method.empty() &&
        !found->method.empty() && method != found->method)
      return makeError(recipe, ": the recipe was made with the calibration ",
                       "method '", found->method, "', not '", method, "'");
    return request;
  }

  Result<Request> readRequest(EntryPoints model, const EntryPoint &entry,
                              const tuning::PlanInputs &inputs) {
    const tuning::Ranges &ranges = inputs.ranges;
    bool hasPins =
        !llvm::all_of(getRoutinePins(entry), std::mem_fn(&std::string::empty));
    if ((hasPins || !bisection.empty()) + !mpqConfig.empty() + !recipe.empty() >
        1)
      return makeError("pins or a bisection, an MPQ file and a recipe each "
                       "decide the precisions; give only one of them");
    Result<tuning::PrecisionSet> allowed = tuning::parsePrecisions(*routines);
    TUNE_TRY(allowed);
    Result<Request> request = !recipe.empty() ? fromRecipe(entry)
                              : !mpqConfig.empty()
                                  ? fromConfig(model, entry)
                                  : fromRoutines(entry, inputs);
    TUNE_TRY(request);
    std::string file = recipe.name() + mpqConfig.name();
    for (rt::Precision precision : request->demanded().members()) {
      std::string_view what = tuning::describe(precision);
      std::string asker = file.empty() ? concat(what, " is asked for")
                                       : concat(file, " asks for ", what);
      if (!allowed->contains(precision) && !file.empty())
        return makeError(asker, ", but ", toString(precision),
                         " is not among the routines");
      if (keepExpressible(inputs.target, {precision}).empty())
        return makeError(asker, ", which ", describe(inputs.target),
                         " does not have");
      if (tuning::isStatic(precision) && !(allowUncalibrated && file.empty()) &&
          llvm::none_of(ranges, [](auto range) { return range.has_value(); }))
        return makeError(asker, ", which needs ranges: give calibration data, "
                                "or run tune-calibrate first");
    }
    return request;
  }

  Result<tuning::SearchEntry> readFacts(EntryPoints model, size_t index) {
    const EntryPoint &entry = model[index];
    tuning::PlanInputs inputs = entry.getPlanInputs();
    Result<Request> request = readRequest(model, entry, inputs);
    TUNE_TRY(request);
    Result<tuning::Candidates> candidates = tuning::listCandidates(
        entry.getGraph(), inputs, request->wanted, request->pins);
    TUNE_TRY(candidates);
    return tuning::SearchEntry{std::move(inputs), std::move(request->pins),
                               std::move(*candidates),
                               getSummedProfile(model, index)};
  }

  bool searches(const tuning::SearchProblem &problem,
                const tuning::Budget &budget) const {
    return !bisection.empty() || (!budget.empty() && problem.hasChoice());
  }

  /// Empty unless this is the device that was profiled.
  Result<tuning::Race> chooseRace(const EntryPoint &entry) {
    const TargetAttr::Fields target = entry.getTarget();
    if (!measureTime || target.isa.empty())
      return tuning::Race();
    Result<const tuning::Device *> found = device.connect();
    TUNE_TRY(found);
    Result<rt::Isa> isa = (*found)->selectIsa();
    TUNE_TRY(isa);
    if (target.isa != toString(*isa))
      return tuning::Race();
    return tuning::raceOn(**found, {*isa, static_cast<int>(target.threads)});
  }

  Result<tuning::SearchResult> search(const EntryPoint &entry,
                                      tuning::SearchProblem &problem,
                                      const tuning::Budget &budget) {
    bool hasSamples = !data.empty() || !validation.empty();
    if (searches(problem, budget) && !hasSamples)
      return makeError("the search needs samples: give tune-select-mpq the "
                       "data and validation that tune-set-budget had");
    if (!bisection.empty() || budget.qerrorRatio) {
      auto fine = tuning::findFinePrecision(keepExpressible(
          entry.getExportTarget(), *tuning::parsePrecisions(*routines)));
      TUNE_TRY(fine);
      problem.finePrecision = *fine;
      if (llvm::none_of(problem.lead().inputs.ranges,
                        [](auto range) { return range.has_value(); }))
        return makeError("a qerror ratio needs ranges: give calibration data, "
                         "or run tune-calibrate first");
    }
    if (!searches(problem, budget) && !saveIntermediate.empty())
      return makeError("there is no search whose steps could be saved: ",
                       budget.empty() ? "there is no budget"
                                      : "no layer has a choice of precisions");
    if (bisection.empty()) {
      Result<tuning::Race> race = chooseRace(entry);
      TUNE_TRY(race);
      return tuning::searchWithinBudget(problem,
                                        {budget, explore && hasSamples, *race});
    }
    Result<tuning::Bisection> end = tuning::parseBisection(bisection);
    TUNE_TRY(end);
    return tuning::bisect(
        problem, *end, budget.qerrorRatio.value_or(tuning::defaultQerrorRatio));
  }

  Status runOn(EntryPoints model) override {
    const std::vector<tuning::Entry> entries = getEntries(model);
    tuning::SearchProblem problem{
        .entries = entries,
        .data = data,
        .validation = validation,
        .jobs = jobs,
        .metric = CompileContext::of(getOperation()).metric.get(),
        .offScale = getCalibrationNotes(model.front()).offScale,
        .intermediates = saveIntermediate,
        .modelPath = modelPath};
    if (model.front().getExportTarget() == tuning::ExportTarget::One)
      problem.encodeCircle = [](const rt::Graph &plan) {
        return encodeTFLite(plan, tuning::ExportTarget::One);
      };
    for (size_t index = 0; index < model.size(); ++index) {
      Result<tuning::SearchEntry> facts = readFacts(model, index);
      TUNE_TRY(facts);
      problem.facts.push_back(std::move(*facts));
    }
    const tuning::Budget budget = getBudget(model.front().getFunction());
    if (searches(problem, budget) && !data.empty()) {
      auto learned = recovery::listLearnedSamples(entries, data);
      TUNE_TRY(learned);
      problem.learned = std::move(*learned);
    }
    auto finisher = Finisher::create(model.front(), problem, correctBias);
    TUNE_TRY(finisher);
    if (searches(problem, budget))
      problem.finish = [&](const tuning::ModelPrecisions &precisions) {
        return finisher->buildPlans(precisions);
      };
    problem.roundsPorts = finisher->roundsPorts();
    problem.correctsBias = [&] { return finisher->correctsBias(); };
    problem.listRemoved = [&](const tuning::ModelPrecisions &precisions) {
      return finisher->listRemoved(precisions);
    };
    const char *method = !bisection.empty()          ? "bisection"
                         : searches(problem, budget) ? "budget"
                                                     : "time";
    Result<tuning::SearchResult> result =
        search(model.front(), problem, budget);
    TUNE_TRY(result);
    if (!result->exact)
      mlir::emitWarning(model.front().getFunction()->getLoc())
          << "the graph is too wide for an exact search, so a faster mix of "
             "precisions may exist";
    if (!saveMpqConfig.empty()) {
      auto text = tuning::formatMpqConfig(problem, result->precisions);
      TUNE_TRY(text);
      TUNE_TRY(saveMpqConfig.write(*text));
    }
    applySearchResult(model, problem, *result, method);
    finisher->note(model);
    TUNE_TRY(noteFloatScores(model, entries, data, validation, jobs));
    return recordValidation(model, entries);
  }

  /// Where tune-calibrate has not run, as for dynamic int8, tune-verify still
  /// needs float outputs from before the weights are quantized.
  Status recordValidation(EntryPoints model, tuning::Entries entries) {
    if (validation.empty() || llvm::any_of(model, [](const EntryPoint &entry) {
          return entry.getFunction()->hasAttr(annotation::reference);
        }))
      return {};
    auto references = tuning::recordHeldOut(entries, data, validation,
                                            tuning::SampleUse::Check, jobs);
    TUNE_TRY(references);
    for (auto [entry, reference] : llvm::zip(model, *references))
      entry.setReference(reference, /*heldOut=*/true);
    return {};
  }
};

} // namespace
} // namespace tune
