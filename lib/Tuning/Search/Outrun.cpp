//===- Outrun.cpp - Ranges that samples to come will pass -----------------===//

#include "Outrun.h"

#include "tune/Tuning/Evaluation/Clipping.h"
#include "tune/Tuning/Evaluation/SampleSet.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tune::tuning {
namespace {

/// The outputs are taken to have at most this many times a tensor's relative
/// noise.
constexpr double mostGain = 10;
/// Where more tensors are in doubt, the outputs are taken to have their noise.
constexpr size_t mostTests = 32;
/// Rounding to u8 adds more than this at best, which the trials show.
constexpr double roundingNoise = 1e-5;
/// A tensor that is to lose this much even in 16 bits has a tail like an
/// input's.
constexpr double wildNoise = 0.1;
/// Nothing bounds the tails of an input, so its noise counts this many times.
constexpr double inputDoubt = 4;

/// The share of the budget that each unit of a tensor's clipping noise takes.
Result<double> measureCost(const SearchProblem &problem,
                           const RangeSurvey &survey, const std::string &name,
                           solver::Range reach, const Budget &budget) {
  const RangeSurvey::Tensor &seen = survey.tensors.at(name);
  const solver::ClippingTest test = planClippingTest(seen.moments, reach);
  std::vector<std::vector<Clamp>> clamps(problem.entries.size());
  for (size_t entry = 0; entry < clamps.size(); ++entry)
    if (auto found = std::ranges::find(survey.names[entry], name);
        found != survey.names[entry].end()) {
      const rt::Graph &graph = problem.entries[entry].graph;
      const rt::TensorId id = found - survey.names[entry].begin();
      clamps[entry] = {
          {id, test.range, analyzeDataflow(graph)[id].roundingReaders}};
    }

  std::vector<std::vector<solver::OutputError>> errors;
  for (bool isValidation : {false, true}) {
    std::vector<int64_t> samples;
    // The other samples get the float model's outputs, which are known.
    Clipping clipped{clamps};
    for (size_t position : test.samples) {
      const RangeSurvey::Sample &sample = seen.samples[position];
      if (sample.isValidation != isValidation)
        continue;
      samples.push_back(sample.number);
      // A stream's step also has what was clipped before it.
      if (const solver::Range own = seen.moments[position].extremes;
          own.min < test.range.min || own.max > test.range.max ||
          isStream(problem.leadGraph()))
        clipped.samples.push_back(sample.number);
    }
    if (samples.empty())
      continue;
    std::ranges::sort(samples);
    std::ranges::sort(clipped.samples);
    const data::Samples &data =
        isValidation ? problem.validation : problem.data;
    auto references = recordReferences(
        problem.entries, data,
        [&](const SampleSet &, int64_t) { return samples; }, problem.jobs);
    TUNE_TRY(references);
    auto found = measureErrors(problem.entries, data, *references, problem.jobs,
                               {&clipped, 1});
    TUNE_TRY(found);
    errors.push_back(solver::poolEntries(*found));
  }
  auto figures =
      listFigures(budget, problem.leadGraph(), solver::poolEntries(errors));
  TUNE_TRY(figures);
  double excess = 0;
  for (const Figure &figure : *figures)
    if (figure.isInDecibels())
      excess = std::max(excess, figure.excess(false));
  return excess / std::max(test.noise, 1e-30);
}

/// Adds the tensors that follow from `heirs` with no norm between.
std::set<std::string> addHeirs(const SearchProblem &problem,
                               const RangeSurvey &survey,
                               std::set<std::string> heirs) {
  for (size_t entry = 0; entry < problem.entries.size(); ++entry) {
    const std::vector<std::string> &names = survey.names[entry];
    for (const rt::Layer &layer : problem.entries[entry].graph.layers)
      for (rt::TensorId id : layer.inputs)
        if (!layer.op.is(OpKind::Norm) && id != rt::noTensor &&
            !names[id].empty() && heirs.contains(names[id]))
          for (rt::TensorId result : layer.outputs)
            heirs.insert(names[result]);
  }
  return heirs;
}

/// A norm's results are bounded, wherever they are moved.
bool isNormalized(const rt::Graph &graph, const Dataflow &flow,
                  rt::TensorId id) {
  const rt::Layer *layer = writerOf(graph, flow, id);
  while (layer && integerResultOf(*layer) == IntegerResult::SameAsInput)
    layer = writerOf(graph, flow, layer->inputs[0]);
  return layer && layer->op.is(OpKind::Norm);
}

struct Doubt {
  /// The values that its range holds, or that the trials saw an estimator clip.
  solver::Range reach;
  /// What predictClipping() gives for that, and for the range for i16 if a
  /// layer may read it so.
  double noise = 0;
  double wideNoise = 0;
  /// Whether no heavy layer lies between it and the model's inputs.
  bool isInput = false;
};

/// For each tensor that a layer with another choice may round.
std::map<std::string, Doubt> listDoubts(const SearchProblem &problem,
                                        const RangeSurvey &survey) {
  std::map<std::string, Doubt> doubts;
  for (size_t entry = 0; entry < problem.entries.size(); ++entry) {
    const SearchEntry &facts = problem.facts[entry];
    const rt::Graph &graph = problem.entries[entry].graph;
    const Dataflow flow = analyzeDataflow(graph);
    const std::vector<bool> afterHeavy = findResultsAfter(graph, isHeavy);
    for (size_t id = 0; id < flow.size(); ++id) {
      auto seen = survey.tensors.find(survey.names[entry][id]);
      if (seen == survey.tensors.end() || !facts.inputs.ranges[id] ||
          isNormalized(graph, flow, id) ||
          std::ranges::none_of(flow[id].roundingReaders, [&](size_t reader) {
            const LayerCandidates &open = facts.candidates[reader];
            return open.hasStatic() && open.hasNonStatic();
          }))
        continue;
      const solver::Range reach = solver::enclose(std::array{
          *facts.inputs.ranges[id], seen->second.fitted, solver::Range{0, 0}});
      const Ranges &wideRanges = facts.inputs.wideRanges;
      const solver::Range wide = solver::enclose(std::array{
          reach, wideRanges.empty() ? reach : wideRanges[id].value_or(reach)});
      const float end = std::max(-wide.min, wide.max);
      const double weight = afterHeavy[id] ? 1 : inputDoubt;
      const bool mayBeWide =
          std::ranges::any_of(flow[id].roundingReaders, [&](size_t reader) {
            const LayerCandidates &open = facts.candidates[reader];
            return std::ranges::any_of(open.members(),
                                       [](rt::Precision precision) {
                                         return infoOf(precision).isWide();
                                       });
          });
      const std::span moments = seen->second.moments;
      doubts[seen->first] = {reach, weight * predictClipping(moments, reach),
                             mayBeWide ? predictClipping(moments, {-end, end})
                                       : 0,
                             !afterHeavy[id]};
    }
  }
  return doubts;
}

} // namespace

Result<Outrun> findOutrun(const SearchProblem &problem,
                          const RangeSurvey &survey, const Budget &budget) {
  const Budget limits{.minSqnr = budget.minSqnr.value_or(defaultMinSqnr),
                      .byDefault = budget.byDefault};
  const double plainCost = std::pow(10, *limits.minSqnr / 10);
  std::map<std::string, Doubt> doubts = listDoubts(problem, survey);
  std::set<std::pair<double, std::string>, std::greater<>> order;
  for (const auto &[name, doubt] : doubts)
    order.emplace(doubt.noise, name);

  Outrun outrun;
  std::set<std::string> wild;
  size_t tests = 0;
  for (const auto &[noise, name] : order) {
    Result<double> cost = plainCost;
    if (tests++ < mostTests && noise * plainCost * mostGain > 1)
      cost = measureCost(problem, survey, name, doubts[name].reach, limits);
    TUNE_TRY(cost);
    *cost = std::min(*cost, plainCost * mostGain);
    const Doubt &doubt = doubts[name];
    const bool passesNarrow = noise * *cost > 1 && noise > roundingNoise;
    if (passesNarrow)
      outrun.narrow.insert(name);
    if (doubt.wideNoise * *cost > 1)
      outrun.any.insert(name);
    if (passesNarrow && (doubt.isInput || doubt.wideNoise > wildNoise))
      wild.insert(name);
  }
  // Such a tail runs on, where the samples' ordinary values may hide it.
  outrun.any.merge(addHeirs(problem, survey, std::move(wild)));
  return outrun;
}

} // namespace tune::tuning
