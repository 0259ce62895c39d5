//===- Compile.cpp - tune compile -----------------------------------------===//

#include "tune/Driver/Compile.h"

#include "BudgetOptions.h"
#include "CacheOptions.h"
#include "Options.h"
#include "PortOptions.h"
#include "RangeOptions.h"
#include "Recovery.h"
#include "mlir/Pass/PassManager.h"
#include "tune/Driver/CircleOutput.h"
#include "tune/Driver/SideFiles.h"
#include "tune/Driver/Summary.h"
#include "tune/Runtime/Isa.h"
#include "tune/Support/File.h"
#include "tune/Support/FormatName.h"
#include "tune/Support/InputLog.h"
#include "tune/Target/ONNX/Export.h"
#include "tune/Tuning/Calibration/RangesFile.h"
#include "tune/Tuning/Plan/MpqConfig.h"
#include "tune/Tuning/Plan/Recipe.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace tune::driver {

bool isOnnxPath(StringRef path) { return path.ends_with_insensitive(".onnx"); }

static Status readWeightBits(const Arguments &arguments,
                             PipelineOptions &options) {
  const std::string bits = arguments.get("--weight-bits");
  if (bits == "7" || bits == "8")
    options.weightBits = std::stoi(bits);
  else if (!bits.empty())
    return makeError("--weight-bits is '", bits, "', expected 7 or 8");
  else if (isOnnxPath(options.output) && options.recipe.empty())
    options.weightBits = 7;
  return {};
}

Result<CompileJob> readCompileJob(const Arguments &arguments) {
  Result<ModelFile> model = readModelFile(arguments);
  TUNE_TRY(model);
  CompileJob job{.model = *model};
  PipelineOptions &options = job.pipeline;
  options.output = arguments.get("--output");
  options.data = arguments.get("--calibration");
  options.validation = arguments.get("--validation");
  options.mpqConfig = arguments.get("--mpq-config");
  options.recipe = arguments.get("--recipe");
  options.saveRecipe = arguments.get("--save-recipe");
  job.depfile = arguments.get("--depfile");
  if (isOnnxPath(options.output) && arguments.has("--dim"))
    return makeError("--dim makes several entry points, but an ONNX model has "
                     "one; use --input-shape");
  if (isCirclePath(options.output))
    TUNE_TRY(checkCircleUsage(arguments));
  if (!options.recipe.empty() && !options.mpqConfig.empty())
    return makeError("--recipe and --mpq-config both decide the precisions; "
                     "give only one of them");

  Result<std::string> method = readMethod(arguments);
  TUNE_TRY(method);
  options.method = *method;
  options.ranges = arguments.get("--ranges");
  options.skipNonFinite = arguments.has("--skip-non-finite");
  for (const char *name : {"--method", "--skip-non-finite"})
    if (arguments.has(name) && options.data.empty())
      return makeError(name, " has no effect without --calibration");
  for (const std::string &list : arguments.all("--routines"))
    for (StringRef name : llvm::split(list, ','))
      options.routines.push_back(name.trim().str());
  TUNE_TRY(tuning::parsePrecisions(options.routines));
  options.granularity = arguments.get("--granularity");
  if (arguments.has("--granularity"))
    TUNE_TRY(tuning::parseGranularity(options.granularity));
  TUNE_TRY(readWeightBits(arguments, options));
  TUNE_TRY(readBudgetOptions(arguments, options));
  TUNE_TRY(readRecoveryOptions(arguments, options));
  TUNE_TRY(readPortOptions(arguments, options));
  TUNE_TRY(readCount(arguments, "--threads", options.threads));
  TUNE_TRY(readCount(arguments, "--jobs", options.jobs));
  options.report = arguments.get("--report");
  options.reportTitle = llvm::sys::path::filename(job.model.path);
  options.explore = !options.report.empty();
  TUNE_TRY(readCacheFolder(arguments, options.cache));
  return job;
}

Status checkFiles(CompileJob &job) {
  const PipelineOptions &options = job.pipeline;
  TUNE_TRY(rt::selectIsa());
  TUNE_TRY(announceOutputs(options, job.depfile));
  // A model in memory stands for the file of its name.
  TUNE_TRY(InputLog::note(job.model.path));
  if (!options.recipe.empty())
    TUNE_TRY(tuning::loadRecipe(options.recipe));
  if (!options.ranges.empty())
    TUNE_TRY(tuning::loadRanges(options.ranges));
  if (!options.mpqConfig.empty())
    TUNE_TRY(tuning::loadMpqConfig(options.mpqConfig));
  TUNE_TRY(noteSamples(job.model, options.data));
  return noteSamples(job.model, options.validation);
}

namespace {

ExitStatus compile(const CompileJob &job, ModuleOp module, bool asJson) {
  const std::string &output = job.pipeline.output;
  SideFiles sideFiles(job.pipeline);
  PassManager tuning(module.getContext(), ModuleOp::getOperationName());
  buildTuningPipeline(tuning, job.pipeline);
  if (failed(tuning.run(module)))
    return BadInput;
  Status status = sideFiles.draft();
  if (status && isOnnxPath(output))
    status = exportOnnx(module, output);
  if (!status)
    return fail(BadInput, status.error());
  // The summary reads the lowered IR, so an ONNX output needs it too.
  PassManager lowering(module.getContext(), ModuleOp::getOperationName());
  buildLoweringPipeline(lowering, isOnnxPath(output) ? "" : output);
  if (failed(lowering.run(module)))
    return BadInput;
  if (status = sideFiles.commit(); !status)
    return fail(BadInput, status.error());
  // A device or a pipe has no size.
  uint64_t bytes = 0;
  std::ignore = llvm::sys::fs::file_size(output, bytes);
  printSummary(module, output, bytes, asJson);
  return Done;
}

ExitStatus runCompile(const Arguments &arguments) {
  InputLog inputs;
  Result<CompileJob> job = readCompileJob(arguments);
  if (!job)
    return fail(WrongUsage, job.error());
  const std::string &output = job->pipeline.output;
  if (output.empty())
    return fail(WrongUsage, Error{"no output file is given; add -o OUT.tuned"});
  if (Status status = checkFiles(*job); !status)
    return fail(BadInput, status.error());
  if (Status status = checkFormatName(output, {".tuned", ".onnx", ".circle"});
      !status)
    return fail(WrongUsage, status.error());

  std::unique_ptr<MLIRContext> context = createContext();
  OwningOpRef<ModuleOp> module = loadModel(job->model, *context);
  if (!module)
    return BadInput;
  // By now every input has been opened once.
  Result<std::string> rule =
      job->depfile.empty() ? std::string() : inputs.formatDepfile(output);
  if (!rule)
    return fail(BadInput, rule.error());
  ExitStatus outcome = isCirclePath(output)
                           ? writeCircle(*module, job->pipeline, arguments)
                           : compile(*job, *module, arguments.has("--json"));
  if (outcome != Done || job->depfile.empty())
    return outcome;
  Status status = writeFile(job->depfile, *rule);
  return status ? Done : fail(BadInput, status.error());
}

} // namespace

Command compileCommand() {
  const std::vector<Option> options = {
      {"--output", "FILE", "The .tuned, .onnx or .circle file to write", "-o"},
      {"--calibration", "DATA", "Samples; without them the result is float"},
      {"--ranges", "FILE", "Ranges to keep, as from 'tune calibrate'"},
      {"--routines", "LIST",
       "Candidate precisions, such as cpu,cpu:qint8,cpu:qint16x8"},
      {"--granularity", "KIND",
       "A weight scale for each channel (default) or tensor"},
      {"--weight-bits", "N",
       "7 or 8, for int8 weights that ONNX Runtime could saturate on (default: "
       "7 for .onnx, else 8)"},
      {"--validation", "DATA", "Samples to measure the error on"},
      {"--mpq-config", "FILE", "A .mpq.json file that gives every precision"},
      {"--save-recipe", "FILE", "Keep every decision as JSON"},
      {"--recipe", "FILE", "Replay saved decisions, with no timing"},
      {"--report", "FILE", "Describe the plan on one HTML page"},
      {"--depfile", "FILE", "List every input, for Make or Ninja"},
      {"--threads", "N", "Threads that the model runs on (default: 1)"},
  };
  return {"compile", "MODEL -o OUT.tuned",
          "Quantizes an ONNX, TFLite, circle or .mlir model and tunes it for "
          "this CPU.",
          joinOptions({
              options,
              methodOptions(),
              budgetOptions(),
              recoveryOptions(),
              portOptions(),
              shapeOptions(),
              cacheOptions(),
              dataOptions(data::DataUse::Both),
              runOptions(),
          }),
          runCompile};
}

} // namespace tune::driver
