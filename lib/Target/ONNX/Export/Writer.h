//===- Writer.h - An ONNX graph as files ------------------------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_EXPORT_WRITER_H
#define TUNE_LIB_TARGET_ONNX_EXPORT_WRITER_H

#include "OnnxGraph.h"

namespace tune::exporter {

/// Large constants go to `dataPath`, which lies beside `path`, if `external` is
/// set or if the model would pass protobuf's limit.
Status writeModel(const OnnxGraph &graph, const std::string &path,
                  const std::string &dataPath, bool external);

} // namespace tune::exporter

#endif // TUNE_LIB_TARGET_ONNX_EXPORT_WRITER_H
