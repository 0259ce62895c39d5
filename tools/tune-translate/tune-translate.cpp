//===- tune-translate.cpp - Model files to IR -----------------------------===//

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/MLIRContext.h"
#include "mlir/Parser/Parser.h"
#include "tune/Context/Options.h"
#include "tune/Dialect/Tune/TuneOps.h"
#include "tune/Support/File.h"
#include "tune/Support/FormatName.h"
#include "tune/Support/InputLog.h"
#include "tune/Target/FileStream.h"
#include "tune/Target/ONNX/Export.h"
#include "tune/Target/ONNX/Import.h"
#include "tune/Target/SupportedOps.h"
#include "tune/Target/TFLite/Import.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

using namespace tune;
namespace cl = llvm::cl;

namespace {

enum ExitStatus { Done, BadInput, WrongUsage };

ExitStatus fail(ExitStatus status, llvm::StringRef message) {
  llvm::errs() << "tune-translate: error: " << message << '\n';
  return status;
}

Status writeModule(mlir::ModuleOp module, const std::string &path) {
  if (path == "-") {
    module.print(llvm::outs());
    return flushStandardOutput();
  }
  Result<OutputFile> file = OutputFile::create(path);
  TUNE_TRY(file);
  {
    FileStream stream(*file);
    module.print(stream);
  }
  return file->commit();
}

void printOpTable(llvm::raw_ostream &out, std::string_view format,
                  const std::vector<SupportedOp> &ops) {
  out << "\n## " << format << "\n\n| Op | Limits |\n|---|---|\n";
  for (const auto &[name, limits] : ops)
    out << "| " << name << " | " << limits << (limits.empty() ? "|\n" : " |\n");
}

void printOpPage(llvm::raw_ostream &out) {
  out << "# Supported ops\n\n"
         "`tune-translate --list-ops > docs/ops.md` writes this page from the "
         "importers' tables.\n"
         "A constant is anything that does not depend on the values of the "
         "model's inputs.\n";
  printOpTable(out, "ONNX", listOnnxOps());
  printOpTable(out, "TFLite and circle", listTFLiteOps());
}

/// As a path, which "-" is not.
std::string toPath(const std::string &input) {
  return input == "-" ? "/dev/stdin" : input;
}

ExitStatus checkFiles(const std::string &input, const std::string &output,
                      std::string_view extension) {
  if (output == "-")
    return Done;
  Status status = InputLog::note(toPath(input));
  if (status)
    status = InputLog::announce({output});
  if (!status)
    return fail(BadInput, status.error().message);
  status = checkFormatName(output, {extension});
  return status ? Done : fail(WrongUsage, status.error().message);
}

ExitStatus exportModel(const std::string &input, const std::string &output,
                       const OnnxExportOptions &options) {
  if (output == "-")
    return fail(WrongUsage, "--export-onnx needs -o FILE");
  Result<std::string> text = readFile(toPath(input));
  if (!text)
    return fail(BadInput, text.error().message);
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  context.loadDialect<mlir::func::FuncDialect, TuneDialect>();
  auto module = mlir::parseSourceString<mlir::ModuleOp>(*text, &context, input);
  if (!module)
    return BadInput;
  if (Status status = exportOnnx(*module, output, options); !status)
    return fail(BadInput, status.error().message);
  return Done;
}

} // namespace

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  cl::OptionCategory category("Options");
  cl::opt<std::string> input(cl::Positional, cl::desc("MODEL"),
                             cl::cat(category));
  cl::opt<std::string> output(
      "o", cl::desc("Where to write; standard output by default"),
      cl::value_desc("FILE"), cl::init("-"), cl::cat(category));
  cl::alias longOutput("output", cl::desc("The same as -o"),
                       cl::aliasopt(output), cl::cat(category));
  cl::opt<bool> onnx("import-onnx", cl::desc("Read an ONNX model"),
                     cl::cat(category));
  cl::opt<bool> tflite("import-tflite",
                       cl::desc("Read a TFLite or circle model"),
                       cl::cat(category));
  cl::opt<bool> listOps("list-ops",
                        cl::desc("Print the supported ops as Markdown"),
                        cl::cat(category));
  cl::opt<bool> toOnnx("export-onnx", cl::desc("Write IR as a QDQ ONNX model"),
                       cl::cat(category));
  cl::opt<bool> externalData(
      "external-data",
      cl::desc("With --export-onnx, put the weights in FILE.data"),
      cl::cat(category));
  auto declare = [&](llvm::StringRef flag) {
    const OptionInfo &info = getOption(flag);
    return cl::list<std::string>(info.flag, cl::desc(info.description),
                                 cl::value_desc(info.value), cl::cat(category));
  };
  cl::list<std::string> shapes = declare("input-shape"), dims = declare("dim"),
                        ends = declare("output-tensor"),
                        values = declare("input-value"),
                        states = declare("state");
  cl::HideUnrelatedOptions(category);
  cl::SetVersionPrinter([](llvm::raw_ostream &out) {
    out << "tune-translate " TUNE_VERSION "\n";
  });
  if (!cl::ParseCommandLineOptions(
          argc, argv, "Translates a model file to IR\n", &llvm::errs()))
    return WrongUsage;
  if (listOps) {
    printOpPage(llvm::outs());
    return Done;
  }
  if (input.empty())
    return fail(WrongUsage, "no model is given");
  if (toOnnx && (onnx || tflite || !shapes.empty() || !dims.empty() ||
                 !ends.empty() || !values.empty() || !states.empty()))
    return fail(WrongUsage, "--export-onnx takes no options for importing");
  reserveStandardStreams(/*printsResult=*/false);
  InputLog inputs;
  if (ExitStatus status = checkFiles(input, output, toOnnx ? ".onnx" : ".mlir");
      status != Done)
    return status;
  if (toOnnx)
    return exportModel(input, output, {.externalData = externalData});
  if (externalData)
    return fail(WrongUsage, "--external-data needs --export-onnx");
  if (onnx == tflite)
    return fail(WrongUsage,
                "expected one translation: --import-onnx, --import-tflite or "
                "--export-onnx");
  ImportOptions options;
  if (Status status = addShapes(options, shapes, dims); !status)
    return fail(WrongUsage, status.error().message);

  if (Status status = addCut(options, ends, values); !status)
    return fail(WrongUsage, status.error().message);
  if (Status status = addStates(options, states); !status)
    return fail(WrongUsage, status.error().message);

  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  mlir::ScopedDiagnosticHandler handler(
      &context, [](mlir::Diagnostic &diagnostic) {
        bool isError =
            diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error;
        llvm::errs() << "tune-translate: "
                     << (isError ? "error: " : "warning: ") << diagnostic.str()
                     << '\n';
      });
  mlir::OwningOpRef<mlir::ModuleOp> module =
      (onnx ? importOnnx : importTFLite)(toPath(input), &context, options);
  if (!module)
    return BadInput;
  if (Status status = writeModule(*module, output); !status)
    return fail(BadInput, status.error().message);
  return Done;
}
