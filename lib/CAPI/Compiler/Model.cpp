//===- Model.cpp - Loading, tuning and saving a model ---------------------===//

#include "Model.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "tune/Context/Context.h"
#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Driver/Summary.h"
#include "tune/Pipeline/PipelineText.h"
#include "tune/Registration.h"
#include "tune/Report/Passes.h"
#include "tune/Runtime/ModelFile.h"
#include "tune/Support/File.h"
#include "tune/Support/FormatName.h"
#include "tune/Support/InputLog.h"
#include "tune/Target/Tuned/Export.h"
#include "tune/Tuning/Evaluation/FloatMemo.h"

#include <mutex>

using namespace mlir;
using namespace tune;
using namespace tune::capi;

namespace {

struct PassLog : PassInstrumentation {
  explicit PassLog(const Call &call) : call(call) {}

  void runBeforePass(Pass *pass, Operation *) override {
    // The adaptor that holds nested passes has no name.
    if (StringRef name = pass->getArgument(); !name.empty())
      call.log(concat("running ", name));
  }

  const Call &call;
};

Status checkMetricUsage(const driver::Arguments &arguments) {
  if (arguments.has("--no-budget"))
    return makeError("--no-budget contradicts the metric");
  if (!arguments.has("--calibration") && !arguments.has("--validation"))
    return makeError("the metric needs samples; add --calibration DATA");
  return {};
}

tune_error *load(const tune_env &env, const char *path,
                 std::optional<std::string_view> bytes,
                 const tune_options *options, tune_model **model) {
  Call call(*env.shared);
  InputLog inputs;
  Result<driver::Arguments> arguments =
      driver::parseArguments(driver::compileCommand(),
                             toWords(options, {&path, 1}), getObjects(options));
  TUNE_CHECK(TUNE_ERROR_WRONG_USAGE, arguments);
  for (const char *name : {"--output", "--depfile", "--json"})
    if (arguments->has(name))
      return wrongUsage(name, " does not apply to a model, which is saved and "
                              "summarized by functions of its own");
  Result<driver::Job> job = driver::readCompileJob(*arguments);
  TUNE_CHECK(TUNE_ERROR_WRONG_USAGE, job);
  const auto metric = options ? options->metric : nullptr;
  if (metric)
    TUNE_CHECK(TUNE_ERROR_WRONG_USAGE, checkMetricUsage(*arguments));
  TUNE_CHECK(TUNE_ERROR_BAD_INPUT, driver::checkFiles(*job));

  auto origin = std::make_shared<Origin>(env.shared, std::move(*arguments),
                                         driver::createContext());
  CompileContext::attach(*origin->context).metric = metric;
  if (bytes)
    job->model.import.bytes = bytes;
  auto loaded = std::make_shared<Snapshot>(
      origin, driver::loadModel(job->model, *origin->context));
  TUNE_PASS_ON(call.conclude(static_cast<bool>(loaded->module)));
  // The IR has the weights now.
  origin->arguments.file = Named(path);
  origin->arguments.objects.erase("MODEL");
  loaded->inputs = inputs.getPaths();
  *model = new tune_model{std::move(loaded)};
  return nullptr;
}

/// Passes that the caller ran may have tuned the model too, so the IR decides.
tune_error *checkTuned(const SharedIR &ir) {
  WalkResult found = ir->module.get().walk([](Operation *op) {
    return op->hasAttr(annotation::target) ||
                   op->getName().getDialectNamespace() == "kernel"
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return found.wasInterrupted()
             ? nullptr
             : wrongUsage("the model is not tuned; tune it, or apply a recipe "
                          "or a plan");
}

tune_error *lower(const SharedIR &tuned, SharedIR &lowered,
                  std::string &bytes) {
  TUNE_PASS_ON(checkTuned(tuned));
  TUNE_PASS_ON(transform(
      tuned, [](OpPassManager &passes) { buildLoweringPipeline(passes); },
      lowered));
  Result<rt::Model> exported = exportModel(*lowered->module);
  TUNE_CHECK(TUNE_ERROR_BAD_INPUT, exported);
  Result<std::string> serialized = rt::serializeModel(*exported);
  TUNE_CHECK(TUNE_ERROR_BAD_INPUT, serialized);
  bytes = std::move(*serialized);
  return nullptr;
}

/// LLVM gives the reason for a bad option value to no stream but errs(), so
/// this reads it in that stream's buffer, on its way out.
Status parsePasses(StringRef text, OpPassManager &passes) {
  struct Buffer : llvm::raw_ostream {
    using raw_ostream::getBufferStart;
  };
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  llvm::raw_ostream &errors = llvm::errs();
  errors.SetBufferSize(text.size() + 4096);
  std::string problem;
  llvm::raw_string_ostream stream(problem);
  const bool isSound = succeeded(parsePassPipeline(text, passes, stream));
  StringRef printed((errors.*&Buffer::getBufferStart)(),
                    errors.GetNumBytesInBuffer());
  // A program's name comes first.
  const std::string reason = printed.split(": ").second.trim().str();
  errors.SetUnbuffered();
  if (isSound)
    return {};
  return makeError(StringRef(problem).trim(), reason.empty() ? "" : ": ",
                   reason);
}

std::string print(const SharedIR &ir) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  ir->module.get().print(stream);
  return text;
}

} // namespace

tune_error *capi::transform(const SharedIR &from, PipelineBuilder build,
                            SharedIR &to,
                            Callback<tune_progress_callback> progress) {
  Call call(*from->origin->environment, progress);
  InputLog inputs(from->inputs);
  PassManager manager(from->origin->context.get(),
                      ModuleOp::getOperationName());
  manager.addInstrumentation(std::make_unique<PassLog>(call));
  build(manager);
  auto copy =
      std::make_shared<Snapshot>(from->origin, from->module.get().clone());
  tuning::FloatMemo memo;
  TUNE_PASS_ON(call.conclude(succeeded(manager.run(*copy->module))));
  copy->inputs = inputs.getPaths();
  to = std::move(copy);
  return nullptr;
}

tune_error *capi::readOptions(const Origin &origin,
                              const driver::Arguments &arguments,
                              CompileOptions &options) {
  Call call(*origin.environment);
  Result<driver::Job> job = driver::readCompileJob(arguments);
  TUNE_CHECK(TUNE_ERROR_WRONG_USAGE, job);
  options = std::move(job->options);
  return nullptr;
}

tune_error *capi::runStages(const SharedIR &from, decltype(buildPipeline) build,
                            CompileOptions options, SharedIR &to,
                            Callback<tune_progress_callback> progress) {
  // Each call starts the device anew, so a lost one fails no later call, and no
  // handle keeps it running.
  options.device = tuning::DeviceCommand(options.device.name());
  TUNE_CHECK(TUNE_ERROR_BAD_INPUT, options.device.connect());
  const std::vector<Destination> files = holdOutputs(options);
  SharedIR result;
  TUNE_PASS_ON(transform(
      from, [&](OpPassManager &passes) { build(passes, options); }, result,
      progress));
  InputLog inputs(result->inputs);
  InputLog::allowUpdate(options.recipe.path(), options.saveRecipe.path());
  TUNE_CHECK(TUNE_ERROR_BAD_INPUT, Destination::release(files));
  to = std::move(result);
  return nullptr;
}

tune_error *capi::summarize(const SharedIR &tuned, tune_format format,
                            tune_buffer **summary) {
  TUNE_NEED(summary);
  if (format != TUNE_FORMAT_TEXT && format != TUNE_FORMAT_JSON)
    return wrongUsage("the format is unknown");
  SharedIR lowered;
  std::string bytes;
  TUNE_PASS_ON(lower(tuned, lowered, bytes));
  Call call(*tuned->origin->environment);
  driver::printSummary(*lowered->module, "", bytes.size(),
                       format == TUNE_FORMAT_JSON);
  *summary = new tune_buffer{call.printed()};
  return nullptr;
}

tune_error *tune_check_compile(const tune_env *env, const char *path,
                               const tune_options *options) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(env);
    TUNE_NEED(path);
    Call call(*env->shared);
    InputLog inputs;
    Result<driver::Arguments> arguments = driver::parseArguments(
        driver::compileCommand(), toWords(options, {&path, 1}),
        getObjects(options));
    TUNE_CHECK(TUNE_ERROR_WRONG_USAGE, arguments);
    Result<driver::Job> job = driver::readCompileJob(*arguments);
    TUNE_CHECK(TUNE_ERROR_WRONG_USAGE, job);
    TUNE_CHECK(TUNE_ERROR_BAD_INPUT, driver::checkFiles(*job));
    TUNE_CHECK(
        TUNE_ERROR_WRONG_USAGE,
        checkFormatName(job->options.output.name(),
                        {".tuned", ".onnx", ".tflite", ".circle", ".mlir"}));
    // Only the importer knows which files hold the model's weights.
    std::unique_ptr<MLIRContext> context = driver::createContext();
    return call.conclude(
        static_cast<bool>(driver::loadModel(job->model, *context)));
  });
}

tune_error *tune_model_load(const tune_env *env, const char *path,
                            const tune_options *options, tune_model **model) {
  return guard([&] {
    TUNE_NEED(env);
    TUNE_NEED(path);
    TUNE_NEED(model);
    return load(*env, path, {}, options, model);
  });
}

tune_error *tune_model_load_memory(const tune_env *env, const char *name,
                                   const void *data, size_t bytes,
                                   const tune_options *options,
                                   tune_model **model) {
  return guard([&] {
    TUNE_NEED(name);
    TUNE_NEED(data);
    TUNE_NEED(env);
    TUNE_NEED(model);
    return load(*env, name,
                std::string_view(static_cast<const char *>(data), bytes),
                options, model);
  });
}

tune_error *tune_model_tune(tune_model *model) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(model);
    const Origin &origin = *model->untuned->origin;
    CompileOptions options;
    TUNE_PASS_ON(readOptions(origin, origin.arguments, options));
    return runStages(model->untuned, buildTuningPipeline, options,
                     model->tuned);
  });
}

tune_error *tune_model_run_passes(tune_model *model, const char *pipeline) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(model);
    TUNE_NEED(pipeline);
    static std::once_flag once;
    // MLIR aborts if a plugin in this process has taken the same names.
    std::call_once(once, [] {
      if (!PassInfo::lookup("tune-fuse"))
        registerPasses();
    });
    // As tune-opt spells it. Taken as nesting, it would match nothing.
    StringRef text = StringRef(pipeline).trim();
    if (text.ends_with(")") && text.consume_front("builtin.module("))
      text = text.drop_back();
    // Parsing announces the passes' files, so it needs the log of their run.
    Status parsed;
    auto build = [&](OpPassManager &passes) {
      parsed = parsePasses(balanceQuotedBraces(text), passes);
      if (!parsed)
        passes.clear();
    };
    SharedIR &ir = model->tuned ? model->tuned : model->untuned;
    SharedIR result;
    TUNE_PASS_ON(transform(ir, build, result));
    TUNE_CHECK(TUNE_ERROR_WRONG_USAGE, parsed);
    ir = std::move(result);
    return nullptr;
  });
}

tune_error *tune_model_get_ir(const tune_model *model, tune_buffer **text) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(model);
    TUNE_NEED(text);
    *text = new tune_buffer{print(model->current())};
    return nullptr;
  });
}

tune_error *tune_model_save(const tune_model *model, const char *path) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(model);
    TUNE_NEED(path);
    const SharedIR &ir = model->current();
    const tuning::ExportTarget reader = driver::findTargetOf(path);
    if (reader == tuning::ExportTarget::One &&
        !ir->origin->arguments.has("--target"))
      return wrongUsage("without --target one, a .circle output is a copy of a "
                        "file, with ranges; give that target, or make it the "
                        "output of a compile");
    InputLog inputs(ir->inputs);
    TUNE_CHECK(TUNE_ERROR_BAD_INPUT, checkWritable(path));
    TUNE_CHECK(TUNE_ERROR_WRONG_USAGE,
               checkFormatName(
                   path, {".tuned", ".onnx", ".tflite", ".circle", ".mlir"}));
    if (reader != tuning::ExportTarget::None) {
      Call call(*ir->origin->environment);
      TUNE_CHECK(TUNE_ERROR_BAD_INPUT, driver::exportModel(*ir->module, path));
      return nullptr;
    }
    std::string bytes;
    if (SharedIR lowered; driver::ModelFile{.path = path}.isIR())
      bytes = print(ir);
    else
      TUNE_PASS_ON(lower(ir, lowered, bytes));
    TUNE_CHECK(TUNE_ERROR_BAD_INPUT, writeFile(path, bytes));
    return nullptr;
  });
}

tune_error *tune_model_save_depfile(const tune_model *model, const char *path,
                                    const char *target) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(model);
    TUNE_NEED(path);
    TUNE_NEED(target);
    InputLog inputs(model->current()->inputs);
    Result<std::string> rule = inputs.formatDepfile(target);
    TUNE_CHECK(TUNE_ERROR_BAD_INPUT, rule);
    TUNE_CHECK(TUNE_ERROR_BAD_INPUT, InputLog::note(target));
    TUNE_CHECK(TUNE_ERROR_BAD_INPUT, writeFile(path, *rule));
    return nullptr;
  });
}

tune_error *tune_model_serialize(const tune_model *model, tune_buffer **bytes) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(model);
    TUNE_NEED(bytes);
    SharedIR lowered;
    std::string content;
    TUNE_PASS_ON(lower(model->current(), lowered, content));
    *bytes = new tune_buffer{std::move(content)};
    return nullptr;
  });
}

tune_error *tune_model_get_summary(const tune_model *model, tune_format format,
                                   tune_buffer **summary) {
  return guard([&] {
    TUNE_NEED(model);
    return summarize(model->current(), format, summary);
  });
}

tune_error *tune_model_get_report(const tune_model *model, tune_buffer **html) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(model);
    TUNE_NEED(html);
    TUNE_PASS_ON(checkTuned(model->current()));
    auto page = std::make_unique<tune_buffer>("");
    auto build = [&](OpPassManager &passes) {
      passes.addPass(
          createReportPass({.output = Destination("the report", page->bytes)}));
    };
    SharedIR unchanged;
    TUNE_PASS_ON(transform(model->current(), build, unchanged));
    *html = page.release();
    return nullptr;
  });
}

void tune_model_free(tune_model *model) { delete model; }
