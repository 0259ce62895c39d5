//===- Import.h - ONNX to the tune dialect ----------------------*- C++ -*-===//

#ifndef TUNE_TARGET_ONNX_IMPORT_H
#define TUNE_TARGET_ONNX_IMPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "tune/Runtime/Tensor.h"
#include "tune/Target/Dims.h"

#include <map>

namespace tune {

/// Where the sizes of symbolic dimensions come from. A first dimension that
/// neither map settles is 1; any other is an error.
struct ImportOptions {
  /// Whole shapes by input name, from `--input-shape`.
  std::map<std::string, rt::Shape> inputShapes;
  /// The shapes of the sample arrays as stored, sample axis first, by name. A
  /// sole array stands for a sole input whatever its name.
  std::map<std::string, rt::Shape> sampleShapes;
  /// From `--dim`: a function for each combination. These outrank both maps.
  Dims dims;
};

/// Adds `NAME=1x3x224x224` to `options.inputShapes`.
Status addInputShape(ImportOptions &options, llvm::StringRef argument);

/// Reads a model into a module with the function `main`; `tune-fuse` takes that
/// to its final float form. On failure, emits an error and returns null.
mlir::OwningOpRef<mlir::ModuleOp> importOnnx(llvm::StringRef path,
                                             mlir::MLIRContext *context,
                                             const ImportOptions &options = {});

} // namespace tune

#endif // TUNE_TARGET_ONNX_IMPORT_H
