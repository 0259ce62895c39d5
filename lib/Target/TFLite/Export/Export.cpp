//===- Export.cpp - The tune dialect to TFLite and circle -----------------===//

#include "tune/Target/TFLite/Export.h"

#include "Exporter.h"

#include "tune/Bridge/Export.h"
#include "tune/Support/File.h"

namespace tune {

Result<std::string> encodeTFLite(const rt::Graph &graph,
                                 tuning::ExportTarget target) {
  tflite::Exporter exporter(graph, target);
  TUNE_TRY(exporter.run());
  return exporter.graph.serialize(target == tuning::ExportTarget::One);
}

Status checkTFLiteExport(mlir::ModuleOp module, tuning::ExportTarget target) {
  return withExportedGraph(
      module, tflite::nameFormat(target), /*convertsPorts=*/false,
      [&](const EntryPoint &entry) {
        return tflite::Exporter(entry.getGraph(), target).run();
      });
}

Status exportTFLite(mlir::ModuleOp module, const std::string &path,
                    tuning::ExportTarget target) {
  return withExportedGraph(
      module, tflite::nameFormat(target), /*convertsPorts=*/true,
      [&](const EntryPoint &entry) -> Status {
        auto isInteger = [](const rt::Layer &layer) {
          return layer.precision != rt::Precision::F32 &&
                 !tuning::isConversion(layer);
        };
        if (entry.getExportTarget() != target &&
            llvm::any_of(entry.getGraph().layers, isInteger))
          return makeError("the model was quantized for ",
                           describe(entry.getExportTarget()),
                           "; for an export to ", tflite::nameFormat(target),
                           ", tune it with the target ", toString(target));
        Result<std::string> bytes = encodeTFLite(entry.getGraph(), target);
        TUNE_TRY(bytes);
        return writeFile(path, *bytes);
      });
}

} // namespace tune
