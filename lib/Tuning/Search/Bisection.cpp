//===- Bisection.cpp - ONE's mixed-precision solver -----------------------===//

#include "Sensitivity.h"
#include "Trials.h"
#include "tune/Support/Suggest.h"

#include <algorithm>

namespace tune::tuning {
namespace {

/// For each layer, how many lie on the longest path from an input to it, itself
/// included.
std::vector<int> measureDepths(const rt::Graph &graph) {
  std::vector<int> ofTensor(graph.tensors.size()), depths;
  for (const rt::Layer &layer : graph.layers) {
    int depth = 1;
    for (rt::TensorId input : layer.inputs)
      if (input != rt::noTensor)
        depth = std::max(depth, ofTensor[input] + 1);
    setResults(ofTensor, layer, depths.emplace_back(depth));
  }
  return depths;
}

/// Makes the candidates of each layer those that it has in any of `plans`.
void narrowTo(SearchProblem &problem,
              std::initializer_list<ModelPrecisions> plans) {
  for (size_t entry = 0; entry < problem.facts.size(); ++entry) {
    Candidates &candidates = problem.facts[entry].candidates;
    candidates.assign(problem.entries[entry].graph.layers.size(), {});
    for (const ModelPrecisions &plan : plans)
      for (size_t i = 0; i < candidates.size(); ++i)
        candidates[i].insert(plan[entry][i]);
  }
}

Result<Bisection> findNoisierHalf(SearchProblem problem,
                                  const ModelPrecisions &coarse,
                                  std::span<const int> depths) {
  narrowTo(problem, {coarse});
  Result<NoiseModel> noise = measureLocalNoise(problem);
  TUNE_TRY(noise);
  const int middle = std::ranges::max(depths) + 1;
  double front = 0, back = 0;
  for (size_t i = 0; i < depths.size(); ++i)
    if (2 * depths[i] != middle)
      (2 * depths[i] < middle ? front : back) +=
          noise->ofLayer(i, coarse.back()[i]);
  return front >= back ? Bisection::Front : Bisection::Back;
}

/// The passing plan with the fewest fine levels, given that `coarse` fails.
Result<ModelPrecisions> findCut(const SearchProblem &problem, Trials &trials,
                                const ModelPrecisions &coarse,
                                const ModelPrecisions &fine, Bisection end,
                                double target) {
  std::vector<int> depths = measureDepths(problem.leadGraph());
  if (end == Bisection::Auto) {
    Result<Bisection> half = findNoisierHalf(problem, coarse, depths);
    TUNE_TRY(half);
    end = *half;
  }
  const int deepest = std::ranges::max(depths);
  ModelPrecisions best = fine;
  for (int failing = 0, passing = deepest; passing - failing > 1;) {
    int levels = (failing + passing) / 2;
    Precisions lead = coarse.back();
    for (size_t i = 0; i < lead.size(); ++i)
      if (end == Bisection::Front ? depths[i] <= levels
                                  : depths[i] > deepest - levels)
        lead[i] = fine.back()[i];
    ModelPrecisions plan = followLead(problem, lead, fine);
    Result<Errors> errors = trials.step(plan);
    TUNE_TRY(errors);
    if (measureQerror(*errors) <= target) {
      passing = levels;
      best = std::move(plan);
    } else {
      failing = levels;
    }
  }
  return best;
}

} // namespace

Result<rt::Precision> findFinePrecision(PrecisionSet routines) {
  using enum rt::Precision;
  for (rt::Precision fine : {QInt16, QInt16x8, F32})
    if (routines.contains(QInt8) && routines.contains(fine))
      return fine;
  return makeError("a qerror ratio needs cpu:qint8 among the routines, and one "
                   "of cpu:qint16, cpu:qint16x8 and cpu");
}

Result<Bisection> parseBisection(std::string_view name) {
  if (name == "auto")
    return Bisection::Auto;
  if (name == "front" || name == "true")
    return Bisection::Front;
  if (name == "back" || name == "false")
    return Bisection::Back;
  const std::vector<std::string> known = {"auto", "front", "back"};
  return makeError("bisection is '", name, "', expected auto, front or back",
                   didYouMean(name, known));
}

Result<SearchResult> bisect(const SearchProblem &given, Bisection end,
                            double qerrorRatio) {
  auto coarse = choosePlain(given, rt::Precision::QInt8);
  TUNE_TRY(coarse);
  auto fine = choosePlain(given, given.finePrecision);
  TUNE_TRY(fine);
  SearchProblem problem = given;
  narrowTo(problem, {*coarse, *fine});
  Result<Trials> trials = Trials::start(problem);
  TUNE_TRY(trials);
  Result<QerrorScale> scale = trials->measureScale();
  TUNE_TRY(scale);

  const double target = scale->at(qerrorRatio);
  Result<ModelPrecisions> plan =
      scale->coarse <= std::max(target, scale->fine)
          ? *coarse
          : findCut(problem, *trials, *coarse, *fine, end, target);
  TUNE_TRY(plan);
  Result<Errors> errors = trials->measure(*plan);
  TUNE_TRY(errors);
  TUNE_TRY(trials->conclude(*plan));
  return SearchResult{.precisions = *plan,
                      .unconstrained = *coarse,
                      .qerror = measureQerror(*errors),
                      .qerrorTarget = target};
}

} // namespace tune::tuning
