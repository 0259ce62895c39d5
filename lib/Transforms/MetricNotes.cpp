//===- MetricNotes.cpp - A caller's metric in the IR ----------------------===//

#include "tune/Transforms/MetricNotes.h"

#include "tune/Context/Context.h"
#include "tune/Transforms/SearchNotes.h"

using namespace mlir;
using namespace tune;

static const tuning::Metric *getMetric(EntryPoints model) {
  return CompileContext::of(model.front().getFunction()).metric.get();
}

static void setMetric(EntryPoints model, const MetricAttr::Fields &metric) {
  for (const EntryPoint &entry : model)
    annotation::budget.update(entry.getFunction(), &BudgetAttr::Fields::metric,
                              metric);
}

Status tune::noteFloatScores(EntryPoints model, tuning::Entries entries,
                             const data::Samples &data,
                             const data::Samples &validation, int jobs) {
  auto metric = annotation::budget.of(model.front().getFunction()).metric;
  if (!metric)
    return {};
  if (data.empty() && validation.empty())
    return makeError("the metric needs samples: give tune-select-mpq the data "
                     "and validation that tune-set-budget had");
  auto scores =
      tuning::scoreHeldOut(getMetric(model), entries, data, validation,
                           tuning::SampleUse::Check, jobs);
  TUNE_TRY(scores);
  metric->samples = scores->samples;
  metric->floatScores = scores->values;
  setMetric(model, *metric);
  return {};
}

Result<std::optional<tuning::Figure>>
tune::noteFinalScore(EntryPoints model, tuning::Entries plans,
                     const data::Samples &data, int jobs) {
  const tuning::Budget budget = getBudget(model.front().getFunction());
  if (!budget.metric)
    return std::optional<tuning::Figure>();
  MetricAttr::Fields metric =
      *annotation::budget.of(model.front().getFunction()).metric;
  if (metric.samples.empty() || metric.floatScores.empty())
    return makeError("the metric '", budget.metric->name,
                     "' has no score of the float model to compare with; run "
                     "tune-select-mpq before tune-quantize");
  const tuning::MetricScores floats{metric.samples, metric.floatScores};
  auto scores = tuning::scoreAgain(getMetric(model), plans, data, floats, jobs);
  TUNE_TRY(scores);
  tuning::Figure figure =
      tuning::compareScores(*budget.metric, floats, *scores);
  metric.score = scores->values.front();
  metric.loss = figure.reached.value;
  metric.lossLow = figure.reached.low;
  metric.lossHigh = figure.reached.high;
  setMetric(model, metric);
  return std::optional(std::move(figure));
}
