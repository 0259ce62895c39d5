//===- Import.cpp - ONNX to the tune dialect ------------------------------===//

#include "tune/Target/ONNX/Import.h"

#include "ModelReader.h"
#include "tune/Support/Limits.h"
#include "tune/Target/Import/EmitModule.h"
#include "tune/Target/Import/FirstAxes.h"

#include <filesystem>

using namespace mlir;
using namespace tune;

Status tune::addInputShape(ImportOptions &options, StringRef argument) {
  // The name may hold an equals sign; the shape cannot.
  auto [name, sizes] = argument.rsplit('=');
  SmallVector<StringRef> parts;
  sizes.split(parts, 'x');
  rt::Shape shape;
  bool valid = !name.empty();
  for (StringRef part : parts)
    valid &= !part.getAsInteger(10, shape.emplace_back());
  if (!valid || !rt::isValidShape(shape))
    return makeError(
        "--input-shape is '", argument,
        "', expected a name and positive sizes, such as image=1x3x224x224");
  if (!options.inputShapes.emplace(name, shape).second)
    return makeError("--input-shape names '", name, "' twice");
  return {};
}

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
