//===- Export.h - Ranges into a circle file ---------------------*- C++ -*-===//

#ifndef TUNE_TARGET_TFLITE_EXPORT_H
#define TUNE_TARGET_TFLITE_EXPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tune {

// createExportCirclePass() and registerExportCirclePass().
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tune/Target/TFLite/Export.h.inc"

} // namespace tune

#endif // TUNE_TARGET_TFLITE_EXPORT_H
