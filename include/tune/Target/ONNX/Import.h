//===- Import.h - ONNX to the tune dialect ----------------------*- C++ -*-===//

#ifndef TUNE_TARGET_ONNX_IMPORT_H
#define TUNE_TARGET_ONNX_IMPORT_H

#include "tune/Target/Import/Options.h"

namespace tune {

/// Reads a model into a module with the function `main`; `tune-fuse` takes that
/// to its final float form. On failure, emits an error and returns null.
mlir::OwningOpRef<mlir::ModuleOp> importOnnx(llvm::StringRef path,
                                             mlir::MLIRContext *context,
                                             const ImportOptions &options = {});

} // namespace tune

#endif // TUNE_TARGET_ONNX_IMPORT_H
