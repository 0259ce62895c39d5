//===- Recovery.td - The passes that recover accuracy ------*- tablegen -*-===//

#ifndef TUNE_TRANSFORMS_RECOVERY_RECOVERY_TD
#define TUNE_TRANSFORMS_RECOVERY_RECOVERY_TD

include "mlir/Pass/PassBase.td"

class Tune_RecoveryPass<string name, list<Option> own = []>
    : Pass<name, "::mlir::ModuleOp"> {
  let options = [
    Option<"data", "data", "std::string", "", "Calibration samples">,
    Option<"mode", "mode", "std::string", "",
           "auto (the default) to keep the result if it helps, on, or off">,
    Option<"recipe", "recipe", "std::string", "",
           "Recipe that says whether to run, in place of a mode">,
    Option<"jobs", "jobs", "int", "0",
           "Samples to run at once (0: one for each core)">,
  ] # own;
  let dependentDialects = ["::tune::TuneDialect"];
}

// These run before precisions are selected.
class Tune_RescalingPass<string name> : Tune_RecoveryPass<name, [
  ListOption<"routines", "routines", "std::string",
             "Candidate precisions (default: all)">,
]>;

def EqualizePass : Tune_RescalingPass<"tune-equalize"> {
  let summary = "Even out the channels between convs and matmuls";
  let description = [{
    [Equalization](accuracy.md#equalization). It runs after `tune-calibrate`, and
    marks the layers whose results change with `tune.rescaled`. Each step of
    recovery notes its verdict in `tune.recovery`, and does not run again once it
    has been kept.
  }];
}

def SmoothPass : Tune_RescalingPass<"tune-smooth"> {
  let summary = "Move the outlier channels of matmuls' inputs into weights";
  let description = [{
    [Smoothing](accuracy.md#smoothing). It runs and marks as `tune-equalize` does.
  }];
}

def PruneSmoothingPass : Pass<"tune-prune-smoothing", "::mlir::ModuleOp"> {
  let summary = "Remove the layers of tune-smooth that only f32 layers read";
  let description = [{
    It runs after `tune-select-mpq`.
  }];
  let dependentDialects = ["::tune::TuneDialect"];
}

def RoundWeightsPass : Tune_RecoveryPass<"tune-round-weights"> {
  let summary = "Round int8 weights for the least error in each layer's result";
  let description = [{
    [Weight rounding](accuracy.md#weight-rounding). It changes the float
    constants, so select precisions before it and not again.
  }];
}

def CorrectBiasPass : Tune_RecoveryPass<"tune-correct-bias"> {
  let summary = "Give each integer layer's channels their float means";
  let description = [{
    [Bias correction](accuracy.md#bias-correction). It changes the float
    constants, so select precisions before it and not again.
  }];
}

#endif // TUNE_TRANSFORMS_RECOVERY_RECOVERY_TD
