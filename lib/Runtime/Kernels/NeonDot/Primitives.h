//===- Primitives.h - NEON with dot products --------------------*- C++ -*-===//
//
// Portable/Primitives.h says what each name means.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_NEONDOT_PRIMITIVES_H
#define TUNE_LIB_RUNTIME_KERNELS_NEONDOT_PRIMITIVES_H

#include "Kernels/Neon/ByElement.h"

namespace tune::rt::neondot {

using FloatDot = Inherited;
using ShortDot = Inherited;

/// sdot needs both sides signed.
struct ByteDot : ByElement<ByteDot, 5> {
  using Sums = Ints;
  static constexpr int depth = 4;
  static constexpr int temporaries = 1;
  static constexpr int inputOffset = 128;

  TUNE_INLINE static Ints offsetInput(Ints input) {
    return bitCast<Ints>(bitCast<Bytes>(input) ^ 128);
  }

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    sums = vdotq_s32(sums, bitCast<int8x16_t>(offsetInput(input)),
                     bitCast<int8x16_t>(weights));
  }

  TUNE_INLINE static int8x16_t loadWeights(const char *from) {
    return load<int8x16_t>(from);
  }

  template <int Word>
  TUNE_INLINE static void addElement(Ints &sums, Ints input,
                                     int8x16_t weights) {
    sums = vdotq_laneq_s32(sums, weights, bitCast<int8x16_t>(input), Word);
  }
};

using PairDot = void;

} // namespace tune::rt::neondot

#endif // TUNE_LIB_RUNTIME_KERNELS_NEONDOT_PRIMITIVES_H
