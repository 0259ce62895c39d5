//===- TransformLayer.h - Weights made ready for quantization ---*- C++ -*-===//

#ifndef TUNE_QUANT_TRANSFORMLAYER_H
#define TUNE_QUANT_TRANSFORMLAYER_H

#include "tune/Runtime/Graph.h"

namespace tune::quantization {

/// One output channel's weights, for inputs that have been through `transform`.
/// Gives what its bias must gain.
double transformWeights(const InputTransform &transform, std::span<float> row);
/// The inverse, but for rounding errors.
void restoreWeights(const InputTransform &transform, std::span<float> row);

/// Gives a float matmul or 1x1 conv this transform, with new weights and a new
/// bias that keep its function. It must then be quantized at a precision that
/// scales rows.
Status transformLayer(rt::Graph &graph, rt::Layer &layer,
                      const InputTransform &transform);

/// A choice of i8 weights other than the nearest, with a scale for each
/// channel. Each list has the choice for 8 bits, and then that for 7.
struct Rounding {
  static constexpr int largestWeights[] = {INT8_MAX, INT8_MAX / 2};

  /// For each weight, an i8 count of steps from the nearest.
  rt::Tensor steps;
  /// For each output channel, what keeps its mean.
  std::vector<float> biasChange;
};

/// Moves a float layer's weights, so that quantizing them gives that choice.
Status moveWeights(rt::Graph &graph, rt::Layer &layer, const Rounding &rounding,
                   bool isNarrow);

} // namespace tune::quantization

#endif // TUNE_QUANT_TRANSFORMLAYER_H
