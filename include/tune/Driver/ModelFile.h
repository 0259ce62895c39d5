//===- ModelFile.h - Reading the model that a command is given --*- C++ -*-===//

#ifndef TUNE_DRIVER_MODELFILE_H
#define TUNE_DRIVER_MODELFILE_H

#include "tune/Context/Options.h"
#include "tune/Driver/Command.h"
#include "tune/Target/ONNX/Import.h"

namespace tune::driver {

struct ModelFile {
  std::string path;
  ImportOptions import;
  /// loadModel() notes them in the IR.
  data::ReadOptions read;

  bool isIR() const;
};

struct Job {
  ModelFile model;
  CompileOptions options;
};

/// Takes the file and options of any command. Its errors are wrong usage.
Result<Job> readJob(const Arguments &arguments);

/// Opens the samples, if `data` is not empty, and prints their warnings. The
/// first that have shapes give the sizes of symbolic dimensions.
Status noteSamples(ModelFile &model, const data::Samples &data);

/// Errors name it.
Result<rt::Model> loadTuned(const Named &file);

/// A context with our dialects that prints diagnostics as the driver's own.
std::unique_ptr<mlir::MLIRContext> createContext();

/// Imports or parses the file. Null after an error, which has been printed.
mlir::OwningOpRef<mlir::ModuleOp> loadModel(const ModelFile &model,
                                            mlir::MLIRContext &context);

} // namespace tune::driver

#endif // TUNE_DRIVER_MODELFILE_H
