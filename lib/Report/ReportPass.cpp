//===- ReportPass.cpp - tune-report ---------------------------------------===//

#include "Report.h"
#include "tune/Bridge/EntryPoint.h"
#include "tune/Bridge/FiguresAttr.h"
#include "tune/Report/Passes.h"
#include "tune/Support/File.h"
#include "llvm/Support/JSON.h"

#include <cmath>

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_REPORTPASS
#include "tune/Report/Passes.h.inc"

namespace {

using html::Report;

/// An empty dictionary if `op` lacks the annotation.
DictionaryAttr fieldsOf(Operation *op, StringRef name) {
  auto fields = op->getAttrOfType<DictionaryAttr>(name);
  return fields ? fields : DictionaryAttr::get(op->getContext());
}

std::optional<double> readFinite(DictionaryAttr fields, StringRef name) {
  auto value = fields.getAs<FloatAttr>(name);
  if (!value || !value.getValue().isFinite())
    return std::nullopt;
  return value.getValueAsDouble();
}

std::optional<double> findMicroseconds(const tuning::Timings &timings,
                                       const rt::Call &call, bool writesFloat) {
  for (const tuning::Timing &timing : timings)
    if (timing.call.routine == call.routine &&
        timing.call.layerCount == call.layerCount &&
        timing.writesFloat == writesFloat)
      return static_cast<double>(timing.nanoseconds) / 1e3;
  return std::nullopt;
}

std::vector<html::Layer> readLayers(const EntryPoint &entry,
                                    const rt::Graph &plan) {
  std::vector<html::Layer> layers;
  tuning::Ranges ranges = entry.getRanges();
  for (auto [index, layer] : llvm::enumerate(plan.layers)) {
    Operation *op = entry.getLayer(index);
    html::Layer &shown = layers.emplace_back(
        html::Layer{layer.name, std::string(layer.op.name()), layer.precision,
                    tuning::isConversion(layer)});
    if (const auto &range =
            ranges[shown.isConversion ? layer.inputs[0] : layer.outputs[0]])
      shown.range = {range->min, range->max};
    for (NamedAttribute named : fieldsOf(op, annotation::sensitivity))
      shown.sensitivity[named.getName().str()] =
          cast<FloatAttr>(named.getValue()).getValueAsDouble();
    if (auto reason = op->getAttrOfType<StringAttr>(annotation::floatReason))
      shown.floatReason = reason.str();
  }

  tuning::Profile profile = entry.getProfile();
  size_t first = 0;
  for (const rt::Call &call : plan.calls) {
    const rt::Layer &last = plan.layers[first + call.layerCount - 1];
    bool writesFloat = tuning::isStatic(last.precision) &&
                       !tuning::isConversion(last) &&
                       plan.tensors[last.outputs[0]].quantization.empty();
    layers[first].leadsGroup = call.layerCount > 1;
    layers[first].routine = toString(call.routine);
    layers[first].microseconds =
        findMicroseconds(profile.layers[first], call, writesFloat);
    first += call.layerCount;
  }
  return layers;
}

Result<html::Entry> readEntry(const EntryPoint &entry) {
  Result<rt::Graph> plan = entry.getPlan();
  TUNE_TRY(plan);
  DictionaryAttr verified =
      fieldsOf(entry.getFunction(), annotation::verification);
  auto samples = verified.getAs<IntegerAttr>("samples");
  return html::Entry{plan->name,
                     readLayers(entry, *plan),
                     readFinite(verified, "milliseconds"),
                     samples ? samples.getInt() : 0,
                     verified.contains("held_out"),
                     decodeFigures(verified.getAs<ArrayAttr>("outputs"))};
}

html::Curve readCurve(Operation *function) {
  DictionaryAttr search = fieldsOf(function, annotation::search);
  html::Curve curve{.milliseconds = readFinite(search, "predicted_ms"),
                    .floatMilliseconds = readFinite(search, "float_ms"),
                    .minSqnr = readFinite(
                        fieldsOf(function, annotation::budget), "min_sqnr")};
  if (auto points = search.getAs<ArrayAttr>("points"))
    for (auto point : points.getAsRange<DictionaryAttr>()) {
      std::optional<double> time = readFinite(point, "predicted_ms");
      double sqnr = point.getAs<FloatAttr>("sqnr").getValueAsDouble();
      if (time && !std::isnan(sqnr))
        curve.points.push_back({*time, sqnr, point.contains("measured"),
                                point.contains("chosen")});
    }
  return curve;
}

std::string describeBudget(DictionaryAttr budget) {
  std::string text;
  auto add = [&](StringRef key, const char *before, const char *after) {
    if (std::optional<double> limit = readFinite(budget, key))
      text += concat(text.empty() ? "" : ", ", before, html::rounded(*limit),
                     after);
  };
  add("min_sqnr", "SQNR of ", " dB");
  add("min_agreement", "agreement of ", "%");
  add("max_accuracy_drop", "accuracy drop of ", " points");
  add("qerror_ratio", "error ratio of ", "");
  if (auto metric = budget.getAs<DictionaryAttr>("metric"))
    text +=
        llvm::formatv("{0}loss of {1} in {2}", text.empty() ? "" : ", ",
                      html::rounded(readFinite(metric, "max_loss").value_or(0)),
                      metric.getAs<StringAttr>("name").getValue());
  if (text.empty())
    return "no budget";
  return concat(budget.contains("by_default") ? "default " : "",
                "budget: ", text);
}

std::vector<std::string> readSettings(const EntryPoint &entry) {
  EntryPoint::Target target = entry.getTarget().value_or(EntryPoint::Target());
  std::vector<std::string> settings = {
      concat(target.isa, target.isa.empty() ? "" : ", ", target.threads,
             target.threads == 1 ? " thread" : " threads")};
  if (std::string method = entry.getCalibrationMethod(); !method.empty())
    settings.push_back("ranges: " + method);
  settings.push_back(
      describeBudget(fieldsOf(entry.getFunction(), annotation::budget)));
  return settings;
}

class ReportPass : public impl::ReportPassBase<ReportPass> {
public:
  using Base::Base;

  void runOnOperation() override {
    Report page{.title = title};
    if (failed(forEachModel(
            getOperation(),
            [&](EntryPoints model) { return add(model, page); })) ||
        failed(report(getOperation(), write(page))))
      signalPassFailure();
    markAllAnalysesPreserved();
  }

private:
  static Status add(EntryPoints model, Report &page) {
    if (!page.entries.empty())
      return makeError("a report describes one model, but the module has "
                       "several");
    page.settings = readSettings(model.front());
    page.curve = readCurve(model.front().getFunction());
    for (const EntryPoint &entry : model) {
      Result<html::Entry> read = readEntry(entry);
      TUNE_TRY(read);
      page.entries.push_back(std::move(*read));
    }
    return {};
  }

  Status write(Report &page) {
    if (output.empty())
      return makeError("tune-report needs a file: give it output=FILE");
    if (page.entries.empty())
      return makeError("there is no function to report on; run tune-report "
                       "before tune-lower-to-kernels");
    if (page.title.empty())
      page.title = page.entries.front().name;
    // Names come from users' files and need not be UTF-8.
    std::string text = html::renderPage(page);
    return writeFile(
        output, llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text));
  }
};

} // namespace
} // namespace tune
