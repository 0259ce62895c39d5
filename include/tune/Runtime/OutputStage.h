//===- OutputStage.h - The last operations of every layer -------*- C++ -*-===//
//
// A layer first computes an f32 value v in steps of its result's scale (1 for
// an f32 result). Then, each operation rounding to f32 on its own:
//
//   hard_swish     v = v * min(max(v * slope + 0.5, 0), 1)
//   hard_sigmoid   v = v * slope + offset
//   leaky_relu     v = v < 0 ? v * slope : v
//   smooth curves  v = f(v * step) * inverseStep, with f as in Curves.cpp
//   with factors   v = min(max(v, innerLow), innerHigh) * factor[channel]
//   always         v = min(max(v, low), high)
//   integers       store roundToEven(v) + zeroPoint
//
// A NaN stays NaN in an f32 result and becomes `low` in any other.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_RUNTIME_OUTPUTSTAGE_H
#define TUNE_RUNTIME_OUTPUTSTAGE_H

#include <cstdint>

namespace tune::rt {

/// The element types that kernels compute on.
enum class Element : uint8_t { U8, F32, I16, I8 };

struct OutputStage {
  enum Curve : uint8_t {
    Straight,
    HardSwish,
    HardSigmoid,
    LeakyRelu,
    Sigmoid,
    Tanh,
    Silu,
    Gelu,
    GeluTanh
  };

  Curve curve;
  Element writes;
  float slope, offset;
  float step, inverseStep;
  float low, high;
  /// With output factors, the activation's limits, which come before them.
  float innerLow, innerHigh;
  int32_t zeroPoint;
  /// What `low` is stored as in u8.
  uint8_t lowestByte;
};

} // namespace tune::rt

#endif // TUNE_RUNTIME_OUTPUTSTAGE_H
