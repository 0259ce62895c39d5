//===- QuantizeLayer.h - A float layer to an integer one --------*- C++ -*-===//

#ifndef TUNE_QUANT_QUANTIZELAYER_H
#define TUNE_QUANT_QUANTIZELAYER_H

#include "tune/Quant/Parameters.h"
#include "tune/Runtime/Graph.h"

namespace tune::quantization {

/// Without VNNI, x86 sums pairs of u8 x i8 products in 16 bits, with
/// saturation. Weights up to this magnitude cannot reach it.
constexpr int largestSafeWeight = INT16_MAX / (2 * UINT8_MAX);

/// Whether ONNX Runtime gives such products to the QDQ form of `layer`: a
/// `cpu:qint8` matmul, or a conv that it fuses, unless that is depthwise.
bool canSaturate(const rt::Graph &graph, const rt::Layer &layer);

/// The largest magnitude of the i8 weights of `layer`, which has its precision.
/// `weightBits` is 8, or 7 to narrow those that canSaturate().
int largestWeight(const rt::Graph &graph, const rt::Layer &layer,
                  int weightBits);

/// Gives `layer` an integer precision. The tensors that it reads and writes,
/// constants aside, must already have their final types and parameters.
///
/// Each constant operand is replaced by a tensor of its own, of the precision's
/// type for it, appended to `graph`. Weights are symmetric. A channel's scale
/// is widened until its bias and its largest possible sum fit together. Plain
/// operands stay as they are, and at `cpu:qint8dyn` so does all but the
/// weights. `importance` is for quantizeBlocks(). No new scale is below
/// `leastScale`.
Status quantizeLayer(rt::Graph &graph, rt::Layer &layer,
                     rt::Precision precision = rt::Precision::QInt8,
                     Granularity granularity = Granularity::Channel,
                     int weightBits = 8, std::span<const float> importance = {},
                     float leastScale = minScale);

} // namespace tune::quantization

#endif // TUNE_QUANT_QUANTIZELAYER_H
