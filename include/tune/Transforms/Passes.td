//===- Passes.td - From float layers to a file -------------*- tablegen -*-===//

#ifndef TUNE_TRANSFORMS_PASSES_TD
#define TUNE_TRANSFORMS_PASSES_TD

include "tune/Context/Options.td"

class Tune_Pass<string name> : Pass<name, "::mlir::ModuleOp">;

def FusePass : Pass<"tune-fuse"> {
  let summary = "Take imported IR to its final float form, one op a layer";
  let description = [{
    Canonicalizes, recognises spelled-out attention, norms and activations,
    folds arithmetic with a constant for each channel (such as batch norm) into
    weights and bias, and fuses residuals and activations.

    A fused layer takes the name of the last tensor that it absorbs, and lists
    the others in `absorbed`. A tensor with another reader is never fused away.
    Layers that are quantized, or that carry a `tune.*` attribute such as a
    range, are left alone. For an export target, only clamps are fused among
    residuals and activations.
  }];
  let dependentDialects = ["::tune::TuneDialect"];
}

def SelectTargetPass : Tune_Pass<"tune-select-target"> {
  let summary = "Note the runtime that the model will be exported to";
  let description = [{
    Run it before `tune-fuse`. Every later pass follows the
    [rules of that target](export.md#targets). A recipe must agree with the option.
  }];
  let options = [Opt_target, Opt_recipe];
  let dependentDialects = ["::tune::TuneDialect"];
}

def FitTargetPass : Tune_Pass<"tune-fit-target"> {
  let summary = "Leave only layers that TFLite or circle can express";
  let description = [{
    For LiteRT and ONE, after `tune-fuse`. It splits SiLU and hard-sigmoid into the
    ops that those have in integers, so that the tensor between gets a range, and
    fails with the names of all ops that have no export.
  }];
  let dependentDialects = ["::tune::TuneDialect"];
}

def SelectGranularityPass : Tune_Pass<"tune-select-granularity"> {
  let summary = "Mark the layers whose weights get one scale for all channels";
  let description = [{
    Our kernels are as fast either way, so this is for other runtimes that need
    it; it costs accuracy. Samsung ONE calls `tensor` `layer`. The granularities
    of an [MPQ file](formats.md#mpq-files) outrank the option, and a recipe must
    agree with it.
  }];
  let options = [Opt_granularity, Opt_mpqConfig, Opt_recipe];
}

def SelectWeightBitsPass : Tune_Pass<"tune-select-weight-bits"> {
  let summary = "Note whether int8 weights that could saturate get 7 bits";
  let description = [{
    Our kernels never saturate, so this is for
    [ONNX Runtime](export.md#weights-that-cannot-saturate). Every later
    pass measures the weights that result. A recipe must agree with the option.
  }];
  let options = [
    Tune_Variant<Opt_weightBits, "0", "7 or 8 (0: the recipe's, or 8)", "bits">,
    Opt_recipe,
  ];
}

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
    Opt_data, Opt_validation, Opt_minSqnr, Opt_maxKl, Opt_minAgreement, Opt_maxAccuracyDrop,
    Opt_qerrorRatio, Opt_recipe,
    Option<"useDefault", "default", "bool", "true",
           "Take the default budget if no limit is given">,
    Option<"hasIntegers", "integers", "bool", "false",
           "Ranges or dynamic int8 will follow, so validation samples alone get the default">,
    Option<"searches", "search", "bool", "true",
           "Keep some held-out samples to steer tune-select-mpq">,
  ];
}

def CalibratePass : Tune_Pass<"tune-calibrate"> {
  let summary = "Run samples through the float model and attach ranges";
  let description = [{
    Streams the samples through the float model on default routines, and
    attaches a [range](calibration.md) to each f32 input and layer. A NaN, an
    infinity or an index out of range stops it, with the sample and the tensor or
    layer. `method` is NAME[:OPTION=VALUE,...]. `ranges` outranks the samples and
    needs none. `recipe` gives the method, and what `auto` chose.

    The float weights are gone when `tune-verify` runs, so this pass also records
    float outputs: of the [checked samples](mixed-precision.md#samples), which
    without a budget are all of `validation`, or else 64 evenly spread
    calibration samples. It takes no more than fit in 16 MiB, or 32 if those fit
    in 128 MiB. [Stand-ins](eval.md#decisions) are recorded too.
  }];
  let options = [Opt_data, Opt_method, Opt_ranges, Opt_skipNonFinite,
                 Opt_validation, Opt_recipe, Opt_jobs];
}

def PinPass : Tune_Pass<"tune-pin"> {
  let summary = "Hold layers to a precision or routine";
  let description = [{
    Applies [pins](mixed-precision.md#pins) and
    [ONE's patterns](mixed-precision.md#ones-solver). Run it before
    `tune-profile`, which then times nothing else for those layers.
  }];
  let options = [Opt_pins, Opt_wideVariance, Opt_wideSubExp, Opt_device];
}

def ProfilePass : Tune_Pass<"tune-profile"> {
  let summary = "Time candidate routines and conversions on this CPU or a device";
  let description = [{
    Times the routines of each layer, of each group of layers that one routine
    covers, and of each conversion, and keeps the best three for each case.
    Layers that differ only in their weights' values share timings. What cannot
    be chosen is not timed: a layer with `tune.precision` is timed at that
    precision alone. Inputs are made up, with zeros for integers, and layers that
    give integers or bools are not timed.

    With open axes, it also times at the sizes of the smallest and the median
    sample of `data`. Each time is then a mean over those sizes, scaled so that
    they count equally.

    For an export target nothing is timed, and each cost is an
    [estimate of the work](export.md#the-search).
  }];
  let options = [Opt_routines, Opt_cache, Opt_data, Opt_device,
                 Tune_Variant<Opt_threads, "1", "Threads that the model runs on">];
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
    Opt_routines, Opt_mpqConfig, Opt_recipe, Opt_data, Opt_validation, Opt_bisection,
    Opt_saveMpqConfig, Opt_saveIntermediate, Opt_modelPath, Opt_jobs, Opt_device,
    Tune_Variant<Opt_correctBias, "\"off\"",
                 "The mode that tune-correct-bias will have, so that trials match it">,
    Option<"allowUncalibrated", "allow-uncalibrated", "bool", "false",
           "Leave a model without ranges float, whatever the routines">,
    Option<"explore", "explore", "bool", "false",
           "Measure sensitivities and the whole trade-off in any case">,
    Option<"measureTime", "time", "bool", "false",
           "Time the result against the float plan, and take that if it is faster">,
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
  let options = [Opt_recipe, Opt_saveRecipe, Opt_threads];
}

def VerifyPass : Tune_Pass<"tune-verify"> {
  let summary = "Measure the final plan's time and error";
  let description = [{
    Runs the plan on the runtime's kernels. It measures the median time of a
    whole run and each output's [error](eval.md#measures) against the float
    model, and gives the [verdict](mixed-precision.md#samples) on `tune.budget`.
    None of this reaches the `.tuned` file.

    `data` must be the samples on which `tune-calibrate` recorded float outputs;
    without it, only time is measured. It fails if an output or one of its
    [parts](eval.md#parts) is below `min-sqnr`. Time is measured on made-up inputs, with
    zeros for integers, or else ones. If the model fails on both, or was tuned for
    another instruction set than the device has, there is a warning and no time.
  }];
  let options = [
    Tune_Variant<Opt_data, "", "Samples to measure error on">, Opt_minSqnr, Opt_jobs,
    Opt_device, Option<"measureTime", "time", "bool", "true", "Measure the time">,
  ];
}

def SelectPortsPass : Tune_Pass<"tune-select-ports"> {
  let summary = "Choose the types of inputs and outputs";
  let description = [{
    Notes each type as `tune.port_type`. Float layers that only move data between
    a quantized port and an integer layer take that layer's precision.
  }];
  let options = [Opt_inputTypes, Opt_outputTypes, Opt_recipe];
}

def ConvertPortsPass : Tune_Pass<"tune-convert-ports"> {
  let summary = "Give inputs and outputs their chosen types, or the source's";
  let description = [{
    An integer layer reads or writes a port of its own type itself. Elsewhere a
    conversion is added.
  }];
  let dependentDialects = ["::tune::TuneDialect"];
}

def RecordRangesPass : Tune_Pass<"tune-record-ranges"> {
  let summary = "Write the ranges or statistics of a model's tensors to a file";
  let description = [{
    Run on imported IR, it covers the tensors that fusion would absorb too. It
    changes no function, and leaves a `tune.calibration` on the module.
  }];
  let options = [Opt_data, Opt_method, Opt_output, Opt_statistics,
                 Opt_saveStatistics, Opt_shard, Opt_skipNonFinite, Opt_jobs];
  let dependentDialects = ["::tune::TuneDialect"];
}

class Tune_RecoveryPass<string name, list<Option> own = []>
    : Tune_Pass<name> {
  let options = [
    Opt_data, Opt_recipe, Opt_jobs,
    Option<"mode", "mode", "std::string", "",
           "Without a recipe: auto (the default) to keep the result if it helps, on, or off">,
  ] # own;
  let dependentDialects = ["::tune::TuneDialect"];
}

// These run before precisions are selected.
class Tune_RescalingPass<string name> : Tune_RecoveryPass<name, [Opt_routines]>;

def EqualizePass : Tune_RescalingPass<"tune-equalize"> {
  let summary = "Even out the channels between convs and matmuls";
  let description = [{
    [Equalization](accuracy.md#equalization). It runs after `tune-calibrate`, and
    marks the layers whose results change with `tune.rescaled`. Each step of
    recovery notes its verdict in `tune.recovery`, and does not run again once it
    has been kept.
  }];
}

def ScaleChannelsPass : Tune_RescalingPass<"tune-scale-channels"> {
  let summary = "Even out channels through any activation, by output factors";
  let description = [{
    [Channel scales](accuracy.md#channel-scales). It runs and marks as `tune-equalize` does.
  }];
}

def SmoothPass : Tune_RescalingPass<"tune-smooth"> {
  let summary = "Move the outlier channels of matmuls' inputs into weights";
  let description = [{
    [Smoothing](accuracy.md#smoothing). It runs and marks as `tune-equalize` does.
  }];
}

def RotatePass : Tune_RescalingPass<"tune-rotate"> {
  let summary = "Choose the input transform that each layer takes at cpu:qint8dyn";
  let description = [{
    [Rotation](accuracy.md#rotation). It runs after `tune-smooth`, and leaves each
    choice in `tune.transform` for `tune-quantize`. The float model stays as it is.
  }];
}

def PreroundPass : Tune_RescalingPass<"tune-preround"> {
  let summary = "Choose the int8 weights of small layers, for any precisions";
  let description = [{
    [Weight rounding](accuracy.md#weight-rounding) before the search. It runs after
    `tune-rotate`, and leaves its choices in `tune.rounding` and
    `tune.transformed_rounding` for `tune-quantize`. The float model stays as it is.
  }];
}

def PruneSmoothingPass : Tune_Pass<"tune-prune-smoothing"> {
  let summary = "Remove the layers of tune-smooth that no quantized layer needs";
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

#endif // TUNE_TRANSFORMS_PASSES_TD
