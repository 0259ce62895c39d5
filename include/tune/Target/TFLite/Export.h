//===- Export.h - The tune dialect to TFLite and circle ---------*- C++ -*-===//

#ifndef TUNE_TARGET_TFLITE_EXPORT_H
#define TUNE_TARGET_TFLITE_EXPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "tune/Tuning/Plan/ExportTarget.h"

namespace tune {

/// The bytes of a TFLite file for LiteRT, or of a circle file for ONE. The
/// graph is verified, and has only layers that expandForExport() leaves.
Result<std::string> encodeTFLite(const rt::Graph &graph,
                                 tuning::ExportTarget target);

/// Fails on what no choice of precisions could make exportable.
Status checkTFLiteExport(mlir::ModuleOp module, tuning::ExportTarget target);

/// Writes the module's one function, whole or not at all. It is float, or was
/// quantized for this target.
Status exportTFLite(mlir::ModuleOp module, const std::string &path,
                    tuning::ExportTarget target);

} // namespace tune

#endif // TUNE_TARGET_TFLITE_EXPORT_H
