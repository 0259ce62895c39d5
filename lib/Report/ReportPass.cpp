//===- ReportPass.cpp - tune-report ---------------------------------------===//

#include "Report.h"
#include "tune/Bridge/EntryPoint.h"
#include "tune/Bridge/FiguresAttr.h"
#include "tune/Report/Passes.h"
#include "llvm/Support/JSON.h"

#include <cmath>

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_REPORTPASS
#include "tune/Report/Passes.h.inc"

namespace {

using html::Report;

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
    shown.sensitivity = annotation::sensitivity.of(op);
    shown.floatReason = annotation::floatReason.of(op);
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
  const auto verified = annotation::verification.of(entry.getFunction());
  return html::Entry{plan->name,
                     readLayers(entry, *plan),
                     ifFinite(verified.milliseconds),
                     verified.samples,
                     verified.heldOut,
                     decodeFigures(verified.outputs)};
}

html::Curve readCurve(Operation *function) {
  const SearchAttr::Fields search = annotation::search.of(function);
  const BudgetAttr::Fields budget = annotation::budget.of(function);
  html::Curve curve{.milliseconds = ifFinite(search.predictedMs),
                    .floatMilliseconds = ifFinite(search.floatMs),
                    .limit = ifFinite(budget.minSqnr),
                    .showsKl = !search.points.empty() && search.points[0].kl};
  auto toDecibels = [](double nats) { return -10 * std::log10(nats); };
  if (curve.showsKl)
    curve.limit = ifFinite(toDecibels(budget.maxKl.value_or(0)));
  for (const PointAttr::Fields &point : search.points)
    if (const double decibels = point.kl ? toDecibels(*point.kl) : point.sqnr;
        std::isfinite(point.predictedMs) && !std::isnan(decibels))
      curve.points.push_back(
          {point.predictedMs, decibels, point.measured, point.chosen});
  return curve;
}

std::string describeBudget(const BudgetAttr::Fields &budget) {
  std::string text;
  auto add = [&](std::optional<double> limit, const char *before,
                 const char *after) {
    if (ifFinite(limit))
      text += concat(text.empty() ? "" : ", ", before, html::rounded(*limit),
                     after);
  };
  add(budget.minSqnr, "SQNR of ", " dB");
  add(budget.maxKl, "KL divergence of ", " nats");
  add(budget.minAgreement, "agreement of ", "%");
  add(budget.maxAccuracyDrop, "accuracy drop of ", " points");
  add(budget.qerrorRatio, "error ratio of ", "");
  if (budget.metric)
    add(budget.metric->maxLoss, "loss of ",
        (" in " + budget.metric->name).c_str());
  if (text.empty())
    return "no budget";
  return concat(budget.byDefault ? "default " : "", "budget: ", text);
}

std::vector<std::string> readSettings(const EntryPoint &entry) {
  TargetAttr::Fields target = entry.getTarget();
  std::vector<std::string> settings = {
      concat(target.isa, target.isa.empty() ? "" : ", ", target.threads,
             target.threads == 1 ? " thread" : " threads")};
  if (std::string device =
          annotation::verification.of(entry.getFunction()).device;
      !device.empty())
    settings.push_back("device: " + device);
  if (std::string method = entry.getCalibrationMethod(); !method.empty())
    settings.push_back("ranges: " + method);
  settings.push_back(
      describeBudget(annotation::budget.of(entry.getFunction())));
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
    return output.write(llvm::json::isUTF8(text) ? text
                                                 : llvm::json::fixUTF8(text));
  }
};

} // namespace
} // namespace tune
