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

TUNE_INLINE Ints widenLanes(LaneBytes bytes) {
  return bitCast<Ints>(
      _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bitCast<int64_t>(bytes))));
}

/// NaN and very low values convert to the lowest integer, so the lower limit
/// can wait until one instruction applies it to four vectors.
class Narrower {
public:
  TUNE_INLINE explicit Narrower(const OutputStage &stage)
      : high(splat(stage.high)), zeroPoint(_mm256_set1_epi16(stage.zeroPoint)),
        low(_mm256_set1_epi8(stage.lowestByte)) {}

  template <int Count>
  TUNE_INLINE Bytes operator()(const Floats (&values)[Count]) const {
    auto round = [&](int i) {
      return _mm256_cvtps_epi32(min(high, values[i % Count]));
    };
    auto pair = [&](int i) {
      return _mm256_adds_epi16(_mm256_packs_epi32(round(i), round(i + 1)),
                               zeroPoint);
    };
    __m256i bytes = _mm256_max_epu8(
        _mm256_packus_epi16(pair(0), pair(Count > 2 ? 2 : 0)), low);
    // Packing works within halves; this puts its groups of four back in order.
    return bitCast<Bytes>(_mm256_permutevar8x32_epi32(
        bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }

private:
  Floats high;
  __m256i zeroPoint, low;
};

} // namespace tune::rt::avx2

#endif // TUNE_LIB_RUNTIME_KERNELS_AVX2_PRIMITIVES_H
