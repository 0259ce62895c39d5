//===- SearchNotes.cpp - Budgets, pins and searches in the IR -------------===//

#include "tune/Transforms/SearchNotes.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace tune;

static constexpr std::pair<llvm::StringLiteral,
                           std::optional<double> tuning::Budget::*>
    limits[] = {{"min_sqnr", &tuning::Budget::minSqnr},
                {"min_agreement", &tuning::Budget::minAgreement},
                {"max_accuracy_drop", &tuning::Budget::maxAccuracyDrop},
                {"qerror_ratio", &tuning::Budget::qerrorRatio}};

tuning::Budget tune::getBudget(Operation *entry) {
  tuning::Budget budget;
  auto fields = entry->getAttrOfType<DictionaryAttr>(annotation::budget);
  if (!fields)
    return budget;
  for (auto [name, limit] : limits)
    if (auto value = fields.getAs<FloatAttr>(name))
      budget.*limit = value.getValueAsDouble();
  budget.byDefault = fields.contains("by_default");
  if (auto metric = fields.getAs<DictionaryAttr>("metric"))
    budget.metric = {metric.getAs<StringAttr>("name").str(),
                     metric.getAs<FloatAttr>("max_loss").getValueAsDouble(),
                     metric.contains("lower_is_better")};
  return budget;
}

void tune::setBudget(Operation *entry, const tuning::Budget &budget) {
  entry->removeDiscardableAttr(annotation::budget);
  if (budget.empty())
    return;
  Builder builder(entry->getContext());
  NamedAttrList fields;
  for (auto [name, limit] : limits)
    if (budget.*limit)
      fields.set(name, builder.getF64FloatAttr(*(budget.*limit)));
  if (budget.byDefault)
    fields.set("by_default", builder.getUnitAttr());
  if (budget.metric) {
    NamedAttrList metric;
    metric.set("name", builder.getStringAttr(budget.metric->name));
    metric.set("max_loss", builder.getF64FloatAttr(budget.metric->maxLoss));
    if (budget.metric->lowerIsBetter)
      metric.set("lower_is_better", builder.getUnitAttr());
    fields.set("metric", builder.getDictionaryAttr(metric));
  }
  entry->setAttr(annotation::budget, builder.getDictionaryAttr(fields));
}

static void noteVerdict(EntryPoints model, StringRef verdict) {
  for (const EntryPoint &entry : model) {
    Operation *function = entry.getFunction();
    NamedAttrList fields(
        function->getAttrOfType<DictionaryAttr>(annotation::budget));
    fields.set("verdict", StringAttr::get(function->getContext(), verdict));
    function->setAttr(annotation::budget,
                      fields.getDictionary(function->getContext()));
  }
}

Status
tune::checkBudget(EntryPoints model, const rt::Graph &plan,
                  std::span<const std::vector<solver::OutputError>> errors,
                  const std::optional<tuning::Figure> &metric) {
  Operation *function = model.front().getFunction();
  const tuning::Budget budget = getBudget(function);
  if (budget.empty())
    return {};
  std::vector<solver::OutputError> pooled = solver::poolEntries(errors);
  auto figures = tuning::listFigures(budget, plan, pooled);
  TUNE_TRY(figures);
  if (metric)
    figures->push_back(*metric);

  if (const tuning::Figure *miss = tuning::findWorstMiss(*figures))
    return makeError("the ", budget.byDefault ? "default " : "",
                     "budget is not met: ", miss->describeMiss(),
                     budget.byDefault ? "; give another budget, or --no-budget"
                                      : "");

  // Samples that chose the plan flatter it, whatever the interval says.
  auto held = function->getAttrOfType<DictionaryAttr>(annotation::holdOut);
  bool isFitted = held && held.getAs<IntegerAttr>("checked").getInt() == 0;
  bool isFloat = llvm::none_of(model, std::mem_fn(&EntryPoint::isQuantized));
  const int64_t count = pooled.front().samples();
  auto resolves = [&](const tuning::Figure &figure) {
    // The default's agreement only backs up the SQNR of the scores.
    return figure.isResolved(count) ||
           (budget.byDefault && !figure.isInDecibels());
  };
  bool isResolved = isFloat || (!isFitted && llvm::all_of(*figures, resolves));
  if (!isResolved)
    emitWarning(function->getLoc())
        << count << (count == 1 ? " sample is" : " samples are")
        << " too few to be sure that the budget (" << describe(budget)
        << ") holds on others; give more with --validation";
  noteVerdict(model, isResolved ? "met" : "unresolved");
  return {};
}

std::vector<std::string> tune::getRoutinePins(const EntryPoint &entry) {
  std::vector<std::string> pins(entry.getGraph().layers.size());
  for (auto [index, pin] : llvm::enumerate(pins))
    if (auto name =
            entry.getLayer(index)->getAttrOfType<StringAttr>(annotation::pin))
      pin = name.str();
  return pins;
}
