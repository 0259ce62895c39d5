//===- Compile.h - What `tune compile` is asked to do -----------*- C++ -*-===//

#ifndef TUNE_DRIVER_COMPILE_H
#define TUNE_DRIVER_COMPILE_H

#include "tune/Driver/ModelFile.h"
#include "tune/Pipeline/Pipeline.h"

namespace tune::driver {

struct CompileJob {
  ModelFile model;
  PipelineOptions pipeline;
  std::string depfile;
};

bool isOnnxPath(llvm::StringRef path);

/// The arguments may lack an output. Its errors are wrong usage.
Result<CompileJob> readCompileJob(const Arguments &arguments);

/// Finds what can be found wrong with the files before the long passes start,
/// and notes the samples' shapes for the importer. The InputLog that is open
/// keeps later reads from opening an output.
Status checkFiles(CompileJob &job);

} // namespace tune::driver

#endif // TUNE_DRIVER_COMPILE_H
