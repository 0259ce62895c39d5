//===- Export.h - The kernel dialect as a model -----------------*- C++ -*-===//

#ifndef TUNE_TARGET_TUNED_EXPORT_H
#define TUNE_TARGET_TUNED_EXPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "tune/Runtime/Graph.h"

namespace tune {

/// The model of a verified module that holds only `kernel.entry` ops. Its
/// constants borrow from the context.
Result<rt::Model> exportModel(mlir::ModuleOp module);

} // namespace tune

#endif // TUNE_TARGET_TUNED_EXPORT_H
