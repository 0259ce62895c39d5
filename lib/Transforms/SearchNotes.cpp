//===- SearchNotes.cpp - Budgets, pins and searches in the IR -------------===//

#include "tune/Transforms/SearchNotes.h"

using namespace mlir;
using namespace tune;

tuning::Budget tune::getBudget(Operation *entry) {
  const BudgetAttr::Fields own = annotation::budget.of(entry);
  tuning::Budget budget{own.minSqnr, own.minAgreement, own.maxAccuracyDrop,
                        own.qerrorRatio, own.byDefault};
  budget.maxKl = own.maxKl;
  if (own.metric)
    budget.metric = {own.metric->name, own.metric->maxLoss,
                     own.metric->lowerIsBetter};
  return budget;
}

void tune::setBudget(Operation *entry, const tuning::Budget &budget) {
  BudgetAttr::Fields own{budget.minSqnr, budget.minAgreement,
                         budget.maxAccuracyDrop, budget.qerrorRatio,
                         budget.byDefault};
  own.maxKl = budget.maxKl;
  if (const auto &metric = budget.metric)
    own.metric = {metric->name, metric->maxLoss, metric->lowerIsBetter};
  annotation::put(entry, annotation::budget,
                  budget.empty() ? nullptr : pack(entry->getContext(), own));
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
  auto held = annotation::holdOut.get(function);
  bool isFitted = held && held->checked == 0;
  bool isFloat = llvm::none_of(model, std::mem_fn(&EntryPoint::isQuantized));
  const int64_t count = pooled.front().samples();
  auto resolves = [&](const tuning::Figure &figure) {
    // The default's agreement only backs up the SQNR of the scores.
    return figure.isResolved(count) ||
           (budget.byDefault && figure.kind == tuning::Figure::Agreement);
  };
  bool isResolved = isFloat || (!isFitted && llvm::all_of(*figures, resolves));
  if (!isResolved)
    emitWarning(function->getLoc())
        << count << (count == 1 ? " sample is" : " samples are")
        << " too few to be sure that the budget (" << describe(budget)
        << ") holds on others; give more with --validation";
  for (const EntryPoint &entry : model)
    annotation::budget.update(entry.getFunction(), &BudgetAttr::Fields::verdict,
                              isResolved ? "met" : "unresolved");
  return {};
}

std::vector<std::string> tune::getRoutinePins(const EntryPoint &entry) {
  std::vector<std::string> pins(entry.getGraph().layers.size());
  for (auto [index, pin] : llvm::enumerate(pins))
    pin = annotation::pin.of(entry.getLayer(index));
  return pins;
}
