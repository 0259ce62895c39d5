//===- Import.h - TFLite and circle to the tune dialect ---------*- C++ -*-===//

#ifndef TUNE_TARGET_TFLITE_IMPORT_H
#define TUNE_TARGET_TFLITE_IMPORT_H

#include "tune/Target/ONNX/Import.h"

namespace tune {

/// Whether `path` is a regular file that starts as TFLite and circle files do.
bool isTFLiteFile(llvm::StringRef path);
/// Likewise, for circle alone.
bool isCircleFile(llvm::StringRef path);

/// Like importOnnx, for a TFLite or circle model.
mlir::OwningOpRef<mlir::ModuleOp>
importTFLite(llvm::StringRef path, mlir::MLIRContext *context,
             const ImportOptions &options = {});

} // namespace tune

#endif // TUNE_TARGET_TFLITE_IMPORT_H
