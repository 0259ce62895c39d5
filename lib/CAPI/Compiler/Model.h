//===- Model.h - The objects that hold IR -----------------------*- C++ -*-===//

#ifndef TUNE_LIB_CAPI_COMPILER_MODEL_H
#define TUNE_LIB_CAPI_COMPILER_MODEL_H

#include "Environment.h"
#include "tune/Driver/Compile.h"
#include "tune/Support/InputLog.h"
#include "tune/Tuning/Plan/Recipe.h"

namespace tune::capi {

/// What a model shares with all that comes of it.
struct Origin {
  std::shared_ptr<const Environment> environment;
  driver::Arguments arguments;
  std::unique_ptr<mlir::MLIRContext> context;
};

/// IR that never changes, so that objects can share it. Its weights belong to
/// the context, and a copy does not repeat them.
struct Snapshot {
  std::shared_ptr<const Origin> origin;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// The files and folders that it is made from, which it must not replace.
  InputLog::Paths inputs;
};
using SharedIR = std::shared_ptr<const Snapshot>;

using PipelineBuilder = llvm::function_ref<void(mlir::OpPassManager &)>;

/// Runs passes on a copy of `from`. `to` changes only if they succeed.
tune_error *transform(const SharedIR &from, PipelineBuilder build, SharedIR &to,
                      Callback<tune_progress_callback> progress = {});

/// Each call makes its own options of `arguments`, so it reads its files anew.
tune_error *readOptions(const Origin &origin,
                        const driver::Arguments &arguments,
                        CompileOptions &options);

/// transform() by a part of the pipeline, which writes its files if it
/// succeeds.
tune_error *runStages(const SharedIR &from, decltype(buildPipeline) build,
                      CompileOptions options, SharedIR &to,
                      Callback<tune_progress_callback> progress = {});

tune_error *summarize(const SharedIR &tuned, tune_format format,
                      tune_buffer **summary);

} // namespace tune::capi

struct tune_model {
  tune::capi::SharedIR untuned;
  /// Null at first.
  tune::capi::SharedIR tuned;

  const tune::capi::SharedIR &current() const {
    return tuned ? tuned : untuned;
  }
};

#endif // TUNE_LIB_CAPI_COMPILER_MODEL_H
