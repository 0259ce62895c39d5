//===- Primitives.h - AVX2 with FMA -----------------------------*- C++ -*-===//
//
// Portable/Primitives.h says what each name means.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_AVX2_PRIMITIVES_H
#define TUNE_LIB_RUNTIME_KERNELS_AVX2_PRIMITIVES_H

#include "Kernels/Avx2/Common.h"

namespace tune::rt::avx2 {

TUNE_INLINE void accumulate(Ints &sums, __m256i products) {
  sums = bitCast<Ints>(_mm256_add_epi32(raw(sums), products));
  // Without this, the compiler gathers products before it adds them, and
  // spills.
  __asm__ volatile("" : "+x"(sums));
}

struct FloatDot {
  using Sums = Floats;
  static constexpr int depth = 1;
  static constexpr int temporaries = 0;

  TUNE_INLINE static void add(Floats &sums, Ints input, Ints weights) {
    sums =
        _mm256_fmadd_ps(bitCast<Floats>(input), bitCast<Floats>(weights), sums);
  }
};

struct ShortDot {
  using Sums = Ints;
  static constexpr int depth = 2;
  static constexpr int temporaries = 1;

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    accumulate(sums, _mm256_madd_epi16(raw(input), raw(weights)));
  }
};

using ByteDot = void;

struct PairDot {
  using Sums = Ints;
  static constexpr int depth = 4;
  static constexpr int temporaries = 2;

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    __m256i pairs = _mm256_maddubs_epi16(raw(input), raw(weights));
    accumulate(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  }

  /// The lower half of each word of one, and the upper half of the other.
  TUNE_INLINE static Ints joinHalves(Ints lower, Ints upper) {
    // Or the compiler joins the two in general registers, which is slower.
    __asm__("" : "+x"(lower), "+x"(upper));
    return bitCast<Ints>(_mm256_blend_epi16(raw(lower), raw(upper), 0xAA));
  }
};

} // namespace tune::rt::avx2

#endif // TUNE_LIB_RUNTIME_KERNELS_AVX2_PRIMITIVES_H
