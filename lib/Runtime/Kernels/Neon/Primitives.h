//===- Primitives.h - AArch64 NEON ------------------------------*- C++ -*-===//
//
// Portable/Primitives.h says what each name means.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_NEON_PRIMITIVES_H
#define TUNE_LIB_RUNTIME_KERNELS_NEON_PRIMITIVES_H

#include "Kernels/Neon/ByElement.h"

namespace tune::rt::neon {

struct FloatDot : ByElement<FloatDot, 6> {
  using Sums = Floats;
  static constexpr int depth = 1;
  static constexpr int temporaries = 0;

  TUNE_INLINE static void add(Floats &sums, Ints input, Ints weights) {
    sums = vfmaq_f32(sums, bitCast<Floats>(input), bitCast<Floats>(weights));
  }

  TUNE_INLINE static Floats loadWeights(const char *from) {
    return load<Floats>(from);
  }

  template <int Word>
  TUNE_INLINE static void addElement(Floats &sums, Ints input, Floats weights) {
    sums = vfmaq_laneq_f32(sums, weights, bitCast<Floats>(input), Word);
  }
};

struct ShortDot : ByElement<ShortDot, 4> {
  using Sums = Ints;
  static constexpr int depth = 2;
  static constexpr int temporaries = 2;

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    auto a = bitCast<int16x8_t>(input), b = bitCast<int16x8_t>(weights);
    Ints pairs = vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)),
                            vmull_high_s16(a, b));
    sums = bitCast<Ints>(bitCast<UInts>(sums) + bitCast<UInts>(pairs));
  }

  /// The first element of each word, and the second.
  TUNE_INLINE static int16x4x2_t loadWeights(const char *from) {
    return vld2_s16(reinterpret_cast<const int16_t *>(from));
  }

  template <int Word>
  TUNE_INLINE static void addElement(Ints &sums, Ints input,
                                     int16x4x2_t weights) {
    auto elements = bitCast<int16x8_t>(input);
    sums = vmlal_laneq_s16(sums, weights.val[0], elements, 2 * Word);
    sums = vmlal_laneq_s16(sums, weights.val[1], elements, 2 * Word + 1);
  }
};

using ByteDot = void;
using PairDot = void;

} // namespace tune::rt::neon

#endif // TUNE_LIB_RUNTIME_KERNELS_NEON_PRIMITIVES_H
