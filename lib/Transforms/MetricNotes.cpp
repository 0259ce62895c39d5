//===- MetricNotes.cpp - A caller's metric in the IR ----------------------===//

#include "tune/Transforms/MetricNotes.h"

#include "mlir/IR/Builders.h"
#include "tune/Transforms/SearchNotes.h"
#include "tune/Tuning/Evaluation/Metric.h"

using namespace mlir;
using namespace tune;

static DictionaryAttr getMetricFields(const EntryPoint &entry) {
  auto budget =
      entry.getFunction()->getAttrOfType<DictionaryAttr>(annotation::budget);
  return budget ? budget.getAs<DictionaryAttr>("metric") : nullptr;
}

static void addMetricFields(EntryPoints model, ArrayRef<NamedAttribute> added) {
  NamedAttrList fields(getMetricFields(model.front()));
  for (NamedAttribute field : added)
    fields.set(field.getName(), field.getValue());
  for (const EntryPoint &entry : model) {
    Operation *function = entry.getFunction();
    MLIRContext *context = function->getContext();
    NamedAttrList budget(
        function->getAttrOfType<DictionaryAttr>(annotation::budget));
    budget.set("metric", fields.getDictionary(context));
    function->setAttr(annotation::budget, budget.getDictionary(context));
  }
}

Status tune::noteFloatScores(EntryPoints model, tuning::Entries entries,
                             const std::string &data,
                             const std::string &validation, int jobs) {
  if (!getMetricFields(model.front()))
    return {};
  if (data.empty() && validation.empty())
    return makeError("the metric needs samples: give tune-select-mpq the data "
                     "and validation that tune-set-budget had");
  auto scores = tuning::scoreHeldOut(entries, data, validation,
                                     tuning::SampleUse::Check, jobs);
  TUNE_TRY(scores);
  Builder builder(model.front().getFunction()->getContext());
  addMetricFields(
      model, {builder.getNamedAttr(
                  "samples", builder.getDenseI64ArrayAttr(scores->samples)),
              builder.getNamedAttr("float_scores", builder.getDenseF64ArrayAttr(
                                                       scores->values))});
  return {};
}

Result<std::optional<tuning::Figure>>
tune::noteFinalScore(EntryPoints model, tuning::Entries plans,
                     const std::string &data, int jobs) {
  const tuning::Budget budget = getBudget(model.front().getFunction());
  if (!budget.metric)
    return std::optional<tuning::Figure>();
  DictionaryAttr fields = getMetricFields(model.front());
  auto samples = fields.getAs<DenseI64ArrayAttr>("samples");
  auto values = fields.getAs<DenseF64ArrayAttr>("float_scores");
  if (!samples || !values)
    return makeError("the metric '", budget.metric->name,
                     "' has no score of the float model to compare with; run "
                     "tune-select-mpq before tune-quantize");
  const tuning::MetricScores floats{samples.asArrayRef().vec(),
                                    values.asArrayRef().vec()};
  auto scores = tuning::scoreAgain(plans, data, floats, jobs);
  TUNE_TRY(scores);
  tuning::Figure figure =
      tuning::compareScores(*budget.metric, floats, *scores);
  Builder builder(fields.getContext());
  auto number = [&](StringRef name, double value) {
    return builder.getNamedAttr(name, builder.getF64FloatAttr(value));
  };
  addMetricFields(model, {number("score", scores->values.front()),
                          number("loss", figure.reached.value),
                          number("loss_low", figure.reached.low),
                          number("loss_high", figure.reached.high)});
  return std::optional(std::move(figure));
}
