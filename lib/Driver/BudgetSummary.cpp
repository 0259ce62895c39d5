//===- BudgetSummary.cpp - The summary's part on the budget ---------------===//

#include "BudgetSummary.h"

#include "Format.h"
#include "tune/Bridge/FiguresAttr.h"
#include "tune/Transforms/SearchNotes.h"
#include "tune/Tuning/Search/RangeSupport.h"
#include "llvm/Support/Format.h"

#include <cmath>

using namespace mlir;

namespace tune::driver {
namespace {

llvm::json::Array listTrials(const SearchAttr::Fields &search) {
  llvm::json::Array trials;
  for (const PointAttr::Fields &point : search.points)
    if (point.measured)
      trials.push_back(
          llvm::json::Object{{"predicted_ms", ifFinite(point.predictedMs)},
                             {"sqnr_db", ifFinite(point.sqnr)},
                             {"kl", ifFinite(point.kl)},
                             {"meets", point.meets},
                             {"chosen", point.chosen}});
  return trials;
}

/// Nothing until tune-verify has scored the plan.
std::optional<MetricAttr::Fields> getScoredMetric(Operation *entry) {
  auto metric = annotation::budget.of(entry).metric;
  return metric && metric->score && !metric->floatScores.empty() ? metric
                                                                 : std::nullopt;
}

std::string describeMetric(const MetricAttr::Fields &metric) {
  auto show = [](std::optional<double> value) {
    std::string text;
    llvm::raw_string_ostream(text)
        << llvm::format("%.4g", ifFinite(value).value_or(NAN));
    return text;
  };
  std::string text =
      tune::concat(metric.name, " is ", show(metric.score), ", and ",
                   show(metric.floatScores[0]), " in float, on ",
                   countOf(std::ssize(metric.samples), "sample"),
                   ": a loss of ", show(metric.loss));
  if (ifFinite(metric.lossLow))
    text += tune::concat(" (", show(metric.lossLow), " to ",
                         show(metric.lossHigh), ")");
  return text;
}

llvm::json::Value
metricAsJson(const std::optional<MetricAttr::Fields> &metric) {
  if (!metric)
    return nullptr;
  return llvm::json::Object{{"name", jsonText(metric->name)},
                            {"lower_is_better", metric->lowerIsBetter},
                            {"max_loss", ifFinite(metric->maxLoss)},
                            {"samples", metric->samples.size()},
                            {"float_score", metric->floatScores[0]},
                            {"score", ifFinite(metric->score)},
                            {"loss", ifFinite(metric->loss)},
                            {"loss_low", ifFinite(metric->lossLow)},
                            {"loss_high", ifFinite(metric->lossHigh)}};
}

std::string describeSamples(const HoldOutAttr::Fields &held,
                            const SearchAttr::Fields &search) {
  const int64_t setAside = held.setAside, searched = held.searched;
  std::string text =
      setAside > 0 ? countOf(setAside, "calibration sample") + " set aside"
                   : "";
  if (setAside == 0 && !held.validation)
    return "too few to set any aside, so the error is flattered";
  if (searched == 0 || search.method == "time")
    return text;
  text += setAside > 0 ? tune::concat(", of which ", searched)
                       : countOf(searched, "validation sample");
  text += " steered the search";
  if (held.checked == 0)
    return text + "; the error is measured on the same";
  if (search.usedChecked)
    return text + "; the others turned a faster plan down";
  return text + "; the error is measured on the others";
}

std::string spellOut(const std::string &verdict) {
  return verdict == "unresolved" ? "met, on too few samples to be sure"
                                 : verdict;
}

/// Why ranges were withheld, and the samples that would let them be used.
std::string describeWithheld(const WithheldAttr::Fields &item) {
  const std::string &reason = item.reason;
  const std::string name = tune::concat("'", item.tensor, "'");
  const std::string texts[] = {
      tune::concat("there are too few samples to check ranges; ",
                   tuning::fewestSamplesForRanges,
                   " or more, in at least 5 batches,"),
      "input " + name +
          " is the same in every sample; samples in which it "
          "varies as it will in use",
      "output " + name + " hardly ever fires; samples in which it does",
      "samples outrun the range of " + name +
          "; more samples, with the "
          "largest values that occur in use,",
      "what they clip would stay in the state " + name +
          "; a budget of your own",
      "input " + name +
          " looks like state, and its loop was not checked; --state with the "
          "steps of a stream as samples, or a budget of your own,",
      "the state " + name +
          " is not forgotten within the samples, so its error could go on "
          "growing; a longer stream"};
  const size_t cause = llvm::find(tuning::withholdingReasons, reason) -
                       std::begin(tuning::withholdingReasons);
  const bool keepsFloat = cause >= tuning::WithheldRanges::UncheckedState &&
                          cause < std::size(texts);
  return tune::concat(keepsFloat ? "integers" : "static ranges",
                      " are ruled out for ", countOf(item.layers, "layer"),
                      ": ", cause < std::size(texts) ? texts[cause] : reason,
                      " may buy more speed");
}

llvm::json::Array withheldAsJson(const SearchAttr::Fields &search) {
  llvm::json::Array list;
  for (const WithheldAttr::Fields &item : search.withheldRanges) {
    const std::string &tensor = item.tensor;
    list.push_back(llvm::json::Object{
        {"reason", jsonText(item.reason)},
        {"tensor", tensor.empty() ? nullptr : jsonText(tensor)},
        {"layers", item.layers}});
  }
  return list;
}

} // namespace

std::string describeSpeedUp(Operation *entry) {
  const auto search = annotation::search.of(entry);
  if (auto ratio = ifFinite(search.speedUp))
    return llvm::formatv("{0:f2}x as fast as float", *ratio);
  if (auto ratio = ifFinite(search.speedUpOverUntuned))
    return llvm::formatv("{0:f2}x as fast as untuned float", *ratio);
  return "";
}

std::string describeVerdict(Operation *entry) {
  if (annotation::verification.of(entry).ruined)
    return "ruined by its error";
  const std::string verdict = annotation::budget.of(entry).verdict;
  return verdict.empty() ? "" : "budget " + spellOut(verdict);
}

bool isCheckedOnSetAside(Operation *entry) {
  const auto held = annotation::holdOut.of(entry);
  return held.setAside > 0 && !held.validation;
}

std::vector<std::pair<std::string, std::string>>
listBudgetRows(Operation *entry) {
  std::vector<std::pair<std::string, std::string>> rows;
  const auto search = annotation::search.of(entry);
  if (const tuning::Budget budget = getBudget(entry); !budget.empty()) {
    std::string text = describe(budget);
    if (budget.byDefault)
      text += " (the default; --no-budget lifts it)";
    if (std::string verdict = annotation::budget.of(entry).verdict;
        !verdict.empty())
      text += ": " + spellOut(verdict);
    rows.emplace_back("budget", text);
  }
  if (auto metric = getScoredMetric(entry))
    rows.emplace_back("metric", describeMetric(*metric));
  if (auto target = ifFinite(search.qerrorTarget))
    rows.emplace_back("qerror",
                      llvm::formatv("{0:e3}, for a target of {1:e3}",
                                    ifFinite(search.qerror).value_or(INFINITY),
                                    *target));
  if (entry->hasAttr(annotation::holdOut))
    if (std::string text =
            describeSamples(annotation::holdOut.of(entry), search);
        !text.empty())
      rows.emplace_back("samples", text);
  for (const WithheldAttr::Fields &item : search.withheldRanges)
    rows.emplace_back("samples", describeWithheld(item));
  return rows;
}

void printBudgetJson(llvm::json::OStream &json, Operation *entry) {
  auto add = [&](StringRef key, StringRef name, llvm::json::Object fields) {
    const llvm::json::Value value = std::move(fields);
    json.attribute(key, entry->hasAttr(name) ? value : nullptr);
  };
  const BudgetAttr::Fields budget = annotation::budget.of(entry);
  add("budget", annotation::budget,
      llvm::json::Object{{"min_sqnr", budget.minSqnr},
                         {"max_kl", budget.maxKl},
                         {"min_agreement", budget.minAgreement},
                         {"max_accuracy_drop", budget.maxAccuracyDrop},
                         {"qerror_ratio", budget.qerrorRatio},
                         {"default", budget.byDefault},
                         {"verdict", budget.verdict.empty()
                                         ? nullptr
                                         : jsonText(budget.verdict)}});
  json.attribute("metric", metricAsJson(getScoredMetric(entry)));
  const auto held = annotation::holdOut.of(entry);
  const auto search = annotation::search.of(entry);
  add("held_out", annotation::holdOut,
      llvm::json::Object{
          {"set_aside", held.setAside},
          {"searched", held.searched},
          {"independent", held.checked > 0 && !search.usedChecked}});
  json.attribute("speed_up", ifFinite(search.speedUp));
  json.attribute("ruined", annotation::verification.of(entry).ruined);
  add("search", annotation::search,
      llvm::json::Object{{"method", search.method},
                         {"trials", listTrials(search)},
                         {"withheld_ranges", withheldAsJson(search)},
                         {"predicted_ms", ifFinite(search.predictedMs)},
                         {"float_ms", ifFinite(search.floatMs)},
                         {"qerror", ifFinite(search.qerror)},
                         {"qerror_target", ifFinite(search.qerrorTarget)}});
}

} // namespace tune::driver
