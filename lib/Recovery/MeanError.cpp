//===- MeanError.cpp - The part of an error that a bias can undo ----------===//

#include "MeanError.h"

#include <algorithm>
#include <cmath>

namespace tune::recovery {
namespace {

/// The multiple of the median row's squared error beyond which a row's weight
/// falls.
constexpr double usualErrors = 4;
/// A channel that is positive less often than this is corrected only in part.
constexpr double leastPositiveShare = 0.05;

} // namespace

SampleError sumErrors(std::span<const float> expected,
                      std::span<const float> actual, const rt::Shape &shape,
                      const tuning::Padding &padding) {
  if (!padding.empty() && std::ranges::count(padding.back(), true) != 0)
    return {};
  if (tuning::hasPadding(padding)) {
    std::vector<float> kept = tuning::dropPadding(expected, shape, padding);
    return sumErrors(kept, tuning::dropPadding(actual, shape, padding), shape,
                     {});
  }
  const size_t width = shape.back();
  std::vector<float> squares(expected.size() / width);
  for (size_t row = 0; row < squares.size(); ++row)
    for (size_t i = row * width; i < (row + 1) * width; ++i)
      squares[row] += (expected[i] - actual[i]) * (expected[i] - actual[i]);
  if (squares.empty() || !std::ranges::all_of(squares, [](float square) {
        return std::isfinite(square);
      }))
    return {};
  // Rows with no error, as where a rectifier gives zeros, say nothing of it.
  std::vector<float> sorted = squares;
  std::erase(sorted, 0.0F);
  auto middle = sorted.begin() + std::ssize(sorted) / 2;
  std::ranges::nth_element(sorted, middle);
  const double limit = sorted.empty() ? 0 : usualErrors * *middle;

  SampleError sums{0, std::vector<double>(width), std::vector<double>(width)};
  for (size_t row = 0; row < squares.size(); ++row) {
    const double weight = squares[row] > limit ? limit / squares[row] : 1;
    const float *wanted = &expected[row * width];
    const float *got = &actual[row * width];
    sums.rows += weight;
    for (size_t c = 0; c < width; ++c) {
      sums.shortfalls[c] += weight * (wanted[c] - got[c]);
      sums.positives[c] += wanted[c] > 0 ? weight : 0;
    }
  }
  return sums;
}

std::vector<double> estimateCorrection(std::vector<SampleError> samples,
                                       bool movesPositivePart) {
  std::erase_if(samples,
                [](const SampleError &sample) { return sample.rows == 0; });
  if (samples.size() < 2)
    return {};
  double rows = 0;
  for (const SampleError &sample : samples)
    rows += sample.rows;
  std::vector<double> means(samples[0].shortfalls.size());
  double observed = 0;
  double chance = 0;
  for (size_t c = 0; c < means.size(); ++c) {
    double share = 0;
    for (const SampleError &sample : samples) {
      means[c] += sample.shortfalls[c] / rows;
      share += sample.positives[c] / rows;
    }
    observed += means[c] * means[c];
    for (const SampleError &sample : samples)
      chance +=
          std::pow((sample.shortfalls[c] - sample.rows * means[c]) / rows, 2);
    if (movesPositivePart)
      means[c] *=
          share / (share * share + leastPositiveShare * leastPositiveShare);
  }
  // Keep only the share of the means that chance does not account for.
  const auto count = static_cast<double>(samples.size());
  chance *= count / (count - 1);
  if (chance >= observed)
    return {};
  for (double &mean : means)
    mean *= 1 - chance / observed;
  return means;
}

} // namespace tune::recovery
