//===- tune-opt.cpp - Runs passes on IR -----------------------------------===//

#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "tune/Pipeline/PipelineText.h"
#include "tune/Registration.h"
#include "tune/Support/FormatName.h"
#include "tune/Support/InputLog.h"
#include "tune/Target/FileStream.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;

static int fail(const std::string &message) {
  llvm::errs() << "tune-opt: error: " << message << '\n';
  return EXIT_FAILURE;
}

/// MLIR's own driver empties the output at the start and deletes it after a
/// failure, even if it is the input.
static int runIntoFile(const std::string &input, const std::string &output,
                       DialectRegistry &registry,
                       const MlirOptMainConfig &config) {
  std::string problem;
  std::unique_ptr<llvm::MemoryBuffer> text = openInputFile(input, &problem);
  if (!text)
    return fail(problem);
  tune::Result<tune::OutputFile> file = tune::OutputFile::create(output);
  if (!file)
    return fail(file.error().message);
  tune::reserveStandardStreams(tune::isSameFile(output, "/dev/stdout"));
  if (tune::FileStream stream(*file);
      failed(MlirOptMain(stream, std::move(text), registry, config)))
    return EXIT_FAILURE;
  tune::Status status = file->commit();
  return status ? EXIT_SUCCESS : fail(status.error().message);
}

/// The new IR may take the place of the old, but no pass's file may.
static tune::Status checkFiles(const std::string &input,
                               const std::string &output) {
  tune::reserveStandardStreams(/*printsResult=*/output == "-");
  const std::string path = input == "-" ? "/dev/stdin" : input;
  TUNE_TRY(tune::InputLog::note(path));
  if (output == "-" || output == "/dev/null")
    return {};
  TUNE_TRY(tune::checkFormatName(output, {".mlir", ".mlirbc"}));
  tune::InputLog::allowUpdate(path, output);
  return tune::InputLog::announce({output});
}

int main(int argc, char **argv) {
  DialectRegistry registry;
  // The functions that tune-partition reads may hold any of them.
  registerAllDialects(registry);
  tune::registerDialects(registry);
  tune::registerPasses();
  llvm::cl::AddExtraVersionPrinter(
      [](llvm::raw_ostream &out) { out << "tune-opt " TUNE_VERSION "\n"; });
  auto [input, output] = registerAndParseCLIOptions(
      argc, argv, "Runs tune's passes on IR\n", registry);
  auto &pipeline = *static_cast<llvm::cl::opt<std::string> *>(
      llvm::cl::getRegisteredOptions().lookup("pass-pipeline"));
  pipeline = tune::balanceQuotedBraces(pipeline.getValue());
  tune::InputLog inputs;
  if (tune::Status status = checkFiles(input, output); !status)
    return fail(status.error().message);
  const MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  // A draft for /dev/null would take up disk space for nothing.
  if (output == "-" || output == "/dev/null" || config.shouldShowDialects() ||
      config.shouldListPasses())
    return asMainReturnCode(MlirOptMain(argc, argv, input, output, registry));
  llvm::InitLLVM init(argc, argv);
  return runIntoFile(input, output, registry, config);
}
