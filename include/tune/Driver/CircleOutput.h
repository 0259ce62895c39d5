//===- CircleOutput.h - tune compile -o OUT.circle --------------*- C++ -*-===//

#ifndef TUNE_DRIVER_CIRCLEOUTPUT_H
#define TUNE_DRIVER_CIRCLEOUTPUT_H

#include "mlir/IR/BuiltinOps.h"
#include "tune/Driver/Command.h"
#include "tune/Pipeline/Pipeline.h"

namespace tune::driver {

bool isCirclePath(llvm::StringRef path);

/// Its errors are wrong usage.
Status checkCircleUsage(const Arguments &arguments);

/// Calibrates `module`, as imported, and copies its file with the ranges.
ExitStatus writeCircle(mlir::ModuleOp module, const PipelineOptions &options,
                       const Arguments &arguments);

} // namespace tune::driver

#endif // TUNE_DRIVER_CIRCLEOUTPUT_H
