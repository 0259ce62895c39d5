//===- Estimates.cpp - Ranges from statistics -----------------------------===//

#include "Estimates.h"

#include "tune/Solver/RangeEstimator.h"
#include "tune/Support/Progress.h"

#include <algorithm>
#include <cfloat>
#include <cstdio>

namespace tune::tuning {
namespace {

std::string formatPeak(float value) {
  char digits[32];
  std::snprintf(digits, sizeof digits, "%.4g", value);
  return digits;
}

std::string listSamples(std::span<const int64_t> samples,
                        const std::function<std::string(int64_t)> &describe) {
  constexpr size_t most = 5;
  std::string text;
  for (int64_t sample : samples.first(std::min(samples.size(), most)))
    text += concat(text.empty() ? "" : ", ", describe(sample));
  return samples.size() > most
             ? concat(text, " and ", samples.size() - most, " more")
             : text;
}

float peakOf(solver::Range range) { return std::max(-range.min, range.max); }

} // namespace

Result<bool> readsHistograms(const RangeMethods &methods) {
  std::set<std::string> names = {methods.of("")};
  for (const auto &[tensor, method] : methods.tensors)
    names.insert(method);
  bool reads = names.erase(std::string(solver::autoMethod)) != 0;
  names.erase(std::string(givenMethod));
  for (const std::string &name : names) {
    auto estimator = solver::createRangeEstimator(name);
    TUNE_TRY(estimator);
    reads = reads || (*estimator)->readsHistogram();
  }
  return reads;
}

Status reviewSamples(const Statistics &statistics, const std::string &source,
                     const std::function<std::string(int64_t)> &describe,
                     Calibration &calibration) {
  CalibrationNotes &notes = calibration.notes;
  std::vector<size_t> finite;
  for (size_t i = 0; i < statistics.samples.size(); ++i) {
    if (statistics.samples[i].use == SampleRecord::Skipped)
      notes.skipped.push_back(statistics.samples[i].index);
    else
      finite.push_back(i);
  }
  if (!notes.skipped.empty())
    calibration.warnings.push_back(
        concat(source, ": skipped ", notes.skipped.size(), " of ",
               statistics.samples.size(), " samples for a NaN or infinity: ",
               listSamples(notes.skipped, describe)));

  std::set<int64_t> offScale;
  for (const auto &[name, tensor] : statistics.tensors) {
    if (tensor.magnitudes.empty())
      continue;
    std::vector<solver::Magnitude> magnitudes;
    magnitudes.reserve(finite.size());
    for (size_t i : finite)
      magnitudes.push_back(tensor.magnitudes[i]);
    solver::OffScale found = solver::findOffScale(magnitudes);
    std::vector<int64_t> samples;
    samples.reserve(found.samples.size());
    for (size_t i : found.samples)
      samples.push_back(statistics.samples[finite[i]].index);
    if (samples.empty())
      continue;
    // A larger share may well be what the model will meet.
    bool leavesOut = notes.methods.method == solver::autoMethod &&
                     samples.size() <= std::max<size_t>(finite.size() / 8, 1);
    if (leavesOut)
      offScale.insert(samples.begin(), samples.end());
    bool isOne = samples.size() == 1;
    calibration.warnings.push_back(
        concat(source, ": input '", name, "' reaches ", formatPeak(found.peak),
               isOne ? " in " : " or more in ", listSamples(samples, describe),
               ", but at most ", formatPeak(found.otherPeak),
               " in the others; check "
               "that all were normalised alike. ",
               isOne ? "It " : "They ",
               leavesOut ? (isOne ? "is left out" : "are left out")
                         : (isOne ? "still counts" : "still count")));
  }
  notes.offScale.assign(offScale.begin(), offScale.end());

  notes.samples = std::ranges::count_if(
      statistics.samples, [&](const SampleRecord &sample) {
        return sample.use == SampleRecord::Counted &&
               !offScale.contains(sample.index);
      });
  // With no method they are only saved, and others may be merged with them.
  if (notes.samples == 0 && !notes.methods.method.empty() &&
      notes.methods.method != givenMethod)
    return makeError(source, ": no sample is left to calibrate on; ",
                     notes.skipped.size(), " of ", statistics.samples.size(),
                     " give a NaN or infinity");
  return {};
}

Estimates::Estimates(const Statistics &statistics,
                     std::span<const int64_t> offScale)
    : statistics(statistics) {
  for (const SampleRecord &sample : statistics.samples) {
    bool isOffScale = std::ranges::binary_search(offScale, sample.index);
    counts.push_back(sample.use == SampleRecord::Counted && !isOffScale);
    if (isOffScale || sample.use == SampleRecord::Skipped)
      leftOut.insert(sample.checksum);
  }
}

std::vector<solver::Range>
Estimates::extremesOf(const TensorStatistics &tensor) const {
  std::vector<solver::Range> extremes;
  for (size_t i = 0; i < counts.size(); ++i)
    if (counts[i] && tensor.extremes[i] != solver::noValues)
      extremes.push_back(tensor.extremes[i]);
  return extremes;
}

Result<RangeMap> Estimates::estimate(const RangeMethods &methods) {
  RangeMap ranges;
  Progress progress("estimating ranges", std::ssize(statistics.tensors));
  for (const auto &[name, tensor] : statistics.tensors) {
    TUNE_TRY(progress.advance());
    const std::string &method = methods.of(name);
    std::vector<solver::Range> extremes = extremesOf(tensor);
    if (extremes.empty() || method == givenMethod)
      continue;
    auto estimator = solver::createRangeEstimator(method);
    TUNE_TRY(estimator);
    auto [found, isNew] = known.try_emplace({name, method});
    if (isNew)
      found->second = (*estimator)->estimate(extremes, tensor.histogram);
    TensorRange &result = ranges[name] = {found->second};

    // With 16 bits there is no need to clip, and room for values beyond those
    // seen costs next to nothing. ONE's methods keep their range, as in ONE.
    solver::Range all = solver::enclose(extremes);
    if (methods.method == solver::autoMethod)
      result.wide = {std::clamp(2 * all.min, -FLT_MAX, 0.0F),
                     std::clamp(2 * all.max, 0.0F, FLT_MAX)};
    else if ((*estimator)->readsHistogram() && all != result.range)
      result.wide = all;
  }
  return ranges;
}

std::vector<int64_t> Estimates::findPeakSamples(size_t most) const {
  std::vector<double> excess(counts.size());
  for (const auto &[name, tensor] : statistics.tensors) {
    std::vector<solver::Range> extremes = extremesOf(tensor);
    double usual = 0;
    for (solver::Range range : extremes)
      usual += peakOf(range) / static_cast<double>(extremes.size());
    for (size_t i = 0; i < counts.size() && usual > 0; ++i)
      if (counts[i])
        excess[i] = std::max(excess[i], peakOf(tensor.extremes[i]) / usual);
  }
  std::vector<std::pair<double, int64_t>> ranked;
  for (size_t i = 0; i < counts.size(); ++i)
    if (counts[i])
      ranked.emplace_back(-excess[i], statistics.samples[i].index);
  std::ranges::sort(ranked);
  std::vector<int64_t> samples(std::min(most, ranked.size()));
  for (size_t i = 0; i < samples.size(); ++i)
    samples[i] = ranked[i].second;
  std::ranges::sort(samples);
  return samples;
}

} // namespace tune::tuning
