//===- CircleOutput.cpp - tune compile -o OUT.circle ----------------------===//

#include "tune/Driver/Compile.h"

#include "Notes.h"
#include "mlir/Pass/PassManager.h"
#include "tune/Bridge/Ranges.h"
#include "tune/Target/Passes.h"
#include "tune/Target/TFLite/Import.h"
#include "tune/Transforms/Passes.h"

using namespace mlir;

namespace tune::driver {

bool writesRanges(const CompileOptions &options) {
  return options.target.empty() &&
         findTargetOf(options.output.name()) == tuning::ExportTarget::One;
}

Status checkCircleUsage(const Arguments &arguments) {
  if (!arguments.has("--calibration"))
    return makeError("a .circle output holds ranges; add --calibration DATA");
  if (arguments.file.bytes())
    return makeError("a .circle output is a copy of the model's file; give "
                     "that in place of a buffer");
  const std::vector<Option> shared = listOptionsOf("calibrate");
  for (const auto &[name, values] : arguments.options)
    if (name == "--dim" || name == "--output-tensor" ||
        name == "--input-value" || name == "--state" ||
        (name != "--depfile" &&
         std::ranges::count(shared, name, &Option::name) == 0))
      return makeError(name,
                       " does not apply to a .circle output, which "
                       "holds only ranges; to quantize it, add --target one");
  return {};
}

ExitStatus writeCircle(ModuleOp module, const CompileOptions &options) {
  if (!isCircleFile(options.modelPath))
    return fail(BadInput, makeError(options.modelPath,
                                    ": the file is not a circle model, "
                                    "and a .circle output is a copy of one; to "
                                    "quantize it, add --target one"));
  PassManager manager(module.getContext(), ModuleOp::getOperationName());
  manager.addPass(
      createCalibratePass(copyOptions<CalibratePassOptions>(options)));
  manager.addPass(createExportCirclePass(
      {.source = options.modelPath, .output = options.output.name()}));
  if (failed(manager.run(module)))
    return BadInput;

  printRanges(options, getCalibrationNotes(&module.getBody()->front()));
  return Done;
}

} // namespace tune::driver
