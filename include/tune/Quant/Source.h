//===- Source.h - The quantization that a model came with -------*- C++ -*-===//
//
// A quantized model is imported as a float graph that carries the source's
// parameters. Its constants lie exactly on their grids, so that their integers
// can be had back. That is checked wherever parameters are used: a rewrite that
// changes a constant leaves a float layer, never wrong integers.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_QUANT_SOURCE_H
#define TUNE_QUANT_SOURCE_H

#include "tune/Runtime/Tensor.h"

#include <optional>

namespace tune::quantization {

/// The parameters of a layer's constants.
struct SourceConstants {
  /// For i8; empty if the weights were float.
  rt::Quantization weights;
  /// The stored bias, if it has too many digits to survive as f32.
  std::vector<int32_t> bias;
  /// For u8, in no order. A constant takes the first on whose grid it lies.
  std::vector<rt::Quantization> others;
  /// Whether the source scales the layer's input at run time.
  bool isDynamic = false;
  /// If not 0, the weights came in blocks, and ours of so many bits hold them.
  int64_t blockBits = 0;
};

struct Interval {
  float min = 0;
  float max = 0;
};

/// What the source says about a computed tensor and the layer that writes it.
struct SourceTensor {
  /// For u8; empty if the tensor was float.
  rt::Quantization parameters;
  /// A range that another tool recorded. It clamps nothing.
  std::optional<Interval> range;
  SourceConstants constants;
};

/// The real values of the ends of `type`, which is u8, i8 or i16.
Interval representableRange(const rt::Quantization &parameters,
                            rt::ElementType type = rt::ElementType::U8);

/// Whether quantizing to `tensor` saturates at least as tightly as `clamp`.
bool impliesClamp(const rt::Tensor &tensor, Interval clamp);

/// The u8 or i8 tensor that gives exactly the f32 constant `real`, if any.
std::optional<rt::Tensor> recoverIntegers(const rt::Tensor &real,
                                          rt::ElementType type,
                                          const rt::Quantization &parameters);

} // namespace tune::quantization

#endif // TUNE_QUANT_SOURCE_H
