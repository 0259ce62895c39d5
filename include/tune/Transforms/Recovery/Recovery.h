//===- Recovery.h - The passes that recover accuracy ------------*- C++ -*-===//

#ifndef TUNE_TRANSFORMS_RECOVERY_RECOVERY_H
#define TUNE_TRANSFORMS_RECOVERY_RECOVERY_H

#include "mlir/Pass/Pass.h"

namespace tune {

// createEqualizePass() and so on, and registerRecoveryPasses().
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tune/Transforms/Recovery/Recovery.h.inc"

} // namespace tune

#endif // TUNE_TRANSFORMS_RECOVERY_RECOVERY_H
