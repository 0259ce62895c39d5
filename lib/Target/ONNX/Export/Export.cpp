//===- Export.cpp - The tune dialect to QDQ ONNX --------------------------===//

#include "tune/Target/ONNX/Export.h"

#include "Exporter.h"
#include "Writer.h"

#include "tune/Bridge/Export.h"

using namespace mlir;
using namespace tune;

Status tune::exportOnnx(ModuleOp module, const std::string &path,
                        const OnnxExportOptions &options) {
  return withExportedGraph(module, "ONNX", /*convertsPorts=*/true,
                           [&](const EntryPoint &entry) -> Status {
                             Result<exporter::OnnxGraph> graph =
                                 exporter::translate(entry.getGraph());
                             TUNE_TRY(graph);
                             return exporter::writeModel(*graph, path,
                                                         externalDataPath(path),
                                                         options.externalData);
                           });
}
