//===- Trial.cpp - Whether a step helps on the real kernels ---------------===//

#include "Layers.h"
#include "Samples.h"
#include "tune/Tuning/Analysis/Decisions.h"
#include "tune/Tuning/Search/RangeSupport.h"

#include <algorithm>
#include <cmath>

namespace tune::recovery {
namespace {

/// In dB.
constexpr double minGain = 0.1;
/// Keeps the figures of an exact output, or of one that is all zeros, finite.
constexpr double sqnrLimit = 120;

struct Score {
  double overall;
  /// Of the output or part that a budget would be about.
  double worst;
};

Result<Score> measure(const Model &model, const Options &options,
                      std::span<const tuning::Reference> floats) {
  Result<std::vector<rt::Graph>> plans = buildPlans(model);
  TUNE_TRY(plans);
  std::vector<tuning::Entry> entries = model.entries;
  for (size_t entry = 0; entry < entries.size(); ++entry)
    entries[entry].graph = std::move((*plans)[entry]);
  auto errors =
      tuning::measureErrors(entries, options.data, floats, options.jobs);
  TUNE_TRY(errors);
  if (const auto logits = tuning::exposeStandIns(entries.back().graph).logits)
    if (const auto nats =
            solver::poolEntries(*errors)[*logits].klDivergence()) {
      const double decibels =
          std::clamp(-10 * std::log10(nats->value), -sqnrLimit, sqnrLimit);
      return Score{decibels, decibels};
    }
  Score score{std::clamp(solver::overallSqnr(*errors), -sqnrLimit, sqnrLimit),
              sqnrLimit};
  for (const solver::OutputError &output : solver::poolEntries(*errors))
    score.worst = std::min(score.worst, output.worstSqnr().value);
  return score;
}

Result<Score> measureCorrected(const Model &model, const Options &options,
                               std::span<const tuning::Reference> floats) {
  Outcome corrected = correctBias(model, options);
  TUNE_TRY(corrected);
  Result<Score> without = measure(model, options, floats);
  if (!without || !*corrected)
    return without;
  Result<Score> with = measure(**corrected, options, floats);
  return with && with->overall < without->overall ? without : with;
}

/// If few layers have other weights, the two share most of their luck.
bool changesManyLayers(const Model &before, const Model &after) {
  const rt::Graph &graph = after.entries.back().graph;
  const auto known = std::ssize(before.entries.back().graph.tensors);
  size_t weighted = 0;
  size_t changed = 0;
  for (const rt::Layer &layer : graph.layers) {
    if (!tuning::hasWeights(layer))
      continue;
    ++weighted;
    changed += layer.inputs[Weights] >= known ? 1 : 0;
  }
  return 4 * changed >= weighted;
}

Result<Verdict> compareBy(decltype(measure) &score, const Model &before,
                          const Model &after, const Options &options) {
  auto set = tuning::SampleSet::open(before.entries, options.data);
  TUNE_TRY(set);
  SampleSplit split = splitSamples(*set, before.entries);
  // Nothing can confirm what a step does to values that no sample has.
  auto constant = tuning::findConstantInputs(before.entries, options.data);
  TUNE_TRY(constant);
  if (!split.isHeldOut() || !constant->empty())
    return Verdict();
  auto floats = tuning::recordReferences(
      before.entries, options.data,
      [&](const tuning::SampleSet &, int64_t) { return split.trial; },
      options.jobs);
  TUNE_TRY(floats);
  Result<Score> was = score(before, options, *floats);
  TUNE_TRY(was);
  Result<Score> is = score(after, options, *floats);
  TUNE_TRY(is);
  double gain = is->overall - was->overall;
  return Verdict{gain, gain >= minGain && is->worst >= was->worst};
}

} // namespace

Result<Verdict> compare(const Model &before, const Model &after,
                        const Options &options) {
  return compareBy(measure, before, after, options);
}

Result<Verdict> compareCorrected(const Model &before, const Model &after,
                                 const Options &options) {
  return compareBy(changesManyLayers(before, after) ? measureCorrected
                                                    : measure,
                   before, after, options);
}

} // namespace tune::recovery
