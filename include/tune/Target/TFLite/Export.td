//===- Export.td - The pass that writes circle -------------*- tablegen -*-===//

#ifndef TUNE_TARGET_TFLITE_EXPORT_TD
#define TUNE_TARGET_TFLITE_EXPORT_TD

include "mlir/Pass/PassBase.td"

def ExportCirclePass : Pass<"tune-export-circle", "::mlir::ModuleOp"> {
  let summary = "Copy a circle model, with the IR's ranges on its tensors";
  let description = [{
    Each float activation needs a range, so run `tune-calibrate` on the IR as it
    was imported from `source`, with no `tune-fuse`.
  }];
  let options = [
    Option<"source", "source", "std::string", "", "The imported circle file">,
    Option<"output", "output", "std::string", "", "File to write">,
  ];
}

#endif // TUNE_TARGET_TFLITE_EXPORT_TD
