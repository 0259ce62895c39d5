//===- Passes.td - From float layers to a file -------------*- tablegen -*-===//

#ifndef TUNE_TRANSFORMS_PASSES_TD
#define TUNE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class Tune_Pass<string name> : Pass<name, "::mlir::ModuleOp">;

def Tune_JobsOption : Option<"jobs", "jobs", "int", "0",
    "Samples to run at once (0: one for each core)">;
def Tune_RoutinesOption : ListOption<"routines", "routines", "std::string",
    "Candidate precisions (default: all, or cpu without ranges)">;
def Tune_RecipeOption : Option<"recipe", "recipe", "std::string", "",
    "Recipe to replay">;

def SelectGranularityPass : Tune_Pass<"tune-select-granularity"> {
  let summary = "Mark the layers whose weights get one scale for all channels";
  let options = [
    Option<"granularity", "granularity", "std::string", "",
           "channel or tensor, for the layers that no file decides">,
    Option<"mpqConfig", "mpq-config", "std::string", "", "A .mpq.json file">,
    Tune_RecipeOption,
  ];
}

def CalibratePass : Tune_Pass<"tune-calibrate"> {
  let summary = "Run samples through the float model and attach ranges";
  let options = [
    Option<"data", "data", "std::string", "", "Calibration samples">,
    Option<"method", "method", "std::string", "",
           "Range estimator, as NAME[:OPTION=VALUE,...] (default: auto)">,
    Option<"ranges", "ranges", "std::string", "", "A file of ranges to keep">,
    Option<"skipNonFinite", "skip-non-finite", "bool", "false",
           "Skip samples that give a NaN or infinity">,
    Option<"validation", "validation", "std::string", "",
           "Samples that tune-verify will be given, if not the same">,
    Tune_RecipeOption,
    Tune_JobsOption,
  ];
}

def ProfilePass : Tune_Pass<"tune-profile"> {
  let summary = "Time candidate routines and conversions on this CPU";
  let options = [
    Tune_RoutinesOption,
    Option<"threads", "threads", "int", "1", "Threads that the model runs on">,
    Option<"cache", "cache", "std::string", "", "Folder that keeps timings">,
  ];
}

def SelectMpqPass : Tune_Pass<"tune-select-mpq"> {
  let summary = "Choose a precision for each layer";
  let options = [
    Tune_RoutinesOption,
    ListOption<"floatLayers", "float-layers", "std::string",
               "Layers that must run in f32">,
    ListOption<"int8Layers", "int8-layers", "std::string",
               "Layers that must run in int8">,
    ListOption<"dynamicLayers", "int8dyn-layers", "std::string",
               "Layers that must run in dynamic int8">,
    Option<"mpqConfig", "mpq-config", "std::string", "",
           "A .mpq.json file that gives every precision">,
    Option<"allowUncalibrated", "allow-uncalibrated", "bool", "false",
           "Leave a model without ranges float, whatever the routines">,
    Tune_RecipeOption,
  ];
}

def AttachQParamsPass : Tune_Pass<"tune-attach-qparams"> {
  let summary = "Turn ranges and precisions into scales and zero points";
}

def QuantizePass : Tune_Pass<"tune-quantize"> {
  let summary = "Give int8 layers integer types and weights; add conversions";
}

def AssignRoutinesPass : Tune_Pass<"tune-assign-routines"> {
  let summary = "Cover the layers with the fastest routines, or a recipe's";
  let options = [
    Tune_RecipeOption,
    Option<"saveRecipe", "save-recipe", "std::string", "",
           "File to write the decisions to">,
    Option<"threads", "threads", "int", "0",
           "Threads that the model runs on (0: the profile's or recipe's)">,
  ];
}

def VerifyPass : Tune_Pass<"tune-verify"> {
  let summary = "Measure the final plan's time and error";
  let options = [
    Option<"data", "data", "std::string", "", "Samples to measure error on">,
    Option<"minSqnr", "min-sqnr", "double",
           "-std::numeric_limits<double>::infinity()",
           "Fail if an output's SQNR is below this, in dB">,
    Option<"measureTime", "time", "bool", "true", "Measure the time">,
    Tune_JobsOption,
  ];
}

def LowerToKernelsPass : Tune_Pass<"tune-lower-to-kernels"> {
  let summary = "Turn layers with routines into calls on buffers";
  let dependentDialects = ["::tune::kernel::KernelDialect"];
}

def SerializePass : Tune_Pass<"tune-serialize"> {
  let summary = "Write the kernel entries to a .tuned file";
  let options = [Option<"output", "output", "std::string", "", "File to write">];
}

#endif // TUNE_TRANSFORMS_PASSES_TD
