//===- Unroll.h - Compound layers as plain ones -----------------*- C++ -*-===//

#ifndef TUNE_DIALECT_TUNE_UNROLL_H
#define TUNE_DIALECT_TUNE_UNROLL_H

#include "tune/Support/Result.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace tune {

/// Replaces each `tune.recurrent` of a function with fixed sizes by its steps.
Status unrollRecurrentLayers(mlir::Operation *function);

/// Leaves a function with fixed sizes only layers that other formats can spell:
/// no `tune.recurrent` and no `tune.cached_attention`. Weights in blocks are
/// refused, for want of what `target` names.
Status expandForExport(mlir::Operation *function, std::string_view target);

} // namespace tune

#endif // TUNE_DIALECT_TUNE_UNROLL_H
