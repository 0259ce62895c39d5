//===- Passes.td - From float layers to a file -------------*- tablegen -*-===//

#ifndef TUNE_TRANSFORMS_PASSES_TD
#define TUNE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class Tune_Pass<string name> : Pass<name, "::mlir::ModuleOp">;

def Tune_JobsOption : Option<"jobs", "jobs", "int", "0",
    "Samples to run at once (0: one for each core)">;
def Tune_RoutinesOption : ListOption<"routines", "routines", "std::string",
    "Candidate precisions (default: all but cpu:qint16, or cpu without ranges)">;
def Tune_RecipeOption : Option<"recipe", "recipe", "std::string", "",
    "Recipe to replay">;

def SelectGranularityPass : Tune_Pass<"tune-select-granularity"> {
  let summary = "Mark the layers whose weights get one scale for all channels";
  let description = [{
    Our kernels are as fast either way, so this is for other runtimes that need
    it; it costs accuracy. Samsung ONE calls `tensor` `layer`. The granularities
    of an [MPQ file](formats.md#mpq-files) outrank the option, and a recipe must
    agree with it.
  }];
  let options = [
    Option<"granularity", "granularity", "std::string", "",
           "channel or tensor, for the layers that no file decides">,
    Option<"mpqConfig", "mpq-config", "std::string", "", "A .mpq.json file">,
    Tune_RecipeOption,
  ];
}

def SelectWeightBitsPass : Tune_Pass<"tune-select-weight-bits"> {
  let summary = "Note whether int8 weights that could saturate get 7 bits";
  let description = [{
    Our kernels never saturate, so this is for
    [ONNX Runtime](quantized-models.md#weights-that-cannot-saturate). Every later
    pass measures the weights that result. A recipe must agree with the option.
  }];
  let options = [
    Option<"bits", "bits", "int", "0", "7 or 8 (0: the recipe's, or 8)">,
    Tune_RecipeOption,
  ];
}

class Tune_LimitOption<string variable, string name, string help>
    : Option<variable, name, "double",
             "std::numeric_limits<double>::quiet_NaN()", help>;

def SetBudgetPass : Tune_Pass<"tune-set-budget"> {
  let summary = "Note the accuracy budget, and set samples aside for it";
  let description = [{
    Notes the [budget](mixed-precision.md#budgets) and
    [divides the samples](mixed-precision.md#samples) that the later passes will
    be given. It comes before `tune-calibrate`, since no later pass fits anything
    to the samples that it sets aside. With `search=false` all held-out samples
    are checked. With `recipe` it sets aside as many as that did.
  }];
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
    Option<"hasIntegers", "integers", "bool", "false",
           "Ranges or dynamic int8 will follow, so validation samples alone get the default">,
    Option<"searches", "search", "bool", "true",
           "Keep some held-out samples to steer tune-select-mpq">,
    Tune_RecipeOption,
  ];
}

def CalibratePass : Tune_Pass<"tune-calibrate"> {
  let summary = "Run samples through the float model and attach ranges";
  let description = [{
    Streams the samples through the float model on default routines, and
    attaches a [range](calibration.md) to each f32 input and layer. A NaN, an
    infinity or an index out of range stops it, with the sample and the tensor or
    layer. `ranges` outranks the samples and needs none. `recipe` gives the
    method, and what `auto` chose.

    The float weights are gone when `tune-verify` runs, so this pass also records
    float outputs: of the [checked samples](mixed-precision.md#samples), which
    without a budget are all of `validation`, or else 64 evenly spread
    calibration samples. It takes no more than fit in 16 MiB, or 32 if those fit
    in 128 MiB. [Stand-ins](eval.md#decisions) are recorded too.
  }];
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
  let description = [{
    Applies [pins](mixed-precision.md#pins) and
    [ONE's patterns](mixed-precision.md#ones-solver). Run it before
    `tune-profile`, which then times nothing else for those layers.
  }];
  let options = [
    ListOption<"pins", "pin", "std::string", "Each is PATTERN=ROUTINE">,
    Option<"wideVariance", "u8-layernorm-with-s16-variance", "bool", "false",
           "Keep the variance of a spelled-out layer norm in 16 bits">,
    Option<"wideSubExp", "u8-softmax-with-s16-sub-exp", "bool", "false",
           "Keep the start of a spelled-out softmax in 16 bits">,
  ];
}

def ProfilePass : Tune_Pass<"tune-profile"> {
  let summary = "Time candidate routines and conversions on this CPU";
  let description = [{
    Times the routines of each layer, of each group of layers that one routine
    covers, and of each conversion, and keeps the best three for each case.
    Layers that differ only in their weights' values share timings. What cannot
    be chosen is not timed: a layer with `tune.precision` is timed at that
    precision alone. Inputs are made up, with zeros for integers, and layers that
    give integers or bools are not timed.
  }];
  let options = [
    Tune_RoutinesOption,
    Option<"threads", "threads", "int", "1", "Threads that the model runs on">,
    Option<"cache", "cache-dir", "std::string", "",
           "Folder that keeps timings (default: none)">,
  ];
}

def SelectMpqPass : Tune_Pass<"tune-select-mpq"> {
  let summary = "Choose a precision for each layer";
  let description = [{
    Where a layer has several candidate [precisions](precisions.md), it takes the
    mix with the least total time that meets `tune.budget`, counting each
    conversion once for its tensor; see
    [the search](mixed-precision.md#the-search). It warns if the graph is too
    wide for an exact choice by time.

    Without `routines`, the candidates are those that have timings. One integer
    precision alone needs no timings. An MPQ file or a recipe goes with neither
    the other, nor pins, nor a bisection. `data` and `validation` are the samples
    that `tune-set-budget` had. `explore` does not change the result.
  }];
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
           "Time the result against the float plan, and take that if it is faster">,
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
  let description = [{
    Gives [parameters](precisions.md#scales) to each tensor that will exist as
    integers: `tune.qparams` for u8, and `tune.wide_qparams` for i16, from
    `tune.wide_range` if there is one.
  }];
}

def QuantizePass : Tune_Pass<"tune-quantize"> {
  let summary = "Give integer layers their types and weights; add conversions";
  let description = [{
    The precisions alone fix how each tensor is
    [stored](precisions.md#storage-and-conversions) and how the
    [weights](precisions.md#weights) are rounded. The float weights are gone
    afterwards.
  }];
}

def AssignRoutinesPass : Tune_Pass<"tune-assign-routines"> {
  let summary = "Cover the layers with the fastest routines, or a recipe's";
  let description = [{
    Takes the calls with the least total time. A layer with no timings gets its
    precision's default routine. `threads` is for an untimed model: if there is a
    profile or a [recipe](formats.md#recipes), it must agree.
  }];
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
  let description = [{
    Runs the plan on the runtime's kernels. It measures the median time of a
    whole run and each output's [error](eval.md#measures) against the float
    model, and gives the [verdict](mixed-precision.md#samples) on `tune.budget`.
    None of this reaches the `.tuned` file.

    `data` must be the samples on which `tune-calibrate` recorded float outputs;
    without it, only time is measured. `min-sqnr` also holds for each
    [part](eval.md#parts) of an output. Time is measured on made-up inputs, with
    zeros for integers, or else ones. If the model fails on both, there is a
    warning and no time.
  }];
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
  let description = [{
    Each function becomes a `kernel.entry`.
  }];
  let dependentDialects = ["::tune::kernel::KernelDialect"];
}

def SerializePass : Tune_Pass<"tune-serialize"> {
  let summary = "Write the kernel entries to a .tuned file";
  let description = [{
    The [file](formats.md#tuned-files) is written whole or not at all.
  }];
  let options = [Option<"output", "output", "std::string", "", "File to write">];
}

#endif // TUNE_TRANSFORMS_PASSES_TD
