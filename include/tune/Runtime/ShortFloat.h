//===- ShortFloat.h - float16 and bfloat16 ----------------------*- C++ -*-===//
//
// Narrowing rounds to the nearest value, ties to even, and overflows to
// infinity. A NaN stays one. No step depends on subnormal f32 values, and
// there are no jumps, so loops over these functions vectorize.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_RUNTIME_SHORTFLOAT_H
#define TUNE_RUNTIME_SHORTFLOAT_H

#include "tune/Runtime/Tensor.h"

#include <algorithm>
#include <bit>

namespace tune::rt {

constexpr bool isShortFloat(ElementType type) {
  return type == ElementType::F16 || type == ElementType::BF16;
}

inline float widenF16(uint16_t bits) {
  uint32_t size = bits & 0x7fffU;
  // The exponent's bias goes from 15 to 127, and all ones stay all ones.
  uint32_t normal = (size << 13) + ((size >= 0x7c00 ? 224U : 112U) << 23);
  auto subnormal = std::bit_cast<uint32_t>(
      static_cast<float>(static_cast<int32_t>(size)) * 0x1p-24F);
  return std::bit_cast<float>((bits & 0x8000U) << 16 |
                              (size < 0x400 ? subnormal : normal));
}

inline float widenBF16(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

inline uint16_t narrowF16(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  uint32_t size = bits & 0x7fffffffU;
  uint32_t normal =
      std::min((size - (112U << 23) + 0xfff + (size >> 13 & 1)) >> 13, 0x7c00U);
  // The last place of 0.5 is that of a subnormal, so the sum rounds to it.
  uint32_t subnormal =
      std::bit_cast<uint32_t>(std::bit_cast<float>(size) + 0.5F) -
      std::bit_cast<uint32_t>(0.5F);
  uint32_t number = size < 113U << 23 ? subnormal : normal;
  return (bits >> 16 & 0x8000) | (size > 0x7f800000U ? 0x7e00 : number);
}

inline uint16_t narrowBF16(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  bool isNaN = (bits & 0x7fffffffU) > 0x7f800000U;
  return (isNaN ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/// `type` is F16 or BF16.
void widenFloats(ElementType type, std::span<const uint16_t> from, float *to);
void narrowFloats(ElementType type, std::span<const float> from, uint16_t *to);

} // namespace tune::rt

#endif // TUNE_RUNTIME_SHORTFLOAT_H
