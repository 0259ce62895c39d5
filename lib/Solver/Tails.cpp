//===- Tails.cpp - What samples to come will lose to a range --------------===//

#include "tune/Solver/Tails.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

namespace tune::solver {
namespace {

/// The share of the rarest samples that are foreseen.
constexpr double rarest = 1e-3;
/// The tail is fitted to a quarter of the samples, within these bounds.
constexpr size_t fewestInTail = 2, mostInTail = 16;
/// The largest of bounded values crowd together, and give an index below this.
constexpr double boundedIndex = 0.08;
/// In standard deviations: by how much the largest of many normal values seldom
/// passes sqrt(2 ln count).
constexpr double normalSlack = 0.4;
constexpr size_t mostTested = 8;
/// Of the largest peak, the most that a test leaves.
constexpr double testedShare = 0.7;

/// A sample's farthest value on one side of the mean, and its sum of squares
/// about the mean.
struct Peak {
  double distance;
  double energy;
  size_t sample;

  auto operator<=>(const Peak &) const = default;
};

/// One end of a range, by distances from the mean.
struct Side {
  /// The farthest first.
  std::vector<Peak> peaks;
  double end = 0;
  /// Whether normally distributed values would reach as far.
  bool isNormal = false;
};

struct Sides {
  Sides(std::span<const Moments> samples, Range range) {
    double count = 0;
    for (const Moments &sample : samples) {
      count += sample.count;
      mean += sample.sum;
    }
    mean /= count;
    for (size_t i = 0; i < samples.size(); ++i) {
      const Moments &sample = samples[i];
      const double own = std::max(sample.squares - 2 * mean * sample.sum +
                                      mean * mean * sample.count,
                                  0.0);
      energy += own / static_cast<double>(samples.size());
      above.peaks.push_back({sample.extremes.max - mean, own, i});
      below.peaks.push_back({mean - sample.extremes.min, own, i});
    }
    std::ranges::sort(above.peaks, std::greater());
    std::ranges::sort(below.peaks, std::greater());
    above.end = std::max(range.max - mean, 0.0);
    below.end = std::max(mean - range.min, 0.0);
    const double deviation =
        std::sqrt(energy * static_cast<double>(samples.size()) / count);
    above.isNormal = below.isNormal =
        std::max(above.peaks.front().distance, below.peaks.front().distance) <=
        (std::sqrt(2 * std::log(count)) + normalSlack) * deviation;
  }

  double mean = 0;
  /// Of a sample, on average.
  double energy = 0;
  Side above, below;
};

/// The noise of a sample that is shaped like `shape` and reaches `distance`.
/// Just past the end it loses its peak, and far past it all of its energy.
double clip(const Peak &shape, double distance, double end) {
  if (distance <= end)
    return 0;
  const double peaks =
      std::max(shape.energy / shape.distance / shape.distance, 1.0);
  return (distance - end) * (distance - end) *
         std::pow(peaks, 1 - end / distance);
}

/// Hill's estimate from the first `count` peaks. From few it is often too low,
/// so it is raised.
double estimateFrom(std::span<const Peak> peaks, size_t count) {
  if (peaks[count].distance <= 0)
    return INFINITY;
  double sum = 0;
  for (const Peak &peak : peaks.first(count))
    sum += std::log(peak.distance / peaks[count].distance);
  const auto length = static_cast<double>(count);
  return sum / length * (1 + 2 / length);
}

/// How a peak grows with its rarity, at most in proportion.
double estimateIndex(std::span<const Peak> peaks) {
  const size_t count = std::clamp(peaks.size() / 4, fewestInTail, mostInTail);
  if (peaks.size() <= count ||
      estimateFrom(peaks, std::min(count, mostInTail / 2)) < boundedIndex)
    return 0;
  return std::min(estimateFrom(peaks, count), 1.0);
}

/// The mean noise of a sample on one side.
double predictSide(const Side &side) {
  const auto &[peaks, end, isNormal] = side;
  const Peak &top = peaks.front();
  if (top.distance <= 0)
    return 0;
  const double each = 1 / static_cast<double>(peaks.size() + 1);
  double noise = 0;
  for (const Peak &peak : peaks)
    noise += each * clip(peak, peak.distance, end);
  // Half of the samples beyond the top one, half of the rest, and so on.
  const double growth = isNormal ? 1 : std::exp2(estimateIndex(peaks));
  double share = each, distance = top.distance * std::sqrt(growth);
  do {
    share /= 2;
    noise += share * clip(top, distance, end);
    distance *= growth;
  } while (share > rarest);
  return noise;
}

} // namespace

Moments measureMoments(std::span<const float> values) {
  // Separate sums, which the compiler can keep in vectors.
  constexpr size_t lanes = 8;
  double sums[lanes] = {}, squares[lanes] = {};
  float lows[lanes], highs[lanes];
  std::ranges::fill(lows, values.front());
  std::ranges::fill(highs, values.front());
  auto add = [&](size_t lane, float value) {
    sums[lane] += value;
    squares[lane] += double{value} * value;
    lows[lane] = std::min(lows[lane], value);
    highs[lane] = std::max(highs[lane], value);
  };
  size_t done = 0;
  for (; done + lanes <= values.size(); done += lanes)
    for (size_t lane = 0; lane < lanes; ++lane)
      add(lane, values[done + lane]);
  for (float value : values.subspan(done))
    add(0, value);
  Moments moments{{std::ranges::min(lows), std::ranges::max(highs)},
                  static_cast<double>(values.size())};
  for (size_t lane = 0; lane < lanes; ++lane) {
    moments.sum += sums[lane];
    moments.squares += squares[lane];
  }
  return moments;
}

double predictClipping(std::span<const Moments> samples, Range range) {
  const Sides sides(samples, range);
  return sides.energy > 0
             ? (predictSide(sides.above) + predictSide(sides.below)) /
                   sides.energy
             : 0;
}

ClippingTest planClippingTest(std::span<const Moments> samples, Range range) {
  const Sides sides(samples, range);
  const bool isAbove = predictSide(sides.above) >= predictSide(sides.below);
  const std::span peaks = (isAbove ? sides.above : sides.below).peaks;
  const size_t count = std::min(
      std::clamp(peaks.size() / 4, fewestInTail, mostTested), peaks.size());
  const double end = std::clamp(peaks[count - 1].distance, 0.0,
                                testedShare * std::max(peaks[0].distance, 0.0));
  ClippingTest test{{-INFINITY, INFINITY}};
  if (isAbove)
    test.range.max = static_cast<float>(sides.mean + end);
  else
    test.range.min = static_cast<float>(sides.mean - end);
  // Ordinary samples beside them show how much the outputs vary.
  std::vector<Peak> tested(peaks.begin(),
                           peaks.begin() + static_cast<ptrdiff_t>(count));
  const std::span rest = peaks.subspan(count);
  for (size_t i = 0, others = std::min(count, rest.size()); i < others; ++i)
    tested.push_back(rest[(i + 1) * rest.size() / others - 1]);
  double energy = 0;
  for (const Peak &peak : tested) {
    test.samples.push_back(peak.sample);
    test.noise += clip(peak, peak.distance, end);
    energy += peak.energy;
  }
  test.noise = energy > 0 ? test.noise / energy : 0;
  return test;
}

} // namespace tune::solver
