//===- LoadTFLite.cpp - The TFLite importer, up to where MLIR begins ------===//

#include "Harness.h"

#include "Target/TFLite/ModelReader.h"
#include "tune/Support/MemoryFile.h"

namespace tune::fuzz {

Result<rt::Model> loadTFLite(std::string_view bytes) {
  MemoryFile memory("model.tflite", std::string(bytes));
  TUNE_ASSIGN(file, tflite::ModelFile::open(memory.path));
  TUNE_ASSIGN(imported, tflite::readModel(file, {}));
  return rt::Model{{std::move(imported.graph.graph)}};
}

} // namespace tune::fuzz
