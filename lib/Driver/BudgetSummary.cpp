//===- BudgetSummary.cpp - The summary's part on the budget ---------------===//

#include "BudgetSummary.h"

#include "Format.h"
#include "tune/Transforms/SearchNotes.h"
#include "tune/Tuning/Search/RangeSupport.h"
#include "llvm/Support/Format.h"

#include <cmath>

using namespace mlir;

namespace tune::driver {
namespace {

DictionaryAttr getFields(Operation *entry, StringRef name) {
  auto fields = entry->getAttrOfType<DictionaryAttr>(name);
  return fields ? fields : DictionaryAttr::get(entry->getContext());
}

std::optional<double> getNumber(DictionaryAttr fields, StringRef name) {
  auto number = fields.getAs<FloatAttr>(name);
  if (!number || !std::isfinite(number.getValueAsDouble()))
    return std::nullopt;
  return number.getValueAsDouble();
}

int64_t getCount(DictionaryAttr fields, StringRef name) {
  auto count = fields.getAs<IntegerAttr>(name);
  return count ? count.getInt() : 0;
}

std::optional<std::string> getText(DictionaryAttr fields, StringRef name) {
  auto text = fields.getAs<StringAttr>(name);
  return text ? std::optional(text.str()) : std::nullopt;
}

llvm::json::Array listTrials(DictionaryAttr search) {
  llvm::json::Array trials;
  if (auto points = search.getAs<ArrayAttr>("points"))
    for (auto point : points.getAsRange<DictionaryAttr>())
      if (point.contains("measured"))
        trials.push_back(llvm::json::Object{
            {"predicted_ms", getNumber(point, "predicted_ms")},
            {"sqnr_db", getNumber(point, "sqnr")},
            {"meets", point.contains("meets")},
            {"chosen", point.contains("chosen")}});
  return trials;
}

/// Null until tune-verify has scored the plan.
DictionaryAttr getScoredMetric(Operation *entry) {
  auto metric =
      getFields(entry, annotation::budget).getAs<DictionaryAttr>("metric");
  auto floats =
      metric ? metric.getAs<DenseF64ArrayAttr>("float_scores") : nullptr;
  return floats && !floats.empty() && metric.contains("samples") &&
                 metric.contains("score")
             ? metric
             : nullptr;
}

double getFloatScore(DictionaryAttr metric) {
  return metric.getAs<DenseF64ArrayAttr>("float_scores")[0];
}

int64_t countScored(DictionaryAttr metric) {
  return metric.getAs<DenseI64ArrayAttr>("samples").size();
}

std::string describeMetric(DictionaryAttr metric) {
  auto show = [](std::optional<double> value) {
    std::string text;
    llvm::raw_string_ostream(text) << llvm::format("%.4g", value.value_or(NAN));
    return text;
  };
  std::string text = tune::concat(
      *getText(metric, "name"), " is ", show(getNumber(metric, "score")),
      ", and ", show(getFloatScore(metric)), " in float, on ",
      countOf(countScored(metric), "sample"), ": a loss of ",
      show(getNumber(metric, "loss")));
  if (auto low = getNumber(metric, "loss_low"))
    text += tune::concat(" (", show(low), " to ",
                         show(getNumber(metric, "loss_high")), ")");
  return text;
}

llvm::json::Value metricAsJson(DictionaryAttr metric) {
  if (!metric)
    return nullptr;
  return llvm::json::Object{
      {"name", jsonText(*getText(metric, "name"))},
      {"lower_is_better", metric.contains("lower_is_better")},
      {"max_loss", getNumber(metric, "max_loss")},
      {"samples", countScored(metric)},
      {"float_score", getFloatScore(metric)},
      {"score", getNumber(metric, "score")},
      {"loss", getNumber(metric, "loss")},
      {"loss_low", getNumber(metric, "loss_low")},
      {"loss_high", getNumber(metric, "loss_high")}};
}

std::string describeSamples(DictionaryAttr held, DictionaryAttr search) {
  int64_t setAside = getCount(held, "set_aside");
  int64_t searched = getCount(held, "searched");
  std::string text =
      setAside > 0 ? countOf(setAside, "calibration sample") + " set aside"
                   : "";
  if (setAside == 0 && !held.contains("validation"))
    return "too few to set any aside, so the error is flattered";
  if (searched == 0 || getText(search, "method") == "time")
    return text;
  text += setAside > 0 ? tune::concat(", of which ", searched)
                       : countOf(searched, "validation sample");
  text += " steered the search";
  if (getCount(held, "checked") == 0)
    return text + "; the error is measured on the same";
  if (search.contains("used_checked"))
    return text + "; the others turned a faster plan down";
  return text + "; the error is measured on the others";
}

std::string spellOut(const std::string &verdict) {
  return verdict == "unresolved" ? "met, on too few samples to be sure"
                                 : verdict;
}

SmallVector<DictionaryAttr> listWithheld(DictionaryAttr search) {
  auto list = search.getAs<ArrayAttr>("withheld_ranges");
  return list ? llvm::to_vector(list.getAsRange<DictionaryAttr>())
              : SmallVector<DictionaryAttr>();
}

/// Why ranges were withheld, and the samples that would let them be used.
std::string describeWithheld(DictionaryAttr item) {
  const std::string reason = *getText(item, "reason");
  const std::string name = tune::concat("'", *getText(item, "tensor"), "'");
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
          "largest values that occur in use,"};
  const size_t cause = llvm::find(tuning::withholdingReasons, reason) -
                       std::begin(tuning::withholdingReasons);
  return tune::concat("static ranges are ruled out for ",
                      countOf(getCount(item, "layers"), "layer"), ": ",
                      cause < std::size(texts) ? texts[cause] : reason,
                      " may buy more speed");
}

llvm::json::Array withheldAsJson(DictionaryAttr search) {
  llvm::json::Array list;
  for (DictionaryAttr item : listWithheld(search)) {
    const std::string tensor = *getText(item, "tensor");
    list.push_back(llvm::json::Object{
        {"reason", jsonText(*getText(item, "reason"))},
        {"tensor", tensor.empty() ? nullptr : jsonText(tensor)},
        {"layers", getCount(item, "layers")}});
  }
  return list;
}

} // namespace

std::string describeSpeedUp(Operation *entry) {
  DictionaryAttr search = getFields(entry, annotation::search);
  if (auto ratio = getNumber(search, "speed_up"))
    return llvm::formatv("{0:f2}x as fast as float", *ratio);
  if (auto ratio = getNumber(search, "speed_up_over_untuned"))
    return llvm::formatv("{0:f2}x as fast as untuned float", *ratio);
  return "";
}

std::string describeVerdict(Operation *entry) {
  if (getFields(entry, annotation::verification).contains("ruined"))
    return "ruined by its error";
  auto verdict = getText(getFields(entry, annotation::budget), "verdict");
  return verdict ? "budget " + spellOut(*verdict) : "";
}

bool isCheckedOnSetAside(Operation *entry) {
  DictionaryAttr held = getFields(entry, annotation::holdOut);
  return getCount(held, "set_aside") > 0 && !held.contains("validation");
}

std::vector<std::pair<std::string, std::string>>
listBudgetRows(Operation *entry) {
  std::vector<std::pair<std::string, std::string>> rows;
  DictionaryAttr search = getFields(entry, annotation::search);
  if (const tuning::Budget budget = getBudget(entry); !budget.empty()) {
    std::string text = describe(budget);
    if (budget.byDefault)
      text += " (the default; --no-budget lifts it)";
    if (auto verdict = getText(getFields(entry, annotation::budget), "verdict"))
      text += ": " + spellOut(*verdict);
    rows.emplace_back("budget", text);
  }
  if (DictionaryAttr metric = getScoredMetric(entry))
    rows.emplace_back("metric", describeMetric(metric));
  if (auto target = getNumber(search, "qerror_target"))
    rows.emplace_back(
        "qerror",
        llvm::formatv("{0:e3}, for a target of {1:e3}",
                      getNumber(search, "qerror").value_or(INFINITY), *target));
  if (entry->hasAttr(annotation::holdOut))
    if (std::string text =
            describeSamples(getFields(entry, annotation::holdOut), search);
        !text.empty())
      rows.emplace_back("samples", text);
  for (DictionaryAttr item : listWithheld(search))
    rows.emplace_back("samples", describeWithheld(item));
  return rows;
}

void printBudgetJson(llvm::json::OStream &json, Operation *entry) {
  auto add = [&](StringRef key, StringRef name, llvm::json::Object fields) {
    const llvm::json::Value value = std::move(fields);
    json.attribute(key, entry->hasAttr(name) ? value : nullptr);
  };
  const tuning::Budget budget = getBudget(entry);
  add("budget", annotation::budget,
      llvm::json::Object{
          {"min_sqnr", budget.minSqnr},
          {"min_agreement", budget.minAgreement},
          {"max_accuracy_drop", budget.maxAccuracyDrop},
          {"qerror_ratio", budget.qerrorRatio},
          {"default", budget.byDefault},
          {"verdict",
           getText(getFields(entry, annotation::budget), "verdict")}});
  json.attribute("metric", metricAsJson(getScoredMetric(entry)));
  DictionaryAttr held = getFields(entry, annotation::holdOut);
  DictionaryAttr search = getFields(entry, annotation::search);
  add("held_out", annotation::holdOut,
      llvm::json::Object{
          {"set_aside", getCount(held, "set_aside")},
          {"searched", getCount(held, "searched")},
          {"independent",
           getCount(held, "checked") > 0 && !search.contains("used_checked")}});
  json.attribute("speed_up", getNumber(search, "speed_up"));
  json.attribute("ruined",
                 getFields(entry, annotation::verification).contains("ruined"));
  add("search", annotation::search,
      llvm::json::Object{
          {"method", getText(search, "method")},
          {"trials", listTrials(search)},
          {"withheld_ranges", withheldAsJson(search)},
          {"predicted_ms", getNumber(search, "predicted_ms")},
          {"float_ms", getNumber(search, "float_ms")},
          {"qerror", getNumber(search, "qerror")},
          {"qerror_target", getNumber(search, "qerror_target")}});
}

} // namespace tune::driver
