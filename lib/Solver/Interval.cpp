//===- Interval.cpp - Figures with 95% confidence intervals ---------------===//

#include "tune/Solver/Interval.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <limits>
#include <numbers>

namespace tune::solver {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// The 97.5th percentile of the normal distribution.
constexpr double z = 1.959964;

/// The same percentile of Student's t, to within 0.2%.
double studentQuantile(int64_t degrees) {
  constexpr std::array few = {12.706, 4.303, 3.182, 2.776, 2.571};
  if (degrees <= std::ssize(few))
    return few[degrees - 1];
  auto n = static_cast<double>(degrees);
  return z + 2.3723 / n + 2.8225 / (n * n) + 2.5558 / (n * n * n);
}

/// The variance of top / bottom over its square, by the delta method. It needs
/// two samples, and sums that are positive and finite.
double relativeVariance(const RatioSums &sums) {
  double spread = sums.topSquares / sums.top / sums.top +
                  sums.bottomSquares / sums.bottom / sums.bottom -
                  2 * sums.products / sums.top / sums.bottom;
  auto n = static_cast<double>(sums.count);
  return std::max(spread, 0.0) * n / (n - 1);
}

} // namespace

void RatioSums::add(double sampleTop, double sampleBottom) {
  merge({1, sampleTop, sampleBottom, sampleTop * sampleTop,
         sampleBottom * sampleBottom, sampleTop * sampleBottom});
}

void RatioSums::merge(const RatioSums &later) {
  count += later.count;
  top += later.top;
  bottom += later.bottom;
  topSquares += later.topSquares;
  bottomSquares += later.bottomSquares;
  products += later.products;
}

Estimate estimateDecibels(const RatioSums &sums) {
  double value =
      sums.bottom == 0 ? infinity : 10 * std::log10(sums.top / sums.bottom);
  if (std::isinf(value))
    return {value, value, value};
  if (sums.count < 2)
    return {value, -infinity, infinity};
  double margin = studentQuantile(sums.count - 1) *
                  std::sqrt(relativeVariance(sums)) * 10 / std::numbers::ln10;
  return {value, value - margin, value + margin};
}

Estimate estimateRatio(const RatioSums &sums) {
  const Estimate decibels = estimateDecibels(sums);
  return {sums.top / sums.bottom, std::pow(10, decibels.low / 10),
          std::pow(10, decibels.high / 10)};
}

Estimate estimateShare(const RatioSums &sums) {
  assert(sums.bottom > 0);
  double share = sums.top / sums.bottom;
  // Wilson's interval, for as many independent trials as would vary this much.
  // Where the samples cannot tell, each counts as one.
  auto n = static_cast<double>(sums.count);
  if (sums.count > 1 && share > 0 && share < 1)
    n = std::clamp((1 - share) / (share * relativeVariance(sums)),
                   std::min(n, sums.bottom), sums.bottom);
  double centre = (share * n + z * z / 2) / (n + z * z);
  double margin =
      z * std::sqrt(share * (1 - share) * n + z * z / 4) / (n + z * z);
  return {share, std::clamp(centre - margin, 0.0, share),
          share == 1 ? 1 : std::clamp(centre + margin, share, 1.0)};
}

Estimate estimateDrop(int64_t lost, int64_t won, int64_t trials) {
  assert(trials > 0);
  // Bonett and Price's interval: one more trial lost and one more won keep it
  // from vanishing when the two never differ.
  auto n = static_cast<double>(trials + 2);
  double centre = static_cast<double>(lost - won) / n;
  double differing = static_cast<double>(lost + won + 2) / n;
  double margin = z * std::sqrt((differing - centre * centre) / n);
  double drop = static_cast<double>(lost - won) / static_cast<double>(trials);
  return {drop, std::clamp(centre - margin, -1.0, drop),
          std::clamp(centre + margin, drop, 1.0)};
}

} // namespace tune::solver
