//===- Compile.cpp - tune compile -----------------------------------------===//

#include "tune/Driver/Compile.h"

#include "tune/Bridge/Export.h"
#include "tune/Driver/Summary.h"
#include "tune/Support/File.h"
#include "tune/Support/FormatName.h"
#include "tune/Support/InputLog.h"
#include "tune/Target/ONNX/Export.h"
#include "tune/Target/TFLite/Export.h"
#include "tune/Tuning/Evaluation/FloatMemo.h"
#include "tune/Tuning/Plan/PortTypes.h"
#include "tune/Tuning/Profiling/ProfileCache.h"
#include "tune/Tuning/Search/Pinning.h"
#include "tune/Tuning/Search/Search.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace tune::driver {

using tuning::ExportTarget;

ExportTarget findTargetOf(StringRef path) {
  return path.ends_with_insensitive(".onnx")     ? ExportTarget::OnnxRuntime
         : path.ends_with_insensitive(".tflite") ? ExportTarget::LiteRt
         : path.ends_with_insensitive(".circle") ? ExportTarget::One
                                                 : ExportTarget::None;
}

Status exportModel(ModuleOp module, const std::string &path) {
  const ExportTarget target = findTargetOf(path);
  return hasTFLiteOps(target) ? exportTFLite(module, path, target)
                              : exportOnnx(module, path);
}

/// Makes the target that of the output, and checks what cannot go with it.
static Status settleTarget(CompileOptions &options) {
  const ExportTarget reader = findTargetOf(options.output.name());
  // ONNX can express a recipe for any target.
  if (options.target.empty() &&
      (reader == ExportTarget::LiteRt ||
       (reader == ExportTarget::OnnxRuntime && options.recipe.empty())))
    options.target = toString(reader);
  const ExportTarget target = *parseEnum<ExportTarget>(options.target);
  if (!options.dims.empty() &&
      (reader == ExportTarget::OnnxRuntime || target != ExportTarget::None))
    return makeError(
        "--dim makes several entry points, but an exported model has "
        "one; use --input-shape");
  if (target != ExportTarget::None && reader != ExportTarget::None &&
      reader != target)
    return makeError("--target is ", options.target, ", but '",
                     options.output.name(), "' is a file for ",
                     describe(reader));
  if (target != ExportTarget::None && !options.device.empty())
    return makeError("--device does not apply to a plan for ", describe(target),
                     ", which is not timed");
  if (hasTFLiteOps(target) && !options.rotate.empty() &&
      options.rotate != "off")
    return makeError("--rotate does not apply to ", describe(target),
                     ", which cannot rotate a layer's input");
  return {};
}

/// Lets one value hold several items.
static void splitAtCommas(std::vector<std::string> &items, bool trims) {
  for (const std::string &list : std::exchange(items, {}))
    for (StringRef item : llvm::split(list, ','))
      items.emplace_back(trims ? item.trim() : item);
}

static Status readPortTypes(const char *flag, std::vector<std::string> &types) {
  splitAtCommas(types, /*trims=*/false);
  auto requests = tuning::parsePortRequests(types);
  return requests ? Status() : makeError(flag, ": ", requests.error().message);
}

/// What the rules of Options.td cannot say about the choice of precisions.
static Status checkSelection(const CompileOptions &options) {
  Result<tuning::PrecisionSet> routines =
      tuning::parsePrecisions(options.routines);
  TUNE_TRY(routines);
  const char *solver = !options.bisection.empty() ? "--bisection"
                       : options.qerrorRatio      ? "--qerror-ratio"
                                                  : nullptr;
  const bool saves = !options.saveIntermediate.empty();
  if ((solver || saves) && routines->members().size() == 1)
    return makeError(solver ? solver : "--save-intermediate",
                     " needs a choice, but --routines has one precision");
  if (saves && !solver && copyOptions<tuning::Budget>(options).empty() &&
      (options.noBudget || options.data.empty()))
    return makeError(
        "--save-intermediate has no search to follow; give a budget");
  if (!options.bisection.empty())
    TUNE_TRY(tuning::parseBisection(options.bisection));
  if (solver)
    TUNE_TRY(tuning::findFinePrecision(*routines));
  return {};
}

Result<Job> readCompileJob(const Arguments &arguments) {
  Result<Job> job = readJob(arguments);
  TUNE_TRY(job);
  CompileOptions &options = job->options;
  TUNE_TRY(settleTarget(options));
  if (options.output.bytes())
    return makeError("--output takes no buffer; serialize a model");
  if (writesRanges(options))
    TUNE_TRY(checkCircleUsage(arguments));
  if (!options.granularity.empty())
    TUNE_TRY(tuning::parseGranularity(options.granularity));
  for (const std::string &pin : options.pins)
    TUNE_TRY(tuning::parsePinRule(pin));
  TUNE_TRY(readPortTypes("--input-type", options.inputTypes));
  TUNE_TRY(readPortTypes("--output-type", options.outputTypes));
  splitAtCommas(options.routines, /*trims=*/true);
  TUNE_TRY(checkRules(options, /*forPasses=*/false));
  TUNE_TRY(checkSelection(options));

  if (options.cache.empty() && !options.noCache)
    options.cache = tuning::defaultCacheFolder();
  return job;
}

Status checkFiles(Job &job) {
  const CompileOptions &options = job.options;
  TUNE_TRY(rt::selectIsa());
  TUNE_TRY(announceOutputs(options));
  ImportOptions &import = job.model.import;
  // A model in memory stands for the file of its name, if there is one.
  if (!import.bytes || llvm::sys::fs::exists(job.model.path))
    TUNE_TRY(InputLog::note(job.model.path));
  import.keepsAxesOpen =
      options.target.empty() &&
      findTargetOf(options.output.name()) == ExportTarget::None;
  if (!options.recipe.empty()) {
    auto recipe = options.recipe.get();
    TUNE_TRY(recipe);
    if (!recipe->entries.empty())
      for (const auto &[name, shape] : recipe->entries.back().inputShapes)
        import.tunedShapes[name] = shape;
    import.keepsAxesOpen &= !import.tunedShapes.empty();
  }
  if (!options.ranges.empty())
    TUNE_TRY(options.ranges.get());
  if (!options.mpqConfig.empty())
    TUNE_TRY(options.mpqConfig.get());
  TUNE_TRY(noteSamples(job.model, options.data));
  return noteSamples(job.model, options.validation);
}

namespace {

ExitStatus compile(CompileOptions options, ModuleOp module) {
  const std::string output = options.output.name();
  const ExportTarget reader = findTargetOf(output);
  const bool exports = reader != ExportTarget::None;
  // The other formats are checked by tune-fit-target.
  if (Status status = reader == ExportTarget::OnnxRuntime
                          ? checkStaticExport(module, "ONNX")
                          : Status();
      !status)
    return fail(BadInput, status.error());
  // A wrong command is better found before the long passes than after them.
  if (auto device = options.device.connect(); !device)
    return fail(BadInput, device.error());
  const std::vector<Destination> files = holdOutputs(options);
  PassManager tuning(module.getContext(), ModuleOp::getOperationName());
  buildTuningPipeline(tuning, options);
  if (tuning::FloatMemo memo; failed(tuning.run(module)))
    return BadInput;

  // The summary reads the lowered IR, so an export needs it too.
  OwningOpRef<ModuleOp> lowered = module.clone();
  PassManager lowering(module.getContext(), ModuleOp::getOperationName());
  buildLoweringPipeline(lowering, exports ? Destination() : options.output);
  if (failed(lowering.run(*lowered)))
    return BadInput;
  Status status = Destination::release(
      files, [&] { return exports ? exportModel(module, output) : Status(); });
  if (!status)
    return fail(BadInput, status.error());

  // A device or a pipe has no size.
  uint64_t bytes = 0;
  std::ignore = llvm::sys::fs::file_size(output, bytes);
  printSummary(*lowered, output, bytes, options.json);
  return Done;
}

ExitStatus runCompile(const Arguments &arguments) {
  InputLog inputs;
  Result<Job> job = readCompileJob(arguments);
  if (!job)
    return fail(WrongUsage, job.error());
  const CompileOptions &options = job->options;
  const std::string &output = options.output.name();
  if (output.empty())
    return fail(WrongUsage, Error{"no output file is given; add -o OUT.tuned"});
  if (Status status = checkFiles(*job); !status)
    return fail(BadInput, status.error());
  if (Status status =
          checkFormatName(output, {".tuned", ".onnx", ".tflite", ".circle"});
      !status)
    return fail(WrongUsage, status.error());

  std::unique_ptr<MLIRContext> context = createContext();
  OwningOpRef<ModuleOp> module = loadModel(job->model, *context);
  if (!module)
    return BadInput;
  // By now every input has been opened once.
  Result<std::string> rule =
      options.depfile.empty() ? std::string() : inputs.formatDepfile(output);
  if (!rule)
    return fail(BadInput, rule.error());
  ExitStatus outcome = writesRanges(options) ? writeCircle(*module, options)
                                             : compile(options, *module);
  if (outcome != Done || options.depfile.empty())
    return outcome;
  Status status = writeFile(options.depfile, *rule);
  return status ? Done : fail(BadInput, status.error());
}

} // namespace

Command compileCommand() {
  return {"compile", "MODEL -o OUT.tuned",
          "Quantizes an ONNX, TFLite, circle or .mlir model and tunes it for "
          "this CPU or another.",
          listOptionsOf("compile"), runCompile};
}

} // namespace tune::driver
