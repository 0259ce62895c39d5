//===- Unroll.h - Recurrent layers as plain ones ----------------*- C++ -*-===//

#ifndef TUNE_DIALECT_TUNE_UNROLL_H
#define TUNE_DIALECT_TUNE_UNROLL_H

#include "tune/Support/Result.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace tune {

/// Replaces each `tune.recurrent` of a function with fixed sizes by its steps.
Status unrollRecurrentLayers(mlir::Operation *function);

} // namespace tune

#endif // TUNE_DIALECT_TUNE_UNROLL_H
