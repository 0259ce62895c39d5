//===- CircleOutput.cpp - tune compile -o OUT.circle ----------------------===//

#include "CircleOutput.h"

#include "Format.h"
#include "Options.h"
#include "mlir/Pass/PassManager.h"
#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Target/TFLite/Export.h"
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
  std::vector<Option> reading = dataOptions(data::DataUse::Calibration);
  for (const auto &[name, values] : arguments.options)
    if (std::ranges::count(reading, name, &Option::name) == 0 &&
        !llvm::is_contained<StringRef>({"--output", "--calibration", "--method",
                                        "--input-shape", "--jobs", "--json"},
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
  manager.addPass(createCalibratePass(
      {.data = options.data, .method = options.method, .jobs = options.jobs}));
  manager.addPass(createExportCirclePass(
      {.source = arguments.file, .output = options.output}));
  if (failed(manager.run(module)))
    return BadInput;

  int64_t samples = module.getBody()
                        ->front()
                        .getAttrOfType<DictionaryAttr>(annotation::calibration)
                        .getAs<IntegerAttr>("samples")
                        .getInt();
  if (!arguments.has("--json")) {
    llvm::outs() << "Wrote " << options.output << " with ranges from "
                 << samples << (samples == 1 ? " sample (" : " samples (")
                 << options.method << ")\n";
    return Done;
  }
  llvm::json::Value summary = llvm::json::Object{
      {"output", jsonText(options.output)},
      {"calibration",
       llvm::json::Object{{"method", options.method}, {"samples", samples}}}};
  llvm::json::OStream(llvm::outs(), 2).value(summary);
  llvm::outs() << "\n";
  return Done;
}

} // namespace tune::driver
