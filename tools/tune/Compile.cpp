//===- Compile.cpp - tune compile -----------------------------------------===//

#include "CircleOutput.h"
#include "Command.h"
#include "Summary.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "tune/Data/SampleSource.h"
#include "tune/Pipeline/Pipeline.h"
#include "tune/Registration.h"
#include "tune/Runtime/Isa.h"
#include "tune/Support/File.h"
#include "tune/Target/ONNX/Export.h"
#include "tune/Target/ONNX/Import.h"
#include "tune/Target/TFLite/Import.h"
#include "tune/Tuning/MpqConfig.h"
#include "tune/Tuning/Recipe.h"
#include "llvm/ADT/StringExtras.h"

#include <filesystem>

using namespace mlir;

namespace tune::driver {
namespace {

struct Job {
  std::string model;
  ImportOptions import;
  PipelineOptions pipeline;

  bool writesOnnx() const {
    return StringRef(pipeline.output).ends_with_insensitive(".onnx");
  }
  bool readsIR() const {
    return StringRef(model).ends_with_insensitive(".mlir");
  }
};

Status readCount(const Arguments &arguments, const std::string &name,
                 int &count) {
  std::string text = arguments.get(name);
  if (!text.empty() && (!llvm::to_integer(text, count, 10) || count < 1 ||
                        count > rt::maxThreads))
    return makeError(name, " is '", text, "', expected 1 to ", rt::maxThreads);
  return {};
}

/// Its errors are wrong usage.
Result<Job> readJob(const Arguments &arguments) {
  Job job{.model = arguments.file};
  PipelineOptions &options = job.pipeline;
  options.output = arguments.get("--output");
  options.data = arguments.get("--calibration");
  options.validation = arguments.get("--validation");
  options.mpqConfig = arguments.get("--mpq-config");
  options.recipe = arguments.get("--recipe");
  options.saveRecipe = arguments.get("--save-recipe");
  if (options.output.empty())
    return makeError("no output file is given; add -o OUT.tuned");
  if (job.writesOnnx() && arguments.has("--dim"))
    return makeError("--dim makes several entry points, but an ONNX model has "
                     "one; use --input-shape");
  if (isCirclePath(options.output))
    TUNE_TRY(checkCircleUsage(arguments));
  if (!options.recipe.empty() && !options.mpqConfig.empty())
    return makeError("--recipe and --mpq-config both decide the precisions; "
                     "give only one of them");

  if (arguments.has("--method"))
    options.method = arguments.get("--method");
  TUNE_TRY(solver::createRangeEstimator(options.method));
  for (const std::string &list : arguments.all("--routines"))
    for (StringRef name : llvm::split(list, ','))
      options.routines.push_back(name.trim().str());
  TUNE_TRY(tuning::parsePrecisions(options.routines));
  TUNE_TRY(readCount(arguments, "--threads", options.threads));
  TUNE_TRY(readCount(arguments, "--jobs", options.jobs));
  for (const std::string &shape : arguments.all("--input-shape"))
    TUNE_TRY(addInputShape(job.import, shape));
  for (const std::string &dim : arguments.all("--dim"))
    TUNE_TRY(addDim(job.import.dims, dim));
  for (const char *name : {"--input-shape", "--dim"})
    if (job.readsIR() && arguments.has(name))
      return makeError(name, " does not apply to IR, whose shapes are fixed");
  return job;
}

bool isSameFile(const std::string &first, const std::string &second) {
  if (first.empty() || second.empty())
    return false;
  auto resolve = [](const std::string &path) {
    std::error_code error;
    std::filesystem::path resolved = std::filesystem::weakly_canonical(
        std::filesystem::absolute(path, error), error);
    return error ? std::filesystem::path(path) : resolved;
  };
  return resolve(first) == resolve(second);
}

/// Finds what can be found wrong with the files before the long passes start,
/// and notes the samples' shapes for the importer.
Status checkFiles(Job &job) {
  const PipelineOptions &options = job.pipeline;
  TUNE_TRY(rt::selectIsa());
  for (const std::string *written : {&options.output, &options.saveRecipe}) {
    if (!written->empty())
      TUNE_TRY(checkWritable(*written));
    // Saving a recipe over the one that is replayed loses nothing.
    bool isModel = written == &options.output;
    for (const std::string &other :
         {job.model, options.data, options.validation, options.mpqConfig,
          isModel ? options.recipe : options.output})
      if (isSameFile(*written, other))
        return makeError("writing '", *written, "' would overwrite '", other,
                         "'");
  }
  if (!options.recipe.empty())
    TUNE_TRY(tuning::loadRecipe(options.recipe));
  if (!options.mpqConfig.empty())
    TUNE_TRY(tuning::loadMpqConfig(options.mpqConfig));
  for (const std::string &path : {options.data, options.validation}) {
    if (path.empty())
      continue;
    auto source = data::openSamples(path);
    TUNE_TRY(source);
    if (job.import.sampleShapes.empty())
      for (const data::StoredArray &array : (*source)->arrays())
        job.import.sampleShapes[array.name] = array.shape;
  }
  return {};
}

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

OwningOpRef<ModuleOp> readModel(const Job &job, MLIRContext &context) {
  if (isTFLiteFile(job.model))
    return importTFLite(job.model, &context, job.import);
  if (!job.readsIR())
    return importOnnx(job.model, &context, job.import);
  Result<std::string> text = readFile(job.model);
  if (text)
    return parseSourceString<ModuleOp>(*text, &context, job.model);
  fail(BadInput, text.error());
  return nullptr;
}

/// The lowering that follows writes nothing: it is what the summary reads.
LogicalResult compileToOnnx(const Job &job, ModuleOp module) {
  PassManager tuning(module.getContext(), ModuleOp::getOperationName());
  buildTuningPipeline(tuning, job.pipeline);
  if (failed(tuning.run(module)))
    return failure();
  if (Status status = exportOnnx(module, job.pipeline.output); !status) {
    fail(BadInput, status.error());
    return failure();
  }
  PassManager lowering(module.getContext(), ModuleOp::getOperationName());
  buildLoweringPipeline(lowering, "");
  return lowering.run(module);
}

ExitStatus run(const Arguments &arguments) {
  Result<Job> job = readJob(arguments);
  if (!job)
    return fail(WrongUsage, job.error());
  if (Status status = checkFiles(*job); !status)
    return fail(BadInput, status.error());

  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler(printDiagnostic);
  OwningOpRef<ModuleOp> module = readModel(*job, context);
  if (module && isCirclePath(job->pipeline.output))
    return writeCircle(*module, job->pipeline, arguments);
  PassManager manager(&context, ModuleOp::getOperationName());
  buildPipeline(manager, job->pipeline);
  if (!module || failed(job->writesOnnx() ? compileToOnnx(*job, *module)
                                          : manager.run(*module)))
    return BadInput;
  printSummary(*module, job->pipeline.output, arguments.has("--json"));
  return Done;
}

} // namespace

Command compileCommand() {
  return {
      "compile",
      "MODEL -o OUT.tuned",
      "Quantizes an ONNX, TFLite, circle or .mlir model and tunes it for this "
      "CPU.",
      {{"--output", "FILE", "The .tuned, .onnx or .circle file to write", "-o"},
       {"--calibration", "DATA", "Samples; without them the result is float"},
       {"--method", "NAME", "Range estimator (default: minmax)"},
       {"--routines", "LIST",
        "Candidates among cpu, cpu:qint8 and cpu:qint8dyn"},
       {"--validation", "DATA", "Samples to measure the error on"},
       {"--mpq-config", "FILE", "A .mpq.json file that gives every precision"},
       {"--save-recipe", "FILE", "Keep every decision as JSON"},
       {"--recipe", "FILE", "Replay saved decisions, with no timing"},
       {.name = "--input-shape",
        .value = "NAME=SHAPE",
        .help = "Such as image=1x3x224x224; repeatable",
        .repeatable = true},
       {.name = "--dim",
        .value = "NAME=SIZES",
        .help =
            "An entry point for each size, as in sequence=16,32; repeatable",
        .repeatable = true},
       {"--threads", "N", "Threads that the model runs on (default: 1)"},
       {"--jobs", "N", "Threads that run samples (default: all cores)"},
       {"--json", "", "Print the summary as JSON"}},
      run};
}

} // namespace tune::driver
