//===- QuantizerPatterns.h - ONNX Runtime's quantizer -----------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_QUANTIZERPATTERNS_H
#define TUNE_LIB_TARGET_ONNX_QUANTIZERPATTERNS_H

namespace onnx {
class GraphProto;
class NodeProto;
} // namespace onnx

namespace tune::importer {

/// Turns each product of a dynamically quantized input back into a float one
/// with quantized weights, and u16 values between QuantizeLinear and
/// DequantizeLinear into i16 ones. The nodes may end up in any order.
void rewriteQuantizerPatterns(onnx::GraphProto &graph);

/// Whether a model with this node has been quantized dynamically.
bool scalesAtRunTime(const onnx::NodeProto &node);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_QUANTIZERPATTERNS_H
