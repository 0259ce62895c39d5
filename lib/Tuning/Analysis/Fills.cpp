//===- Fills.cpp - Values that only mark a position -----------------------===//

#include "tune/Tuning/Analysis/Fills.h"

#include <algorithm>
#include <numeric>

namespace tune::tuning {
namespace {

/// Ascending.
using Values = std::span<const float>;
using Samples = std::span<const std::span<const float>>;

constexpr size_t mostValues = size_t{1} << 16;
constexpr size_t mostLevels = 8;
/// Of all values, the least that a fill makes up which is not plainly one.
constexpr double leastShare = 0.01;
/// A cluster lies this many standard deviations of the data away from it, and
/// has this many times its size.
constexpr double leastDistance = 6;
constexpr double leastSize = 4;
/// A fill of this magnitude, and this many times the data's size, is plainly
/// one.
constexpr double plainFill = 1000;
constexpr double plainSize = 100;
/// White pixels beside black ones are data, so a positive fill is larger.
constexpr double leastPositive = 300;
/// Fills of many sizes start at this magnitude, and this many times the data's.
constexpr double leastVaried = 50;
constexpr double variedGap = 8;
/// The relative error of a few f32 operations, and that of any port type.
constexpr double rounding = 1e-6;
constexpr double portRounding = 0.01;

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

std::vector<float> collect(Samples samples) {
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
  return (cluster.mean < 0 || magnitude >= leastPositive) &&
         magnitude >= leastSize * data.size() &&
         std::abs(cluster.mean - data.mean) >= leastDistance * data.deviation &&
         (magnitude >= variedGap * leastSize * data.size() ||
          static_cast<double>(cluster.values.size()) >=
              leastShare * static_cast<double>(data.values.size()));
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

/// Whether some element is such a value in one sample, and not in another.
template <typename Test>
bool moves(Samples samples, Test isSuch) {
  for (std::span<const float> sample : samples)
    for (size_t i = 0; i < sample.size(); ++i)
      if (std::isfinite(sample[i] + samples.front()[i]) &&
          isSuch(sample[i]) != isSuch(samples.front()[i]))
        return true;
  return false;
}

/// A magnitude within the lowest wide gap below large values, if there is one.
std::optional<double> findGap(Values values) {
  std::vector<double> sizes;
  for (float value : values)
    if (value != 0)
      sizes.push_back(std::abs(value));
  std::ranges::sort(sizes);
  auto gap = std::ranges::adjacent_find(sizes, [](double below, double above) {
    return above >= std::max(leastVaried, variedGap * below);
  });
  // A few values near 0 are part of the others.
  if (gap == sizes.end() || gap - sizes.begin() < 8)
    return std::nullopt;
  return std::sqrt(gap[0] * gap[1]);
}

/// The bounds of a final clamp, which are data however often they recur.
std::vector<float> findBounds(const rt::Layer *source) {
  if (!source || !source->op.is(ActivationKind::Clamp))
    return {};
  auto [low, high] = source->op.activation().args;
  return {low, high};
}

} // namespace

bool canHoldFills(const rt::Graph &graph, const Dataflow &flow,
                  rt::TensorId tensor) {
  const std::vector<bool> afterHeavy = findResultsAfter(graph, isHeavy);
  std::vector<bool> holds(graph.tensors.size());
  for (const rt::Layer &layer : graph.layers) {
    const rt::TensorId result = layer.outputs[0];
    holds[result] = layer.op.is(OpKind::Select, OpKind::Pad);
    // Of a heavy layer's operands, only a residual reaches the result as it is.
    for (size_t i = hasWeights(layer) ? 1 : 0; i < layer.inputs.size(); ++i) {
      const rt::TensorId id = layer.inputs[i];
      if (id == rt::noTensor || isHeavy(layer) != hasWeights(layer) ||
          roleOf(layer, i) != OperandRole::Activation)
        continue;
      const bool isAside = afterHeavy[result] && !afterHeavy[id] &&
                           !graph.tensors[id].isConstant();
      holds[result] = holds[result] || holds[id] || isAside;
    }
    setResults(holds, layer, holds[result] && !layer.op.is(OpKind::Norm));
  }
  return holds[tensor];
}

Fills::Fills(const rt::Graph &graph, const Dataflow &flow, rt::TensorId tensor,
             Samples samples) {
  const bool isExpected = canHoldFills(graph, flow, tensor);
  std::vector<float> all = collect(samples);
  if (isExpected)
    for (float value :
         takeRepeats(all, findBounds(findSource(graph, flow, tensor))))
      levels.push_back({value, 0, portRounding});
  if (all.empty())
    return;

  Values data = all;
  float largest = 0;
  while (levels.size() < 2 * mostLevels) {
    const std::vector<Cluster> found = takeClusters(data, isExpected);
    if (found.empty())
      break;
    const Cluster rest(data);
    for (const Cluster &cluster : found) {
      // Other samples' fills have other scores added to them.
      const double reach = std::min(std::abs(cluster.mean - rest.mean) / 2,
                                    plainSize * rest.size());
      const bool isMask = moves(samples, [&](float value) {
        return std::abs(value - cluster.mean) <= reach;
      });
      // What stays in its place may be a column of data with a large offset.
      if (isMask || cluster.mean < 0)
        levels.push_back(
            {cluster.mean, reach, isMask ? portRounding : rounding});
      else
        largest = std::max(largest, cluster.values.back());
    }
  }
  if (isExpected) {
    limit = std::max(
        plainFill, plainSize * std::max({largest, -data.front(), data.back()}));
    if (std::optional<double> gap = findGap(data);
        gap && largest == 0 &&
        moves(samples, [&](float value) { return std::abs(value) > *gap; })) {
      limit = *gap;
      data = {std::ranges::lower_bound(data, -limit),
              std::ranges::upper_bound(data, limit)};
    }
  }
  centre = Cluster(data).mean;
}

std::optional<Fills::Level> Fills::findLevel(double value) const {
  for (const Level &level : levels)
    if (std::abs(value - level.value) <= level.reach)
      return level;
  if (std::abs(value) > limit)
    return Level{value, 0, portRounding};
  return std::nullopt;
}

void Fills::remove(std::span<float> expected, std::span<float> actual) const {
  if (levels.empty() && std::isinf(limit))
    return;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double value = expected[i], error = actual[i] - value;
    const std::optional<Level> level = findLevel(value);
    if (!level || !std::isfinite(value))
      continue;
    const double remainder = value - level->value;
    const double lost = level->tolerance * std::abs(value);
    // A narrow port may take a fill to an infinity.
    if ((std::abs(remainder) <= lost && std::abs(error) <= lost) ||
        actual[i] * value == INFINITY) {
      expected[i] = actual[i] = -INFINITY;
    } else {
      expected[i] = static_cast<float>(centre + remainder);
      actual[i] = static_cast<float>(centre + remainder + error);
    }
  }
}

} // namespace tune::tuning
