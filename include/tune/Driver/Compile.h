//===- Compile.h - What `tune compile` is asked to do -----------*- C++ -*-===//

#ifndef TUNE_DRIVER_COMPILE_H
#define TUNE_DRIVER_COMPILE_H

#include "tune/Driver/ModelFile.h"
#include "tune/Pipeline/Pipeline.h"

namespace tune::driver {

bool isOnnxPath(llvm::StringRef path);
bool isCirclePath(llvm::StringRef path);

/// Its errors are wrong usage.
Status checkCircleUsage(const Arguments &arguments);
/// Calibrates `module`, as imported, and copies its file with the ranges.
ExitStatus writeCircle(mlir::ModuleOp module, const CompileOptions &options);

/// The arguments may lack an output. Its errors are wrong usage.
Result<Job> readCompileJob(const Arguments &arguments);

/// Finds what can be found wrong with the files before the long passes start,
/// and notes the samples' shapes for the importer. The InputLog that is open
/// keeps later reads from opening an output.
Status checkFiles(Job &job);

} // namespace tune::driver

#endif // TUNE_DRIVER_COMPILE_H
