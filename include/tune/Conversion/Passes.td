//===- Passes.td - Conversions between dialects ------------*- tablegen -*-===//

#ifndef TUNE_CONVERSION_PASSES_TD
#define TUNE_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def LowerToKernelsPass : Pass<"tune-lower-to-kernels", "::mlir::ModuleOp"> {
  let summary = "Turn layers with routines into calls on buffers";
  let description = [{
    Each function becomes a `kernel.entry`.
  }];
  let dependentDialects = ["::tune::kernel::KernelDialect"];
}

def ImportTosaPass : Pass<"tune-import-tosa", "::mlir::ModuleOp"> {
  let summary = "Convert float TOSA to the tune dialect";
  let description = [{
    A TOSA op that cannot be converted is an error. Ops of other dialects stay.
    Layers are named after their op and its number, such as `conv2d_0`.
  }];
  let dependentDialects = ["::tune::TuneDialect"];
}

def LowerToLinalgPass : Pass<"tune-lower-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Convert the tune dialect to linalg on tensors";
  let description = [{
    Quantized layers compute on signless integers, and requantize by the
    runtime's sequence of operations.
  }];
}

def PartitionPass : Pass<"tune-partition", "::mlir::ModuleOp"> {
  let summary = "Outline the largest convex regions of supported ops";
  let description = [{
    Each region of TOSA or tune ops becomes a private function whose ports are
    f32 and whose `tune.subgraph` is its number. `tune-offload` compiles them.
  }];
  let options = [
    ListOption<"keep", "keep", "std::string",
               "Ops to leave to the host, such as tosa.exp">,
    Option<"minOps", "min-ops", "int", "1",
           "Leave regions of fewer ops to the host">,
    Option<"explain", "explain", "bool", "false",
           "Remark on why each TOSA or tune op is left to the host">,
  ];
}

def OffloadPass : Pass<"tune-offload", "::mlir::ModuleOp"> {
  let summary = "Compile each subgraph, and call the subgraph runtime for it";
  let description = [{
    Runs `tune-pipeline` on each function that has a `tune.subgraph`, and makes
    its body a call of `tune_subgraph_call`.
  }];
  let options = [
    Option<"output", "output", "std::string", "",
           "The folder to write each subgraphN.tuned to">,
    Option<"data", "data", "std::string", "",
           "The folder that was $TUNE_RECORD_DIR; without it all stays float">,
    Option<"method", "method", "std::string", "", "Range estimator">,
    ListOption<"routines", "routines", "std::string", "Candidate precisions">,
    Option<"minSqnr", "min-sqnr", "double",
           "std::numeric_limits<double>::quiet_NaN()",
           "Least SQNR of each subgraph's outputs, in dB">,
    Option<"noBudget", "no-budget", "bool", "false", "Choose by time alone">,
    Option<"effort", "effort", "std::string", "", "normal or high">,
    Option<"recipe", "recipe", "std::string", "",
           "A folder with a subgraphN.json to replay for each">,
    Option<"saveRecipe", "save-recipe", "std::string", "",
           "The folder to write each subgraphN.json to">,
    Option<"threads", "threads", "int", "0", "Threads that a subgraph runs on">,
    Option<"jobs", "jobs", "int", "0", "Samples to run at once">,
    Option<"cache", "cache-dir", "std::string", "",
           "Folder that keeps timings (default: none)">,
  ];
}

#endif // TUNE_CONVERSION_PASSES_TD
