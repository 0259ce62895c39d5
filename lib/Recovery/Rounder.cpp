//===- Rounder.cpp - Rounding that spares a dot product -------------------===//

#include "Rounder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tune::recovery {

Rounder::Rounder(std::span<const float> covariance, size_t size, size_t rows)
    : order(size), lower(size * size) {
  auto variance = [&](size_t i) { return covariance[i * size + i]; };
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](size_t i) { return std::pair(variance(i), i); });
  double mean = 0;
  for (size_t i = 0; i < size; ++i)
    mean += variance(i) / static_cast<double>(size);
  // Correlations that few rows show are mostly chance, and an input that never
  // moved may yet do so.
  const double doubt =
      1 + 0.25 * static_cast<double>(size) / static_cast<double>(rows);
  constexpr double floor = 0.01;

  // The upper triangle, so that each update runs along rows.
  std::vector<double> upper(size * size);
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = i; std::isnormal(mean) && j < size; ++j)
      upper[i * size + j] = covariance[order[i] * size + order[j]] / mean;
    upper[i * size + i] = upper[i * size + i] * doubt + floor;
  }
  for (size_t i = 0; i < size; ++i) {
    double *row = &upper[i * size];
    for (size_t k = 0; k < i; ++k) {
      const double *earlier = &upper[k * size];
      const double factor = earlier[i];
      for (size_t j = i; j < size; ++j)
        row[j] -= factor * earlier[j];
    }
    const double pivot = std::sqrt(std::max(row[i], floor));
    row[i] = pivot * pivot;
    for (size_t j = i; j < size; ++j) {
      row[j] /= pivot;
      lower[j * size + i] = static_cast<float>(row[j]);
    }
  }
}

void Rounder::round(std::span<float> steps, float limit, size_t pinned) const {
  const size_t size = order.size();
  std::vector<float> owed(size);
  for (size_t k = size; k-- > 0;) {
    const float *row = &lower[k * size];
    float &value = steps[order[k]];
    float wanted = order[k] == pinned ? value : value + owed[k] / row[k];
    float rounded = std::clamp(std::nearbyint(wanted), -limit, limit);
    const float error = value - rounded;
    value = rounded;
    for (size_t j = 0; j < k; ++j)
      owed[j] += error * row[j];
  }
}

} // namespace tune::recovery
