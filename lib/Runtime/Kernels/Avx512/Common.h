//===- Common.h - What AVX-512 has with and without VNNI --------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_AVX512_COMMON_H
#define TUNE_LIB_RUNTIME_KERNELS_AVX512_COMMON_H

#include "Kernels/Vector.h"

#include <immintrin.h>

namespace tune::rt::TUNE_ISA {

constexpr int registers = 32;

TUNE_INLINE __m512i raw(Ints values) { return bitCast<__m512i>(values); }

TUNE_INLINE uint64_t firstBytes(int64_t bytes) {
  return ~uint64_t{0} >> (64 - bytes);
}

// As narrow as a T: what is masked off still costs when it lies in another
// cache line.
template <typename T>
TUNE_INLINE T loadPart(const void *from, int64_t bytes) {
  if constexpr (sizeof(T) == 16)
    return bitCast<T>(_mm_maskz_loadu_epi8(firstBytes(bytes), from));
  else if constexpr (sizeof(T) == 32)
    return bitCast<T>(_mm256_maskz_loadu_epi8(firstBytes(bytes), from));
  else
    return bitCast<T>(_mm512_maskz_loadu_epi8(firstBytes(bytes), from));
}

template <typename T>
TUNE_INLINE void storePart(void *to, T value, int64_t bytes) {
  if constexpr (sizeof(T) == 16)
    _mm_mask_storeu_epi8(to, firstBytes(bytes), bitCast<__m128i>(value));
  else if constexpr (sizeof(T) == 32)
    _mm256_mask_storeu_epi8(to, firstBytes(bytes), bitCast<__m256i>(value));
  else
    _mm512_mask_storeu_epi8(to, firstBytes(bytes), bitCast<__m512i>(value));
}

TUNE_INLINE Ints widenLanes(LaneBytes bytes) {
  return bitCast<Ints>(_mm512_cvtepu8_epi32(bitCast<__m128i>(bytes)));
}

/// As on AVX2, the lower limit is applied to the packed bytes.
class Narrower {
public:
  TUNE_INLINE explicit Narrower(const OutputStage &stage)
      : high(splat(stage.high)), zeroPoint(_mm512_set1_epi16(stage.zeroPoint)),
        low(_mm512_set1_epi8(stage.lowestByte)) {}

  template <int Count>
  TUNE_INLINE Bytes operator()(const Floats (&values)[Count]) const {
    auto round = [&](int i) {
      return _mm512_cvtps_epi32(min(high, values[i % Count]));
    };
    auto pair = [&](int i) {
      return _mm512_adds_epi16(_mm512_packs_epi32(round(i), round(i + 1)),
                               zeroPoint);
    };
    __m512i bytes = _mm512_max_epu8(
        _mm512_packus_epi16(pair(0), pair(Count > 2 ? 2 : 0)), low);
    // Packing works within quarters; this puts its groups of four back in
    // order.
    Ints order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return bitCast<Bytes>(_mm512_permutexvar_epi32(raw(order), bytes));
  }

private:
  Floats high;
  __m512i zeroPoint, low;
};

} // namespace tune::rt::TUNE_ISA

#endif // TUNE_LIB_RUNTIME_KERNELS_AVX512_COMMON_H
