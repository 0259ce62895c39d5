//===- Import.cpp - ONNX to the tune dialect ------------------------------===//

#include "tune/Target/ONNX/Import.h"

#include "ModelReader.h"
#include "tune/Support/Limits.h"
#include "tune/Target/Import/EmitModule.h"
#include "tune/Target/Import/FirstAxes.h"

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
  auto read = [&](const auto &...sizes) {
    return importer::readModel(path.str(), piped ? *piped : options.bytes,
                               sizes...);
  };
  return importer::emitEntries(
      context, options.dims, [&](const DimSizes &dims) {
        return importer::readTellingLengths(path.str(), options.inputShapes,
                                            options.sampleShapes, dims, read);
      });
}
