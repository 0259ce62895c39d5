//===- Recording.h - The pass that writes ranges files ----------*- C++ -*-===//

#ifndef TUNE_TRANSFORMS_RECORDING_RECORDING_H
#define TUNE_TRANSFORMS_RECORDING_RECORDING_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tune {

// createRecordRangesPass() and registerRecordRangesPass().
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tune/Transforms/Recording/Recording.h.inc"

} // namespace tune

#endif // TUNE_TRANSFORMS_RECORDING_RECORDING_H
