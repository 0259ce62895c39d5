//===- Parameters.cpp - Scales and zero points ----------------------------===//

#include "tune/Quant/Parameters.h"

#include <algorithm>
#include <cmath>

namespace tune::quantization {

rt::Quantization activationParameters(float min, float max,
                                      rt::ElementType type) {
  double low = std::min(min, 0.0F);
  double high = std::max(max, 0.0F);
  // Any scale represents a tensor of zeros. A moderate one leaves the layers
  // that read it both a precise bias and precise weights.
  if (low == high)
    high = 1;
  if (type == rt::ElementType::I16)
    return {{std::max(static_cast<float>(std::max(high, -low) / INT16_MAX),
                      minScale)}};
  double scale = std::max<double>((high - low) / 255, minScale);
  double zeroPoint = std::clamp(std::nearbyint(-low / scale), 0.0, 255.0);
  return {{static_cast<float>(scale)},
          static_cast<int32_t>(zeroPoint) -
              (type == rt::ElementType::I8 ? 128 : 0)};
}

rt::Quantization activationParameters(std::span<const float> values,
                                      rt::ElementType type) {
  auto [min, max] = std::ranges::minmax(values);
  return activationParameters(min, max, type);
}

} // namespace tune::quantization
