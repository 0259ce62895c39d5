//===- RecipeFile.cpp - Recipes as JSON -----------------------------------===//

#include "tune/Runtime/Routines.h"
#include "tune/Solver/RangeEstimator.h"
#include "tune/Support/Suggest.h"
#include "tune/Tuning/Plan/Json.h"
#include "tune/Tuning/Plan/PortTypes.h"
#include "tune/Tuning/Plan/RangeMethods.h"
#include "tune/Tuning/Plan/Recipe.h"

#include <algorithm>
#include <limits>
#include <set>

namespace tune::tuning {
namespace {

constexpr std::string_view formatName = "tune-recipe";
constexpr int64_t maxInteger = std::numeric_limits<int32_t>::max();
/// JSON's numbers are exact up to here.
constexpr int64_t maxNanoseconds = int64_t{1} << 53;

Result<RecipeCall> readCall(const Json &json, const std::string &what) {
  TUNE_TRY(checkObject(json, what,
                       {"layers", "routine", "parameters", "nanoseconds"}));
  auto layers = readStrings(member(json, "layers"), what + ".layers");
  TUNE_TRY(layers);
  if (layers->empty() || layers->size() > rt::maxLayersPerCall)
    return makeError(what, " has ", layers->size(), " layers, expected 1 to ",
                     rt::maxLayersPerCall);
  auto name = readString(member(json, "routine"), what + ".routine");
  TUNE_TRY(name);
  const std::string precision = name->substr(0, name->find('/'));
  if (auto known = parsePrecisions({&precision, 1}); !known)
    return makeError(what, ": ", known.error().message);

  RecipeCall call{std::move(*layers), {std::move(*name), {}}};
  const Json &parameters = member(json, "parameters");
  if (!parameters.is_null() && !parameters.is_object())
    return unexpected(what + ".parameters", parameters, "an object");
  for (const auto &item : parameters.items()) {
    if (item.key().empty())
      return makeError(what, " has a parameter with no name");
    auto value = readInteger(item.value(), what + ".parameters." + item.key(),
                             -maxInteger, maxInteger);
    TUNE_TRY(value);
    call.routine.parameters[item.key()] = *value;
  }
  if (const Json &time = member(json, "nanoseconds"); !time.is_null()) {
    auto value = readInteger(time, what + ".nanoseconds", 0, maxNanoseconds);
    TUNE_TRY(value);
    call.nanoseconds = *value;
  }
  return call;
}

Result<std::string> readMethod(const Json &json, const std::string &what) {
  Result<std::string> text = readString(json, what);
  if (!text || *text == givenMethod)
    return text;
  if (auto estimator = solver::createRangeEstimator(*text); !estimator)
    return makeError(what, ": ", estimator.error().message);
  return solver::normalizeMethod(*text);
}

Status readMethods(const Json &json, const std::string &what,
                   RecipeEntry &entry) {
  if (json.contains("chosen_method")) {
    if (entry.method != solver::autoMethod)
      return makeError(what, " has a chosen_method, but its method is '",
                       entry.method, "', expected 'auto'");
    auto chosen =
        readMethod(member(json, "chosen_method"), what + ".chosen_method");
    TUNE_TRY(chosen);
    entry.chosenMethod = *chosen;
  }
  const Json &tensors = member(json, "tensor_methods");
  if (!tensors.is_null() && !tensors.is_object())
    return unexpected(what + ".tensor_methods", tensors, "an object");
  for (const auto &item : tensors.items()) {
    auto method =
        readMethod(item.value(), concat(what, ".tensor_methods.", item.key()));
    TUNE_TRY(method);
    entry.tensorMethods[item.key()] = *method;
  }
  return {};
}

Result<std::vector<std::string>> readRecovery(const Json &json,
                                              const std::string &what) {
  if (json.is_null())
    return std::vector<std::string>();
  auto steps = readStrings(json, what);
  TUNE_TRY(steps);
  const std::vector<std::string> known = {
      "equalize", "scale-channels", "smooth",      "rotate",
      "preround", "round-weights",  "correct-bias"};
  for (const std::string &step : *steps)
    if (std::ranges::count(known, step) == 0)
      return makeError(what, " has the unknown step '", step, "'",
                       didYouMean(step, known));
  return steps;
}

Status readPortTypes(const Json &json, const std::string &what,
                     PortTypes &types) {
  if (!json.is_null() && !json.is_object())
    return unexpected(what, json, "an object");
  for (const auto &item : json.items()) {
    if (item.key().empty())
      return makeError(what, " has a port with no name");
    auto name = readString(item.value(), concat(what, ".", item.key()));
    TUNE_TRY(name);
    auto type = parsePortType(*name);
    if (!type)
      return makeError(what, ": ", type.error().message);
    types[item.key()] = *type;
  }
  return {};
}

Result<RecipeEntry> readEntry(const Json &json, const std::string &what) {
  TUNE_TRY(checkObject(
      json, what,
      {"name", "source", "isa", "threads", "method", "chosen_method",
       "tensor_methods", "per_tensor", "weight_bits", "target", "set_aside",
       "recovery", "input_types", "output_types", "input_shapes", "calls"}));
  RecipeEntry entry;
  for (auto [key, field] : {std::pair{"name", &entry.name},

                            {"isa", &entry.isa},
                            {"method", &entry.method}}) {
    auto text = readString(member(json, key), concat(what, ".", key));
    TUNE_TRY(text);
    *field = std::move(*text);
  }
  if (json.contains("source")) {
    auto source = readString(member(json, "source"), what + ".source");
    TUNE_TRY(source);
    entry.source = *source;
  }
  TUNE_TRY(readMethods(json, what, entry));
  auto threads = readInteger(member(json, "threads"), what + ".threads", 1,
                             rt::maxThreads);
  TUNE_TRY(threads);
  entry.threads = static_cast<int>(*threads);
  if (json.contains("per_tensor")) {
    auto names = readStrings(member(json, "per_tensor"), what + ".per_tensor");
    TUNE_TRY(names);
    entry.perTensor = std::move(*names);
  }
  if (const Json &bits = member(json, "weight_bits"); !bits.is_null()) {
    auto count = readInteger(bits, what + ".weight_bits", 7, 8);
    TUNE_TRY(count);
    entry.weightBits = static_cast<int>(*count);
  }
  if (json.contains("target")) {
    auto name = readString(member(json, "target"), what + ".target");
    TUNE_TRY(name);
    Result<ExportTarget> target = parseExportTarget(*name);
    if (!target)
      return makeError(what, ".", target.error().message);
    entry.target = *target;
  }

  if (const Json &setAside = member(json, "set_aside"); !setAside.is_null()) {
    auto count = readInteger(setAside, what + ".set_aside", 0, maxInteger);
    TUNE_TRY(count);
    entry.setAside = *count;
  }
  TUNE_TRY(readPortTypes(member(json, "input_types"), what + ".input_types",
                         entry.inputTypes));
  TUNE_TRY(readPortTypes(member(json, "output_types"), what + ".output_types",
                         entry.outputTypes));

  const Json &shapes = member(json, "input_shapes");
  if (!shapes.is_null() && !shapes.is_object())
    return unexpected(what + ".input_shapes", shapes, "an object");
  for (const auto &item : shapes.items()) {
    const std::string place = concat(what, ".input_shapes.", item.key());
    if (!item.value().is_array())
      return unexpected(place, item.value(), "a list");
    rt::Shape &shape = entry.inputShapes[item.key()];
    for (const Json &element : item.value()) {
      auto size = readInteger(element, place, 1, rt::maxElements);
      TUNE_TRY(size);
      shape.push_back(*size);
    }
  }
  auto recovery = readRecovery(member(json, "recovery"), what + ".recovery");
  TUNE_TRY(recovery);
  entry.recovery = std::move(*recovery);

  const Json &calls = member(json, "calls");
  if (!calls.is_array())
    return unexpected(what + ".calls", calls, "a list");
  for (const Json &element : calls) {
    auto call =
        readCall(element, concat(what, ".calls[", entry.calls.size(), "]"));
    TUNE_TRY(call);
    entry.calls.push_back(std::move(*call));
  }
  return entry;
}

} // namespace

std::string formatRecipe(const Recipe &recipe) {
  // One line for each call, so that recipes are easy to edit and compare.
  std::string text =
      concat("{\n  \"format\": \"", formatName,
             "\",\n  \"version\": ", recipeVersion, ",\n  \"entries\": [");
  for (const RecipeEntry &entry : recipe.entries) {
    text += &entry == recipe.entries.data() ? "\n    {\n" : ",\n    {\n";
    Json fields = {{"name", entry.name},
                   {"source", entry.source},
                   {"isa", entry.isa},
                   {"threads", entry.threads},
                   {"method", entry.method}};
    if (!entry.chosenMethod.empty())
      fields["chosen_method"] = entry.chosenMethod;
    if (!entry.tensorMethods.empty())
      fields["tensor_methods"] = entry.tensorMethods;
    if (!entry.perTensor.empty())
      fields["per_tensor"] = entry.perTensor;
    if (entry.weightBits != 8)
      fields["weight_bits"] = entry.weightBits;
    if (entry.target != ExportTarget::None)
      fields["target"] = toString(entry.target);
    if (entry.setAside != 0)
      fields["set_aside"] = entry.setAside;
    if (!entry.recovery.empty())
      fields["recovery"] = entry.recovery;
    for (const auto &[name, type] : entry.inputTypes)
      fields["input_types"][name] = portTypeName(type);
    for (const auto &[name, type] : entry.outputTypes)
      fields["output_types"][name] = portTypeName(type);
    if (!entry.inputShapes.empty())
      fields["input_shapes"] = entry.inputShapes;
    for (const auto &field : fields.items())
      text += concat("      \"", field.key(), "\": ", formatJson(field.value()),
                     ",\n");
    text += "      \"calls\": [";
    for (const RecipeCall &call : entry.calls) {
      Json json = {{"layers", call.layers}, {"routine", call.routine.name}};
      for (const auto &[name, value] : call.routine.parameters)
        json["parameters"][name] = value;
      if (call.nanoseconds)
        json["nanoseconds"] = *call.nanoseconds;
      text += concat(&call == entry.calls.data() ? "" : ",", "\n        ",
                     formatJson(json));
    }
    text += "\n      ]\n    }";
  }
  return text + "\n  ]\n}\n";
}

Result<Recipe> parseRecipe(std::string_view text) {
  Result<Json> json = parseJson(text);
  TUNE_TRY(json);
  if (member(*json, "format") != std::string(formatName))
    return makeError("not a recipe: expected an object with \"format\": \"",
                     formatName, "\"");
  if (!json->contains("version"))
    return makeError("the recipe has no version");
  TUNE_TRY(checkFormat(*json, formatName, recipeVersion));
  TUNE_TRY(checkObject(*json, "the recipe", {"format", "version", "entries"}));
  const Json &entries = member(*json, "entries");
  if (!entries.is_array())
    return unexpected("entries", entries, "a list");

  Recipe recipe;
  std::set<std::string> names;
  for (Json element : entries) {
    // A hash of the fused model, which only the release that wrote it could
    // check.
    if (member(*json, "version") == 1 && element.is_object())
      element.erase("structure");
    auto entry =
        readEntry(element, concat("entries[", recipe.entries.size(), "]"));
    TUNE_TRY(entry);
    if (!names.insert(entry->name).second)
      return makeError("entry '", entry->name, "' is repeated");
    recipe.entries.push_back(std::move(*entry));
  }
  return recipe;
}

} // namespace tune::tuning
