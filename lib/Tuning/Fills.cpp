//===- Fills.cpp - Values that only mark a position -----------------------===//

#include "tune/Tuning/Fills.h"

#include <algorithm>
#include <numeric>

namespace tune::tuning {
namespace {

/// Ascending.
using Values = std::span<const float>;

constexpr size_t mostValues = size_t{1} << 16;
constexpr size_t mostLevels = 8;
/// Of all values, the least that a fill makes up.
constexpr double leastShare = 0.01;
/// A cluster lies this many standard deviations of the data away from it, and
/// has this many times its size.
constexpr double leastDistance = 6;
constexpr double leastSize = 4;
/// A fill of this magnitude, and this many times the data's size, is plainly
/// one.
constexpr double plainFill = 1000;
constexpr double plainSize = 100;
/// The relative error of a few f32 operations.
constexpr double rounding = 1e-6;

struct Cluster {
  explicit Cluster(Values values) : values(values) {
    auto count = static_cast<double>(values.size());
    mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    for (float value : values)
      deviation += (value - mean) * (value - mean) / count;
    deviation = std::sqrt(deviation);
  }

  double size() const { return std::hypot(mean, deviation); }

  Values values;
  double mean = 0;
  double deviation = 0;
};

std::vector<float> collect(std::span<const std::span<const float>> samples) {
  std::vector<float> values;
  const size_t size = samples.empty() ? 1 : samples.front().size();
  size_t step = size * samples.size() / mostValues + 1;
  // Otherwise it could meet the same few columns of every row.
  while (std::gcd(step, size) != 1)
    ++step;
  for (size_t i = 0; i < size * samples.size(); i += step)
    if (float value = samples[i / size][i % size]; std::isfinite(value))
      values.push_back(value);
  std::ranges::sort(values);
  return values;
}

/// Takes out the values that keep recurring among others that do not.
std::vector<float> takeRepeats(std::vector<float> &values, Values clampedTo) {
  const double least =
      std::max(3.0, leastShare * static_cast<double>(values.size()));
  std::vector<float> repeats, rest;
  size_t distinct = 0;
  for (auto run = values.begin(), end = run; run != values.end(); run = end) {
    end = std::upper_bound(run, values.end(), *run);
    if (static_cast<double>(end - run) >= least &&
        std::ranges::count(clampedTo, *run) == 0) {
      repeats.push_back(*run);
    } else {
      rest.insert(rest.end(), run, end);
      ++distinct;
    }
  }
  if (repeats.size() > mostLevels || 4 * distinct <= rest.size())
    return {};
  values = std::move(rest);
  return repeats;
}

bool isFill(const Cluster &cluster, const Cluster &data, bool isExpected) {
  const double magnitude = std::abs(cluster.mean);
  if (cluster.deviation > 2 * data.deviation + rounding * magnitude)
    return false;
  if (!isExpected)
    return cluster.mean <= -std::max(plainFill, plainSize * data.size());
  // White pixels beside black ones are data.
  return (cluster.mean < 0 || magnitude >= plainFill) &&
         magnitude >= leastSize * data.size() &&
         std::abs(cluster.mean - data.mean) >= leastDistance * data.deviation &&
         static_cast<double>(cluster.values.size()) >=
             leastShare * static_cast<double>(data.values.size());
}

/// Cuts `values` at as few of its widest gaps as leave only fills beside the
/// cluster that is nearest to 0. Gives those, and narrows `values` to that one.
std::vector<Cluster> takeClusters(Values &values, bool isExpected) {
  std::vector<size_t> cuts(values.size() - 1);
  std::iota(cuts.begin(), cuts.end(), 1);
  const auto count = std::min<ptrdiff_t>(mostLevels, std::ssize(cuts));
  std::ranges::partial_sort(cuts, cuts.begin() + count, {}, [&](size_t cut) {
    return std::pair(double{values[cut - 1]} - values[cut], cut);
  });
  std::vector<size_t> ends = {0, values.size()};
  for (size_t cut : std::span(cuts).first(count)) {
    ends.insert(std::ranges::lower_bound(ends, cut), cut);
    std::vector<Cluster> clusters;
    for (size_t i = 1; i < ends.size(); ++i)
      clusters.emplace_back(values.subspan(ends[i - 1], ends[i] - ends[i - 1]));
    auto nearest = std::ranges::min_element(clusters, {}, &Cluster::size);
    const Cluster data = *nearest;
    clusters.erase(nearest);
    if (data.deviation > 0 &&
        std::ranges::all_of(clusters, [&](const Cluster &cluster) {
          return isFill(cluster, data, isExpected);
        })) {
      values = data.values;
      return clusters;
    }
  }
  return {};
}

/// The bounds of a final clamp, which are data however often they recur.
Values findBounds(const rt::Layer *source) {
  if (!source || textAttribute(*source, "activation") != "clamp")
    return {};
  return std::get<std::vector<float>>(
      source->attributes.find("activation_args")->second);
}

} // namespace

bool canHoldFills(const rt::Graph &graph, const Dataflow &flow,
                  rt::TensorId tensor) {
  const std::vector<bool> afterHeavy = findResultsAfter(graph, isHeavy);
  std::vector<bool> holds(graph.tensors.size());
  for (const rt::Layer &layer : graph.layers) {
    const rt::TensorId result = layer.outputs[0];
    holds[result] = layer.op == "select" || layer.op == "pad";
    // Of a heavy layer's operands, only a residual reaches the result as it is.
    for (size_t i = hasWeights(layer) ? 1 : 0; i < layer.inputs.size(); ++i) {
      const rt::TensorId id = layer.inputs[i];
      if (id == rt::noTensor || isHeavy(layer) != hasWeights(layer) ||
          roleOf(layer, i) != rt::OperandRole::Activation)
        continue;
      const bool isAside = afterHeavy[result] && !afterHeavy[id] &&
                           !graph.tensors[id].isConstant();
      holds[result] = holds[result] || holds[id] || isAside;
    }
    holds[result] = holds[result] && layer.op != "norm";
  }
  return holds[tensor];
}

Fills::Fills(const rt::Graph &graph, const Dataflow &flow, rt::TensorId tensor,
             std::span<const std::span<const float>> samples) {
  const bool isExpected = canHoldFills(graph, flow, tensor);
  std::vector<float> all = collect(samples);
  if (isExpected)
    for (float value :
         takeRepeats(all, findBounds(findSource(graph, flow, tensor))))
      levels.push_back({value, 0});
  if (all.empty())
    return;

  Values data = all;
  while (levels.size() < 2 * mostLevels) {
    const std::vector<Cluster> found = takeClusters(data, isExpected);
    if (found.empty())
      break;
    // Other samples' fills have other scores added to them.
    const Cluster rest(data);
    for (const Cluster &cluster : found)
      levels.push_back(
          {cluster.mean, std::min(std::abs(cluster.mean - rest.mean) / 2,
                                  plainSize * rest.size())});
  }
  centre = Cluster(data).mean;
  if (isExpected)
    limit =
        std::max(plainFill, plainSize * std::max(-data.front(), data.back()));
}

std::optional<double> Fills::findRemainder(double value) const {
  for (const Level &level : levels)
    if (std::abs(value - level.value) <= level.reach)
      return value - level.value;
  return std::abs(value) > limit ? std::optional(0.0) : std::nullopt;
}

void Fills::remove(std::span<float> expected, std::span<float> actual) const {
  if (levels.empty() && std::isinf(limit))
    return;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double value = expected[i], error = actual[i] - value;
    const std::optional<double> remainder = findRemainder(value);
    if (!remainder || !std::isfinite(value))
      continue;
    if (const double lost = rounding * std::abs(value);
        std::abs(*remainder) <= lost && std::abs(error) <= lost) {
      expected[i] = actual[i] = -INFINITY;
    } else {
      expected[i] = static_cast<float>(centre + *remainder);
      actual[i] = static_cast<float>(centre + *remainder + error);
    }
  }
}

} // namespace tune::tuning
