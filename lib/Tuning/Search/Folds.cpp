//===- Folds.cpp - Cross-validation of static ranges ----------------------===//

#include "Folds.h"

#include <algorithm>
#include <array>

namespace tune::tuning {
namespace {

constexpr size_t foldCount = 5;

/// The extremes of each fold.
using FoldExtremes = std::array<solver::Range, foldCount>;
/// Tensors that share a range, as around a concat, have the same parameters.
using Grid = std::pair<float, int32_t>;

Grid gridOf(const rt::Tensor &tensor) {
  return {tensor.quantization.scale(), tensor.quantization.zeroPoint};
}

bool hasNarrowRange(const rt::Tensor &tensor) {
  return tensor.type == rt::ElementType::U8 && !tensor.isConstant() &&
         !tensor.quantization.empty();
}

size_t foldOf(const RangeSurvey &survey, int64_t sample) {
  return (std::ranges::lower_bound(survey.fitted, sample) -
          survey.fitted.begin()) %
         foldCount;
}

std::map<Grid, FoldExtremes> gatherExtremes(Entries plans,
                                            const RangeSurvey &survey) {
  FoldExtremes none;
  none.fill({0, 0});
  std::map<Grid, FoldExtremes> grids;
  for (size_t entry = 0; entry < plans.size(); ++entry) {
    const rt::Graph &plan = plans[entry].graph;
    std::vector<std::string> names = survey.names[entry];
    const auto known = std::ssize(names);
    names.resize(plan.tensors.size());
    // A plan's own tensors are conversions.
    for (const rt::Layer &layer : plan.layers)
      if (!layer.inputs.empty() && layer.outputs[0] >= known)
        names[layer.outputs[0]] = names[layer.inputs[0]];
    for (size_t id = 0; id < names.size(); ++id) {
      const auto seen = survey.tensors.find(names[id]);
      if (seen == survey.tensors.end() || !hasNarrowRange(plan.tensors[id]))
        continue;
      FoldExtremes &extremes =
          grids.try_emplace(gridOf(plan.tensors[id]), none).first->second;
      for (size_t i = 0; i < seen->second.samples.size(); ++i) {
        const RangeSurvey::Sample &sample = seen->second.samples[i];
        if (!sample.isFitted)
          continue;
        solver::Range &own = extremes[foldOf(survey, sample.number)];
        own =
            solver::enclose(std::array{own, seen->second.moments[i].extremes});
      }
    }
  }
  return grids;
}

/// Nothing if the fold's samples did not widen the range.
std::optional<solver::Range> leaveOut(size_t fold, Grid grid,
                                      FoldExtremes extremes) {
  const auto [scale, zeroPoint] = grid;
  const solver::Range held = {scale * static_cast<float>(-zeroPoint),
                              scale * static_cast<float>(255 - zeroPoint)};
  const solver::Range all = solver::enclose(extremes);
  extremes[fold] = {0, 0};
  const solver::Range others = solver::enclose(extremes);
  // An end that lies beyond all samples is not owed to any.
  auto narrow = [&](float end, float peak, float otherPeak) {
    return end > peak + grid.first || otherPeak == peak
               ? end
               : std::min(end, otherPeak);
  };
  const solver::Range range = {-narrow(-held.min, -all.min, -others.min),
                               narrow(held.max, all.max, others.max)};
  return range != held ? std::optional(range) : std::nullopt;
}

} // namespace

std::vector<Clipping> makeFolds(Entries plans, const RangeSurvey &survey) {
  const std::map<Grid, FoldExtremes> grids = gatherExtremes(plans, survey);
  if (grids.empty() || survey.fitted.size() < 2)
    return {};
  std::vector<Clipping> folds(std::min(foldCount, survey.fitted.size()),
                              {std::vector<std::vector<Clamp>>(plans.size())});
  for (int64_t sample : survey.fitted)
    folds[foldOf(survey, sample)].samples.push_back(sample);
  for (size_t entry = 0; entry < plans.size(); ++entry) {
    const rt::Graph &plan = plans[entry].graph;
    const Dataflow flow = analyzeDataflow(plan);
    for (rt::TensorId id = 0; id < std::ssize(plan.tensors); ++id) {
      if (!hasNarrowRange(plan.tensors[id]))
        continue;
      const auto grid = grids.find(gridOf(plan.tensors[id]));
      if (grid == grids.end())
        continue;
      for (size_t fold = 0; fold < folds.size(); ++fold)
        if (const auto range = leaveOut(fold, grid->first, grid->second))
          folds[fold].clamps[entry].push_back({id, *range, flow[id].readers});
    }
  }
  return folds;
}

} // namespace tune::tuning
