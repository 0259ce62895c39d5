//===- BudgetSearch.cpp - The fastest plan that meets a budget ------------===//
//
// Sensitivities say how plans compare, but not exactly what any one reaches. So
// each trial on the real kernels corrects the limits under which the next plan
// is chosen, until no faster one is likely to pass.
//
//===----------------------------------------------------------------------===//

#include "Curve.h"
#include "Race.h"
#include "Trials.h"
#include "Twins.h"
#include "tune/Runtime/State.h"
#include "tune/Tuning/Profiling/Selection.h"
#include "tune/Tuning/Search/RangeSupport.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tune::tuning {
namespace {

constexpr int trialsAtFirst = 7;
/// After the final check has turned a plan down.
constexpr int trialsToRepair = 3;
/// A trial has to promise this share of the time.
constexpr double worthwhileGain = 0.005;
/// Of a limit, the share to aim at.
constexpr double aim = 0.96;
/// In dB: the most that a survey's interval may cost.
constexpr double maxSurveyMargin = 6;
/// In dB: the most that fitted samples may widen a margin to.
constexpr double maxWidenedMargin = 3;
/// In dB. A classifier errs most on inputs near a decision boundary, so this is
/// the margin where the samples have none.
constexpr double marginForDoubt = 10;
/// In dB: an interval this wide shows that few samples have most of the noise.
constexpr double unevenInterval = 4;
/// Bounds the solver's work: its runs times the graph's layers.
constexpr size_t layerSolves = 30000;

/// A model is small enough to sweep if this few layers have a choice, and a
/// trial takes this few multiply-accumulates.
constexpr int mostSweptLayers = 12;
constexpr double mostSweptWork = 2e9;
constexpr int trialsToSweep = 32;
/// How much more noise than predicted a plan of a sweep may have.
constexpr double doubt = 1.4;

/// Fitted samples have also judged the estimators and the steps of recovery,
/// and no fold takes that back.
void widenMargin(Figure &figure, double fittedShare) {
  const double wider = figure.margin * (1 + fittedShare);
  figure.margin =
      figure.isInDecibels()
          ? std::max(figure.margin, std::min(wider, maxWidenedMargin))
          : wider;
}

struct Trial {
  ModelPrecisions precisions;
  double nanoseconds = 0;
  Errors errors;
  std::vector<Figure> figures;
  /// For each figure, its excess with the margin, or what other samples showed
  /// if that is worse.
  std::vector<double> excess;
  /// Once there has been a survey, its figures and errors.
  std::optional<std::vector<Figure>> surveyed;
  Errors surveyErrors;
  bool turnedDown = false;

  bool passes() const {
    return std::ranges::all_of(excess, [](double over) { return over <= 1; });
  }
  std::vector<Figure> allFigures() const {
    std::vector<Figure> all = surveyed.value_or(std::vector<Figure>());
    all.insert(all.end(), figures.begin(), figures.end());
    return all;
  }
  /// Takes in a figure of other samples, which can show other parts.
  void holdAgainst(const Figure &found) {
    auto isAbout = [&](const Figure &own) {
      return own.kind == found.kind && own.output == found.output;
    };
    bool isKnown = std::ranges::any_of(figures, [&](const Figure &own) {
      return isAbout(own) && own.part == found.part;
    });
    for (size_t i = 0; i < figures.size(); ++i)
      if (isAbout(figures[i]) && (!isKnown || figures[i].part == found.part))
        excess[i] = std::max(excess[i], found.excess(true));
  }
  std::optional<double> worstKl() const {
    std::optional<double> worst;
    for (const solver::OutputError &error : errors)
      if (const auto nats = error.klDivergence())
        worst = std::max(worst.value_or(0), nats->value);
    return worst;
  }

  double worstSqnr() const {
    double worst = INFINITY;
    for (const solver::OutputError &error : errors)
      worst = std::min(worst, error.worstSqnr().value);
    return worst;
  }
};

class BudgetSearch {
public:
  BudgetSearch(const SearchProblem &problem, const Budget &budget,
               Trials &runner, SearchResult &result)
      : problem(problem), budget(budget), graph(problem.leadGraph()),
        runner(runner), result(result) {}

  Status choose() {
    if (budget.qerrorRatio) {
      Result<QerrorScale> scale = runner.measureScale();
      TUNE_TRY(scale);
      result.qerrorTarget = scale->at(*budget.qerrorRatio);
    }
    TUNE_TRY(attempt(result.unconstrained));
    for (int allowed = trialsAtFirst;; allowed = trialsToRepair) {
      TUNE_TRY(refine(allowed));
      if (!result.usedCheckSamples && isWorthSweeping())
        TUNE_TRY(sweep());
      Result<size_t> chosen =
          findBest() ? Result<size_t>(*findBest()) : tryQuietest();
      TUNE_TRY(chosen);
      Result<bool> confirmed = confirm(*chosen);
      TUNE_TRY(confirmed);
      if (*confirmed) {
        result.precisions = trials[*chosen].precisions;
        return {};
      }
    }
  }

  /// Adds the measured points, and if asked the estimated ones.
  Status describe(bool explore) {
    Result<size_t> chosen = attempt(result.precisions);
    TUNE_TRY(chosen);
    if (budget.qerrorRatio)
      result.qerror = measureQerror(trials[*chosen].errors);
    if (explore)
      TUNE_TRY(learnSensitivity());
    if (sensitivity)
      result.sensitivities = sensitivity->listDecibels(graph);
    if (!problem.hasChoice())
      return {};
    for (const Trial &trial : trials) {
      bool isChosen = &trial == &trials[*chosen];
      result.points.push_back({trial.nanoseconds, trial.worstSqnr(), true,
                               isChosen || trial.passes(), isChosen,
                               followsKl() ? trial.worstKl() : std::nullopt});
    }
    if (!explore)
      return {};
    auto curve =
        estimateCurve(problem, *sensitivity, trials.front().precisions.back(),
                      result.points.front());
    TUNE_TRY(curve);
    result.points.insert(result.points.end(), curve->begin(), curve->end());
    return {};
  }

private:
  bool followsKl() const {
    return budget.maxKl || (budget.empty() && rt::findLogits(graph));
  }

  /// The index of a plan's trial, which is run if it is new.
  Result<size_t> attempt(const ModelPrecisions &precisions) {
    if (auto found = std::ranges::find(trials, precisions, &Trial::precisions);
        found != trials.end())
      return size_t(found - trials.begin());
    auto time = problem.hasChoice()
                    ? predictNanoseconds(graph, precisions.back(),
                                         problem.lead().profile)
                    : 0.0;
    TUNE_TRY(time);
    Result<Errors> errors = runner.step(precisions);
    TUNE_TRY(errors);
    auto figures = listFigures(budget, graph, *errors);
    TUNE_TRY(figures);
    for (Figure &figure : *figures)
      widenMargin(figure, runner.getFittedShare());
    if (double qerror = measureQerror(*errors); result.qerrorTarget)
      figures->push_back({.kind = Figure::Qerror,
                          .subject = "the model",
                          .reached = {qerror, qerror, qerror},
                          .limit = *result.qerrorTarget});
    TUNE_TRY(addMetric(precisions, SampleUse::Search, *figures));
    Trial trial{precisions, *time, std::move(*errors), std::move(*figures)};
    for (const Figure &figure : trial.figures)
      trial.excess.push_back(figure.excess(true));
    if (precisions != makeAllFloat(problem.entries)) {
      if (trial.passes())
        TUNE_TRY(survey(trial));
      latest = trials.size();
    }
    trials.push_back(std::move(trial));
    return trials.size() - 1;
  }

  /// A few samples often carry most of a model's noise, and an interval cannot
  /// foresee them if they are not among its own. So a plan that passes has to
  /// keep its SQNR on many more.
  Status survey(Trial &trial) {
    trial.surveyed.emplace();
    if (!budget.minSqnr)
      return {};
    Result<Errors> errors = runner.survey(trial.precisions);
    TUNE_TRY(errors);
    trial.surveyErrors = std::move(*errors);
    return holdAgainstAll(trial, trial.surveyErrors);
  }

  Status holdAgainstAll(Trial &trial, const Errors &errors) {
    auto figures =
        listFigures({.minSqnr = budget.minSqnr, .byDefault = budget.byDefault},
                    graph, errors);
    TUNE_TRY(figures);
    for (Figure &figure : *figures) {
      if (figure.isInDecibels() && std::isfinite(figure.reached.value))
        figure.margin =
            trial.surveyErrors[figure.output].leavesNoDoubt
                ? marginForDoubt
                : std::min(figure.reached.value - figure.reached.low,
                           maxSurveyMargin);
      figure.subject += ", with the calibration samples counted,";
      trial.holdAgainst(figure);
      trial.surveyed->push_back(figure);
    }
    return {};
  }

  Status addMetric(const ModelPrecisions &precisions, SampleUse use,
                   std::vector<Figure> &figures) {
    if (!budget.metric)
      return {};
    Result<Figure> figure = runner.score(precisions, *budget.metric, use);
    TUNE_TRY(figure);
    figures.push_back(std::move(*figure));
    return {};
  }

  /// The fastest trial that passes.
  std::optional<size_t> findBest() const {
    std::optional<size_t> best;
    for (size_t i = 0; i < trials.size(); ++i)
      if (trials[i].passes() &&
          (!best || trials[i].nanoseconds < trials[*best].nanoseconds))
        best = i;
    return best;
  }

  Status learnSensitivity() {
    if (sensitivity)
      return {};
    const Trial &first = trials.front();
    // If a few samples carry the noise, no others show where it comes from.
    const bool isUneven =
        std::ranges::any_of(first.figures, [](const Figure &figure) {
          return figure.kind == Figure::Sqnr &&
                 figure.reached.value - figure.reached.low > unevenInterval;
        });
    auto measured = measureSensitivity(problem, runner.getReferences(),
                                       isUneven, followsKl());
    TUNE_TRY(measured);
    sensitivity = std::move(*measured);
    for (const Figure &figure : first.figures) {
      NoiseModel &model = models.emplace_back(graph);
      // Nothing says which outputs a metric reads.
      if (figure.kind == Figure::MetricLoss) {
        for (const auto &[quantity, noise] : sensitivity->quantities)
          model.add(noise, 1);
        continue;
      }
      if (figure.kind == Figure::Divergence) {
        model.add(sensitivity->divergences[figure.output], 1);
        continue;
      }
      if (figure.kind != Figure::Qerror) {
        model.add(sensitivity->of({figure.output, figure.part}), 1);
        continue;
      }
      // Each output counts by its share of the mean absolute error.
      for (size_t i = 0; i < first.errors.size(); ++i) {
        const NoiseModel &output = sensitivity->absolute[i];
        double error = std::min(first.errors[i].meanAbsoluteError(), 1e30);
        if (double noise = predict(output, first); noise > 0)
          model.add(output, error / noise);
      }
    }
    return {};
  }

  double predict(const NoiseModel &model, const Trial &trial) const {
    const Precisions &precisions = trial.precisions.back();
    return model.ofPlan(precisions, planStorage(graph, precisions, {},
                                                problem.lead().inputs.target));
  }

  /// The predicted noise up to which a figure should pass. The latest trial
  /// gives the guess, which stays between those that passed and that failed.
  double findAllowedNoise(size_t figure) const {
    const NoiseModel &model = models[figure];
    double noise = predict(model, trials[latest]);
    double guess = noise > 0 ? noise / trials[latest].excess[figure] : INFINITY;
    double failing = INFINITY;
    int misses = 0;
    for (const Trial &trial : trials) {
      if (trial.excess[figure] > 1) {
        failing = std::min(failing, predict(model, trial));
        ++misses;
      }
    }
    std::optional<size_t> best = findBest();
    // Until something passes, each miss calls for more caution.
    if (!best)
      return std::min(guess, failing) * std::pow(aim, misses * misses);
    double passing = predict(model, trials[*best]);
    guess = std::max(guess * aim, passing * (1 + 1e-9));
    if (guess < failing * aim || std::isinf(failing))
      return guess;
    return std::max(std::sqrt(std::max(passing, failing / 4) * failing),
                    passing * (1 + 1e-9));
  }

  /// Layers that the leading entry point lacks take no risk.
  ModelPrecisions spread(const Precisions &lead) const {
    ModelPrecisions others = result.unconstrained;
    for (size_t entry = 0; entry < others.size(); ++entry)
      for (size_t i = 0; i < others[entry].size(); ++i)
        if (problem.facts[entry].candidates[i].contains(rt::Precision::F32))
          others[entry][i] = rt::Precision::F32;
    return followLead(problem, lead, std::move(others));
  }

  /// Tries the fastest new plan whose predicted noise is within `allowed`, for
  /// each figure. False if there is none that is faster than the best so far.
  Result<bool> tryWithin(std::span<const double> allowed) {
    std::vector<NoiseModel> limits;
    for (size_t i = 0; i < models.size(); ++i)
      if (std::isfinite(allowed[i]))
        limits.emplace_back(graph).add(models[i],
                                       1 / std::max(allowed[i], 1e-40));
    std::set<Precisions> failed;
    for (const Trial &trial : trials)
      if (!trial.passes())
        failed.insert(trial.precisions.back());
    auto next = findFastestWithin(
        graph, problem.lead().candidates, problem.lead().profile, limits,
        static_cast<int>(layerSolves / graph.layers.size()), failed);
    TUNE_TRY(next);
    std::optional<size_t> best = findBest();
    if (!*next || (best && (*next)->nanoseconds >= trials[*best].nanoseconds *
                                                       (1 - worthwhileGain)))
      return false;
    TUNE_TRY(attempt(spread((*next)->precisions)));
    return true;
  }

  Status refine(int count) {
    while (count-- > 0 && !trials.front().passes()) {
      TUNE_TRY(learnSensitivity());
      std::vector<double> allowed(models.size());
      for (size_t i = 0; i < models.size(); ++i)
        allowed[i] = findAllowedNoise(i);
      Result<bool> tried = tryWithin(allowed);
      TUNE_TRY(tried);
      if (!*tried)
        break;
    }
    return {};
  }

  /// Counts of answers are left out: among many plans, one passes by luck.
  bool isWorthSweeping() const {
    double work = 0;
    int choices = 0;
    for (size_t i = 0; i < graph.layers.size(); ++i) {
      work += static_cast<double>(rt::countMacs(graph, graph.layers[i]));
      choices += problem.lead().candidates[i].members().size() > 1;
    }
    const Trial &first = trials.front();
    return !first.passes() && !budget.countsAnswers() &&
           choices <= mostSweptLayers &&
           work * static_cast<double>(first.errors.front().samples()) <=
               mostSweptWork;
  }

  /// In a small model one layer is much of the time, so a plan that the
  /// prediction just rules out can be well worth having. This tries them, the
  /// fastest first.
  Status sweep() {
    std::vector<double> allowed(models.size());
    for (size_t i = 0; i < models.size(); ++i)
      for (const Trial &trial : trials)
        allowed[i] =
            std::max(allowed[i],
                     trial.excess[i] > 0
                         ? doubt * predict(models[i], trial) / trial.excess[i]
                         : 0);
    for (int count = 0; count < trialsToSweep; ++count) {
      Result<bool> tried = tryWithin(allowed);
      TUNE_TRY(tried);
      if (!*tried || trials.back().passes())
        break;
    }
    return {};
  }

  /// The trial that is best without margins, of those not turned down.
  std::optional<size_t> findNearest() const {
    auto worstExcess = [&](size_t index) {
      double worst = 0;
      for (const Figure &figure : trials[index].allFigures())
        worst = std::max(worst, figure.excess(false));
      return worst;
    };
    std::optional<size_t> best;
    for (size_t i = 0; i < trials.size(); ++i)
      if (!trials[i].turnedDown &&
          (!best || worstExcess(i) <= worstExcess(*best)))
        best = i;
    return best;
  }

  /// The last resort, for which the budget needs no margin.
  Result<size_t> tryQuietest() {
    NoiseModel noise(graph);
    for (const auto &[quantity, model] : sensitivity->quantities)
      noise.add(model, 1);
    TUNE_TRY(attempt(spread(findQuietest(problem.lead().candidates, noise))));
    std::optional<size_t> best = findNearest();
    for (; best && !trials[*best].surveyed &&
           !findWorstMiss(trials[*best].figures);
         best = findNearest())
      TUNE_TRY(survey(trials[*best]));
    const std::vector<Figure> figures =
        best ? trials[*best].allFigures() : std::vector{*checkedMiss};
    const Figure *miss = findWorstMiss(figures);
    if (!miss)
      return *best;
    if (checkedMiss && checkedMiss->excess(false) < miss->excess(false))
      miss = &*checkedMiss;
    return makeError(budget.byDefault ? "the default budget" : "the budget",
                     " cannot be met with these routines",
                     problem.hasPins() ? " and pins" : "",
                     problem.roundsPorts ? " and port types" : "",
                     ": at best, ", miss->describeMiss(),
                     budget.byDefault ? "; give another budget, or --no-budget"
                                      : "");
  }

  /// Runs a trial on the samples that have had no say so far. If it misses, it
  /// counts as failed from now on.
  Result<bool> confirm(size_t index) {
    Trial &trial = trials[index];
    if (!budget.isAbsolute())
      return true;
    Result<Errors> errors = runner.check(trial.precisions);
    TUNE_TRY(errors);
    if (errors->empty())
      return true;
    auto figures = listFigures(budget, graph, *errors);
    TUNE_TRY(figures);
    TUNE_TRY(addMetric(trial.precisions, SampleUse::Check, *figures));
    const Figure *miss = findWorstMiss(*figures);
    if (!miss)
      return confirmOnAll(index, *errors);
    if (!checkedMiss || miss->excess(false) < checkedMiss->excess(false))
      checkedMiss = *miss;
    trial.turnedDown = result.usedCheckSamples = true;
    for (const Figure &found : *figures)
      if (!found.holds())
        trial.holdAgainst(found);
    latest = index;
    return false;
  }

  /// The checked samples can hold and yet show that the noise is less even than
  /// it seemed. So the survey's margin has to hold with them counted too.
  Result<bool> confirmOnAll(size_t index, const Errors &checked) {
    Trial &trial = trials[index];
    if (!trial.passes() || trial.surveyErrors.empty())
      return true;
    TUNE_TRY(holdAgainstAll(
        trial, solver::poolEntries(std::array{trial.surveyErrors, checked})));
    if (trial.passes())
      return true;
    result.usedCheckSamples = true;
    latest = index;
    return false;
  }

  const SearchProblem &problem;
  const Budget &budget;
  const rt::Graph &graph;
  Trials &runner;
  SearchResult &result;
  /// The first is of the fastest plan. All have the same figures, in order.
  std::vector<Trial> trials;
  /// The last that showed anything about the noise.
  size_t latest = 0;
  std::optional<Sensitivity> sensitivity;
  /// One for each figure.
  std::vector<NoiseModel> models;
  /// The narrowest miss of the final check.
  std::optional<Figure> checkedMiss;
};

} // namespace

Result<SearchResult> searchWithinBudget(SearchProblem &problem,
                                        const SearchOptions &options) {
  const bool searches = !options.budget.empty() && problem.hasChoice();
  std::optional<RangeSurvey> ranges;
  // A qerror ratio is relative to what the same ranges give.
  Result<std::vector<WithheldRanges>> withheld = std::vector<WithheldRanges>();
  if (searches && options.budget.isAbsolute())
    withheld = withholdRanges(problem, options.budget, ranges);
  TUNE_TRY(withheld);
  priceTables(problem);
  pairBranches(problem);
  Result<SearchResult> result = chooseFastest(problem);
  TUNE_TRY(result);
  result->withheld = std::move(*withheld);
  auto race = [&]() -> Status {
    if (!options.race)
      return {};
    auto speedUp =
        measureSpeedUp(problem, problem.tie(result->precisions), options.race);
    TUNE_TRY(speedUp);
    result->speedUp = *speedUp;
    if (result->speedUp.value_or(1) < 1 && problem.allowsFloat() &&
        !problem.hasPins()) {
      result->precisions = result->unconstrained =
          makeAllFloat(problem.entries);
      result->speedUp.reset();
    }
    return {};
  };
  auto conclude = [&] {
    result->precisions = problem.tie(std::move(result->precisions));
    result->unconstrained = problem.tie(std::move(result->unconstrained));
    return std::move(result);
  };
  if (!searches && !options.explore) {
    TUNE_TRY(race());
    return conclude();
  }

  Result<Trials> runner = Trials::start(problem);
  TUNE_TRY(runner);
  const Budget budget = searches ? options.budget : Budget();
  if (budget.isAbsolute() && !budget.qerrorRatio)
    TUNE_TRY(runner->crossValidate(std::move(ranges)));
  BudgetSearch search(problem, budget, *runner, *result);
  TUNE_TRY(search.choose());
  TUNE_TRY(race());
  TUNE_TRY(search.describe(options.explore));
  TUNE_TRY(runner->conclude(result->precisions));
  return conclude();
}

} // namespace tune::tuning
