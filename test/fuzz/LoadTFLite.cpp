//===- LoadTFLite.cpp - The TFLite importer, up to where MLIR begins ------===//

#include "Harness.h"

#include "Target/TFLite/ModelReader.h"
#include "tune/Target/Import/OpenAxes.h"

namespace tune::fuzz {

Result<rt::Model> loadTFLite(std::string_view bytes) {
  TUNE_ASSIGN(file, tflite::ModelFile::open("model.tflite", bytes));
  importer::ShapeRequest request;
  TUNE_ASSIGN(imported,
              importer::readWithOpenAxes(
                  file.path(), request, true,
                  [&](const auto &own) -> Result<importer::ImportedGraph> {
                    TUNE_ASSIGN(model, tflite::readModel(file, own));
                    return std::move(model.graph);
                  }));
  return rt::Model{{std::move(imported.graph)}};
}

} // namespace tune::fuzz
