//===- Primitives.h - AVX2 with AVX-VNNI ------------------------*- C++ -*-===//
//
// Portable/Primitives.h says what each name means.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_AVXVNNI_PRIMITIVES_H
#define TUNE_LIB_RUNTIME_KERNELS_AVXVNNI_PRIMITIVES_H

#include "Kernels/Avx2/Common.h"

namespace tune::rt::avxvnni {

using FloatDot = Inherited;

// Assembly, for the same reason as on AVX-512. Without {vex}, the assembler
// would take the AVX-512 encoding, which these CPUs lack. Volatile keeps the
// order, in which a tile of 4 x 3 just fits the registers.
struct ShortDot {
  using Sums = Ints;
  static constexpr int depth = 2;
  static constexpr int temporaries = 0;

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    __asm__ volatile("%{vex%} vpdpwssd %2, %1, %0"
                     : "+x"(sums)
                     : "x"(input), "x"(weights));
  }
};

struct ByteDot {
  using Sums = Ints;
  static constexpr int depth = 4;
  static constexpr int temporaries = 0;

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    __asm__ volatile("%{vex%} vpdpbusd %2, %1, %0"
                     : "+x"(sums)
                     : "x"(input), "x"(weights));
  }
};

using PairDot = void;

} // namespace tune::rt::avxvnni

#endif // TUNE_LIB_RUNTIME_KERNELS_AVXVNNI_PRIMITIVES_H
