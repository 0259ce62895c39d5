//===- Recovery.h - Accuracy recovery in tune compile -----------*- C++ -*-===//

#ifndef TUNE_LIB_DRIVER_RECOVERY_H
#define TUNE_LIB_DRIVER_RECOVERY_H

#include "tune/Bridge/EntryPoint.h"
#include "tune/Driver/Command.h"
#include "tune/Pipeline/Pipeline.h"
#include "llvm/Support/JSON.h"

namespace tune::driver {

/// `--effort`, and the mode of each step.
std::vector<Option> recoveryOptions();

/// Reads those into `options`, which must already have its samples, recipe and
/// routines. Errors are wrong usage.
Status readRecoveryOptions(const Arguments &arguments,
                           PipelineOptions &options);

/// "kept equalize (+1.2 dB); dropped correct-bias (-0.1 dB)".
std::string describeRecovery(std::span<const RecoveryAttr::Fields> notes);
llvm::json::Array recoveryAsJson(std::span<const RecoveryAttr::Fields> notes);

} // namespace tune::driver

#endif // TUNE_LIB_DRIVER_RECOVERY_H
