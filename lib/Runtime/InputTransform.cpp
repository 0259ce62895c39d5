//===- InputTransform.cpp - Smoothing and rotating a row ------------------===//

#include "tune/Runtime/Op.h"

#include <cmath>

namespace tune {

void InputTransform::apply(std::span<float> row) const {
  for (size_t i = 0; i < factors.size(); ++i)
    row[i] = std::fma(row[i], factors[i], offsets[i]);
  rotate(row);
}

// The kernels add in this order too.
void InputTransform::rotate(std::span<float> row) const {
  for (size_t distance = 1; distance < rotation; distance *= 2)
    for (size_t first = 0; first < row.size(); first += 2 * distance)
      for (size_t i = first; i < first + distance; ++i) {
        float a = row[i], b = row[i + distance];
        row[i] = a + b;
        row[i + distance] = a - b;
      }
}

} // namespace tune
