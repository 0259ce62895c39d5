//===- Scales.cpp - Choosing a scale for each channel ---------------------===//

#include "Scales.h"

#include "GroupNoise.h"

#include <algorithm>

namespace tune::recovery {
namespace {

constexpr double activationSteps = 255;
/// The share of the noise that a change may leave.
constexpr double worthwhile = 0.9;
/// Candidates get bolder, and one must beat the last best by this much.
constexpr double clearlyLess = 0.99;
/// No channel grows by more than the inverse of this.
constexpr double leastScale = 1.0 / 1024;

/// The statistics of a group's rounded tensors on some of the samples.
using View = std::vector<const Channels *>;

std::vector<float> findCentres(const View &view, size_t count) {
  Channels whole(count);
  for (const Channels *channels : view)
    for (size_t c = 0; c < channels->size(); ++c)
      whole[c].merge((*channels)[c]);
  std::vector<float> centres;
  for (const Channel &channel : whole)
    centres.push_back(channel.min / 2 + channel.max / 2);
  return centres;
}

/// The largest share of a tensor's magnitude that each channel reaches.
std::vector<double> findReach(const View &view, const Affine &affine,
                              size_t count) {
  std::vector<double> reach(count);
  for (const Channels *channels : view) {
    std::vector<double> own;
    for (const Channel &channel : *channels) {
      double shift = affine.shift(own.size());
      own.push_back(std::max(channel.max - shift, shift - channel.min));
    }
    double largest = std::ranges::max(own);
    for (size_t c = 0; largest > 0 && c < own.size(); ++c)
      reach[c] = std::max(reach[c], own[c] / largest);
  }
  return reach;
}

/// A way to make scales. A channel takes reach^alpha * base^(1 - alpha), or the
/// share `floor` of its base if that is more. So a floor with an alpha of 1
/// shrinks only the channels that stick out.
struct Rule {
  const std::vector<double> *base;
  double alpha;
  double floor;
  bool shifts;

  Affine apply(const View &view) const {
    Affine affine;
    if (shifts)
      affine.shifts = findCentres(view, base->size());
    std::vector<double> reach = findReach(view, affine, base->size());
    double unit = 0;
    for (size_t c = 0; c < reach.size(); ++c)
      unit = std::max(unit, reach[c] / (*base)[c]);
    for (size_t c = 0; c < reach.size(); ++c) {
      double whole = (*base)[c] * (unit > 0 ? unit : 1);
      double share = reach[c] / whole;
      share = std::max(alpha == 1 ? share : std::pow(share, alpha), floor);
      affine.scales.push_back(
          static_cast<float>(std::max(whole * share, leastScale)));
    }
    return affine;
  }
};

std::vector<Rule> listRules(std::span<const std::vector<double>> bases,
                            bool canShift) {
  std::vector<Rule> rules;
  for (bool shifts : {false, true}) {
    for (const std::vector<double> &base : bases) {
      if (shifts && !canShift)
        continue;
      for (double floor :
           {1.0, 0.7, 0.5, 0.35, 0.25, 0.18, 0.12, 0.06, 0.03, 0.015, 0.004})
        rules.push_back({&base, 1, floor, shifts});
      for (double alpha : {0.25, 0.5, 0.65, 0.8})
        rules.push_back({&base, alpha, std::pow(0.01, alpha), shifts});
    }
  }
  return rules;
}

bool hasPerTensorWeights(const Model &model) {
  return std::ranges::any_of(model.inputs, [](const tuning::PlanInputs &own) {
    return std::ranges::count(own.granularities, tuning::Granularity::Tensor) !=
           0;
  });
}

} // namespace

Result<Survey> Survey::make(const Model &model, const Options &options,
                            const std::string &task) {
  Result<Statistics> statistics =
      gatherStatistics(model.entries, options.data, options.jobs, task);
  TUNE_TRY(statistics);
  Importance importance = estimateImportance(model.entries, *statistics);
  return Survey{model, std::move(*statistics), std::move(importance)};
}

double stepOf(const Channels &channels, const Affine &affine) {
  double low = 0;
  double high = 0;
  for (size_t c = 0; c < channels.size(); ++c) {
    double shift = affine.shift(c);
    low = std::min(low, (channels[c].min - shift) / affine.scale(c));
    high = std::max(high, (channels[c].max - shift) / affine.scale(c));
  }
  return (high - low) / activationSteps;
}

std::optional<Choice> chooseScales(const Survey &survey, const Group &group,
                                   const Rescaling &others) {
  std::optional<GroupNoise> noise = GroupNoise::make(survey, group, others);
  if (!noise)
    return std::nullopt;
  View all, halves[2];
  for (const std::string &name : group.rounded) {
    const TensorStatistics &statistics = survey.statistics.at(name);
    all.push_back(&statistics.all);
    for (size_t half = 0; half < 2; ++half)
      halves[half].push_back(&statistics.halves[half]);
  }
  std::vector<std::vector<double>> bases = noise->suggestScales();
  bases.insert(bases.begin(), std::vector<double>(group.channels, 1));

  Choice choice;
  choice.before = choice.after = noise->predict({});
  for (const Rule &rule : listRules(bases, group.canShift)) {
    double predicted = (noise->predict(rule.apply(halves[0])) +
                        noise->predict(rule.apply(halves[1]))) /
                       2;
    if (predicted < clearlyLess * choice.after)
      choice = {rule.apply(all), choice.before, predicted};
  }
  return choice.after < worthwhile * choice.before ? std::optional(choice)
                                                   : std::nullopt;
}

void chooseScales(const Survey &survey, std::span<const Group> groups,
                  Rescaling &rescaling) {
  // One scale for all of a layer's weights couples the groups on its two sides.
  int sweeps = hasPerTensorWeights(survey.model) ? 3 : 1;
  for (int sweep = 0; sweep < sweeps; ++sweep)
    for (const Group &group : groups)
      if (std::optional<Choice> choice = chooseScales(survey, group, rescaling))
        rescaling.set(group, choice->affine);
}

} // namespace tune::recovery
