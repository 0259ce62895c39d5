//===- Calibrate.cpp - tune calibrate -------------------------------------===//

#include "Format.h"
#include "Options.h"
#include "RangeOptions.h"
#include "mlir/Pass/PassManager.h"
#include "tune/Bridge/Ranges.h"
#include "tune/Driver/Console.h"
#include "tune/Driver/ModelFile.h"
#include "tune/Runtime/Isa.h"
#include "tune/Support/InputLog.h"
#include "tune/Transforms/Passes.h"
#include "tune/Tuning/Calibration/Recording.h"

using namespace mlir;

namespace tune::driver {
namespace {

/// Its errors are wrong usage.
Result<tuning::RecordingOptions> readOptions(const Arguments &arguments) {
  Result<std::string> method = readMethod(arguments);
  TUNE_TRY(method);
  tuning::RecordingOptions options{
      .data = arguments.get("--calibration"),
      .method = *method,
      .output = arguments.get("--output"),
      .statistics = arguments.all("--statistics"),
      .saveStatistics = arguments.get("--save-statistics"),
      .shard = arguments.get("--shard"),
      .skipNonFinite = arguments.has("--skip-non-finite")};
  TUNE_TRY(readCount(arguments, "--jobs", options.jobs));
  TUNE_TRY(tuning::checkRecordingOptions(options, "--", "calibration"));
  return options;
}

Status checkFiles(ModelFile &model, const tuning::RecordingOptions &options) {
  TUNE_TRY(rt::selectIsa());
  TUNE_TRY(InputLog::announce({options.output, options.saveStatistics}));
  return noteSamples(model, options.data);
}

void printRecording(const tuning::RecordingOptions &options,
                    const tuning::CalibrationNotes &notes, bool asJson) {
  if (asJson) {
    auto path = [](const std::string &text) {
      return text.empty() ? llvm::json::Value(nullptr) : jsonText(text);
    };
    llvm::json::OStream(out(), 2).value(
        llvm::json::Object{{"output", path(options.output)},
                           {"statistics", path(options.saveStatistics)},
                           {"calibration", toJson(notes)}});
    out() << "\n";
    return;
  }
  if (!options.saveStatistics.empty())
    out() << "Wrote " << options.saveStatistics << " with the statistics of "
          << countOf(notes.samples + notes.offScale.size(), "sample") << "\n";
  if (!options.output.empty())
    out() << "Wrote " << options.output << " with ranges by "
          << describeCalibration(notes) << "\n";
}

ExitStatus runCalibrate(const Arguments &arguments) {
  InputLog inputs;
  Result<ModelFile> model = readModelFile(arguments);
  if (!model)
    return fail(WrongUsage, model.error());
  Result<tuning::RecordingOptions> options = readOptions(arguments);
  if (!options)
    return fail(WrongUsage, options.error());
  if (Status status = checkFiles(*model, *options); !status)
    return fail(BadInput, status.error());

  std::unique_ptr<MLIRContext> context = createContext();
  OwningOpRef<ModuleOp> module = loadModel(*model, *context);
  PassManager manager(context.get(), ModuleOp::getOperationName());
  manager.addPass(createRecordRangesPass(
      {.data = options->data,
       .method = options->method,
       .output = options->output,
       .statistics = {options->statistics.begin(), options->statistics.end()},
       .saveStatistics = options->saveStatistics,
       .shard = options->shard,
       .skipNonFinite = options->skipNonFinite,
       .jobs = options->jobs}));
  if (!module || failed(manager.run(*module)))
    return BadInput;
  printRecording(*options, getCalibrationNotes(*module),
                 arguments.has("--json"));
  return Done;
}

} // namespace

Command calibrateCommand() {
  const std::vector<Option> options = {
      {"--output", "FILE", "The ranges file to write", "-o"},
      {"--calibration", "DATA", "Samples"},
      {"--save-statistics", "FILE", "Keep what every method needs"},
      {"--shard", "I/N", "Take the Ith of N runs of samples, counted from 1"},
      {.name = "--statistics",
       .value = "FILE",
       .help = "Merge saved statistics in place of running all samples; "
               "repeatable",
       .repeatable = true},
  };
  return {"calibrate", "MODEL --calibration DATA -o RANGES.json",
          "Measures the range of each tensor, for 'tune compile --ranges'.",
          joinOptions({
              options,
              methodOptions(),
              shapeOptions(),
              dataOptions(data::DataUse::Calibration),
              runOptions(),
          }),
          runCalibrate};
}

} // namespace tune::driver
