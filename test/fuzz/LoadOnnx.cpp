//===- LoadOnnx.cpp - The ONNX importer, up to where MLIR begins ----------===//

#include "Harness.h"

#include "Target/ONNX/ModelReader.h"

namespace tune::fuzz {

Result<rt::Model> loadOnnx(std::string_view bytes) {
  // No such folder exists, so external data is never found.
  TUNE_ASSIGN(imported, importer::readModel("/nonexistent/model.onnx", bytes,
                                            {}, {}, {}));
  return rt::Model{{std::move(imported.graph)}};
}

} // namespace tune::fuzz
