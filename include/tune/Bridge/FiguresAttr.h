//===- FiguresAttr.h - Measured errors in the IR ----------------*- C++ -*-===//

#ifndef TUNE_BRIDGE_FIGURESATTR_H
#define TUNE_BRIDGE_FIGURESATTR_H

#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Solver/Figures.h"

namespace tune {

inline std::optional<double> ifFinite(std::optional<double> value) {
  return value && std::isfinite(*value) ? value : std::nullopt;
}

/// The `outputs` of `tune.verification`.
std::vector<FiguresAttr::Fields>
encodeFigures(llvm::ArrayRef<solver::Figures> outputs);
std::vector<solver::Figures>
decodeFigures(llvm::ArrayRef<FiguresAttr::Fields> outputs);

} // namespace tune

#endif // TUNE_BRIDGE_FIGURESATTR_H
