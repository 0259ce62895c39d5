//===- ModelFile.cpp - Reading the model that a command is given ----------===//

#include "ModelFile.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Parser/Parser.h"
#include "tune/Data/SampleSource.h"
#include "tune/Registration.h"
#include "tune/Support/File.h"
#include "tune/Target/TFLite/Import.h"

using namespace mlir;

namespace tune::driver {
namespace {

void printDiagnostic(Diagnostic &diagnostic) {
  if (diagnostic.getSeverity() == DiagnosticSeverity::Remark)
    return;
  llvm::errs() << (diagnostic.getSeverity() == DiagnosticSeverity::Error
                       ? "tune: error: "
                       : "tune: warning: ");
  if (auto place = dyn_cast<FileLineColLoc>(diagnostic.getLocation());
      place && place.getLine() != 0)
    llvm::errs() << place.getFilename().getValue() << ":" << place.getLine()
                 << ":" << place.getColumn() << ": ";
  llvm::errs() << diagnostic << "\n";
  for (Diagnostic &note : diagnostic.getNotes())
    llvm::errs() << "  " << note << "\n";
}

} // namespace

bool ModelFile::isIR() const {
  return StringRef(path).ends_with_insensitive(".mlir");
}

Result<ModelFile> readModelFile(const Arguments &arguments) {
  ModelFile model{.path = arguments.file};
  for (const std::string &shape : arguments.all("--input-shape"))
    TUNE_TRY(addInputShape(model.import, shape));
  for (const std::string &dim : arguments.all("--dim"))
    TUNE_TRY(addDim(model.import.dims, dim));
  for (const char *name : {"--input-shape", "--dim"})
    if (model.isIR() && arguments.has(name))
      return makeError(name, " does not apply to IR, whose shapes are fixed");
  return model;
}

Status noteSamples(ModelFile &model, const std::string &data) {
  if (data.empty())
    return {};
  auto source = data::openSamples(data);
  TUNE_TRY(source);
  if (model.import.sampleShapes.empty())
    for (const data::StoredArray &array : (*source)->arrays())
      model.import.sampleShapes[array.name] = array.shape;
  return {};
}

std::unique_ptr<MLIRContext> createContext() {
  DialectRegistry registry;
  registerDialects(registry);
  auto context =
      std::make_unique<MLIRContext>(registry, MLIRContext::Threading::DISABLED);
  context->printOpOnDiagnostic(false);
  context->getDiagEngine().registerHandler(printDiagnostic);
  return context;
}

OwningOpRef<ModuleOp> loadModel(const ModelFile &model, MLIRContext &context) {
  if (isTFLiteFile(model.path))
    return importTFLite(model.path, &context, model.import);
  if (!model.isIR())
    return importOnnx(model.path, &context, model.import);
  Result<std::string> text = readFile(model.path);
  if (text)
    return parseSourceString<ModuleOp>(*text, &context, model.path);
  fail(BadInput, text.error());
  return nullptr;
}

} // namespace tune::driver
