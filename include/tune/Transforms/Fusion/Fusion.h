//===- Fusion.h - The pass that forms layers --------------------*- C++ -*-===//

#ifndef TUNE_TRANSFORMS_FUSION_FUSION_H
#define TUNE_TRANSFORMS_FUSION_FUSION_H

#include "mlir/Pass/Pass.h"

namespace tune {

// createFusePass() and registerFusePass().
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tune/Transforms/Fusion/Fusion.h.inc"

} // namespace tune

#endif // TUNE_TRANSFORMS_FUSION_FUSION_H
