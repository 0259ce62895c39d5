//===- LoadTFLite.cpp - The TFLite importer, up to where MLIR begins ------===//

#include "Harness.h"

#include "Target/TFLite/ModelReader.h"

namespace tune::fuzz {

Result<rt::Model> loadTFLite(std::string_view bytes) {
  TUNE_ASSIGN(file, tflite::ModelFile::open("model.tflite", bytes));
  TUNE_ASSIGN(imported, tflite::readModel(file, {}));
  return rt::Model{{std::move(imported.graph.graph)}};
}

} // namespace tune::fuzz
