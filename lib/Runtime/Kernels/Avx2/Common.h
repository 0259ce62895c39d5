//===- Common.h - What AVX2 and AVX-VNNI share ------------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_AVX2_COMMON_H
#define TUNE_LIB_RUNTIME_KERNELS_AVX2_COMMON_H

#include "Kernels/PartialByCopy.h"

#include <immintrin.h>

namespace tune::rt::TUNE_ISA {

constexpr int registers = 16;

TUNE_INLINE __m256i raw(Ints values) { return bitCast<__m256i>(values); }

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

} // namespace tune::rt::TUNE_ISA

#endif // TUNE_LIB_RUNTIME_KERNELS_AVX2_COMMON_H
