//===- Figures.h - An output's error for people and for JSON ----*- C++ -*-===//

#ifndef TUNE_LIB_DRIVER_FIGURES_H
#define TUNE_LIB_DRIVER_FIGURES_H

#include "tune/Solver/Figures.h"
#include "llvm/Support/JSON.h"

#include <cmath>

namespace tune::driver {

/// A line for the output, then indented ones for its classes and parts.
std::vector<std::string> describeFigures(const solver::Figures &figures);

/// JSON has no infinity.
inline llvm::json::Value jsonNumber(double value) {
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

void printFigures(llvm::json::OStream &json, const solver::Figures &figures);

} // namespace tune::driver

#endif // TUNE_LIB_DRIVER_FIGURES_H
