//===- FirstAxes.h - Open first axes that are no batch ----------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_FIRSTAXES_H
#define TUNE_TARGET_IMPORT_FIRSTAXES_H

#include "tune/Target/Import/GraphBuilder.h"
#include "tune/Target/Import/InputShapes.h"

namespace tune::importer {

/// Imports a model with the sizes that resolveInputShapes() finds in these.
using ModelImport = std::function<Result<ImportedGraph>(
    const ShapeMap &given, const SampleShapes &samples, const DimSizes &dims)>;

/// Calls `read`, which takes an open first axis for a batch of 1. If the model
/// would mix the items of a larger one, the axis is a length instead, and needs
/// a size from the samples. Errors name `path`.
Result<ImportedGraph> readTellingLengths(const std::string &path,
                                         const ShapeMap &given,
                                         const SampleShapes &samples,
                                         const DimSizes &dims,
                                         const ModelImport &read);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_FIRSTAXES_H
