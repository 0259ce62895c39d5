//===- EmitModule.h - An imported graph as IR -------------------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_EMITMODULE_H
#define TUNE_TARGET_IMPORT_EMITMODULE_H

#include "tune/Target/Import/OpenAxes.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "tune/Target/Import/Options.h"

namespace tune::importer {

/// A module with the graph as its function `main`. Given an error, emits it and
/// returns null.
mlir::OwningOpRef<mlir::ModuleOp> emitModule(mlir::MLIRContext *context,
                                             Result<ImportedGraph> imported);

/// The same for the model at `path`, with a function for each combination of
/// the options' `dims`. They have names such as `main_sequence_16`. Samples
/// that exceed the sizes of an open axis add their own.
mlir::OwningOpRef<mlir::ModuleOp> emitEntries(mlir::MLIRContext *context,
                                              const std::string &path,
                                              const ImportOptions &options,
                                              const ModelImport &read);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_EMITMODULE_H
