//===- Budget.cpp - How much accuracy a plan may lose ---------------------===//

#include "tune/Tuning/Evaluation/Budget.h"

#include "tune/Runtime/State.h"
#include "tune/Tuning/Analysis/Decisions.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace tune::tuning {
namespace {

/// In dB: the most that few samples may cost, and what counts as holding.
constexpr double maxSqnrMargin = 3;
constexpr double sqnrTolerance = 0.5;
/// The most that they may cost of a KL divergence, as a share of it.
constexpr double maxKlMargin = 0.5;

/// A few samples, such as those that leave the calibrated ranges, often carry
/// most of the noise, and an interval knows nothing of those that it lacks. So
/// on fewer samples than this, an SQNR needs room for four times its noise.
constexpr int64_t fewestForSqnr = 32;
constexpr double rareErrorRoom = 6;

std::string format(const char *form, double value) {
  char text[64];
  std::snprintf(text, sizeof text, form, value);
  return text;
}

solver::Estimate inPercent(const solver::Estimate &share) {
  return {100 * share.value, 100 * share.low, 100 * share.high};
}

/// Whether the output is itself an answer, whose scores stand in for it.
bool holdsAnswers(const rt::Graph &graph, const Dataflow &flow, size_t output) {
  const rt::Layer *source =
      findSource(graph, flow, graph.outputs[output].tensor);
  return source && isDecision(graph, flow, *source);
}

/// The SQNR of an output or a part and, if there is a limit for it, that
/// against its variation.
void addDecibels(Figure figure, std::optional<double> variationLimit,
                 const solver::OutputError &error,
                 std::vector<Figure> &figures) {
  auto add = [&](const solver::Estimate &reached) {
    figure.reached = reached;
    figure.margin = std::isfinite(reached.value)
                        ? std::min(reached.value - reached.low, maxSqnrMargin)
                        : 0;
    figures.push_back(figure);
  };
  add(error.sqnrEstimate());
  if (!variationLimit)
    return;
  figure.kind = Figure::VariationSqnr;
  figure.limit = *variationLimit;
  add(error.variationSqnr().value_or(
      solver::Estimate{INFINITY, INFINITY, INFINITY}));
}

Figure describeOutput(const rt::Graph &graph, size_t output) {
  return {.output = output,
          .subject = concat("output '", graph.outputs[output].name, "'")};
}

void addDecibels(Figure whole, double limit,
                 std::optional<double> variationLimit,
                 const solver::OutputError &error,
                 std::vector<Figure> &figures) {
  whole.limit = limit;
  addDecibels(whole, variationLimit, error, figures);
  for (const auto &[name, own] : error.parts()) {
    Figure figure = whole;
    figure.part = name;
    figure.subject = concat("part ", name, " of ", whole.subject);
    addDecibels(std::move(figure), variationLimit, own, figures);
  }
}

/// The margins are about one standard error, and 0 if every answer agrees,
/// since no plan can do better than that.
void addCounts(const Budget &budget, Figure figure,
               const solver::OutputError &error, std::vector<Figure> &figures) {
  std::optional<solver::Estimate> agreement = error.top1Agreement();
  if (!agreement)
    return;
  auto add = [&](Figure::Kind kind, const solver::Estimate &share, double limit,
                 double margin) {
    figure.kind = kind;
    figure.reached = inPercent(share);
    figure.limit = limit;
    figure.margin = 100 * margin;
    figures.push_back(figure);
  };
  if (budget.minAgreement)
    add(Figure::Agreement, *agreement, *budget.minAgreement,
        (agreement->high - agreement->value) / 2);
  if (auto accuracy = error.accuracy(); accuracy && budget.maxAccuracyDrop)
    add(Figure::AccuracyDrop, accuracy->drop, *budget.maxAccuracyDrop,
        std::sqrt((1 - agreement->value) /
                  static_cast<double>(accuracy->labels)));
}

void addDivergence(Figure figure, double limit,
                   const solver::OutputError &error,
                   std::vector<Figure> &figures) {
  const std::optional<solver::Estimate> nats = error.klDivergence();
  if (!nats)
    return;
  figure.kind = Figure::Divergence;
  figure.reached = *nats;
  figure.limit = limit;
  if (std::isfinite(nats->value))
    figure.margin =
        std::min(nats->high - nats->value, maxKlMargin * nats->value);
  figures.push_back(std::move(figure));
}

/// The loss that a budget on answers allows, in percentage points.
double allowedLoss(const Figure &figure) {
  return figure.kind == Figure::Agreement ? 100 - figure.limit : figure.limit;
}

} // namespace

std::string describe(const Budget &budget) {
  std::string text;
  auto add = [&](const char *form, std::optional<double> value) {
    if (value)
      text += (text.empty() ? "" : ", ") + format(form, *value);
  };
  add("SQNR at least %g dB", budget.minSqnr);
  if (budget.byDefault && budget.minSqnr)
    text += " and a bound against the variation";
  add("KL divergence at most %g nats", budget.maxKl);
  add("top-1 agreement at least %g%%", budget.minAgreement);
  add(budget.maxAccuracyDrop == 1 ? "accuracy drop at most %g point"
                                  : "accuracy drop at most %g points",
      budget.maxAccuracyDrop);
  add("qerror ratio at most %g", budget.qerrorRatio);
  if (const std::optional<MetricLimit> &metric = budget.metric)
    text += concat(text.empty() ? "" : ", ", metric->name,
                   metric->lowerIsBetter ? " rise" : " drop",
                   format(" at most %g", metric->maxLoss));
  return text;
}

double Figure::missOf(double value) const {
  double miss =
      isInDecibels() || kind == Agreement ? limit - value : value - limit;
  // Rounding must not make 57 of 100 miss 57%.
  return isInDecibels() || kind == Qerror ? miss : miss - 1e-9;
}

bool Figure::isResolved(int64_t samples) const {
  if (isInDecibels() && samples < fewestForSqnr &&
      missOf(reached.value) > -rareErrorRoom)
    return false;
  double worstMiss = std::max(missOf(reached.low), missOf(reached.high));
  return worstMiss <= (isInDecibels() ? sqnrTolerance : allowedLoss(*this) / 2);
}

double Figure::excess(bool withMargin) const {
  double miss = missOf(reached.value) + (withMargin ? margin : 0);
  if (isInDecibels())
    return std::pow(10, std::min(miss, 80.0) / 10);
  if (kind == Divergence)
    return std::clamp(1 + miss / std::max(limit, 1e-9), 0.0, 1e8);
  // These grow about as the noise's amplitude does.
  double allowed = kind == Qerror ? limit : allowedLoss(*this);
  double ratio =
      allowed > 0 ? std::max(1 + miss / allowed, 0.0) : 2.0 * (miss > 0);
  if (kind == Qerror)
    return std::min(ratio * ratio, 1e8);
  // Counts move in steps, so a small change would show nothing.
  return miss > 0 ? std::clamp(ratio * ratio, 2.0, 16.0)
                  : std::clamp(ratio * ratio, 0.25, 0.7);
}

std::string Figure::describeMiss() const {
  auto say = [&](const char *what, const char *form, const char *side) {
    return concat(subject, " reaches ", what, " of ",
                  format(form, reached.value), ", ", side, " of ",
                  format(form, limit));
  };
  switch (kind) {
  case Sqnr:
    return say("an SQNR", "%.2f dB", "below the minimum");
  case VariationSqnr:
    return say("an SQNR", "%.2f dB",
               "against its variation between samples, below the minimum");
  case Agreement:
    return say("a top-1 agreement", "%.2f%%", "below the minimum");
  case AccuracyDrop:
    return say("an accuracy drop", "%.2f points", "above the maximum");
  case Divergence:
    return say("a KL divergence", "%.4g nats", "above the maximum");
  case MetricLoss:
    return say("a loss", "%.4g", "above the maximum");
  case Qerror:
    break;
  }
  return say("a mean absolute error", "%.4g", "above the target");
}

Result<std::vector<Figure>>
listFigures(const Budget &budget, const rt::Graph &model,
            std::span<const solver::OutputError> errors) {
  const rt::Graph graph = withoutStateOutputs(model);
  const Dataflow flow = analyzeDataflow(graph);
  std::vector<Figure> figures;
  for (size_t i = 0; i < errors.size(); ++i) {
    const Figure whole = describeOutput(graph, i);
    if (budget.minSqnr)
      addDecibels(whole, *budget.minSqnr,
                  budget.byDefault
                      ? std::optional(errors[i].hasClearWinners
                                          ? defaultMinVariationSqnrOfWinners
                                          : defaultMinVariationSqnr)
                      : std::nullopt,
                  errors[i], figures);
    if (budget.maxKl)
      addDivergence(whole, *budget.maxKl, errors[i], figures);
    addCounts(budget.byDefault && holdsAnswers(graph, flow, i)
                  ? Budget{.minAgreement = defaultMinAgreement}
                  : budget,
              whole, errors[i], figures);
  }
  auto has = [&](Figure::Kind kind) {
    return std::ranges::count(figures, kind, &Figure::kind) != 0;
  };
  if (budget.maxKl && !has(Figure::Divergence))
    return makeError("max-kl needs an output with a score for each class, and "
                     "this model has none; use min-sqnr");
  if (budget.minAgreement && !has(Figure::Agreement))
    return makeError("min-agreement needs an output with a score for each "
                     "class, and this model has none; use min-sqnr");
  if (budget.maxAccuracyDrop && !has(Figure::AccuracyDrop))
    return makeError("max-accuracy-drop needs labelled samples, and an output "
                     "with a score for each class");
  return figures;
}

std::optional<Figure> findRuin(const rt::Graph &model,
                               std::span<const solver::OutputError> errors) {
  const rt::Graph graph = withoutStateOutputs(model);
  const bool isDecoder = rt::findLogits(model).has_value();
  std::vector<Figure> figures;
  for (size_t i = 0; i < errors.size(); ++i)
    if (isDecoder)
      addDivergence(describeOutput(graph, i), ruinousKl, errors[i], figures);
    else
      addDecibels(describeOutput(graph, i), ruinousSqnr,
                  errors[i].samples() > 1 ? std::optional(ruinousVariationSqnr)
                                          : std::nullopt,
                  errors[i], figures);
  const Figure *worst = findWorstMiss(figures);
  return worst ? std::optional(*worst) : std::nullopt;
}

const Figure *findWorstMiss(std::span<const Figure> figures) {
  const Figure *worst = nullptr;
  for (const Figure &figure : figures)
    if (!figure.holds() &&
        (!worst || figure.excess(false) > worst->excess(false)))
      worst = &figure;
  return worst;
}

double measureQerror(std::span<const solver::OutputError> errors) {
  double sum = 0;
  for (const solver::OutputError &error : errors)
    sum += error.meanAbsoluteError();
  return sum / static_cast<double>(errors.size());
}

} // namespace tune::tuning
