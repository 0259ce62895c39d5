//===- ModelFile.cpp - Reading the model that a command is given ----------===//

#include "tune/Driver/ModelFile.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "tune/Conversion/Passes.h"
#include "tune/Data/SampleSource.h"
#include "tune/Driver/Console.h"
#include "tune/Pipeline/Pipeline.h"
#include "tune/Runtime/ModelFile.h"
#include "tune/Support/File.h"
#include "tune/Target/ONNX/Import.h"
#include "tune/Target/TFLite/Import.h"
#include "tune/Transforms/ReadOptions.h"

using namespace mlir;

namespace tune::driver {
namespace {

void handleDiagnostic(Diagnostic &diagnostic) {
  if (diagnostic.getSeverity() == DiagnosticSeverity::Remark)
    return;
  std::string text = diagnostic.str();
  if (auto place = dyn_cast<FileLineColLoc>(diagnostic.getLocation());
      place && place.getLine() != 0)
    text = concat(place.getFilename().getValue(), ":", place.getLine(), ":",
                  place.getColumn(), ": ", text);
  for (Diagnostic &note : diagnostic.getNotes())
    text += "\n  " + note.str();
  diagnose(diagnostic.getSeverity() == DiagnosticSeverity::Error
               ? Severity::Error
               : Severity::Warning,
           text);
}

OwningOpRef<ModuleOp> parseModel(const ModelFile &model, MLIRContext &context) {
  if (isTFLiteFile(model.path, model.import))
    return importTFLite(model.path, &context, model.import);
  if (!model.isIR())
    return importOnnx(model.path, &context, model.import);
  Result<std::string> text = model.import.bytes
                                 ? std::string(*model.import.bytes)
                                 : readFile(model.path);
  if (!text) {
    fail(BadInput, text.error());
    return nullptr;
  }
  auto module = parseSourceString<ModuleOp>(*text, &context, model.path);
  PassManager manager(&context, ModuleOp::getOperationName());
  manager.addPass(createImportTosaPass());
  return module && succeeded(manager.run(*module)) ? std::move(module)
                                                   : nullptr;
}

} // namespace

bool ModelFile::isIR() const {
  return StringRef(path).ends_with_insensitive(".mlir");
}

Status noteSamples(ModelFile &model, const data::Samples &data) {
  if (data.empty())
    return {};
  auto opened = data.open(model.read);
  TUNE_TRY(opened);
  std::shared_ptr<const data::SampleSource> source = std::move(*opened);
  for (const std::string &warning : source->warnings())
    diagnose(Severity::Warning, warning);
  model.import.sampleShapes = [source, earlier = model.import.sampleShapes](
                                  std::span<const OpenInput> inputs) {
    auto shapes =
        earlier ? earlier(inputs) : std::map<std::string, rt::Shape>();
    if (!shapes.empty())
      return shapes;
    std::vector<data::InputSpec> specs;
    for (const OpenInput &input : inputs)
      specs.push_back({.name = input.name,
                       .shape = input.shape,
                       .hasBatchAxis = input.hasBatchAxis});
    for (const data::StoredArray &array : source->arrays(specs))
      shapes[array.name] = array.shape;
    return shapes;
  };
  return {};
}

Result<rt::Model> loadTuned(const Named &file) {
  if (!file.bytes())
    return rt::loadModel(file.name());
  Result<rt::Model> model = rt::parseModel(*file.bytes());
  if (!model)
    return makeError(file.name(), ": ", model.error().message);
  return model;
}

std::unique_ptr<MLIRContext> createContext() {
  DialectRegistry registry;
  registerDialects(registry);
  auto context =
      std::make_unique<MLIRContext>(registry, MLIRContext::Threading::DISABLED);
  context->printOpOnDiagnostic(false);
  context->getDiagEngine().registerHandler(handleDiagnostic);
  return context;
}

OwningOpRef<ModuleOp> loadModel(const ModelFile &model, MLIRContext &context) {
  OwningOpRef<ModuleOp> module = parseModel(model, context);
  if (!module || model.read.empty())
    return module;
  PassManager manager(&context, ModuleOp::getOperationName());
  manager.addPass(createAttachReadOptionsPass(model.read));
  return succeeded(manager.run(*module)) ? std::move(module) : nullptr;
}

} // namespace tune::driver
