//===- EvalOutput.cpp - What `tune eval` prints ---------------------------===//

#include "EvalOutput.h"

#include "Figures.h"
#include "Format.h"
#include "tune/Driver/Console.h"
#include "llvm/Support/Format.h"

namespace tune::driver {
namespace {

using Errors = std::span<const solver::OutputError>;

int64_t countSamples(Errors errors) { return errors.front().samples(); }

void printLayers(std::span<const tuning::LayerError> layers) {
  if (layers.empty())
    return;
  const char *row = "%-16s %-13s %8s %8s %11s  %s\n";
  auto number = [](const char *form, std::optional<double> value) {
    return value ? llvm::formatv("{0}", llvm::format(form, *value)).str() : "-";
  };
  out() << llvm::format(row, +"op", +"precision", +"SQNR, dB", +"cosine",
                        +"mean error", +"layer");
  for (const tuning::LayerError &layer : layers)
    out() << llvm::format(
        row, layer.op.c_str(), std::string(toString(layer.precision)).c_str(),
        layer.sqnr == INFINITY ? "exact" : number("%.1f", layer.sqnr).c_str(),
        number("%.5f", layer.cosine).c_str(),
        number("%.3g", layer.meanAbsoluteError).c_str(),
        (layer.name + (layer.isRescaled ? " (rescaled)" : "")).c_str());
  out() << "\n";
}

void printOutputs(const rt::Graph &plan, Errors errors) {
  for (auto [port, error] : llvm::zip(plan.outputs, errors))
    for (const std::string &line :
         describeFigures(solver::summarize(port.name, error)))
      out() << "  " << line << "\n";
}

void printText(const tuning::Evaluation &evaluation,
               std::span<const rt::Graph> plans, Errors pooled) {
  printLayers(evaluation.layers);
  if (plans.size() > 1) {
    for (auto [plan, errors] : llvm::zip(plans, evaluation.outputs)) {
      out() << "Entry " << plan.name << ", on "
            << countOf(countSamples(errors), "sample") << "\n";
      if (countSamples(errors) != 0)
        printOutputs(plan, errors);
    }
    out() << "\n";
  }
  out() << "Against float, on " << countOf(countSamples(pooled), "sample")
        << ", with 95% intervals\n";
  printOutputs(plans.front(), pooled);
  if (evaluation.departures > 0)
    out() << "The figures are for the float model's branches and sizes; the "
             "tuned model has others for "
          << countOf(evaluation.departures, "sample") << "\n";
}

void printOutputs(llvm::json::OStream &json, const rt::Graph &plan,
                  Errors errors) {
  json.attribute("samples", countSamples(errors));
  json.attributeArray("outputs", [&] {
    if (countSamples(errors) != 0)
      for (auto [port, error] : llvm::zip(plan.outputs, errors))
        printFigures(json, solver::summarize(port.name, error));
  });
}

void printLayer(llvm::json::OStream &json, const tuning::LayerError &layer) {
  json.attribute("name", jsonText(layer.name));
  json.attribute("op", layer.op);
  json.attribute("precision", std::string(toString(layer.precision)));
  json.attribute("rescaled", layer.isRescaled);
  json.attribute("identical", layer.sqnr == INFINITY);
  json.attribute("sqnr_db", jsonNumber(layer.sqnr));
  json.attribute("cosine", layer.cosine);
  json.attribute("mean_absolute_error",
                 jsonNumber(layer.meanAbsoluteError.value_or(NAN)));
}

} // namespace

void printEvaluation(const tuning::Evaluation &evaluation,
                     std::span<const rt::Graph> plans, bool asJson) {
  std::vector<solver::OutputError> pooled =
      solver::poolEntries(evaluation.outputs);
  if (!asJson) {
    printText(evaluation, plans, pooled);
    return;
  }
  llvm::json::OStream json(out(), 2);
  json.object([&] {
    printOutputs(json, plans.front(), pooled);
    json.attribute("samples_with_other_sizes", evaluation.departures);
    json.attributeArray("layers", [&] {
      for (const tuning::LayerError &layer : evaluation.layers)
        json.object([&] { printLayer(json, layer); });
    });
    json.attributeArray("entries", [&] {
      for (size_t i = 0; i < plans.size(); ++i)
        json.object([&] {
          json.attribute("name", jsonText(plans[i].name));
          printOutputs(json, plans[i], evaluation.outputs[i]);
        });
    });
  });
  out() << "\n";
}

} // namespace tune::driver
