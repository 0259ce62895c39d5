//===- TransformLayer.h - Weights that make up for an input transform -*- C++
//-*-===//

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

} // namespace tune::quantization

#endif // TUNE_QUANT_TRANSFORMLAYER_H
