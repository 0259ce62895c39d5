//===- Primitives.h - AVX-512 with VNNI -------------------------*- C++ -*-===//
//
// Portable/Primitives.h says what each name means.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_AVX512VNNI_PRIMITIVES_H
#define TUNE_LIB_RUNTIME_KERNELS_AVX512VNNI_PRIMITIVES_H

#include "Kernels/Avx512/Common.h"

namespace tune::rt::avx512vnni {

using FloatDot = Inherited;

// Given the intrinsics, compilers split vpdpwssd in two and copy the sums.
struct ShortDot {
  using Sums = Ints;
  static constexpr int depth = 2;
  static constexpr int temporaries = 0;

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(input), "v"(weights));
  }
};

struct ByteDot {
  using Sums = Ints;
  static constexpr int depth = 4;
  static constexpr int temporaries = 0;

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(input), "v"(weights));
  }
};

using PairDot = void;

} // namespace tune::rt::avx512vnni

#endif // TUNE_LIB_RUNTIME_KERNELS_AVX512VNNI_PRIMITIVES_H
