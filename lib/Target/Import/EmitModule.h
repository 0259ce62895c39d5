//===- EmitModule.h - An imported graph as IR -------------------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_IMPORT_EMITMODULE_H
#define TUNE_LIB_TARGET_IMPORT_EMITMODULE_H

#include "GraphBuilder.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace tune::importer {

/// A module with the graph as its function `main`. Given an error, emits it and
/// returns null.
mlir::OwningOpRef<mlir::ModuleOp> emitModule(mlir::MLIRContext *context,
                                             Result<ImportedGraph> imported);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_IMPORT_EMITMODULE_H
