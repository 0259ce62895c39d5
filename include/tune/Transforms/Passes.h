//===- Passes.h - From float layers to a file -------------------*- C++ -*-===//

#ifndef TUNE_TRANSFORMS_PASSES_H
#define TUNE_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "tune/Context/Options.h"

namespace tune {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tune/Transforms/Passes.h.inc"

} // namespace tune

#endif // TUNE_TRANSFORMS_PASSES_H
