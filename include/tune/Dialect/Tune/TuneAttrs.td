//===- TuneAttrs.td - What passes leave in the IR ----------*- tablegen -*-===//

#ifndef TUNE_DIALECT_TUNE_TUNEATTRS_TD
#define TUNE_DIALECT_TUNE_TUNEATTRS_TD

include "tune/Dialect/Tune/TuneBase.td"
include "mlir/IR/AttrTypeBase.td"

// A parameter that holds the builtin attribute for a C++ `value` of this type,
// for which `rule` holds. With an initial value it may be left out.
class Key<string k, string type, string expected, string rule = "true", string initial = "">
    : AttrConstraint<CPred<!if(!empty(initial), "", "!$_self || ") # "::tune::holds<" # type #
          ">($_self, [&](const auto &value) { return " # rule # "; })">, expected> {
  string cppType = "::mlir::Attribute";
  string defaultValue = !if(!empty(initial), "", "::mlir::Attribute()");
  string key = k;
  string valueType = type;
  string initialValue = initial;
  string member = !foldl(k, !foreach(i, !range(26), !substr("abcdefghijklmnopqrstuvwxyz", i, 1)),
                         text, letter, !subst("_" # letter, !toupper(letter), text));
}
class Text<string k, string initial = ""> : Key<k, "std::string", "a string", "true", initial>;
class Count<string k, string initial = "">
    : Key<k, "int64_t", "an integer, at least 0", "value >= 0", initial>;
class Number<string k> : Key<k, "double", "a float">;
class MaybeNumber<string k> : Key<k, "std::optional<double>", "a float", "true", "{}">;
class Flag<string k> : Key<k, "bool", "true or false", "true", "false">;
class Samples<string k, string initial = ""> : Key<k, "std::vector<int64_t>",
    "ascending sample numbers", "!value.empty() && value[0] >= 0 && llvm::is_sorted(value)", initial>;
class Interval<string k, string initial = "">
    : Key<k, "std::vector<double>", "two f64 ends", "value.size() == 2", initial>;
class Maybe<string k, string name>
    : Key<k, "std::optional<" # name # "Attr::Fields>", "a #tune." # !tolower(name), "true", "{}">;
class List<string k, string name>
    : Key<k, "std::vector<" # name # "Attr::Fields>", "a list of #tune." # !tolower(name), "true", "{}">;
def Scale : Key<"scale", "float", "a normal, positive f32", "std::isnormal(value) && value > 0">;
class ZeroPoint<string rule, string expected> : Key<"zero_point", "int64_t", expected, rule, "0">;

// An attribute with a plain struct `Fields`, which Values.h packs and unpacks.
class Record<string name, string word, string text, list<Key> keys> : AttrDef<Tune_Dialect, name> {
  let mnemonic = word;
  let summary = text;
  let parameters = !dag(ins, keys, !foreach(k, keys, k.key));
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = "struct Fields {\n using Attr = " # name # "Attr;\n" #
      !interleave(!foreach(k, keys, k.valueType # " " # k.member # " = " #
                           !if(!empty(k.initialValue), "{}", k.initialValue) # ";\n"), "") #
      "static constexpr auto keys() { return std::tuple(" #
      !interleave(!foreach(k, keys, "OpField(\"" # k.key # "\", &Fields::" # k.member # ", " #
                           !if(!empty(k.initialValue), "false", "true") # ")"), ", ") # "); }\n};\n" #
      "std::array<::mlir::Attribute, " # !size(keys) # "> getValues() const { return {" #
      !interleave(!foreach(k, keys, "get" # !toupper(!substr(k.member, 0, 1)) #
                           !substr(k.member, 1) # "()"), ", ") # "}; }";
}

def Tune_FormulasAttr : AttrDef<Tune_Dialect, "Formulas"> {
  let mnemonic = "open";
  let summary = "The formula of each dynamic dimension of a tensor type";
  let description = [{
    As in `tensor<?x?x8xf32, #tune.open<"batch", "(width + 1) / 2">>`. Formulas are
    brought to a normal form when they are parsed.
  }];
  let parameters = (ins ArrayRefParameter<"::mlir::StringAttr">:$formulas);
  let hasCustomAssemblyFormat = 1;
}

def Tune_RangeAttr : Record<"Range", "range", "The values that a tensor takes", [
  Key<"min", "float", "a finite float", "std::isfinite(value)">,
  Key<"max", "float", "a finite float, at least the minimum",
      "std::isfinite(value) && value >= ::tune::unpack<float>(min)">]>;

def Tune_QParamsAttr : Record<"QParams", "qparams", "The scale and zero point of an activation",
  [Scale, ZeroPoint<"value >= 0 && value <= 255", "an integer from 0 to 255">]>;

def Tune_TransformAttr : Record<"Transform", "transform",
    "The input transform that a layer takes where rows are scaled at run time", [
  Count<"rotation">,
  Key<"factors", "std::vector<float>", "normal f32 values",
      "llvm::all_of(value, [](float factor) { return std::isnormal(factor); })">,
  Key<"offsets", "std::vector<float>", "f32 values">,
  Key<"importance", "std::vector<float>", "f32 values that are not negative",
      "llvm::all_of(value, [](float share) { return share >= 0; })", "{}">]>;

def Tune_RoundingAttr : Record<"Rounding", "rounding",
    "How far each i8 weight is to lie from the nearest step, at 8 bits and then at 7", [
  Key<"steps", "::mlir::ElementsAttr", "i8 elements", "value.getElementType().isSignlessInteger(8)">,
  Key<"bias_change", "std::vector<float>", "f32 values">]>;

def Tune_PortAttr : Record<"Port", "port", "How a port holds real values", [
  Key<"type", "std::string", "float16, bfloat16, uint8, int8 or int16",
      [{llvm::is_contained<llvm::StringRef>({"float16", "bfloat16", "uint8", "int8", "int16"}, value)}]>,
  Key<"scale", "float", "a normal, positive f32", "std::isnormal(value) && value > 0", "0">,
  Key<"zero_point", "std::optional<int64_t>", "an integer", "true", "{}">]> {
  let genVerifyDecl = 1;
}

defvar Routine = [
  Key<"routine", "std::string", "PRECISION[/VARIANT]", "rt::precisionOfRoutine(value).has_value()">,
  Key<"parameters", "decltype(rt::Routine::parameters)", "a dictionary of integers", "true", "{}">,
  Key<"layers", "int64_t", "a number of layers that one routine can cover",
      "value >= 1 && value <= rt::maxLayersPerCall", "1">];
def Tune_CallAttr : Record<"Call", "call", "The routine of the next `layers` layers", Routine>;
def Tune_TimingAttr : Record<"Timing", "timing", "A routine's time, maybe with an f32 result",
  Routine # [Flag<"writes_f32">, Count<"ns">]>;

def Tune_TargetAttr : Record<"Target", "target", "What routines were timed on", [
  Text<"isa">,
  Key<"threads", "int64_t", "a thread count", "value >= 1 && value <= rt::maxThreads">]>;

def Tune_SourceAttr : Record<"Source", "source", "Hashes of the model that was imported",
  [Text<"structure">, Text<"weights">]>;

def Tune_WeightsAttr : Record<"Weights", "weights", "How the source quantized a layer's weights", [
  Key<"scales", "std::vector<float>", "normal, positive f32 values",
      "!value.empty() && llvm::all_of(value, [](float x) { return std::isnormal(x) && x > 0; })", "{}">,
  ZeroPoint<"value >= -128 && value <= 127", "an integer from -128 to 127">,
  Key<"bias", "std::vector<int32_t>", "i32 values", "true", "{}">, Flag<"dynamic">,
  Key<"block_bits", "int64_t", "4, 5, 6 or 8", "(value >= 4 && value <= 6) || value == 8", "0">]>;

def Tune_AbsorbedAttr : Record<"Absorbed", "absorbed", "What the source says of a fused tensor",
  [Text<"name">, Maybe<"qparams", "QParams">, Maybe<"range", "Range">]>;

def Tune_CalibrationAttr : Record<"Calibration", "calibration", "Where the ranges come from", [
  Text<"method">, Count<"samples">, Text<"chosen", "{}">,
  Key<"tensors", "std::map<std::string, std::string>", "a dictionary of strings", "true", "{}">,
  Samples<"skipped", "{}">, Samples<"off_scale", "{}">]>;

def Tune_ReferenceAttr : Record<"Reference", "reference", "The float outputs of some samples", [
  Samples<"samples">, Text<"checksum">,
  Key<"outputs", "::mlir::ElementsAttr", "f32 elements", "value.getElementType().isF32()">,
  Flag<"held_out">]>;

def Tune_RecoveryAttr : Record<"Recovery", "recovery", "A step of recovery, and its gain in dB",
  [Text<"step">, Flag<"kept">, MaybeNumber<"gain">]>;

def Tune_HoldOutAttr : Record<"HoldOut", "hold_out", "The samples that nothing is fitted to",
  [Count<"set_aside">, Count<"searched">, Count<"checked">, Flag<"validation">]>;

def Tune_MetricAttr : Record<"Metric", "metric", "The limit and scores of a caller's function", [
  Text<"name">, Number<"max_loss">, Flag<"lower_is_better">, Samples<"samples", "{}">,
  Key<"float_scores", "std::vector<double>", "f64 values", "true", "{}">,
  MaybeNumber<"score">, MaybeNumber<"loss">, MaybeNumber<"loss_low">, MaybeNumber<"loss_high">]>;

def Tune_BudgetAttr : Record<"Budget", "budget", "How much accuracy a plan may lose", [
  MaybeNumber<"min_sqnr">, MaybeNumber<"min_agreement">, MaybeNumber<"max_accuracy_drop">,
  MaybeNumber<"qerror_ratio">, Flag<"by_default">, Maybe<"metric", "Metric">,
  Text<"verdict", "{}">, MaybeNumber<"max_kl">]>;

def Tune_PointAttr : Record<"Point", "point", "A plan that the search estimated or measured",
  [Number<"predicted_ms">, Number<"sqnr">, Flag<"measured">, Flag<"meets">, Flag<"chosen">,
   MaybeNumber<"kl">]>;

def Tune_WithheldAttr : Record<"Withheld", "withheld", "Why some layers may not use their ranges",
  [Text<"reason">, Text<"tensor">, Count<"layers">]>;

def Tune_SearchAttr : Record<"Search", "search", "How the precisions were chosen", [
  Text<"method">, MaybeNumber<"predicted_ms">, MaybeNumber<"float_ms">, MaybeNumber<"speed_up">,
  MaybeNumber<"speed_up_over_untuned">, MaybeNumber<"qerror">, MaybeNumber<"qerror_target">,
  Flag<"used_checked">, Key<"corrects_bias", "std::optional<bool>", "true or false", "true", "{}">,
  List<"withheld_ranges", "Withheld">, List<"points", "Point">, MaybeNumber<"byte_share">]>;

def Tune_AccuracyAttr : Record<"Accuracy", "accuracy", "Top-1 accuracy on labelled samples", [
  Count<"labels">, Number<"reference">, Number<"tuned">, Number<"drop">,
  Interval<"drop_interval">]>;

def Tune_FiguresAttr : Record<"Figures", "figures", "The error of an output, or of a part of one", [
  Text<"name">, Number<"sqnr">, Interval<"sqnr_interval">, MaybeNumber<"variation_sqnr">,
  Interval<"variation_sqnr_interval", "{}">, Number<"cosine">, Number<"mean_absolute_error">,
  MaybeNumber<"top1_agreement">, Interval<"top1_agreement_interval", "{}">,
  Maybe<"accuracy", "Accuracy">, List<"parts", "Figures">, MaybeNumber<"kl">,
  Interval<"kl_interval", "{}">]>;

def Tune_VerificationAttr : Record<"Verification", "verification", "What the final plan measured", [
  MaybeNumber<"milliseconds">, Count<"samples", "0">, Flag<"held_out">, Flag<"ruined">,
  List<"outputs", "Figures">, Text<"device", "{}">]>;

#endif // TUNE_DIALECT_TUNE_TUNEATTRS_TD
