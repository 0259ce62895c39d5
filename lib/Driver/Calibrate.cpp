//===- Calibrate.cpp - tune calibrate -------------------------------------===//

#include "Format.h"
#include "Notes.h"
#include "mlir/Pass/PassManager.h"
#include "tune/Bridge/Ranges.h"
#include "tune/Driver/Console.h"
#include "tune/Driver/ModelFile.h"
#include "tune/Support/InputLog.h"
#include "tune/Transforms/Passes.h"
#include "tune/Tuning/Calibration/Recording.h"

using namespace mlir;

namespace tune::driver {
namespace {

Status checkCalibrationFiles(Job &job) {
  TUNE_TRY(rt::selectIsa());
  TUNE_TRY(InputLog::announce(
      {job.options.output.path(), job.options.saveStatistics.path()}));
  return noteSamples(job.model, job.options.data);
}

ExitStatus runCalibrate(const Arguments &arguments) {
  InputLog inputs;
  Result<Job> job = readJob(arguments);
  if (!job)
    return fail(WrongUsage, job.error());
  const CompileOptions &options = job->options;
  if (Status status = tuning::checkRecordingOptions(
          copyOptions<tuning::RecordingOptions>(options), "--", "calibration");
      !status)
    return fail(WrongUsage, status.error());
  if (Status status = checkCalibrationFiles(*job); !status)
    return fail(BadInput, status.error());

  std::unique_ptr<MLIRContext> context = createContext();
  OwningOpRef<ModuleOp> module = loadModel(job->model, *context);
  PassManager manager(context.get(), ModuleOp::getOperationName());
  manager.addPass(
      createRecordRangesPass(copyOptions<RecordRangesPassOptions>(options)));
  if (!module || failed(manager.run(*module)))
    return BadInput;

  const tuning::CalibrationNotes notes = getCalibrationNotes(*module);
  const std::string &saved = options.saveStatistics.name();
  if (!options.json && !saved.empty())
    out() << "Wrote " << saved << " with the statistics of "
          << countOf(notes.samples + notes.offScale.size(), "sample") << "\n";
  printRanges(options, notes,
              llvm::json::Object{{"statistics", saved.empty()
                                                    ? llvm::json::Value(nullptr)
                                                    : jsonText(saved)}});
  return Done;
}

} // namespace

Command calibrateCommand() {
  return {"calibrate", "MODEL --calibration DATA -o RANGES.json",
          "Measures the range of each tensor, for 'tune compile --ranges'.",
          listOptionsOf("calibrate"), runCalibrate};
}

} // namespace tune::driver
