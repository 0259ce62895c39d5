//===- Divergence.cpp - KL divergence between class scores ----------------===//

#include "tune/Solver/Divergence.h"

#include "tune/Solver/OutputError.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

namespace tune::solver {
namespace {

/// Stands in for a probability that was rounded to 0.
constexpr double leastProbability = 1e-9;

/// exp(x) for x of at most 0, to 4 parts in a million. Unlike the library's, it
/// vectorizes.
float exponential(float x) {
  // Adding this leaves the nearest integer in the low bits.
  constexpr float shift = 0x1.8p23F;
  // The bits of negative floats ascend as they fall.
  const float bounded = std::bit_cast<float>(
      std::min(std::bit_cast<uint32_t>(x), std::bit_cast<uint32_t>(-80.F)));
  const float shifted = bounded * std::numbers::log2e_v<float> + shift;
  const float r = bounded - (shifted - shift) * std::numbers::ln2_v<float>;
  const float power =
      1 + r * (1 + r * (1.F / 2 +
                        r * (1.F / 6 + r * (1.F / 24 + r * (1.F / 120)))));
  return power *
         std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127) << 23);
}

/// The logarithm of a softmax's denominator. `largest` is finite.
float normalize(std::span<const float> row, float largest) {
  std::array<float, 16> sums = {};
  size_t at = 0;
  for (; at + sums.size() <= row.size(); at += sums.size())
    for (size_t lane = 0; lane < sums.size(); ++lane)
      sums[lane] += exponential(row[at + lane] - largest);
  for (; at < row.size(); ++at)
    sums[0] += exponential(row[at] - largest);
  return largest + std::log(std::reduce(sums.begin(), sums.end()));
}

/// NaN if any is.
float findLargest(std::span<const float> row) {
  float largest = -INFINITY;
  bool hasNan = false;
  for (float value : row) {
    largest = std::max(largest, value);
    hasNan |= std::isnan(value);
  }
  return hasNan ? NAN : largest;
}

double compareDistributions(std::span<const float> reference,
                            std::span<const float> actual) {
  double sum = 0, total = 0, actualTotal = 0;
  for (size_t i = 0; i < reference.size(); ++i) {
    const double p = std::max<double>(reference[i], leastProbability),
                 q = std::max<double>(actual[i], leastProbability);
    sum += p * std::log(p / q);
    total += p;
    actualTotal += q;
  }
  return sum / total + std::log(actualTotal / total);
}

double compareLogits(std::span<const float> reference,
                     std::span<const float> actual) {
  const float largest = findLargest(reference),
              actualLargest = findLargest(actual);
  double sum = 0, total = 0, actualTotal = 0;
  for (size_t i = 0; i < reference.size(); ++i) {
    const float own = reference[i] - largest, other = actual[i] - actualLargest;
    const double power = std::exp(own);
    if (power > 0)
      sum += power * (double{own} - other);
    total += power;
    actualTotal += std::exp(other);
  }
  return sum / total + std::log(actualTotal / total);
}

} // namespace

double measureDivergence(std::span<const float> reference,
                         std::span<const float> actual) {
  if (std::ranges::equal(reference, actual))
    return 0;
  const bool isDistribution =
      std::ranges::min(reference) >= 0 &&
      std::abs(std::reduce(reference.begin(), reference.end(), 0.0) - 1) < 1e-3;
  const double nats = isDistribution ? compareDistributions(reference, actual)
                                     : compareLogits(reference, actual);
  return std::isnan(nats) ? INFINITY : std::max(nats, 0.0);
}

void RowDigest::appendColumns(std::span<const float> row,
                              std::vector<float> &list) {
  for (size_t i = 0; i < columns; ++i)
    list.push_back(row[(2 * i + 1) * row.size() / (2 * columns)]);
}

void RowDigest::append(std::span<const float> row, std::vector<float> &list) {
  const size_t end = list.size() + size, best = argMax(row);
  list.push_back(static_cast<float>(best));
  appendColumns(row, list);
  const float normalizer = normalize(row, row[best]);
  std::vector<float> shares(row.size());
  for (size_t i = 0; i < row.size(); ++i)
    shares[i] = exponential(row[i] - normalizer);
  auto take = [&](size_t i, double weight) {
    list.insert(list.end(), {static_cast<float>(i), row[i] - normalizer,
                             static_cast<float>(weight)});
  };
  size_t free = slots;
  double rest = 0;
  for (size_t i = 0; i < row.size(); ++i) {
    if (shares[i] * slots > 2 && free > 1) {
      take(i, shares[i]);
      shares[i] = 0;
      --free;
    }
    rest += shares[i];
  }
  // Systematic sampling: equal steps along the rest of the probability.
  const double step = rest / static_cast<double>(free);
  double passed = step / 2;
  for (size_t i = 0; i < row.size() && step > 1e-20; ++i)
    for (passed += shares[i]; passed >= step && free > 0; --free) {
      take(i, step);
      passed -= step;
    }
  list.resize(end);
}

double RowDigest::estimateDivergence(std::span<const float> actual) const {
  const float largest = findLargest(actual);
  if (!std::isfinite(largest))
    return INFINITY;
  const float normalizer = normalize(actual, largest);
  double sum = 0;
  for (size_t at = 1 + columns; at < size && kept[at + 2] > 0; at += 3) {
    // Stored IR may hold anything.
    if (!(kept[at] >= 0 && kept[at] < static_cast<float>(actual.size())))
      return INFINITY;
    const float found = actual[static_cast<size_t>(kept[at])] - normalizer;
    const double ratio = kept[at + 1] - found;
    // The second term has a mean of 0, and cancels most of the first's spread.
    sum += kept[at + 2] * (ratio + std::expm1(-ratio));
  }
  return std::isnan(sum) ? INFINITY : sum;
}

} // namespace tune::solver
