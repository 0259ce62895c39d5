//===- Passes.h - The passes on kernel entries ------------------*- C++ -*-===//

#ifndef TUNE_DIALECT_KERNEL_PASSES_H
#define TUNE_DIALECT_KERNEL_PASSES_H

#include "mlir/Pass/Pass.h"
#include "tune/Dialect/Kernel/KernelOps.h"

namespace tune {
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tune/Dialect/Kernel/Passes.h.inc"
} // namespace tune

#endif // TUNE_DIALECT_KERNEL_PASSES_H
