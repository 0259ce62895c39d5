//===- FiguresAttr.h - Measured errors in the IR ----------------*- C++ -*-===//

#ifndef TUNE_BRIDGE_FIGURESATTR_H
#define TUNE_BRIDGE_FIGURESATTR_H

#include "mlir/IR/BuiltinAttributes.h"
#include "tune/Solver/Figures.h"

namespace tune {

/// The `outputs` of `tune.verification`.
mlir::ArrayAttr encodeFigures(mlir::MLIRContext *context,
                              llvm::ArrayRef<solver::Figures> outputs);
/// The list has been verified, or is null.
std::vector<solver::Figures> decodeFigures(mlir::ArrayAttr outputs);

} // namespace tune

#endif // TUNE_BRIDGE_FIGURESATTR_H
