//===- TensorReader.h - Constants of an ONNX file ---------------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_TENSORREADER_H
#define TUNE_LIB_TARGET_ONNX_TENSORREADER_H

#include "tune/Target/Import/Value.h"

#include <map>

namespace onnx {
class TensorProto;
} // namespace onnx

namespace tune::importer {

/// Converts a TensorProto.DataType. Floats of 16 bits become f32.
Result<rt::ElementType> toElementType(int64_t dataType);

/// The files of one model's external data.
struct ExternalFiles {
  /// They must lie in this file's folder.
  std::string modelPath;
  std::map<std::string, uint64_t> bytesRead;
};

/// Reads a tensor, taking its raw data out of `proto`.
Result<Value> takeTensor(onnx::TensorProto &proto, ExternalFiles &files);

/// Whether its type is INT4 or UINT4, which takeTensor() refuses.
bool holdsNibbles(const onnx::TensorProto &proto);

/// Reads such a tensor as i16.
Result<Value> takeNibbles(onnx::TensorProto &proto, ExternalFiles &files);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_TENSORREADER_H
