//===- Import.h - TFLite and circle to the tune dialect ---------*- C++ -*-===//

#ifndef TUNE_TARGET_TFLITE_IMPORT_H
#define TUNE_TARGET_TFLITE_IMPORT_H

#include "tune/Target/Import/Options.h"

namespace tune {

/// Whether the model is in memory or a regular file, and starts as TFLite and
/// circle files do.
bool isTFLiteFile(llvm::StringRef path, const ImportOptions &options = {});
/// Likewise, for a circle file alone.
bool isCircleFile(llvm::StringRef path);

/// Like importOnnx, for a TFLite or circle model.
mlir::OwningOpRef<mlir::ModuleOp>
importTFLite(llvm::StringRef path, mlir::MLIRContext *context,
             const ImportOptions &options = {});

} // namespace tune

#endif // TUNE_TARGET_TFLITE_IMPORT_H
