//===- Passes.td - Conversions between dialects ------------*- tablegen -*-===//

#ifndef TUNE_CONVERSION_PASSES_TD
#define TUNE_CONVERSION_PASSES_TD

include "tune/Context/Options.td"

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
    Option<"outputFolder", "output", "std::string", "",
           "The folder to write each subgraphN.tuned to">,
    Option<"dataFolder", "data", "std::string", "",
           "The folder that was $TUNE_RECORD_DIR; without it all stays float">,
    Option<"recipeFolder", "recipe", "std::string", "",
           "A folder with a subgraphN.json to replay for each">,
    Option<"saveRecipeFolder", "save-recipe", "std::string", "",
           "The folder to write each subgraphN.json to">,
    Opt_method, Opt_routines, Opt_minSqnr, Opt_noBudget, Opt_effort, Opt_threads,
    Opt_jobs, Opt_cache, Opt_device,
  ];
}

#endif // TUNE_CONVERSION_PASSES_TD
