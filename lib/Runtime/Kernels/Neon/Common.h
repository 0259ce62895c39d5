//===- Common.h - What all NEON sets share ----------------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_NEON_COMMON_H
#define TUNE_LIB_RUNTIME_KERNELS_NEON_COMMON_H

#include "Kernels/PartialByCopy.h"

#include <arm_neon.h>

namespace tune::rt::TUNE_ISA {

constexpr int registers = 32;

TUNE_INLINE Ints widenLanes(LaneBytes bytes) {
  uint8x8_t low = vreinterpret_u8_u32(vdup_n_u32(bitCast<uint32_t>(bytes)));
  return bitCast<Ints>(vmovl_u16(vget_low_u16(vmovl_u8(low))));
}

/// Rounds by an addition and packs by permutes, since many cores run
/// conversions and saturating narrows at half the rate.
class Narrower {
public:
  TUNE_INLINE explicit Narrower(const OutputStage &stage)
      : low(splat(stage.low)), high(splat(stage.high)),
        zeroPoint(vdupq_n_u8(stage.zeroPoint)) {}

  template <int Count>
  TUNE_INLINE Bytes operator()(const Floats (&values)[Count]) const {
    auto round = [&](int i) {
      // The sum's last bits are the integer, since they are worth 1.
      Floats limited = vminq_f32(vmaxnmq_f32(values[i % Count], low), high);
      return bitCast<uint16x8_t>(limited + 12582912.0F);
    };
    auto pair = [&](int i) {
      return vreinterpretq_u8_u16(vuzp1q_u16(round(i), round(i + 1)));
    };
    return vaddq_u8(vuzp1q_u8(pair(0), pair(Count > 2 ? 2 : 0)), zeroPoint);
  }

private:
  Floats low, high;
  uint8x16_t zeroPoint;
};

template <int Count>
TUNE_INLINE Bytes saturateToBytes(const Floats (&values)[Count]) {
  return Narrower({.high = 255})(values);
}

} // namespace tune::rt::TUNE_ISA

#endif // TUNE_LIB_RUNTIME_KERNELS_NEON_COMMON_H
