//===- Passes.h - The pass that writes the report ---------------*- C++ -*-===//

#ifndef TUNE_REPORT_PASSES_H
#define TUNE_REPORT_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "tune/Context/Options.h"

namespace tune {

// createReportPass() and registerReportPass().
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tune/Report/Passes.h.inc"

} // namespace tune

#endif // TUNE_REPORT_PASSES_H
