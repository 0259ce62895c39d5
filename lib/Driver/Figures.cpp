//===- Figures.cpp - An output's error for people and for JSON ------------===//

#include "Figures.h"

#include "Format.h"
#include "llvm/Support/Format.h"

#include <cmath>

namespace tune::driver {
namespace {

/// Nothing if the samples give no interval.
std::string describeInterval(const solver::Estimate &estimate) {
  if (!std::isfinite(estimate.low) || !std::isfinite(estimate.high))
    return "";
  return llvm::formatv(" ({0:f1} to {1:f1})", estimate.low, estimate.high);
}

std::string describePercentInterval(const solver::Estimate &share) {
  return llvm::formatv(" ({0:f2} to {1:f2})", 100 * share.low,
                       100 * share.high);
}

std::string describeVariation(const solver::Figures &figures) {
  if (!figures.variationSqnr || !std::isfinite(figures.variationSqnr->value))
    return "";
  return llvm::formatv(", {0:f1} dB against its variation",
                       figures.variationSqnr->value);
}

std::string describeDistance(const solver::Figures &figures) {
  if (figures.sqnr.value == INFINITY)
    return "identical";
  std::string text;
  llvm::raw_string_ostream(text)
      << llvm::format("SQNR %.1f dB", figures.sqnr.value)
      << describeInterval(figures.sqnr) << describeVariation(figures)
      << llvm::format(", cosine %.5f, mean absolute error %.3g", figures.cosine,
                      figures.meanAbsoluteError);
  return text;
}

llvm::json::Value intervalOf(const std::optional<solver::Estimate> &estimate) {
  if (!estimate || !std::isfinite(estimate->low) ||
      !std::isfinite(estimate->high))
    return nullptr;
  return llvm::json::Array{estimate->low, estimate->high};
}

void printDistance(llvm::json::OStream &json, const solver::Figures &figures) {
  json.attribute("name", jsonText(figures.name));
  json.attribute("identical", figures.sqnr.value == INFINITY);
  json.attribute("sqnr_db", jsonNumber(figures.sqnr.value));
  json.attribute("sqnr_db_interval", intervalOf(figures.sqnr));
  const std::optional<solver::Estimate> &variation = figures.variationSqnr;
  json.attribute("variation_sqnr_db",
                 jsonNumber(variation ? variation->value : NAN));
  json.attribute("variation_sqnr_db_interval", intervalOf(variation));
  json.attribute("cosine", figures.cosine);
  json.attribute("mean_absolute_error", jsonNumber(figures.meanAbsoluteError));
}

} // namespace

std::vector<std::string> describeFigures(const solver::Figures &figures) {
  std::vector<std::string> lines = {figures.name + ": " +
                                    describeDistance(figures)};
  bool identical = figures.sqnr.value == INFINITY;
  if (const auto &agreement = figures.top1Agreement; agreement && !identical)
    lines.push_back(llvm::formatv("  top-1 agreement {0:f2}%{1}",
                                  100 * agreement->value,
                                  describePercentInterval(*agreement)));
  if (const auto &nats = figures.klDivergence; nats && !identical) {
    llvm::raw_string_ostream line(lines.emplace_back());
    line << llvm::format("  KL divergence %.3g nats", nats->value);
    if (std::isfinite(nats->high))
      line << llvm::format(" (%.3g to %.3g)", nats->low, nats->high);
  }
  if (const auto &accuracy = figures.accuracy)
    lines.push_back(llvm::formatv(
        "  accuracy {0:f2}%, in float {1:f2}%: a drop of {2:f2} points{3}",
        100 * accuracy->actual, 100 * accuracy->reference,
        100 * accuracy->drop.value,
        identical ? "" : describePercentInterval(accuracy->drop)));
  if (!identical)
    for (const solver::Figures &part : figures.parts)
      lines.push_back("  part " + part.name + ": " + describeDistance(part));
  return lines;
}

void printFigures(llvm::json::OStream &json, const solver::Figures &figures) {
  json.object([&] {
    printDistance(json, figures);
    const std::optional<solver::Estimate> &agreement = figures.top1Agreement;
    json.attribute("top1_agreement",
                   agreement ? std::optional(agreement->value) : std::nullopt);
    json.attribute("top1_agreement_interval", intervalOf(agreement));
    const std::optional<solver::Estimate> &nats = figures.klDivergence;
    json.attribute("kl", jsonNumber(nats ? nats->value : NAN));
    json.attribute("kl_interval", intervalOf(nats));
    if (const auto &accuracy = figures.accuracy)
      json.attributeObject("accuracy", [&] {
        json.attribute("labels", accuracy->labels);
        json.attribute("float", accuracy->reference);
        json.attribute("tuned", accuracy->actual);
        json.attribute("drop", accuracy->drop.value);
        json.attribute("drop_interval", intervalOf(accuracy->drop));
      });
    else
      json.attribute("accuracy", nullptr);
    json.attributeArray("parts", [&] {
      for (const solver::Figures &part : figures.parts)
        json.object([&] { printDistance(json, part); });
    });
  });
}

} // namespace tune::driver
