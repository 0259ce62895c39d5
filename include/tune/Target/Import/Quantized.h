//===- Quantized.h - Quantized tensors of the source ------------*- C++ -*-===//
//
// A quantized model becomes a float graph. An importer passes each quantized
// input and constant through dequantize(), each layer's result through
// markQuantized(), and each quantized output through quantize(). These add
// helpers, so set the builder's target first.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TARGET_IMPORT_QUANTIZED_H
#define TUNE_TARGET_IMPORT_QUANTIZED_H

#include "tune/Target/Import/GraphBuilder.h"

namespace tune::importer {

/// real = scale * (stored - zero point), as the source's file has it.
struct SourceParameters {
  rt::ElementType type = rt::ElementType::U8;
  /// One, or one for each index of `axis`.
  std::vector<float> scales;
  /// One, or one for each scale.
  Ints zeroPoints = {0};
  int64_t axis = 0;

  bool operator==(const SourceParameters &) const = default;
};

/// The real values of integers of `parameters.type`. A constant remembers its
/// parameters through transposes and reshapes, and hands them to the layer that
/// reads it. A computed tensor comes back marked.
Result<Value> dequantize(GraphBuilder &builder, const Value &stored,
                         const SourceParameters &parameters);

/// The integers for f32 values: rounded with ties to even, and saturated.
Result<Value> quantize(GraphBuilder &builder, const Value &real,
                       const SourceParameters &parameters);

/// `real` as a tensor that the source stores with `parameters`. With 8 bits and
/// one scale it is clamped and carries them; others are rounded in float.
Result<Value> markQuantized(GraphBuilder &builder, const Value &real,
                            const SourceParameters &parameters);

/// Marks `real` and quantizes it, for a format whose ops pass integers on. If
/// dequantize() gets the result with the same parameters, it gives the marked
/// tensor back, and the layers that compute the integers may go unread.
Result<Value> store(GraphBuilder &builder, const Value &real,
                    const SourceParameters &parameters);

/// Applies `function`, which gives values between those that it reads, to
/// integers: to what they stand for if they are from store(), and else to their
/// own values. Its results are rounded to such integers again.
Result<Value>
blendIntegers(GraphBuilder &builder, const Value &stored,
              const std::function<Result<Value>(const Value &)> &function);

/// If `layer` only moves or clips integers from store(), does the same to the
/// tensor that they stand for, so that `result` is again such integers.
Status carryRounding(GraphBuilder &builder, const rt::Layer &layer,
                     const Operands &operands, Value &result);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_QUANTIZED_H
