//===- Primitives.h - AVX2 with FMA -----------------------------*- C++ -*-===//
//
// Portable/Primitives.h says what each name means.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_AVX2_PRIMITIVES_H
#define TUNE_LIB_RUNTIME_KERNELS_AVX2_PRIMITIVES_H

#include "Kernels/PartialByCopy.h"

#include <immintrin.h>

namespace tune::rt::avx2 {

constexpr int registers = 16;

TUNE_INLINE __m256i raw(Ints values) { return bitCast<__m256i>(values); }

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
    // As one statement, or the compiler gathers the products first and spills.
    Ints products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+x"(sums), "=&x"(products)
            : "x"(input), "x"(weights));
  }
};

/// vpmaddubsw saturates, so bytes are widened and multiplied as i16.
using ByteDot = void;

TUNE_INLINE Ints widenLanes(LaneBytes bytes) {
  return bitCast<Ints>(
      _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bitCast<int64_t>(bytes))));
}

TUNE_INLINE Ints roundToInts(Floats values) {
  return bitCast<Ints>(_mm256_cvtps_epi32(values));
}

template <int Count>
TUNE_INLINE Bytes narrow(const Ints (&values)[Count], int32_t zeroPoint) {
  auto pair = [&](int first) {
    __m256i shorts = _mm256_packs_epi32(raw(values[first % Count]),
                                        raw(values[(first + 1) % Count]));
    return _mm256_add_epi16(shorts, _mm256_set1_epi16(zeroPoint));
  };
  __m256i bytes = _mm256_packus_epi16(pair(0), pair(Count > 2 ? 2 : 0));
  // Packing works within halves; this puts its groups of four back in order.
  return bitCast<Bytes>(_mm256_permutevar8x32_epi32(
      bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

} // namespace tune::rt::avx2

#endif // TUNE_LIB_RUNTIME_KERNELS_AVX2_PRIMITIVES_H
