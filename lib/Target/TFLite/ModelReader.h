//===- ModelReader.h - A TFLite or circle model as a graph ------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_TFLITE_MODELREADER_H
#define TUNE_LIB_TARGET_TFLITE_MODELREADER_H

#include "ModelFile.h"
#include "tune/Target/Import/Cut.h"
#include "tune/Target/Import/GraphBuilder.h"
#include "tune/Target/Import/InputShapes.h"

namespace tune::tflite {

/// An input of the source, or the output of an op that was imported.
struct Activation {
  int32_t tensor;
  /// A constant if it was folded.
  importer::Value value;
};

struct ImportedModel {
  importer::ImportedGraph graph;
  /// Those of the first graph.
  std::vector<Activation> activations;
  bool callsSubgraphs = false;
};

/// One attempt if the request has a tracer, and else a whole import with no
/// open axis. Errors name the file.
Result<ImportedModel> readModel(const ModelFile &file,
                                const importer::ShapeRequest &request,
                                const Cut &cut = {});

} // namespace tune::tflite

#endif // TUNE_LIB_TARGET_TFLITE_MODELREADER_H
