//===- Trials.cpp - Plans measured on the real kernels --------------------===//

#include "Trials.h"

#include "Folds.h"
#include "Race.h"
#include "tune/Runtime/ModelFile.h"
#include "tune/Runtime/State.h"
#include "tune/Support/File.h"
#include "tune/Support/InputLog.h"
#include "tune/Tuning/Evaluation/HeldOut.h"
#include "tune/Tuning/Evaluation/SampleSet.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>

namespace tune::tuning {
namespace {

/// How many calibration samples stand in where none are held out.
constexpr int64_t mostReusedSamples = 32;
/// Those that gave only ranges fill the searched ones up to this many.
constexpr int64_t mostFilledSamples = 128;
/// Fitted samples fill a survey up to this many.
constexpr int64_t mostSurveyedSamples = 256;

constexpr std::string_view finalFile = "FinalConfiguration.mpq.json";

std::string configFile(int step) {
  return concat("Configuration_", step, ".mpq.json");
}

std::string modelFile(int step, bool isCircle) {
  return concat("quantized_", step, isCircle ? ".mpq.circle" : ".mpq.tuned");
}

/// The steps of an earlier run would pass for this one's.
Status prepareFolder(const std::filesystem::path &folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error)
    return makeError(folder.string(),
                     ": cannot make the folder: ", error.message());
  auto remove = [&](std::string_view name) -> Status {
    TUNE_TRY(InputLog::checkOutput(folder / name));
    std::filesystem::remove(folder / name, error);
    return {};
  };
  TUNE_TRY(remove(finalFile));
  int step = 0;
  while (std::filesystem::exists(folder / configFile(step + 1), error))
    ++step;
  // From the last, so that a run that is killed here leaves no gap.
  for (; step > 0; --step) {
    for (bool isCircle : {false, true})
      TUNE_TRY(remove(modelFile(step, isCircle)));
    TUNE_TRY(remove(configFile(step)));
  }
  return {};
}

Result<std::vector<Entry>> buildPlans(const SearchProblem &problem,
                                      const ModelPrecisions &precisions) {
  std::vector<Entry> plans(problem.entries.begin(), problem.entries.end());
  for (size_t i = 0; i < plans.size(); ++i) {
    auto plan =
        buildPlan(plans[i].graph, precisions[i], problem.facts[i].inputs);
    TUNE_TRY(plan);
    plans[i].graph = std::move(*plan);
  }
  return plans;
}

/// At most `most` fitted samples that are not among `taken`, evenly spread.
std::vector<int64_t> pickOthers(const SampleSet &set, int64_t most,
                                std::span<const int64_t> taken) {
  std::vector<int64_t> others;
  std::ranges::set_difference(set.pick(INT64_MAX), taken,
                              std::back_inserter(others));
  return set.thin(std::move(others), {}, std::max<int64_t>(most, 0));
}

std::vector<int64_t> listSamples(std::span<const Reference> references) {
  std::vector<int64_t> samples;
  for (const Reference &reference : references)
    std::ranges::copy(reference.samples, std::back_inserter(samples));
  std::ranges::sort(samples);
  return samples;
}

} // namespace

Result<ModelPrecisions> choosePlain(const SearchProblem &problem,
                                    rt::Precision precision) {
  ModelPrecisions all;
  for (size_t i = 0; i < problem.entries.size(); ++i) {
    const SearchEntry &facts = problem.facts[i];
    Result<Candidates> candidates = listCandidates(
        problem.entries[i].graph, facts.inputs, {precision}, facts.pins);
    TUNE_TRY(candidates);
    Precisions &precisions = all.emplace_back();
    for (const LayerCandidates &layer : *candidates)
      precisions.push_back(layer.members().front());
  }
  return all;
}

ModelPrecisions followLead(const SearchProblem &problem, const Precisions &lead,
                           ModelPrecisions others) {
  std::map<std::string, rt::Precision> decided;
  for (size_t i = 0; i < lead.size(); ++i)
    decided[sharedName(problem.leadGraph().layers[i])] = lead[i];
  for (size_t entry = 0; entry < others.size(); ++entry)
    for (size_t i = 0; i < others[entry].size(); ++i)
      if (auto found =
              decided.find(sharedName(problem.entries[entry].graph.layers[i]));
          found != decided.end() &&
          problem.facts[entry].candidates[i].contains(found->second))
        others[entry][i] = found->second;
  return others;
}

Result<Trials> Trials::start(const SearchProblem &problem) {
  if (!problem.intermediates.empty())
    TUNE_TRY(prepareFolder(problem.intermediates));
  Trials trials(problem);
  bool holdsOut = problem.entries.front().holdOut.searched > 0;
  auto references =
      holdsOut || !problem.validation.empty()
          ? recordHeldOut(problem.entries, problem.data, problem.validation,
                          SampleUse::Search, problem.jobs)
          : recordReferences(problem.entries, problem.data, mostReusedSamples,
                             problem.jobs);
  TUNE_TRY(references);
  trials.searched = std::move(*references);
  return trials;
}

Status Trials::crossValidate(std::optional<RangeSurvey> survey) {
  const HoldOut &holdOut = problem.entries.front().holdOut;
  // A stream's steps cannot change plans, and a decoder's samples cost much.
  if (holdOut.searched == 0 || problem.data.empty() ||
      !problem.leadGraph().states.empty() ||
      rt::findLogits(problem.leadGraph()))
    return {};
  // A fold's ranges are narrower than the plan's, which must not be why a
  // budget cannot be met.
  if (!problem.allowsFloat() || problem.hasPins() || problem.roundsPorts)
    return {};
  ranges = std::move(survey);
  // Validation samples may be nearer to what the model will meet, so others
  // must not outweigh them.
  if (!problem.validation.empty() || holdOut.searched >= mostFilledSamples)
    return {};
  const std::vector<int64_t> held = listSamples(searched);
  auto references = recordReferences(
      problem.entries, problem.data,
      [&](const SampleSet &set, int64_t most) {
        std::vector<int64_t> all;
        std::ranges::set_union(
            held,
            pickOthers(set,
                       std::min(most, mostFilledSamples) - std::ssize(held),
                       problem.learned),
            std::back_inserter(all));
        return all;
      },
      problem.jobs);
  TUNE_TRY(references);
  searched = std::move(*references);
  fittedShare = 1 - static_cast<double>(held.size()) /
                        static_cast<double>(listSamples(searched).size());
  return {};
}

Status Trials::build(const ModelPrecisions &precisions) {
  if (precisions == built)
    return {};
  built.clear();
  plans.clear();
  auto made = problem.finish ? problem.finish(problem.tie(precisions))
                             : buildPlans(problem, problem.tie(precisions));
  TUNE_TRY(made);
  plans = std::move(*made);
  built = precisions;
  return {};
}

Result<Errors> Trials::run(const ModelPrecisions &precisions,
                           const data::Samples &data,
                           std::span<const Reference> references,
                           bool hasFitted) {
  TUNE_TRY(build(precisions));
  auto errors = measureErrors(plans, data, references, problem.jobs,
                              ranges && hasFitted ? makeFolds(plans, *ranges)
                                                  : std::vector<Clipping>());
  TUNE_TRY(errors);
  for (size_t entry = 0; entry < plans.size(); ++entry)
    forgetFloatVariation(plans[entry].graph, (*errors)[entry]);
  return solver::poolEntries(*errors);
}

Result<Errors> Trials::measure(const ModelPrecisions &precisions) {
  if (auto found = known.find(precisions); found != known.end())
    return found->second;
  Result<Errors> errors =
      run(precisions, heldOutData(), searched, fittedShare > 0);
  TUNE_TRY(errors);
  return known[precisions] = std::move(*errors);
}

Result<Errors> Trials::survey(const ModelPrecisions &precisions) {
  if (problem.entries.front().holdOut.searched == 0 || problem.data.empty())
    return Errors();
  Result<Errors> held = measure(precisions);
  TUNE_TRY(held);
  if (fitted.empty()) {
    const int64_t room =
        std::max<int64_t>(mostSurveyedSamples - held->front().samples(), 1);
    auto references = recordReferences(
        problem.entries, problem.data,
        [&](const SampleSet &set, int64_t most) {
          return fittedShare > 0 ? pickOthers(set, std::min(most, room),
                                              listSamples(searched))
                                 : set.pick(std::min(most, room));
        },
        problem.jobs);
    TUNE_TRY(references);
    fitted = std::move(*references);
  }
  Result<Errors> others =
      run(precisions, problem.data, fitted, /*hasFitted=*/true);
  TUNE_TRY(others);
  const Errors both[] = {std::move(*held), std::move(*others)};
  return solver::poolEntries(both);
}

Result<Errors> Trials::check(const ModelPrecisions &precisions) {
  if (problem.entries.front().holdOut.searched == 0)
    return Errors();
  if (checked.empty()) {
    auto references =
        recordHeldOut(problem.entries, problem.data, problem.validation,
                      SampleUse::Check, problem.jobs);
    TUNE_TRY(references);
    checked = std::move(*references);
  }
  if (std::ranges::includes(listSamples(searched), listSamples(checked)))
    return Errors();
  // Routines differ in the last bits of floats, which round all later integers
  // anew. The verdict is on these samples, and must find what this does.
  TUNE_TRY(build(precisions));
  TUNE_TRY(assignBestRoutines(problem, problem.tie(precisions), plans));
  return run(precisions, heldOutData(), checked, /*hasFitted=*/false);
}

Result<Figure> Trials::score(const ModelPrecisions &precisions,
                             const MetricLimit &limit, SampleUse use) {
  if (!floatScores.contains(use)) {
    auto scores = scoreHeldOut(problem.metric, problem.entries, problem.data,
                               problem.validation, use, problem.jobs);
    TUNE_TRY(scores);
    floatScores[use] = std::move(*scores);
  }
  TUNE_TRY(build(precisions));
  auto scores = scoreAgain(problem.metric, plans, heldOutData(),
                           floatScores[use], problem.jobs);
  TUNE_TRY(scores);
  return compareScores(limit, floatScores[use], *scores);
}

Status Trials::save(const std::string &name, std::string_view content) const {
  return writeFile(std::filesystem::path(problem.intermediates) / name,
                   content);
}

Status Trials::logError(const std::string &label, const Errors &errors) {
  if (problem.intermediates.empty())
    return {};
  char number[32];
  std::snprintf(number, sizeof number, "%.9g", measureQerror(errors));
  log += concat(label, " ", number, "\n");
  return save("errors.mpq.txt", log);
}

Result<QerrorScale> Trials::measureScale() {
  if (scale)
    return *scale;
  QerrorScale ends;
  for (auto [label, precision, end] :
       {std::tuple{"Q8", rt::Precision::QInt8, &ends.coarse},
        {"Q16", problem.finePrecision, &ends.fine}}) {
    Result<ModelPrecisions> plain = choosePlain(problem, precision);
    TUNE_TRY(plain);
    Result<Errors> errors = measure(*plain);
    TUNE_TRY(errors);
    TUNE_TRY(logError(label, *errors));
    *end = measureQerror(*errors);
  }
  return *(scale = ends);
}

Result<Errors> Trials::step(const ModelPrecisions &precisions) {
  if (problem.intermediates.empty())
    return measure(precisions);
  TUNE_TRY(measureScale());
  Result<Errors> errors = measure(precisions);
  TUNE_TRY(errors);
  Result<std::string> config =
      formatMpqConfig(problem, problem.tie(precisions));
  TUNE_TRY(config);
  TUNE_TRY(save(configFile(++steps), *config));
  TUNE_TRY(build(precisions));
  rt::Model model;
  for (const Entry &plan : plans)
    model.entries.push_back(plan.graph);
  Result<std::string> bytes = problem.encodeCircle
                                  ? problem.encodeCircle(plans.back().graph)
                                  : rt::serializeModel(model);
  TUNE_TRY(bytes);
  TUNE_TRY(
      save(modelFile(steps, static_cast<bool>(problem.encodeCircle)), *bytes));
  TUNE_TRY(logError(concat(steps), *errors));
  return errors;
}

Status Trials::conclude(const ModelPrecisions &precisions) {
  if (problem.intermediates.empty())
    return {};
  TUNE_TRY(measureScale());
  Result<Errors> errors = measure(precisions);
  TUNE_TRY(errors);
  Result<std::string> config =
      formatMpqConfig(problem, problem.tie(precisions));
  TUNE_TRY(config);
  TUNE_TRY(save(std::string(finalFile), *config));
  return logError("FINAL", *errors);
}

} // namespace tune::tuning
