//===- LongSum.h - Sums of very many floats ---------------------*- C++ -*-===//
//
// Each addition in f32 may be off by 2^-24 of the sum so far, and like values
// are all off in one direction. So long sums are taken in blocks, which add up
// in f64.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_LONGSUM_H
#define TUNE_LIB_RUNTIME_KERNELS_LONGSUM_H

#include "Kernels/Vector.h"

namespace tune::rt::TUNE_ISA {

/// The additions to each lane in a block.
constexpr int64_t blockTerms = 256;

class LongSum {
public:
  TUNE_INLINE void add(Floats block) {
    total += __builtin_convertvector(block, Doubles);
  }
  TUNE_INLINE Floats rounded() const {
    return __builtin_convertvector(total, Floats);
  }

private:
  using Doubles = double __attribute__((vector_size(2 * vectorBytes)));
  Doubles total = {};
};

} // namespace tune::rt::TUNE_ISA

#endif // TUNE_LIB_RUNTIME_KERNELS_LONGSUM_H
