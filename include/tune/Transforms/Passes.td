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

class Tune_LimitOption<string variable, string name, string help>
    : Option<variable, name, "double",
             "std::numeric_limits<double>::quiet_NaN()", help>;

def SetBudgetPass : Tune_Pass<"tune-set-budget"> {
  let summary = "Note the accuracy budget, and set samples aside for it";
  let options = [
    Option<"data", "data", "std::string", "", "Calibration samples">,
    Option<"validation", "validation", "std::string", "", "Validation samples">,
    Tune_LimitOption<"minSqnr", "min-sqnr", "Least SQNR, in dB">,
    Tune_LimitOption<"minAgreement", "min-agreement",
                     "Least top-1 agreement, in percent">,
    Tune_LimitOption<"maxAccuracyDrop", "max-accuracy-drop",
                     "Most accuracy to lose, in points">,
    Tune_LimitOption<"qerrorRatio", "qerror-ratio",
                     "Most error, from 0 (16 bits) to 1 (8 bits)">,
    Option<"useDefault", "default", "bool", "true",
           "Take the default budget if no limit is given">,
    Option<"searches", "search", "bool", "true",
           "Keep some held-out samples to steer tune-select-mpq">,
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

def PinPass : Tune_Pass<"tune-pin"> {
  let summary = "Hold layers to a precision or routine";
  let options = [
    ListOption<"pins", "pins", "std::string", "Each is PATTERN=ROUTINE">,
    Option<"wideVariance", "u8-layernorm-with-s16-variance", "bool", "false",
           "Keep the variance of a spelled-out layer norm in 16 bits">,
    Option<"wideSubExp", "u8-softmax-with-s16-sub-exp", "bool", "false",
           "Keep the start of a spelled-out softmax in 16 bits">,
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
    Option<"mpqConfig", "mpq-config", "std::string", "",
           "A .mpq.json file that gives every precision">,
    Option<"allowUncalibrated", "allow-uncalibrated", "bool", "false",
           "Leave a model without ranges float, whatever the routines">,
    Tune_RecipeOption,
    Option<"data", "data", "std::string", "", "Calibration samples">,
    Option<"validation", "validation", "std::string", "", "Validation samples">,
    Option<"bisection", "bisection", "std::string", "",
           "Use ONE's solver: auto, front or back">,
    Option<"correctBias", "correct-bias", "std::string", "\"off\"",
           "The mode that tune-correct-bias will have, so that trials match it">,
    Option<"explore", "explore", "bool", "false",
           "Measure sensitivities and the whole trade-off in any case">,
    Option<"measureTime", "time", "bool", "false",
           "Time the result whole, and take the float plan if that is faster">,
    Option<"saveMpqConfig", "save-mpq-config", "std::string", "",
           "File to write the precisions to">,
    Option<"saveIntermediate", "save-intermediate", "std::string", "",
           "Folder to write each step of the search to">,
    Option<"modelPath", "model-path", "std::string", "",
           "The source model, as those files are to name it">,
    Tune_JobsOption,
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
