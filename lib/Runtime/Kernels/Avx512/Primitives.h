//===- Primitives.h - AVX-512 F, BW, DQ and VL ------------------*- C++ -*-===//
//
// Portable/Primitives.h says what each name means.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_AVX512_PRIMITIVES_H
#define TUNE_LIB_RUNTIME_KERNELS_AVX512_PRIMITIVES_H

#include "Kernels/Avx512/Common.h"

namespace tune::rt::avx512 {

TUNE_INLINE void accumulate(Ints &sums, __m512i products) {
  // Assembly, or the compiler gathers products before it adds them, and spills.
  __asm__ volatile("vpaddd %1, %0, %0" : "+v"(sums) : "v"(products));
}

struct FloatDot {
  using Sums = Floats;
  static constexpr int depth = 1;
  static constexpr int temporaries = 0;

  TUNE_INLINE static void add(Floats &sums, Ints input, Ints weights) {
    sums =
        _mm512_fmadd_ps(bitCast<Floats>(input), bitCast<Floats>(weights), sums);
  }
};

struct ShortDot {
  using Sums = Ints;
  static constexpr int depth = 2;
  static constexpr int temporaries = 1;

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    accumulate(sums, _mm512_madd_epi16(raw(input), raw(weights)));
  }
};

using ByteDot = void;

struct PairDot {
  using Sums = Ints;
  static constexpr int depth = 4;
  static constexpr int temporaries = 2;

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    __m512i pairs = _mm512_maddubs_epi16(raw(input), raw(weights));
    accumulate(sums, _mm512_madd_epi16(pairs, _mm512_set1_epi16(1)));
  }

  TUNE_INLINE static Ints joinHalves(Ints lower, Ints upper) {
    // As on AVX2, this keeps the two out of general registers.
    __asm__("" : "+v"(lower), "+v"(upper));
    Ints mask = splat(0xFFFF);
    return (lower & mask) | (upper & ~mask);
  }
};

} // namespace tune::rt::avx512

#endif // TUNE_LIB_RUNTIME_KERNELS_AVX512_PRIMITIVES_H
