//===- Parameters.h - Scales and zero points --------------------*- C++ -*-===//

#ifndef TUNE_QUANT_PARAMETERS_H
#define TUNE_QUANT_PARAMETERS_H

#include "tune/Runtime/Tensor.h"

namespace tune::quantization {

/// No scale is smaller, so that the product of two is still a normal float.
constexpr float minScale = 0x1p-60F;

/// Whether weights have a scale for each output channel, or one for all.
enum class Granularity : uint8_t { Channel, Tensor };

/// The parameters for the finite range from `min` to `max`, widened to include
/// 0. `type` is u8, i8, or i16, which is symmetric.
rt::Quantization
activationParameters(float min, float max,
                     rt::ElementType type = rt::ElementType::U8);

/// The parameters that span `values`, which are finite.
rt::Quantization
activationParameters(std::span<const float> values,
                     rt::ElementType type = rt::ElementType::U8);

} // namespace tune::quantization

#endif // TUNE_QUANT_PARAMETERS_H
