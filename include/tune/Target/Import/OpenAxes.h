//===- OpenAxes.h - Importing until the axes are settled --------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_OPENAXES_H
#define TUNE_TARGET_IMPORT_OPENAXES_H

#include "tune/Target/Import/GraphBuilder.h"
#include "tune/Target/Import/InputShapes.h"

#include <functional>

namespace tune::importer {

/// One attempt, with the sizes that resolveInputShapes() finds.
using ModelImport = std::function<Result<ImportedGraph>(const ShapeRequest &)>;

/// Imports a model with as many axes open as its ops allow, or with none. An
/// open first axis is a batch of 1, unless the model would mix the items of a
/// larger one. Errors name `path`. It sets the request's findings.
Result<ImportedGraph> readWithOpenAxes(const std::string &path,
                                       ShapeRequest &request, bool keepsOpen,
                                       const ModelImport &read);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_OPENAXES_H
