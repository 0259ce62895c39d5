//===- Import.cpp - ONNX to the tune dialect ------------------------------===//

#include "tune/Target/ONNX/Import.h"

#include "ModelReader.h"
#include "tune/Support/Limits.h"
#include "tune/Target/Import/EmitModule.h"

#include <filesystem>

using namespace mlir;
using namespace tune;

OwningOpRef<ModuleOp> tune::importOnnx(StringRef path, MLIRContext *context,
                                       const ImportOptions &options) {
  // The model may be read several times, which a pipe does not allow.
  std::optional<std::string> piped;
  if (std::error_code missing;
      !options.bytes && std::filesystem::is_fifo(path.str(), missing)) {
    auto bytes = limits::readFileUpTo(path.str(), limits::maxOnnxBytes);
    if (!bytes)
      return importer::emitModule(context, bytes.error());
    piped = std::move(*bytes);
  }
  return importer::emitEntries(
      context, path.str(), options, [&](const importer::ShapeRequest &request) {
        return importer::readModel(path.str(), piped ? *piped : options.bytes,
                                   request, options.cut);
      });
}
