//===- TensorReader.h - Constants of an ONNX file ---------------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_TENSORREADER_H
#define TUNE_LIB_TARGET_ONNX_TENSORREADER_H

#include "Value.h"

namespace onnx {
class TensorProto;
} // namespace onnx

namespace tune::importer {

/// TensorProto.DataType.DOUBLE, for files without protobuf.
constexpr int64_t doubleDataType = 11;

/// Converts a TensorProto.DataType. Floats of 16 to 64 bits all become f32.
Result<rt::ElementType> toElementType(int64_t dataType);

/// Reads a tensor, taking its raw data out of `proto`. External data must lie
/// in the folder of the file at `modelPath`.
Result<Value> takeTensor(onnx::TensorProto &proto,
                         const std::string &modelPath);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_TENSORREADER_H
