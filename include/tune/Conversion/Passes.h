//===- Passes.h - Passes for other MLIR compilers ---------------*- C++ -*-===//

#ifndef TUNE_CONVERSION_PASSES_H
#define TUNE_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"
#include "tune/Context/Options.h"
#include "tune/Dialect/Tune/Annotations.h"

namespace tune {

/// Spares the caller TOSA's headers.
void registerTosaDialect(mlir::DialectRegistry &registry);

// createImportTosaPass() and so on, and registerConversionPasses().
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tune/Conversion/Passes.h.inc"

} // namespace tune

#endif // TUNE_CONVERSION_PASSES_H
