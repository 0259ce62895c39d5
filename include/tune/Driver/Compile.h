//===- Compile.h - What `tune compile` is asked to do -----------*- C++ -*-===//

#ifndef TUNE_DRIVER_COMPILE_H
#define TUNE_DRIVER_COMPILE_H

#include "tune/Driver/ModelFile.h"
#include "tune/Pipeline/Pipeline.h"

namespace tune::driver {

/// The runtime that reads a file of this name.
tuning::ExportTarget findTargetOf(llvm::StringRef path);
/// Writes tuned or float IR in the format of that runtime, which is not ours.
Status exportModel(mlir::ModuleOp module, const std::string &path);

/// Whether the output is a circle file that gets ranges, and is not quantized.
bool writesRanges(const CompileOptions &options);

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
