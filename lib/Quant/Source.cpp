//===- Source.cpp - The quantization that a model came with ---------------===//

#include "tune/Quant/Source.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tune::quantization {

Interval representableRange(const rt::Quantization &parameters,
                            rt::ElementType type) {
  auto real = [&](int32_t stored) {
    constexpr float largest = std::numeric_limits<float>::max();
    return std::clamp(static_cast<float>(stored - parameters.zeroPoint) *
                          parameters.scale(),
                      -largest, largest);
  };
  int32_t count = 1 << 8 * rt::elementSize(type);
  int32_t least = type == rt::ElementType::U8 ? 0 : -count / 2;
  return {real(least), real(least + count - 1)};
}

bool impliesClamp(const rt::Tensor &tensor, Interval clamp) {
  const rt::Quantization &parameters = tensor.quantization;
  if (parameters.empty())
    return false;
  auto steps = [&](float real) {
    return std::nearbyint(real / parameters.scale());
  };
  auto [least, most] = representableRange(parameters, tensor.type);
  return steps(clamp.min) <= steps(least) && steps(clamp.max) >= steps(most);
}

std::optional<rt::Tensor> recoverIntegers(const rt::Tensor &real,
                                          rt::ElementType type,
                                          const rt::Quantization &parameters) {
  int64_t channels = std::ssize(parameters.scales);
  if (real.type != rt::ElementType::F32 || !real.isConstant() ||
      channels == 0 ||
      (channels != 1 && (real.shape.empty() || real.shape[0] != channels)))
    return std::nullopt;
  auto lowest = static_cast<float>((type == rt::ElementType::I8 ? -128 : 0) -
                                   parameters.zeroPoint);
  std::span<const float> values = real.values<float>();
  std::vector<uint8_t> stored(values.size());
  int64_t run = real.size() / channels;
  for (int64_t channel = 0; channel < channels; ++channel) {
    float scale = parameters.scale(channel);
    for (int64_t i = channel * run; i < (channel + 1) * run; ++i) {
      float steps = std::nearbyint(values[i] / scale);
      if (steps * scale != values[i] || steps < lowest || steps > lowest + 255)
        return std::nullopt;
      stored[i] = static_cast<uint8_t>(static_cast<int32_t>(steps) +
                                       parameters.zeroPoint);
    }
  }
  return rt::Tensor{real.name, type, real.shape, parameters,
                    rt::ownData(std::move(stored))};
}

} // namespace tune::quantization
