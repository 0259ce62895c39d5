//===- LoadOnnx.cpp - The ONNX importer, up to where MLIR begins ----------===//

#include "Harness.h"

#include "Target/ONNX/ModelReader.h"
#include "tune/Support/MemoryFile.h"

namespace tune::fuzz {

Result<rt::Model> loadOnnx(std::string_view bytes) {
  // No such folder exists, so external data is never found.
  MemoryFile file("/nonexistent/model.onnx", std::string(bytes));
  TUNE_ASSIGN(imported, importer::readModel(file.path, {}, {}, {}));
  return rt::Model{{std::move(imported.graph)}};
}

} // namespace tune::fuzz
