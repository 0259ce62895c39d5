//===- OutputError.cpp - An output against its reference ------------------===//

#include "tune/Solver/OutputError.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <limits>

namespace tune::solver {

size_t argMax(std::span<const float> values) {
  size_t best = 0;
  for (size_t i = 1; i < values.size(); ++i)
    if (values[i] > values[best] ||
        (std::isnan(values[best]) && !std::isnan(values[i])))
      best = i;
  return best;
}

void OutputError::add(std::span<const float> reference,
                      std::span<const float> actual,
                      std::span<const float> centre) {
  assert(reference.size() == actual.size());
  assert(centre.empty() || centre.size() == actual.size());

  // Summing the sample apart makes add() and merge() round alike.
  double signal = 0, noise = 0, actualPower = 0, product = 0, absolute = 0;
  double spread = 0;
  for (size_t i = 0; i < reference.size(); ++i) {
    double expected = reference[i], found = actual[i];
    if (std::isfinite(expected) && std::isfinite(found)) {
      signal += expected * expected;
      noise += (found - expected) * (found - expected);
      actualPower += found * found;
      product += expected * found;
      absolute += std::abs(found - expected);
      if (!centre.empty())
        spread += (expected - centre[i]) * (expected - centre[i]);
      ++values;
    } else if (expected != found &&
               !(std::isnan(expected) && std::isnan(found))) {
      noise = absolute = INFINITY;
      ++values;
    }
  }
  power.add(signal, noise);
  if (!centre.empty())
    variation.add(spread, noise);
  absoluteErrors += absolute;
  if (noise == 0)
    cosines += 1;
  else if (noise != INFINITY && product != 0)
    cosines += std::clamp(product / std::sqrt(signal * actualPower), -1.0, 1.0);
}

void OutputError::addClasses(std::span<const int64_t> reference,
                             std::span<const int64_t> actual,
                             std::span<const int64_t> labels) {
  assert(reference.size() == actual.size());
  assert(labels.empty() || labels.size() == actual.size());
  if (reference.empty())
    return;
  double agreeing = 0;
  for (size_t row = 0; row < reference.size(); ++row)
    agreeing += reference[row] == actual[row];
  agreement.add(agreeing, static_cast<double>(reference.size()));

  labelCount += std::ssize(labels);
  for (size_t row = 0; row < labels.size(); ++row) {
    bool before = reference[row] == labels[row];
    bool after = actual[row] == labels[row];
    bothRight += before && after;
    onlyReferenceRight += before && !after;
    onlyActualRight += !before && after;
  }
}

void OutputError::addDivergence(double nats, int64_t rows) {
  if (rows > 0)
    divergence.add(nats, static_cast<double>(rows));
}

OutputError &OutputError::part(const std::string &name) {
  auto found = std::ranges::find(partErrors, name, &Part::name);
  return found != partErrors.end()
             ? found->error
             : partErrors.emplace_back(Part{name, {}}).error;
}

void OutputError::merge(const OutputError &later) {
  power.merge(later.power);
  variation.merge(later.variation);
  hasClearWinners = hasClearWinners || later.hasClearWinners;
  leavesNoDoubt = leavesNoDoubt || later.leavesNoDoubt;
  agreement.merge(later.agreement);
  divergence.merge(later.divergence);
  cosines += later.cosines;
  absoluteErrors += later.absoluteErrors;
  values += later.values;
  labelCount += later.labelCount;
  bothRight += later.bothRight;
  onlyReferenceRight += later.onlyReferenceRight;
  onlyActualRight += later.onlyActualRight;
  for (const Part &other : later.partErrors)
    part(other.name).merge(other.error);
}

void OutputError::judgeBy(std::span<const Part> others) {
  const OutputError &worst =
      std::ranges::min_element(others, {}, [](const Part &other) {
        return other.error.sqnr();
      })->error;
  power = worst.power;
  variation = worst.variation;
  hasClearWinners = std::ranges::all_of(
      others, [](const Part &other) { return other.error.hasClearWinners; });
  leavesNoDoubt = leavesNoDoubt || worst.leavesNoDoubt;
  cosines = worst.cosines;
  absoluteErrors = worst.absoluteErrors;
  values = worst.values;
  partErrors.clear();
  for (const auto &[name, error] : others) {
    for (const Part &own : error.partErrors)
      partErrors.push_back({name + " " + own.name, own.error});
    if (error.partErrors.empty())
      partErrors.push_back({name, error});
  }
}

void OutputError::forgetVariation() {
  variation = {};
  for (Part &own : partErrors)
    own.error.forgetVariation();
}

std::optional<Estimate> OutputError::variationSqnr() const {
  if (variation.count == 0)
    return std::nullopt;
  return estimateDecibels(variation);
}

double OutputError::cosine() const {
  return samples() == 0 ? 1 : cosines / static_cast<double>(samples());
}

double OutputError::meanAbsoluteError() const {
  return values == 0 ? 0 : absoluteErrors / static_cast<double>(values);
}

std::optional<Estimate> OutputError::top1Agreement() const {
  if (agreement.count == 0)
    return std::nullopt;
  return estimateShare(agreement);
}

std::optional<Estimate> OutputError::klDivergence() const {
  if (divergence.count == 0)
    return std::nullopt;
  return estimateRatio(divergence);
}

std::optional<Accuracy> OutputError::accuracy() const {
  if (labelCount == 0)
    return std::nullopt;
  auto share = [&](int64_t alone) {
    return static_cast<double>(bothRight + alone) /
           static_cast<double>(labelCount);
  };
  return Accuracy{
      labelCount, share(onlyReferenceRight), share(onlyActualRight),
      estimateDrop(onlyReferenceRight, onlyActualRight, labelCount)};
}

const OutputError::Part *OutputError::worstPart() const {
  auto worst = std::ranges::min_element(
      partErrors, {}, [](const Part &part) { return part.error.sqnr(); });
  return worst == partErrors.end() ? nullptr : &*worst;
}

Estimate OutputError::worstSqnr() const {
  // The whole can be worse only if some of the merged samples had no parts.
  const Part *worst = worstPart();
  return worst && worst->error.sqnr() <= sqnr() ? worst->error.sqnrEstimate()
                                                : sqnrEstimate();
}

std::vector<OutputError>
poolEntries(std::span<const std::vector<OutputError>> entries) {
  std::vector<OutputError> pooled;
  for (const std::vector<OutputError> &outputs : entries) {
    pooled.resize(std::max(pooled.size(), outputs.size()));
    for (size_t i = 0; i < outputs.size(); ++i)
      pooled[i].merge(outputs[i]);
  }
  return pooled;
}

/// Noise over signal; for an output with parts, the mean of theirs.
static double relativeNoise(const OutputError &error) {
  if (error.parts().empty())
    return std::pow(10, -error.sqnr() / 10);
  double sum = 0;
  for (const OutputError::Part &part : error.parts())
    sum += part.error.hasSignal() ? relativeNoise(part.error) : 0;
  return sum / static_cast<double>(error.parts().size());
}

double overallSqnr(std::span<const OutputError> outputs) {
  // An output of zeros would make all plans that touch it equally bad.
  bool anySignal = std::ranges::any_of(outputs, &OutputError::hasSignal);
  double sum = 0, count = 0;
  for (const OutputError &output : outputs) {
    if (anySignal && !output.hasSignal() &&
        std::isfinite(output.meanAbsoluteError()))
      continue;
    sum += relativeNoise(output);
    ++count;
  }
  return sum == 0 ? INFINITY : -10 * std::log10(sum / count);
}

double overallSqnr(std::span<const std::vector<OutputError>> entries) {
  return overallSqnr(poolEntries(entries));
}

} // namespace tune::solver
