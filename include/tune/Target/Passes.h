//===- Passes.h - The passes that write models ------------------*- C++ -*-===//

#ifndef TUNE_TARGET_PASSES_H
#define TUNE_TARGET_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "tune/Context/Options.h"

namespace tune {

// createExportCirclePass() and registerExportCirclePass().
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tune/Target/Passes.h.inc"

} // namespace tune

#endif // TUNE_TARGET_PASSES_H
