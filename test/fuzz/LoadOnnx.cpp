//===- LoadOnnx.cpp - The ONNX importer, up to where MLIR begins ----------===//

#include "Harness.h"

#include "Target/ONNX/ModelReader.h"
#include "tune/Target/Import/OpenAxes.h"

namespace tune::fuzz {

Result<rt::Model> loadOnnx(std::string_view bytes) {
  // No such folder exists, so external data is never found.
  const std::string path = "/nonexistent/model.onnx";
  importer::ShapeRequest request;
  TUNE_ASSIGN(imported, importer::readWithOpenAxes(
                            path, request, true, [&](const auto &own) {
                              return importer::readModel(path, bytes, own);
                            }));
  return rt::Model{{std::move(imported.graph)}};
}

} // namespace tune::fuzz
