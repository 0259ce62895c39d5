//===- Vector.h - Vector types for the current instruction set --*- C++ -*-===//
//
// Every source file in this folder is compiled once for each instruction set,
// into the namespace TUNE_ISA, with that set's Primitives.h on its include
// path. They call no inline function from outside that namespace.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_VECTOR_H
#define TUNE_LIB_RUNTIME_KERNELS_VECTOR_H

#include "Kernels/Table.h"

#define TUNE_NOINLINE [[gnu::noinline]]

// A register tile stays in registers only if the loops and calls over it
// vanish.
#ifdef TUNE_KEEP_LOOPS
#define TUNE_INLINE inline
#define TUNE_UNROLL
#else
#define TUNE_INLINE [[gnu::always_inline]] inline
#define TUNE_UNROLL _Pragma("GCC unroll 32")
#endif

// GCC unrolls no loop of unknown length unless it is asked to.
#ifdef __clang__
#define TUNE_NO_UNROLL _Pragma("nounroll")
#else
#define TUNE_NO_UNROLL
#endif

namespace tune::rt::TUNE_ISA {

constexpr int vectorBytes = TUNE_VECTOR_BYTES;
constexpr int lanes = vectorBytes / wordBytes;

using Floats = float __attribute__((vector_size(vectorBytes)));
using Ints = int32_t __attribute__((vector_size(vectorBytes)));
using UInts = uint32_t __attribute__((vector_size(vectorBytes)));
using Shorts = int16_t __attribute__((vector_size(vectorBytes)));
using Bytes = uint8_t __attribute__((vector_size(vectorBytes)));
/// One byte for each lane.
using LaneBytes = uint8_t __attribute__((vector_size(lanes)));
using LaneShorts = int16_t __attribute__((vector_size(2 * lanes)));

template <typename T>
TUNE_INLINE T load(const void *from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
TUNE_INLINE void store(void *to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <typename To, typename From>
TUNE_INLINE To bitCast(From value) {
  return __builtin_bit_cast(To, value);
}

TUNE_INLINE Ints splat(int32_t value) { return Ints{} + value; }
TUNE_INLINE Floats splat(float value) {
  return bitCast<Floats>(splat(bitCast<int32_t>(value)));
}

TUNE_INLINE Floats toFloats(Ints values) {
  return __builtin_convertvector(values, Floats);
}

TUNE_INLINE Ints isNan(Floats values) {
  return values != values; // NOLINT(misc-redundant-expression)
}

/// a * b + c, rounded once.
TUNE_INLINE Floats multiplyAdd(Floats a, Floats b, Floats c) {
#if !defined(__FMA__) && !defined(__ARM_FEATURE_FMA)
  // The product is exact in f64. Rounding the sum twice changes the last bit of
  // one result in 2^29, and is far quicker than the library's exact way.
  using Doubles = double __attribute__((vector_size(2 * vectorBytes)));
  return __builtin_convertvector(__builtin_convertvector(a, Doubles) *
                                         __builtin_convertvector(b, Doubles) +
                                     __builtin_convertvector(c, Doubles),
                                 Floats);
#elif defined(__clang__)
  return __builtin_elementwise_fma(a, b, c);
#else
  for (int i = 0; i < lanes; ++i)
    c[i] = __builtin_fmaf(a[i], b[i], c[i]);
  return c;
#endif
}

/// Both give `b` if either is NaN.
template <typename T>
TUNE_INLINE T min(T a, T b) {
  return a < b ? a : b;
}
template <typename T>
TUNE_INLINE T max(T a, T b) {
  return a > b ? a : b;
}

/// In place of a kind of product: the base instruction set's kernels serve.
struct Inherited {};

/// False for void, Inherited, and what derives from that.
template <typename Dot>
constexpr bool hasKernels = requires { Dot::depth; };

template <typename Dot>
constexpr int inputOffsetOf = 0;
template <typename Dot>
  requires requires { Dot::inputOffset; }
constexpr int inputOffsetOf<Dot> = Dot::inputOffset;

template <int Value>
struct Constant {
  static constexpr int value = Value;
};

/// Calls `body(Constant<value>())` for a value from 1 to `Most`.
template <int Most, typename Body>
TUNE_INLINE void withConstant(int64_t value, const Body &body) {
  if constexpr (Most > 1) {
    if (value < Most)
      return withConstant<Most - 1>(value, body);
  }
  body(Constant<Most>());
}

/// `count` rows as tiles of at most `most`, none much shorter than the others:
/// `tall` tiles of `rows`, then `low` tiles of one row less.
struct Tiling {
  int64_t rows, tall, low;

  TUNE_INLINE Tiling(int64_t count, int64_t most) {
    int64_t tiles = (count + most - 1) / most;
    rows = (count + tiles - 1) / tiles;
    low = rows * tiles - count;
    tall = tiles - low;
  }
};

/// Calls `body(Constant<rows>, first row, tiles)` for each height of tile.
template <int Most, typename Body>
TUNE_INLINE void forEachHeight(const Tiling &tiling, const Body &body) {
  withConstant<Most>(tiling.rows,
                     [&](auto rows) { body(rows, 0, tiling.tall); });
  if (tiling.low > 0)
    withConstant<Most>(tiling.rows - 1, [&](auto rows) {
      body(rows, tiling.tall * tiling.rows, tiling.low);
    });
}

} // namespace tune::rt::TUNE_ISA

#endif // TUNE_LIB_RUNTIME_KERNELS_VECTOR_H
