//===- Recording.td - The pass that writes ranges files ----*- tablegen -*-===//

#ifndef TUNE_TRANSFORMS_RECORDING_RECORDING_TD
#define TUNE_TRANSFORMS_RECORDING_RECORDING_TD

include "mlir/Pass/PassBase.td"

def RecordRangesPass : Pass<"tune-record-ranges", "::mlir::ModuleOp"> {
  let summary = "Write the ranges or statistics of a model's tensors to a file";
  let description = [{
    Run on imported IR, it covers the tensors that fusion would absorb too. It
    changes no function, and leaves a `tune.calibration` on the module.
  }];
  let options = [
    Option<"data", "data", "std::string", "", "Calibration samples">,
    Option<"method", "method", "std::string", "",
           "Range estimator, as NAME[:OPTION=VALUE,...] (default: auto)">,
    Option<"output", "output", "std::string", "", "The ranges file to write">,
    ListOption<"statistics", "statistics", "std::string",
               "Statistics files to merge, in place of running all samples">,
    Option<"saveStatistics", "save-statistics", "std::string", "",
           "The statistics file to write">,
    Option<"shard", "shard", "std::string", "",
           "I/N: take the Ith of N runs of samples, counted from 1">,
    Option<"skipNonFinite", "skip-non-finite", "bool", "false",
           "Skip samples that give a NaN or infinity">,
    Option<"jobs", "jobs", "int", "0",
           "Samples to run at once (0: one for each core)">,
  ];
  let dependentDialects = ["::tune::TuneDialect"];
}

#endif // TUNE_TRANSFORMS_RECORDING_RECORDING_TD
