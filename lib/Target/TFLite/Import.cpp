//===- Import.cpp - TFLite and circle to the tune dialect -----------------===//

#include "tune/Target/TFLite/Import.h"

#include "ModelReader.h"
#include "tune/Target/Import/EmitModule.h"

#include "mlir/IR/Diagnostics.h"

#include <filesystem>
#include <fstream>

using namespace mlir;
using namespace tune;

static std::string readStart(StringRef path) {
  // Reading from a pipe would take the bytes away from the importer.
  std::error_code error;
  if (!std::filesystem::is_regular_file(path.str(), error))
    return {};
  std::string start(8, '\0');
  std::ifstream(path.str(), std::ios::binary).read(start.data(), 8);
  return start;
}

bool tune::isTFLiteFile(StringRef path, const ImportOptions &options) {
  return tflite::hasIdentifier(options.bytes.value_or(readStart(path)));
}

bool tune::isCircleFile(StringRef path) {
  return tflite::hasCircleIdentifier(readStart(path));
}

OwningOpRef<ModuleOp> tune::importTFLite(StringRef path, MLIRContext *context,
                                         const ImportOptions &options) {
  Result<tflite::ModelFile> file =
      tflite::ModelFile::open(path.str(), options.bytes);
  if (!file)
    return importer::emitModule(context, file.error());
  for (const auto *signature : tflite::toVector(file->model().signature_defs()))
    if (signature->subgraph_index() != 0)
      emitWarning(UnknownLoc::get(context))
          << path << ": signature '"
          << flatbuffers::GetString(signature->signature_key())
          << "' is left out: only the first graph is imported";

  auto read = [&](const importer::ShapeRequest &request)
      -> Result<importer::ImportedGraph> {
    TUNE_ASSIGN(model, readModel(*file, request, options.cut));
    return std::move(model.graph);
  };
  return importer::emitEntries(context, path.str(), options, read);
}
