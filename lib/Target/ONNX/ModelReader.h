//===- ModelReader.h - An ONNX file as a graph of layers --------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_MODELREADER_H
#define TUNE_LIB_TARGET_ONNX_MODELREADER_H

#include "tune/Target/Import/GraphBuilder.h"
#include "tune/Target/Import/InputShapes.h"

namespace tune::importer {

/// Errors name the file.
Result<ImportedGraph> readModel(const std::string &path,
                                const ShapeMap &inputShapes,
                                const SampleShapes &sampleShapes,
                                const DimSizes &dims);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_MODELREADER_H
