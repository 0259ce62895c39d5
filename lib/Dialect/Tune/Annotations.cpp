//===- Annotations.cpp - Verifying the tune.* attributes ------------------===//

#include "tune/Dialect/Tune/Annotations.h"

#include "tune/Dialect/Tune/HostAnnotations.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/Source.h"
#include "tune/Runtime/Routines.h"
#include "tune/Support/Suggest.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace mlir;
using namespace tune;

namespace {

/// Checks a value that messages call `what`.
using Rule = std::function<Status(Attribute value, const std::string &what)>;

struct Field {
  std::string name;
  Rule rule;
  bool optional = false;
};

template <typename AttrT>
Rule expect(std::string expected, std::function<bool(AttrT)> holds = nullptr) {
  return [=](Attribute value, const std::string &what) -> Status {
    auto typed = dyn_cast<AttrT>(value);
    if (typed && (!holds || holds(typed)))
      return {};
    return makeError("'", what, "' is ", llvm::formatv("{0}", value).str(),
                     ", expected ", expected);
  };
}

Rule integer(int64_t min, int64_t max) {
  return expect<IntegerAttr>(
      tune::concat("an i64 from ", min, " to ", max), [=](IntegerAttr value) {
        return value.getType().isSignlessInteger(64) && value.getInt() >= min &&
               value.getInt() <= max;
      });
}

Rule listOf(Rule rule) {
  return [=](Attribute value, const std::string &what) -> Status {
    TUNE_TRY(expect<ArrayAttr>("a list")(value, what));
    for (auto [index, element] : llvm::enumerate(cast<ArrayAttr>(value)))
      TUNE_TRY(rule(element, tune::concat(what, "[", index, "]")));
    return {};
  };
}

Rule dictionaryOf(Rule rule) {
  return [=](Attribute value, const std::string &what) -> Status {
    TUNE_TRY(expect<DictionaryAttr>("a dictionary")(value, what));
    for (NamedAttribute named : cast<DictionaryAttr>(value))
      TUNE_TRY(rule(named.getValue(), what + "." + named.getName().str()));
    return {};
  };
}

Status checkField(ArrayRef<Field> fields, NamedAttribute named,
                  const std::string &prefix) {
  std::string name = named.getName().str();
  std::vector<std::string> known;
  for (const Field &field : fields) {
    if (field.name == name)
      return field.rule(named.getValue(), prefix + name);
    known.push_back(field.name);
  }
  return makeError("unknown attribute '", prefix, name, "'",
                   didYouMean(name, known));
}

Rule record(std::vector<Field> fields) {
  return [=](Attribute value, const std::string &what) -> Status {
    TUNE_TRY(expect<DictionaryAttr>("a dictionary")(value, what));
    auto dictionary = cast<DictionaryAttr>(value);
    for (NamedAttribute named : dictionary)
      TUNE_TRY(checkField(fields, named, what + "."));
    for (const Field &field : fields)
      if (!field.optional && !dictionary.contains(field.name))
        return makeError("'", what, "' lacks '", field.name, "'");
    return {};
  };
}

Rule oneOf(const std::vector<std::string> &names) {
  return expect<StringAttr>(llvm::join(names, " or "), [=](StringAttr name) {
    return llvm::is_contained(names, name.str());
  });
}

Rule sourcePort(const Rule &scale) {
  const Rule type = oneOf({"float16", "bfloat16", "uint8", "int8", "int16"});
  return [=](Attribute value, const std::string &what) -> Status {
    auto fields = dyn_cast<DictionaryAttr>(value);
    auto name = fields ? fields.getAs<StringAttr>("type") : nullptr;
    if (!name || !name.getValue().contains("int"))
      return record({{"type", type}})(value, what);
    Rule zeroPoint = name == "uint8"  ? integer(0, 255)
                     : name == "int8" ? integer(-128, 127)
                                      : integer(0, 0);
    return record(
        {{"type", type}, {"scale", scale}, {"zero_point", zeroPoint}})(value,
                                                                       what);
  };
}

struct Schema {
  Schema();

  std::vector<Field> onArguments;
  std::vector<Field> onResults;
  std::vector<Field> onOps;
};

Schema::Schema() {
  constexpr bool optional = true;
  const Rule text = expect<StringAttr>("a string");
  const Rule flag = expect<UnitAttr>("no value");
  const Rule count = integer(0, INT64_MAX);
  const Rule number = expect<FloatAttr>("a float");
  const Rule range = expect<DenseF32ArrayAttr>(
      "a finite f32 minimum and maximum", [](DenseF32ArrayAttr ends) {
        return ends.size() == 2 && std::isfinite(ends[0]) &&
               std::isfinite(ends[1]) && ends[0] <= ends[1];
      });
  const Rule scale =
      expect<FloatAttr>("a normal, positive f32", [](FloatAttr value) {
        return value.getType().isF32() && value.getValue().isNormal() &&
               !value.getValue().isNegative();
      });
  const Rule precision = expect<StringAttr>("a precision", [](StringAttr name) {
    return rt::parsePrecision(name.getValue()).has_value();
  });
  const Rule routine =
      expect<StringAttr>("PRECISION[/VARIANT]", [](StringAttr name) {
        return rt::precisionOfRoutine(name.getValue()).has_value();
      });
  const Rule indices = expect<DenseI64ArrayAttr>(
      "sample numbers", [](DenseI64ArrayAttr samples) {
        return !samples.empty() && samples[0] >= 0 &&
               llvm::is_sorted(samples.asArrayRef());
      });
  const Rule floats =
      expect<ElementsAttr>("f32 elements", [](ElementsAttr values) {
        return values.getElementType().isF32() && verifyPayload(values);
      });

  const std::vector<Field> call = {
      {"routine", routine},
      {"parameters", dictionaryOf(integer(INT64_MIN, INT64_MAX)), optional},
      {"layers", integer(1, rt::maxLayersPerCall), optional}};
  std::vector<Field> timing = call;
  timing.push_back({"writes_f32", flag, optional});
  timing.push_back({"ns", count});
  const Rule timings = listOf(record(timing));
  const Rule interval = expect<DenseF64ArrayAttr>(
      "two f64 ends", [](DenseF64ArrayAttr ends) { return ends.size() == 2; });
  const std::vector<Field> distance = {
      {"name", text},
      {"sqnr", number},
      {"sqnr_interval", interval},
      {"variation_sqnr", number, optional},
      {"variation_sqnr_interval", interval, optional},
      {"cosine", number},
      {"mean_absolute_error", number}};
  const Rule accuracy = record({{"labels", count},
                                {"float", number},
                                {"tuned", number},
                                {"drop", number},
                                {"drop_interval", interval}});
  std::vector<Field> figures = {{"top1_agreement", number, optional},
                                {"top1_agreement_interval", interval, optional},
                                {"accuracy", accuracy, optional},
                                {"parts", listOf(record(distance)), optional}};
  llvm::append_range(figures, distance);
  const Rule outputError = record(figures);

  const Rule qparams =
      record({{"scale", scale}, {"zero_point", integer(0, 255)}});
  const Rule scales = expect<DenseF32ArrayAttr>(
      "normal, positive f32 values", [](DenseF32ArrayAttr values) {
        return !values.empty() &&
               llvm::all_of(values.asArrayRef(), [](float value) {
                 return std::isnormal(value) && value > 0;
               });
      });

  const std::vector<Field> onTensors = {
      {annotation::range.str(), range},
      {annotation::wideRange.str(), range},
      {annotation::qparams.str(), qparams},
      {annotation::wideQParams.str(), record({{"scale", scale}})},
      {annotation::sourceRange.str(), range},
      {annotation::sourceQParams.str(), qparams},
      {annotation::quantizeTimings.str(), timings},
      {annotation::dequantizeTimings.str(), timings},
      {annotation::requantizeTimings.str(), timings}};
  onArguments = onResults = {
      {TuneDialect::portNameAttr.str(), text},
      {annotation::sourcePort.str(), sourcePort(scale)},
      {annotation::storage.str(), sourcePort(scale)},
      {annotation::portType.str(),
       oneOf({"float32", "float16", "bfloat16", "uint8", "int8", "int16"})}};
  const Rule metric = record(
      {{"name", text},
       {"max_loss", number},
       {"lower_is_better", flag, optional},
       {"samples", indices, optional},
       {"float_scores", expect<DenseF64ArrayAttr>("f64 values"), optional},
       {"score", number, optional},
       {"loss", number, optional},
       {"loss_low", number, optional},
       {"loss_high", number, optional}});
  onOps = {
      {annotation::timings.str(), timings},
      {annotation::pin.str(), routine},
      {annotation::sensitivity.str(), dictionaryOf(number)},
      {annotation::precision.str(), precision},
      {annotation::granularity.str(),
       expect<StringAttr>(R"("tensor")",
                          [](StringAttr name) { return name == "tensor"; })},
      {annotation::floatReason.str(), text},
      {annotation::call.str(), record(call)},
      {annotation::sourceWeights.str(),
       record({{"scales", scales},
               {"zero_point", integer(-128, 127)},
               {"bias", expect<DenseI32ArrayAttr>("i32 values"), optional}})},
      {annotation::rescaled.str(), flag},
      {annotation::subgraph.str(), integer(0, INT32_MAX - 1)},
      {annotation::recovery.str(),
       listOf(record({{"step", text},
                      {"kept", flag, optional},
                      {"gain", number, optional}}))},
      {annotation::sourceConstants.str(), listOf(qparams)},
      {annotation::sourceAbsorbed.str(),
       listOf(record({{"name", text},
                      {"qparams", qparams, optional},
                      {"range", range, optional}}))},
      {annotation::weightBits.str(), integer(7, 8)},
      {annotation::fixedInputs.str(), listOf(text)},
      {annotation::readOptions.str(), dictionaryOf(text)},
      {annotation::dims.str(), dictionaryOf(integer(1, rt::maxElements))},
      {annotation::calibration.str(),
       record({{"method", text},
               {"samples", count},
               {"chosen", text, optional},
               {"tensors", dictionaryOf(text), optional},
               {"skipped", indices, optional},
               {"off_scale", indices, optional}})},
      {annotation::reference.str(), record({{"samples", indices},
                                            {"checksum", text},
                                            {"outputs", floats},
                                            {"held_out", flag, optional}})},
      {annotation::holdOut.str(), record({{"set_aside", count},
                                          {"searched", count},
                                          {"checked", count},
                                          {"validation", flag, optional}})},
      {annotation::budget.str(),
       record({{"min_sqnr", number, optional},
               {"min_agreement", number, optional},
               {"max_accuracy_drop", number, optional},
               {"qerror_ratio", number, optional},
               {"by_default", flag, optional},
               {"metric", metric, optional},
               {"verdict", text, optional}})},
      {annotation::search.str(),
       record({{"method", text},
               {"predicted_ms", number, optional},
               {"float_ms", number, optional},
               {"speed_up", number, optional},
               {"speed_up_over_untuned", number, optional},
               {"withheld_ranges",
                listOf(record(
                    {{"reason", text}, {"tensor", text}, {"layers", count}})),
                optional},
               {"qerror", number, optional},
               {"qerror_target", number, optional},
               {"used_checked", flag, optional},
               {"corrects_bias", expect<BoolAttr>("true or false"), optional},
               {"points",
                listOf(record({{"predicted_ms", number},
                               {"sqnr", number},
                               {"measured", flag, optional},
                               {"meets", flag, optional},
                               {"chosen", flag, optional}})),
                optional}})},
      {annotation::target.str(),
       record({{"isa", text}, {"threads", integer(1, rt::maxThreads)}})},
      {annotation::verification.str(),
       record({{"milliseconds", number, optional},
               {"samples", count, optional},
               {"held_out", flag, optional},
               {"ruined", flag, optional},
               {"outputs", listOf(outputError), optional}})}};
  onArguments.push_back({annotation::axes.str(), listOf(text)});
  llvm::append_range(onArguments, onTensors);
  llvm::append_range(onOps, onTensors);
}

LogicalResult verifyAnnotation(Operation *op, std::vector<Field> Schema::*place,
                               NamedAttribute named) {
  static const Schema schema;
  if (Status status = checkField(schema.*place, named, ""); !status)
    return emitError(op->getLoc()) << status.error().message;
  return success();
}

} // namespace

LogicalResult TuneDialect::verifyOperationAttribute(Operation *op,
                                                    NamedAttribute named) {
  return verifyAnnotation(op, &Schema::onOps, named);
}

LogicalResult TuneDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                    unsigned,
                                                    NamedAttribute named) {
  return verifyAnnotation(op, &Schema::onArguments, named);
}

LogicalResult TuneDialect::verifyRegionResultAttribute(Operation *op, unsigned,
                                                       unsigned,
                                                       NamedAttribute named) {
  return verifyAnnotation(op, &Schema::onResults, named);
}
