//===- CircleOutput.cpp - tune compile -o OUT.circle ----------------------===//

#include "tune/Driver/CircleOutput.h"

#include "Format.h"
#include "Options.h"
#include "RangeOptions.h"
#include "mlir/Pass/PassManager.h"
#include "tune/Bridge/Ranges.h"
#include "tune/Driver/Console.h"
#include "tune/Target/Passes.h"
#include "tune/Target/TFLite/Import.h"
#include "tune/Transforms/Passes.h"

using namespace mlir;

namespace tune::driver {

bool isCirclePath(StringRef path) {
  return path.ends_with_insensitive(".circle");
}

Status checkCircleUsage(const Arguments &arguments) {
  if (!arguments.has("--calibration"))
    return makeError("a .circle output holds ranges; add --calibration DATA");
  std::vector<Option> shared =
      joinOptions({methodOptions(), dataOptions(data::DataUse::Calibration)});
  for (const auto &[name, values] : arguments.options)
    if (std::ranges::count(shared, name, &Option::name) == 0 &&
        !llvm::is_contained<StringRef>({"--output", "--calibration",
                                        "--input-shape", "--jobs", "--json",
                                        "--depfile"},
                                       name))
      return makeError(name, " does not apply to a .circle output, which "
                             "holds only ranges");
  return {};
}

ExitStatus writeCircle(ModuleOp module, const PipelineOptions &options,
                       const Arguments &arguments) {
  if (!isCircleFile(arguments.file))
    return fail(BadInput, makeError(arguments.file,
                                    ": the file is not a circle model, "
                                    "and a .circle output is a copy of one"));
  PassManager manager(module.getContext(), ModuleOp::getOperationName());
  manager.addPass(createCalibratePass({.data = options.data,
                                       .method = options.method,
                                       .skipNonFinite = options.skipNonFinite,
                                       .jobs = options.jobs}));
  manager.addPass(createExportCirclePass(
      {.source = arguments.file, .output = options.output}));
  if (failed(manager.run(module)))
    return BadInput;

  tuning::CalibrationNotes notes =
      getCalibrationNotes(&module.getBody()->front());
  if (!arguments.has("--json")) {
    out() << "Wrote " << options.output << " with ranges by "
          << describeCalibration(notes) << "\n";
    return Done;
  }
  llvm::json::Value summary = llvm::json::Object{
      {"output", jsonText(options.output)}, {"calibration", toJson(notes)}};
  llvm::json::OStream(out(), 2).value(summary);
  out() << "\n";
  return Done;
}

} // namespace tune::driver
