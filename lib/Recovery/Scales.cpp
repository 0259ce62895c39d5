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
/// The final ranges come from about three times the samples of a half.
constexpr double shareOfClipping = 0.3;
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

/// The largest share of a tensor's magnitude that each channel reaches. Its
/// negative side counts `lean` times.
std::vector<double> findReach(const View &view, const Affine &affine,
                              size_t count, double lean) {
  std::vector<double> reach(count);
  for (const Channels *channels : view) {
    std::vector<double> own;
    for (const Channel &channel : *channels) {
      double shift = affine.shift(own.size());
      own.push_back(
          std::max(channel.max - shift, lean * (shift - channel.min)));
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
  double lean;

  Affine apply(const View &view) const {
    Affine affine;
    if (shifts)
      affine.shifts = findCentres(view, base->size());
    std::vector<double> reach = findReach(view, affine, base->size(), lean);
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

/// Whether a tensor dips only a little below 0, as after GELU. Growing its
/// small channels would spend half of the range on that dip.
bool isLopsided(const Channels *channels) {
  auto [low, high] = rangeOf(*channels, {});
  return low < 0 && high > -8 * low;
}

std::vector<Rule> listRules(std::span<const std::vector<double>> bases,
                            bool canShift, bool canLean) {
  std::vector<Rule> rules;
  auto add = [&](bool shifts, double lean) {
    for (const std::vector<double> &base : bases) {
      for (double floor :
           {1.0, 0.7, 0.5, 0.35, 0.25, 0.18, 0.12, 0.06, 0.03, 0.015, 0.004})
        rules.push_back({&base, 1, floor, shifts, lean});
      for (double alpha : {0.25, 0.5, 0.65, 0.8})
        rules.push_back({&base, alpha, std::pow(0.01, alpha), shifts, lean});
    }
  };
  add(false, 1);
  if (canLean)
    add(false, 10);
  if (canShift)
    add(true, 1);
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

std::pair<double, double> rangeOf(const Channels &channels,
                                  const Affine &affine) {
  double low = 0;
  double high = 0;
  for (size_t c = 0; c < channels.size(); ++c) {
    double shift = affine.shift(c);
    low = std::min(low, (channels[c].min - shift) / affine.scale(c));
    high = std::max(high, (channels[c].max - shift) / affine.scale(c));
  }
  return {low, high};
}

double stepOf(const Channels &channels, const Affine &affine) {
  auto [low, high] = rangeOf(channels, affine);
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

  auto predict = [&](auto fit) {
    double sum = 0;
    for (size_t half = 0; half < 2; ++half) {
      Affine affine = fit(halves[half]);
      sum += noise->predict(affine) +
             shareOfClipping * noise->predictClipping(affine, half);
    }
    return sum / 2;
  };
  Choice choice;
  choice.before = choice.after = predict([](const View &) { return Affine(); });
  for (const Rule &rule :
       listRules(bases, group.canShift, std::ranges::any_of(all, isLopsided))) {
    double predicted =
        predict([&](const View &view) { return rule.apply(view); });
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
