//===- Extremes.cpp - The least and greatest values of samples ------------===//

#include "tune/Solver/Extremes.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace tune::solver {
namespace {

constexpr float lowest = std::numeric_limits<float>::lowest();

/// The extremes of at least one value. Compilers do not vectorise a plain loop
/// over floats that may be NaN, so the vectors are spelled out.
Result<Range> scan(std::span<const float> values) {
  using Vector = float __attribute__((vector_size(16)));
  constexpr size_t lanes = sizeof(Vector) / sizeof(float);
  struct Accumulator {
    Vector low, high;
    /// A sum of value * 0, which only a NaN or infinity turns into NaN.
    Vector poison;
  };
  Vector first = Vector{} + values[0];
  Accumulator accumulators[4];
  std::ranges::fill(accumulators, Accumulator{first, first, Vector{}});

  size_t i = 0;
  while (i + lanes * std::size(accumulators) <= values.size()) {
    for (auto &[low, high, poison] : accumulators) {
      Vector next;
      std::memcpy(&next, &values[i], sizeof(next));
      low = low < next ? low : next;
      high = high > next ? high : next;
      poison += next * 0.0f;
      i += lanes;
    }
  }

  Range range{values[0], values[0]};
  float poison = 0;
  for (const Accumulator &accumulator : accumulators) {
    for (size_t lane = 0; lane < lanes; ++lane) {
      range.min = std::min(range.min, float{accumulator.low[lane]});
      range.max = std::max(range.max, float{accumulator.high[lane]});
      poison += accumulator.poison[lane];
    }
  }
  for (float value : values.subspan(i)) {
    range = {std::min(range.min, value), std::max(range.max, value)};
    poison += value * 0.0f;
  }

  if (std::isnan(poison)) {
    auto bad = std::ranges::find_if(
        values, [](float value) { return !std::isfinite(value); });
    return makeError("element ", bad - values.begin(), " is ",
                     std::isnan(*bad) ? "NaN" : "infinite");
  }
  // Adding 0 turns -0 into 0, so the order of samples cannot show in the sign.
  return Range{range.min + 0.0f, range.max + 0.0f};
}

} // namespace

Result<Range> findExtremes(std::span<const float> values) {
  if (values.empty())
    return noValues;
  Result<Range> extremes = scan(values);
  if (!extremes || extremes->min != lowest)
    return extremes;
  std::vector<float> others(values.begin(), values.end());
  std::erase(others, lowest);
  return others.empty() ? noValues : scan(others);
}

Range enclose(std::span<const Range> ranges) {
  Range all = noValues;
  for (Range range : ranges)
    all = {std::min(all.min, range.min), std::max(all.max, range.max)};
  return all;
}

Magnitude measureMagnitude(std::span<const float> values, Range extremes) {
  if (extremes == noValues)
    return {};
  double sum = 0;
  for (float value : values)
    sum += value == lowest ? 0 : std::abs(value);
  return {std::max(-extremes.min, extremes.max) + 0.0f,
          static_cast<float>(sum / static_cast<double>(values.size()))};
}

OffScale findOffScale(std::span<const Magnitude> samples) {
  // Photographs that were normalised alike never leave such a gap, and one
  // that was not normalised leaves ten times as much.
  constexpr double gap = 8;
  // Fewer than this do not show what is usual.
  constexpr size_t leastOthers = 3;

  std::vector<size_t> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](size_t i) { return std::pair(samples[i].peak, i); });
  for (size_t cut = std::max(leastOthers, order.size() / 2 + 1);
       cut < order.size(); ++cut) {
    float peak = samples[order[cut]].peak;
    float otherPeak = samples[order[cut - 1]].peak;
    if (otherPeak == 0 || peak <= gap * otherPeak)
      continue;
    double usualMean = 0;
    for (size_t i : std::span(order).first(cut))
      usualMean += samples[i].mean / static_cast<double>(cut);
    std::vector<size_t> above(order.begin() + cut, order.end());
    if (std::ranges::any_of(above, [&](size_t i) {
          return samples[i].mean <=
                 std::max<double>(gap * usualMean, otherPeak);
        }))
      continue;
    std::ranges::sort(above);
    return {std::move(above), peak, otherPeak};
  }
  return {};
}

} // namespace tune::solver
