//===- QuantizeLayer.h - A float layer to an integer one --------*- C++ -*-===//

#ifndef TUNE_QUANT_QUANTIZELAYER_H
#define TUNE_QUANT_QUANTIZELAYER_H

#include "tune/Quant/Parameters.h"
#include "tune/Runtime/Graph.h"

namespace tune::quantization {

/// Gives `layer` an integer precision. The tensors that it reads and writes,
/// constants aside, must already have their final types and parameters.
///
/// Each constant operand is replaced by a tensor of its own, of the precision's
/// type for it, appended to `graph`. Weights are symmetric. A channel's scale
/// is widened until its bias and its largest possible sum fit together. Plain
/// operands stay as they are, and at `cpu:qint8dyn` so does all but the
/// weights.
Status quantizeLayer(rt::Graph &graph, rt::Layer &layer,
                     rt::Precision precision = rt::Precision::QInt8,
                     Granularity granularity = Granularity::Channel);

} // namespace tune::quantization

#endif // TUNE_QUANT_QUANTIZELAYER_H
