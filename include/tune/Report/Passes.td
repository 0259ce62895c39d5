//===- Passes.td - The pass that writes the report ---------*- tablegen -*-===//

#ifndef TUNE_REPORT_PASSES_TD
#define TUNE_REPORT_PASSES_TD

include "tune/Context/Options.td"

def ReportPass : Pass<"tune-report", "::mlir::ModuleOp"> {
  let summary = "Describe the final plan on one HTML page";
  let description = [{
    Writes [the report](report.md) from the annotations in the IR, at any point
    between `tune-assign-routines` and `tune-lower-to-kernels`. What has not been
    measured is left out.
  }];
  let options = [
    Opt_output,
    Option<"title", "title", "std::string", "", "What the page calls the model">,
  ];
}

#endif // TUNE_REPORT_PASSES_TD
