//===- Passes.td - The passes that write models ------------*- tablegen -*-===//

#ifndef TUNE_TARGET_PASSES_TD
#define TUNE_TARGET_PASSES_TD

include "tune/Context/Options.td"

def SerializePass : Pass<"tune-serialize", "::mlir::ModuleOp"> {
  let summary = "Write the kernel entries to a .tuned file";
  let description = [{
    The [file](formats.md#tuned-files) is written whole or not at all.
  }];
  let options = [Opt_output];
}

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

#endif // TUNE_TARGET_PASSES_TD
