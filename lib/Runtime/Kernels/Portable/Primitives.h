//===- Primitives.h - Plain C++ on 16-byte vectors --------------*- C++ -*-===//
//
// Every instruction set defines these names; this is what they mean.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_PORTABLE_PRIMITIVES_H
#define TUNE_LIB_RUNTIME_KERNELS_PORTABLE_PRIMITIVES_H

#include "Kernels/PartialByCopy.h"

namespace tune::rt::portable {

constexpr int registers = 16;

/// A kind of product. add() adds to each lane of `sums` the products of the
/// elements in that lane's word of `input` and of `weights`. Integer sums wrap.
///
/// It may also have `inputOffset` and arrangeRun(), as in DotKernels, and its
/// own inner loop for matrix products: addRuns(), for up to tileRows() rows.
struct FloatDot {
  using Sums = Floats;
  static constexpr int depth = 1;
  /// Registers that add() needs besides its operands.
  static constexpr int temporaries = 1;

  TUNE_INLINE static void add(Floats &sums, Ints input, Ints weights) {
    sums += bitCast<Floats>(input) * bitCast<Floats>(weights);
  }
};

struct ShortDot {
  using Sums = Ints;
  static constexpr int depth = 2;
  static constexpr int temporaries = 1;

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    using Wide = int32_t __attribute__((vector_size(2 * vectorBytes)));
    Wide products = __builtin_convertvector(bitCast<Shorts>(input), Wide) *
                    __builtin_convertvector(bitCast<Shorts>(weights), Wide);
    Ints pairs = __builtin_shufflevector(products, products, 0, 2, 4, 6) +
                 __builtin_shufflevector(products, products, 1, 3, 5, 7);
    sums = bitCast<Ints>(bitCast<UInts>(sums) + bitCast<UInts>(pairs));
  }
};

/// u8 inputs times i8 weights, four to a word; void where that is no faster.
using ByteDot = void;
/// The same, but exact only if each pair of products has a sum that fits i16.
using PairDot = void;

TUNE_INLINE Ints widenLanes(LaneBytes bytes) {
  return __builtin_convertvector(bytes, Ints);
}

/// Limits values to `low`..`high`, where NaN counts as `low`, rounds them with
/// ties to even, and adds `zeroPoint`, which brings them into 0..255.
class Narrower {
public:
  TUNE_INLINE explicit Narrower(const OutputStage &stage)
      : low(splat(stage.low)), high(splat(stage.high)),
        zeroPoint(stage.zeroPoint) {}

  /// The bytes after those of the `Count` vectors are unspecified.
  template <int Count>
  TUNE_INLINE Bytes operator()(const Floats (&values)[Count]) const {
    // At this magnitude, the last bit of an f32 is worth 1.
    Floats shift = splat(12582912.0F);
    LaneBytes parts[4] = {};
    TUNE_UNROLL
    for (int i = 0; i < Count; ++i) {
      Floats shifted = min(max(values[i], low), high) + shift;
      parts[i] = __builtin_convertvector(bitCast<Ints>(shifted) + zeroPoint,
                                         LaneBytes);
    }
    return load<Bytes>(parts);
  }

private:
  Floats low, high;
  int32_t zeroPoint;
};

/// A Narrower to 0..255, for values below 2^15.
template <int Count>
TUNE_INLINE Bytes saturateToBytes(const Floats (&values)[Count]) {
  return Narrower({.high = 255})(values);
}

} // namespace tune::rt::portable

#endif // TUNE_LIB_RUNTIME_KERNELS_PORTABLE_PRIMITIVES_H
