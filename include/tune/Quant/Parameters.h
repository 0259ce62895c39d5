//===- Parameters.h - Scales and zero points --------------------*- C++ -*-===//

#ifndef TUNE_QUANT_PARAMETERS_H
#define TUNE_QUANT_PARAMETERS_H

#include "tune/Runtime/Tensor.h"

namespace tune::quantization {

/// No scale is smaller, so that the product of two is still a normal float.
constexpr float minScale = 0x1p-60F;

/// The u8 parameters for the finite range from `min` to `max`, widened to
/// include 0.
rt::Quantization activationParameters(float min, float max);

/// The u8 parameters that span `values`, which are finite.
rt::Quantization activationParameters(std::span<const float> values);

} // namespace tune::quantization

#endif // TUNE_QUANT_PARAMETERS_H
