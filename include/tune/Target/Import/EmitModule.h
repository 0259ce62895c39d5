//===- EmitModule.h - An imported graph as IR -------------------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_EMITMODULE_H
#define TUNE_TARGET_IMPORT_EMITMODULE_H

#include "tune/Target/Import/GraphBuilder.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "tune/Target/Import/Dims.h"

namespace tune::importer {

/// A module with the graph as its function `main`. Given an error, emits it and
/// returns null.
mlir::OwningOpRef<mlir::ModuleOp> emitModule(mlir::MLIRContext *context,
                                             Result<ImportedGraph> imported);

/// The same with a function for each combination of `dims`, which `read`
/// imports. They have names such as `main_sequence_16`.
mlir::OwningOpRef<mlir::ModuleOp>
emitEntries(mlir::MLIRContext *context, const Dims &dims,
            llvm::function_ref<Result<ImportedGraph>(const DimSizes &)> read);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_EMITMODULE_H
