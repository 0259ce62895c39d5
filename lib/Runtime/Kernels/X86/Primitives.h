//===- Primitives.h - AVX2 and AVX-512, with or without VNNI ----*- C++ -*-===//
//
// Portable/Primitives.h says what each name means.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_X86_PRIMITIVES_H
#define TUNE_LIB_RUNTIME_KERNELS_X86_PRIMITIVES_H

// An intrinsic at the set's width, and the constraint for its registers.
#ifdef __AVX512F__
#include "Kernels/Vector.h"
#define TUNE_MM(name) _mm512_##name
#define TUNE_REGISTER "v"
#else
#include "Kernels/PartialByCopy.h"
#define TUNE_MM(name) _mm256_##name
#define TUNE_REGISTER "x"
#endif

#include <immintrin.h>

namespace tune::rt::TUNE_ISA {

constexpr int registers = vectorBytes / 2;

using Raw = decltype(TUNE_MM(set1_epi8)(0));
TUNE_INLINE Raw raw(Ints values) { return bitCast<Raw>(values); }

#ifdef __AVX512F__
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

/// Packing works within 16 bytes; this puts its groups of four back in order.
TUNE_INLINE Raw reorder(Raw bytes) {
  Ints order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  return _mm512_permutexvar_epi32(raw(order), bytes);
}
#else
TUNE_INLINE Ints widenLanes(LaneBytes bytes) {
  return bitCast<Ints>(
      _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bitCast<int64_t>(bytes))));
}

TUNE_INLINE Raw reorder(Raw bytes) {
  return _mm256_permutevar8x32_epi32(bytes, raw(Ints{0, 4, 1, 5, 2, 6, 3, 7}));
}
#endif

/// NaN and very low values convert to the lowest integer, so the lower limit
/// can wait until one instruction applies it to four vectors.
class Narrower {
public:
  TUNE_INLINE explicit Narrower(const OutputStage &stage)
      : high(splat(stage.high)),
        zeroPoint(TUNE_MM(set1_epi16)(stage.zeroPoint)),
        low(TUNE_MM(set1_epi8)(stage.lowestByte)) {}

  template <int Count>
  TUNE_INLINE Bytes operator()(const Floats (&values)[Count]) const {
    auto round = [&](int i) {
      return TUNE_MM(cvtps_epi32)(min(high, values[i % Count]));
    };
    auto pair = [&](int i) {
      return TUNE_MM(adds_epi16)(TUNE_MM(packs_epi32)(round(i), round(i + 1)),
                                 zeroPoint);
    };
    return bitCast<Bytes>(reorder(TUNE_MM(max_epu8)(
        TUNE_MM(packus_epi16)(pair(0), pair(Count > 2 ? 2 : 0)), low)));
  }

private:
  Floats high;
  Raw zeroPoint, low;
};

template <int Count>
TUNE_INLINE Bytes saturateToBytes(const Floats (&values)[Count]) {
  auto pair = [&](int i) {
    return TUNE_MM(packs_epi32)(TUNE_MM(cvtps_epi32)(values[i % Count]),
                                TUNE_MM(cvtps_epi32)(values[(i + 1) % Count]));
  };
  return bitCast<Bytes>(reorder(TUNE_MM(packus_epi16)(pair(0), pair(2))));
}

#ifdef TUNE_BASE_ISA
// Given the intrinsics, compilers split vpdpwssd in two and copy the sums.
#ifdef __AVX512F__
#define TUNE_VNNI(name)                                                        \
  __asm__(name " %2, %1, %0" : "+v"(sums) : "v"(input), "v"(weights))
#else
// Without {vex}, the assembler would take the AVX-512 encoding, which these
// CPUs lack. Volatile keeps the order, in which a tile of 4 x 3 just fits the
// registers.
#define TUNE_VNNI(name)                                                        \
  __asm__ volatile("%{vex%} " name " %2, %1, %0"                               \
                   : "+x"(sums)                                                \
                   : "x"(input), "x"(weights))
#endif

template <int Depth>
struct VnniDot {
  using Sums = Ints;
  static constexpr int depth = Depth;
  static constexpr int temporaries = 0;

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    if constexpr (Depth == 2) // NOLINT(bugprone-branch-clone)
      TUNE_VNNI("vpdpwssd");
    else
      TUNE_VNNI("vpdpbusd");
  }
};

using FloatDot = Inherited;
using ShortDot = VnniDot<2>;
using ByteDot = VnniDot<4>;
using PairDot = void;
#else
/// With assembly, or the compiler gathers products before it adds them, and
/// spills.
TUNE_INLINE void accumulate(Ints &sums, Raw products) {
#ifdef __AVX512F__
  __asm__ volatile("vpaddd %1, %0, %0" : "+v"(sums) : "v"(products));
#else
  sums = bitCast<Ints>(_mm256_add_epi32(raw(sums), products));
  __asm__ volatile("" : "+x"(sums));
#endif
}

struct FloatDot {
  using Sums = Floats;
  static constexpr int depth = 1;
  static constexpr int temporaries = 0;

  TUNE_INLINE static void add(Floats &sums, Ints input, Ints weights) {
    sums = TUNE_MM(fmadd_ps)(bitCast<Floats>(input), bitCast<Floats>(weights),
                             sums);
  }
};

struct ShortDot {
  using Sums = Ints;
  static constexpr int depth = 2;
  static constexpr int temporaries = 1;

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    accumulate(sums, TUNE_MM(madd_epi16)(raw(input), raw(weights)));
  }
};

using ByteDot = void;

struct PairDot {
  using Sums = Ints;
  static constexpr int depth = 4;
  static constexpr int temporaries = 2;

  TUNE_INLINE static Shorts multiply(Ints input, Ints weights) {
    return bitCast<Shorts>(TUNE_MM(maddubs_epi16)(raw(input), raw(weights)));
  }

  /// The sums stay in the order written, or the compiler would spill.
  TUNE_INLINE static void addPairs(Shorts &sums, Shorts pairs) {
    sums += pairs;
    __asm__ volatile("" : "+" TUNE_REGISTER(sums));
  }

  TUNE_INLINE static void widen(Ints &sums, Shorts pairs, int16_t factor = 1) {
    accumulate(sums, TUNE_MM(madd_epi16)(bitCast<Raw>(pairs),
                                         TUNE_MM(set1_epi16)(factor)));
  }

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    widen(sums, multiply(input, weights));
  }

  /// The lower half of each word of one, and the upper half of the other.
  TUNE_INLINE static Ints joinHalves(Ints lower, Ints upper) {
    // Or the compiler joins the two in general registers, which is slower.
    __asm__("" : "+" TUNE_REGISTER(lower), "+" TUNE_REGISTER(upper));
#ifdef __AVX512F__
    return (lower & 0xFFFF) | (upper & ~0xFFFF);
#else
    return bitCast<Ints>(_mm256_blend_epi16(raw(lower), raw(upper), 0xAA));
#endif
  }
};
#endif

} // namespace tune::rt::TUNE_ISA

#endif // TUNE_LIB_RUNTIME_KERNELS_X86_PRIMITIVES_H
