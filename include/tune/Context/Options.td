//===- Options.td - Every option of a compile --------------*- tablegen -*-===//
//
// Passes list these among their options. scripts/write_references.py makes of
// them the table behind the commands, tune-pipeline and the C API, and the
// types of the Python package. Help shows them in this order.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_CONTEXT_OPTIONS_TD
#define TUNE_CONTEXT_OPTIONS_TD

include "mlir/Pass/PassBase.td"

// An option needs one of the `others`, or goes with none of them. In the
// message, {0} is the option and {1} the other. `tune compile` checks all rules.
class Tune_Rule<bit isNeed, list<string> flags, string text, bit passes = 0> {
  bit needs = isNeed;
  bit holdsForPasses = passes;
  list<string> others = flags;
  string message = text;
}
def isLimit : Tune_Rule<0, ["no-budget"], "{1} contradicts {0}", 1>;
def needsSamples : Tune_Rule<1, ["calibration", "validation"],
    "{0} needs samples; add --calibration DATA">;
def needsCalibration : Tune_Rule<1, ["calibration"], needsSamples.message>;
def needsRanges : Tune_Rule<1, ["calibration", "ranges"],
    "{0} needs ranges; add --calibration DATA">;
def shapesCalibration : Tune_Rule<1, ["calibration"],
    "{0} has no effect without --calibration">;
def shapesPrecisions : Tune_Rule<0, ["recipe", "mpq-config"],
    "{1} decides every precision, so {0} would have no effect">;
def givesPrecisions : Tune_Rule<0, ["recipe"],
    "{1} and {0} both decide the precisions; give only one of them">;
def shapesRecovery : Tune_Rule<0, ["recipe"],
    "{0} does not apply with {1}, which says what steps to take">;
def needsTiming : Tune_Rule<0, ["no-cache", "recipe"],
    "{0} has no effect with {1}">;
def shapesTiming : Tune_Rule<0, ["recipe"], "{0} has no effect with {1}, which times nothing">;

// `Opt_minSqnr` is the member `minSqnr` of CompileOptions and of passes.
class Tune_Info<string name, string placeholder, string annotation> {
  // On the command line, without dashes, and another spelling with them.
  string flag = name;
  string alias = "";
  // What the help calls its value; empty for a flag.
  string value = placeholder;
  bit repeatable = 0;
  // The commands that take it, and "pipeline" for tune-pipeline.
  list<string> users = ["compile", "pipeline"];
  // What a command accepts: all words, or the least and the greatest number.
  list<string> choices = [];
  list<string> range = [];
  list<Tune_Rule> rules = [];
  // Its type in Python, unless it has choices; empty if it is no keyword there.
  string python = annotation;
  // Its TypedDict, where that does not follow from `users`.
  string pythonClass = "";
}
class Tune_Option<string name, string value, string help,
                  string type = "std::string", string python = "str",
                  string default = "">
    : Option<!substr(NAME, 4), name, type, default, help>,
      Tune_Info<name, value, python>;
class Tune_List<string name, string value, string help,
                string python = "Mapping[str, str] | Texts">
    : ListOption<!substr(NAME, 4), name, "std::string", help>,
      Tune_Info<name, value, python> {
  let repeatable = 1;
}
class Tune_Flag<string name, string help>
    : Tune_Option<name, "", help, "bool", "bool", "false">;
class Tune_Path<string name, string value, string help, string type = "std::string">
    : Tune_Option<name, value, help, type, "Path">;
class Tune_Output<string name, string help>
    : Tune_Path<name, "FILE", help, "::tune::Destination">;
class Tune_Samples<string name, string help>
    : Tune_Option<name, "DATA", help, "::tune::data::Samples", "">;
class Tune_Count<string name, string help>
    : Tune_Option<name, "N", help, "int", "int", "0"> {
  let range = ["1", "rt::maxThreads"];
}
class Tune_Limit<string name, string value, list<string> bounds, string help>
    : Tune_Option<name, value, help, "std::optional<double>", "float"> {
  let range = bounds;
  let rules = [isLimit, needsSamples];
}
class Tune_Step<string name, string help>
    : Tune_Option<name, "MODE", help, "std::string", "Mode"> {
  let choices = ["auto", "on", "off"];
  let rules = [shapesRecovery, needsCalibration];
}
// For a pass in which an option has another default or name.
class Tune_Variant<Option base, string default, string help, string name = base.argument>
    : Option<base.cppName, name, base.type, default, help>;

let users = ["compile", "calibrate", "pipeline"] in {
  let alias = "-o" in
  def Opt_output : Tune_Output<"output", "The file to write">;
  let flag = "calibration" in
  def Opt_data : Tune_Samples<"data", "Calibration samples">;
  let alias = "--mode", rules = [shapesCalibration] in
  def Opt_method : Tune_Option<"method", "NAME", "Range estimator: auto (default), "
      "minmax, percentile, moving_average, mse, entropy or histogram_percentile">;
  let rules = [shapesCalibration] in
  def Opt_skipNonFinite : Tune_Flag<"skip-non-finite", "Skip samples that give a NaN or infinity">;
}
// These become part of `method`, as in NAME:OPTION=VALUE.
let users = ["compile", "calibrate"], python = "float" in {
  def Opt_minPercentile : Tune_Option<"min-percentile", "P",
      "For percentile (default: 1) and histogram_percentile (0.001)">;
  def Opt_maxPercentile : Tune_Option<"max-percentile", "P",
      "For percentile (default: 99) and histogram_percentile (99.999)">;
  let python = "int" in
  def Opt_averageBatch : Tune_Option<"moving-avg-batch", "N", "For moving_average (default: 16)">;
  def Opt_averageRate : Tune_Option<"moving-avg-const", "C", "For moving_average (default: 0.1)">;
  def Opt_clipWeight : Tune_Option<"clip-weight", "W",
      "For mse: what clipping counts against rounding (default: 1)">;
}
let users = ["calibrate"], python = "" in {
  def Opt_saveStatistics : Tune_Output<"save-statistics", "Keep what every method needs">;
  def Opt_shard : Tune_Option<"shard", "I/N", "Take the Ith of N runs of samples, counted from 1">;
  def Opt_statistics : Tune_List<"statistics", "FILE",
      "Merge saved statistics in place of running all samples">;
}

let python = "Path | Mapping[str, Any]" in
def Opt_ranges : Tune_Path<"ranges", "FILE", "Ranges to keep, as from 'tune calibrate'",
    "::tune::tuning::RangesInput">;
let repeatable = 0 in
def Opt_routines : Tune_List<"routines", "LIST", "Candidate precisions, such as cpu,cpu:qint8 "
    "(default: those that can be fastest on the device, or cpu without ranges)", "Texts">;
let python = [{Literal["channel", "tensor"]}] in
def Opt_granularity : Tune_Option<"granularity", "KIND",
    "A weight scale for each channel (default) or tensor">;
let choices = ["litert", "onnxruntime", "one"] in
def Opt_target : Tune_Option<"target", "NAME", "The runtime to quantize for, if not ours: "
    "litert (default for .tflite), onnxruntime (for .onnx) or one (Samsung ONE, for .circle)">;
let choices = ["7", "8"] in
def Opt_weightBits : Tune_Count<"weight-bits", "7 or 8, for int8 weights that ONNX Runtime "
    "could saturate on (default: 7 for that target, else 8)">;
let users = ["compile", "eval", "pipeline"] in
def Opt_validation : Tune_Samples<"validation",
    "Samples to measure the error on, with labels for accuracy">;
let rules = [givesPrecisions] in
def Opt_mpqConfig : Tune_Path<"mpq-config", "FILE", "A .mpq.json file that gives every precision",
    "::tune::tuning::MpqInput">;
def Opt_saveRecipe : Tune_Output<"save-recipe", "Keep every decision as JSON">;
def Opt_recipe : Tune_Path<"recipe", "FILE", "Replay saved decisions, with no timing",
    "::tune::tuning::RecipeInput">;
let python = "Path | bool" in
def Opt_report : Tune_Output<"report", "Describe the plan on one HTML page">;
def Opt_threads : Tune_Count<"threads", "Threads that the model runs on (default: 1)">;
let rules = [shapesTiming] in
def Opt_device : Tune_Option<"device", "COMMAND",
    "Time on the CPU where this starts tune-run, such as 'ssh pi tune-run'",
    "::tune::tuning::DeviceCommand">;

def Opt_minSqnr : Tune_Limit<"min-sqnr", "DB", ["-1000", "1000"],
    "Budget: least SQNR of each output, in dB (the default budget has 30)">;
def Opt_maxKl : Tune_Limit<"max-kl", "NATS", ["0", "100"],
    "Budget: most mean KL divergence of class scores from float (a decoder's default budget)">;
def Opt_minAgreement : Tune_Limit<"min-agreement", "PERCENT", ["0", "100"],
    "Budget: least top-1 agreement with float, in percent">;
def Opt_maxAccuracyDrop : Tune_Limit<"max-accuracy-drop", "POINTS", ["0", "100"],
    "Budget: most accuracy to lose, in points; needs labels">;
let rules = [isLimit, needsSamples, shapesPrecisions] in {
  def Opt_qerrorRatio : Tune_Limit<"qerror-ratio", "R", ["0", "1"],
      "Budget: most error, from 0 (all int16) to 1 (all int8)">;
  let python = [{Literal["auto", "front", "back"]}] in
  def Opt_bisection : Tune_Option<"bisection", "END", "Use ONE's solver: auto, front or back">;
}
def Opt_noBudget : Tune_Flag<"no-budget", "Choose precisions by time alone">;
let rules = [shapesPrecisions] in {
  def Opt_pins : Tune_List<"pin", "PATTERN=ROUTINE",
      "Such as conv1=cpu, 'head.*=cpu:qint16x8' or op:matmul=cpu">;
  def Opt_saveIntermediate : Tune_Path<"save-intermediate", "DIR", "Keep each step of the search">;
}
let rules = [shapesPrecisions, needsRanges] in {
  def Opt_wideVariance : Tune_Flag<"u8-layernorm-with-s16-variance",
      "Keep layer norms' variance in at least 16 bits">;
  def Opt_wideSubExp : Tune_Flag<"u8-softmax-with-s16-sub-exp",
      "Keep softmax's exponential in at least 16 bits">;
}
def Opt_saveMpqConfig : Tune_Output<"save-mpq-config", "Keep the precisions as a .mpq.json file">;
let users = []<string>, python = "" in
def Opt_modelPath : Tune_Path<"model-path", "FILE", "The source model, as saved files name it">;

let value = "LEVEL", choices = ["normal", "high"], python = "str" in
def Opt_effort : Tune_Step<"effort", "high adds the slow accuracy step, weight rounding">;
def Opt_equalize : Tune_Step<"equalize", "Cross-layer equalization (default: auto, if it helps)">;
def Opt_scaleChannels : Tune_Step<"scale-channels",
    "A static scale for each channel after any activation (default: auto)">;
def Opt_smooth : Tune_Step<"smooth", "SmoothQuant (default: auto)">;
def Opt_rotate : Tune_Step<"rotate",
    "Smoothing and Hadamard rotation for cpu:qint8dyn (default: auto)">;
def Opt_preround : Tune_Step<"preround",
    "Quick weight rounding before the search (default: auto)">;
def Opt_roundWeights : Tune_Step<"round-weights",
    "Weight rounding (default: auto at high effort, else off)">;
def Opt_correctBias : Tune_Step<"correct-bias", "Bias correction (default: auto)">;

def Opt_inputTypes : Tune_List<"input-type", "[NAME=]TYPE",
    "For all inputs, for each, or by name: uint8, int8, int16, float32, float16 or bfloat16">;
def Opt_outputTypes : Tune_List<"output-type", "[NAME=]TYPE",
    "The same for outputs (default: as in the model)">;
let users = ["compile", "calibrate"], pythonClass = "ShapeOptions",
    python = "Mapping[str, Sizes] | Texts" in {
  def Opt_inputShapes : Tune_List<"input-shape", "NAME=SHAPE", "Such as image=1x3x224x224">;
  def Opt_dims : Tune_List<"dim", "NAME=SIZES",
      "Sizes to tune an open axis at, as in sequence=16,32">;
}
let users = ["compile", "calibrate", "eval"], pythonClass = "CutOptions" in {
  def Opt_outputTensors : Tune_List<"output-tensor", "NAME", "End the model at this tensor">;
  let python = "Mapping[str, Any] | Texts" in
  def Opt_inputValues : Tune_List<"input-value", "NAME=VALUE",
      "Make this input a constant, as in rate=16000">;
  def Opt_states : Tune_List<"state", "INPUT=OUTPUT",
      "This output is the next run's input (found by itself for KV caches)">;
}
let rules = [needsTiming] in
def Opt_cache : Tune_Path<"cache-dir", "DIR",
    "Where timings are kept (default: $TUNE_CACHE_DIR or ~/.cache/tune; for a pass, nowhere)">;
let users = ["compile"] in {
  def Opt_noCache : Tune_Flag<"no-cache", "Time everything anew, and keep nothing">;
  def Opt_depfile : Tune_Path<"depfile", "FILE", "List every input, for Make or Ninja">;
}
let users = ["eval"] in
def Opt_noLayers : Tune_Flag<"no-layers", "Measure the outputs alone, which is faster">;
let users = ["compile", "calibrate", "eval", "pipeline"] in
def Opt_jobs : Tune_Count<"jobs", "Threads that run samples (default: all cores)">;
let users = ["compile", "calibrate", "eval", "inspect"], pythonClass = "CompileOptions" in
def Opt_json : Tune_Flag<"json", "Print the summary as JSON">;

// How samples are read. These stay text in data::ReadOptions, since tune-run
// takes them too and the IR keeps them.
class Tune_Reading<string name, string value, string help, string python>
    : Tune_Info<name, value, python> {
  string description = help;
  let users = ["compile", "calibrate", "eval"];
}
def : Tune_Reading<"input-data-format", "KIND",
    "numpy, h5, list, dir, images or table (default: detected)", "str">;
let users = ["compile"] in
def : Tune_Reading<"validation-format", "KIND", "The same for the validation data", "str">;
let users = ["compile", "eval"] in {
  def : Tune_Reading<"labels", "FILE", "A CSV or TSV file with the samples' classes", "Path">;
  def : Tune_Reading<"class-order", "ORDER", "number or text: whether class '10' comes after "
      "'9' or before '2'", [{Literal["number", "text"]}]>;
}
def : Tune_Reading<"image-preset", "NAME", "imagenet: resize, crop, scale, mean and std",
    [{Literal["imagenet"]}]>;
def : Tune_Reading<"image-resize", "N|HxW", "The shorter side of an image, or both", "Sizes">;
def : Tune_Reading<"image-crop", "N|HxW", "The centre to keep (default: the input's size)", "Sizes">;
def : Tune_Reading<"image-filter", "NAME", "bilinear (default) or bicubic",
    [{Literal["bilinear", "bicubic"]}]>;
def : Tune_Reading<"image-scale", "S", "Such as 1/255: input = (pixel * S - mean) / std",
    "float | str">;
def : Tune_Reading<"image-mean", "A[,B,C]", "In the model's channel order (default: 0)", "Numbers">;
def : Tune_Reading<"image-std", "A[,B,C]", "In the model's channel order (default: 1)", "Numbers">;
def : Tune_Reading<"image-channels", "ORDER", "rgb (default) or bgr", [{Literal["rgb", "bgr"]}]>;
def : Tune_Reading<"image-layout", "NAME", "nchw or nhwc, if the input's shape allows both",
    [{Literal["nchw", "nhwc"]}]>;
def : Tune_Reading<"random-count", "N", "Samples that DATA 'random' has (default: 3)", "int">;
def : Tune_Reading<"random-seed", "N", "Their seed (default: 0)", "int">;

#endif // TUNE_CONTEXT_OPTIONS_TD
