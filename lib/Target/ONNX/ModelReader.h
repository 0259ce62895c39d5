//===- ModelReader.h - An ONNX file as a graph of layers --------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_MODELREADER_H
#define TUNE_LIB_TARGET_ONNX_MODELREADER_H

#include "tune/Target/Import/Cut.h"
#include "tune/Target/Import/GraphBuilder.h"
#include "tune/Target/Import/InputShapes.h"

namespace tune::importer {

/// Reads the file unless it is given its `bytes`. Errors name it.
Result<ImportedGraph> readModel(const std::string &path,
                                std::optional<std::string_view> bytes,
                                const ShapeRequest &request,
                                const Cut &cut = {});

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_MODELREADER_H
