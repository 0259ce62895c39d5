//===- Export.h - The tune dialect to QDQ ONNX ------------------*- C++ -*-===//

#ifndef TUNE_TARGET_ONNX_EXPORT_H
#define TUNE_TARGET_ONNX_EXPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "tune/Support/Result.h"

namespace tune {

struct OnnxExportOptions {
  /// Puts the weights in a second file even if the model is under 2 GB.
  bool externalData = false;
};

/// Where the weights of the model at `path` go, if not into the model itself.
inline std::string externalDataPath(const std::string &path) {
  return path + ".data";
}

/// Writes the module's one function, float or quantized, whole or not at all.
Status exportOnnx(mlir::ModuleOp module, const std::string &path,
                  const OnnxExportOptions &options = {});

} // namespace tune

#endif // TUNE_TARGET_ONNX_EXPORT_H
