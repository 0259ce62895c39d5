//===- Exponential.h - Powers of two, several vectors at once ---*- C++ -*-===//
//
// A polynomial is one long chain of dependent operations. A batch takes a few
// vectors through it side by side, which keeps the multipliers busy.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_EXPONENTIAL_H
#define TUNE_LIB_RUNTIME_KERNELS_EXPONENTIAL_H

#include "Kernels/Vector.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared here
#define TUNE_FOR_BATCH(index)                                                  \
  TUNE_UNROLL for (int index = 0; index < Count; ++index)
// NOLINTEND(bugprone-macro-parentheses)

namespace tune::rt::TUNE_ISA {

constexpr int batchVectors = 4;
constexpr float log2OfE = 1.44269504F;
/// Adding this rounds to a whole number, which lands in the last bits.
constexpr float roundingShift = 12582912.0F;

/// Horner's rule, from the highest power down. `to` may be `x`.
template <int Count, typename... Rest>
TUNE_INLINE void polynomial(Floats (&to)[Count], const Floats (&x)[Count],
                            float first, Rest... rest) {
  Floats sums[Count];
  TUNE_FOR_BATCH(i) sums[i] = splat(first);
  const float coefficients[] = {rest...};
  TUNE_UNROLL
  for (float coefficient : coefficients) {
    TUNE_FOR_BATCH(i) {
      sums[i] = multiplyAdd(sums[i], x[i], splat(coefficient));
#ifdef __AVX2__
      // Or the compiler saves registers by finishing one chain after another.
      __asm__ volatile("" : "+v"(sums[i]));
#endif
    }
  }
  TUNE_FOR_BATCH(i) to[i] = sums[i];
}

/// 2 to the power of each value, from -0.5 to 0.5.
template <bool Coarse, int Count>
TUNE_INLINE void raiseTwoNearZero(Floats (&values)[Count]) {
  if constexpr (Coarse)
    polynomial(values, values, 0.00958287326F, 0.0559064813F, 0.240240986F,
               0.693124187F, 1.0F);
  else
    polynomial(values, values, 0.00132647423F, 0.00967151798F, 0.0555073376F,
               0.24022242F, 0.693146978F, 1.0F);
}

/// Replaces each value, from -127 to 128, by 2 to that power; the limits give 0
/// and infinity. The relative error is 2e-7, or 3e-6 if `Coarse`.
template <bool Coarse = false, int Count>
TUNE_INLINE void raiseTwo(Floats (&values)[Count]) {
  // With the bias of an f32's exponent.
  constexpr float shift = roundingShift + 127;
  Floats wholes[Count];
  TUNE_FOR_BATCH(i) {
    wholes[i] = values[i] + shift;
    values[i] -= wholes[i] - shift;
  }
  raiseTwoNearZero<Coarse>(values);
  TUNE_FOR_BATCH(i)
  values[i] *= bitCast<Floats>(bitCast<UInts>(wholes[i]) << 23);
}

} // namespace tune::rt::TUNE_ISA

#endif // TUNE_LIB_RUNTIME_KERNELS_EXPONENTIAL_H
