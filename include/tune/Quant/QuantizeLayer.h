//===- QuantizeLayer.h - A float layer to an integer one --------*- C++ -*-===//

#ifndef TUNE_QUANT_QUANTIZELAYER_H
#define TUNE_QUANT_QUANTIZELAYER_H

#include "tune/Runtime/Graph.h"

namespace tune::quantization {

/// Gives `layer` an integer precision. The tensors that it reads and writes,
/// constants aside, must already have their final types and parameters.
///
/// Each constant operand is replaced by an integer tensor of its own, appended
/// to `graph`: weights by symmetric i8 with a scale for each output channel, a
/// bias by i32, and any other by u8. A channel's scale is widened until its
/// bias and its largest possible sum fit in 32 bits together. Plain operands
/// stay as they are, and at `cpu:qint8dyn` so does all but the weights.
Status quantizeLayer(rt::Graph &graph, rt::Layer &layer,
                     rt::Precision precision = rt::Precision::QInt8);

} // namespace tune::quantization

#endif // TUNE_QUANT_QUANTIZELAYER_H
