//===- RangesFile.cpp - Ranges as JSON that people edit -------------------===//

#include "tune/Tuning/Calibration/RangesFile.h"

#include "tune/Tuning/Plan/Json.h"

#include <cfloat>
#include <charconv>
#include <cmath>

namespace tune::tuning {
namespace {

constexpr std::string_view formatName = "tune-ranges";

/// The fewest digits that give the float back.
std::string formatFloat(float value) {
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), value).ptr};
}

std::string formatRange(std::string_view prefix, solver::Range range) {
  return concat("\"", prefix, "min\": ", formatFloat(range.min), ", \"", prefix,
                "max\": ", formatFloat(range.max));
}

Result<float> readFloat(const Json &object, const std::string &key,
                        const std::string &what) {
  const Json &value = member(object, key);
  // The shortest digits of the largest float lie a little above it.
  if (!value.is_number() ||
      std::abs(value.get<double>()) > FLT_MAX * 1.00000002)
    return unexpected(concat("'", key, "' of ", what), value,
                      "a number that fits a 32-bit float");
  return static_cast<float>(
             std::clamp<double>(value.get<double>(), -FLT_MAX, FLT_MAX)) +
         0.0f;
}

Result<solver::Range> readRange(const Json &object, const std::string &prefix,
                                const std::string &what) {
  Result<float> min = readFloat(object, prefix + "min", what);
  TUNE_TRY(min);
  Result<float> max = readFloat(object, prefix + "max", what);
  TUNE_TRY(max);
  if (*min > *max)
    return makeError("'", prefix, "min' of ", what, " is ", formatFloat(*min),
                     ", expected at most its '", prefix, "max', ",
                     formatFloat(*max));
  return solver::Range{*min, *max};
}

Result<NamedRange> readTensor(const std::string &name, const Json &json) {
  std::string what = concat("tensor '", name, "'");
  if (!json.is_object())
    return unexpected(what, json, R"(an object such as {"min": 0, "max": 6})");
  Result<solver::Range> range = readRange(json, "", what);
  TUNE_TRY(range);
  NamedRange tensor{{*range}, name};
  if (json.contains("int16_min") || json.contains("int16_max")) {
    Result<solver::Range> wide = readRange(json, "int16_", what);
    TUNE_TRY(wide);
    tensor.wide = *wide;
  }
  return tensor;
}

} // namespace

std::string formatRanges(const RangesFile &file) {
  // One line for each tensor, so that files are easy to edit and compare.
  std::string text = concat(
      "{\n  \"format\": \"", formatName, "\",\n  \"version\": ", rangesVersion,
      ",\n  \"method\": ", formatJson(file.method),
      ",\n  \"samples\": ", file.samples, ",\n  \"ranges\": {");
  for (const NamedRange &tensor : file.ranges) {
    text +=
        concat(&tensor == file.ranges.data() ? "" : ",", "\n    ",
               formatJson(tensor.name), ": {", formatRange("", tensor.range));
    if (tensor.wide)
      text += ", " + formatRange("int16_", *tensor.wide);
    if (!tensor.method.empty())
      text += ", \"method\": " + formatJson(tensor.method);
    if (!tensor.absorbedBy.empty())
      text += ", \"absorbed_by\": " + formatJson(tensor.absorbedBy);
    text += "}";
  }
  return text + "\n  }\n}\n";
}

Result<RangesFile> parseRanges(std::string_view text) {
  Result<Json> json = parseJson(text);
  TUNE_TRY(json);
  if (!json->is_object())
    return unexpected("the file", *json, R"(an object with the key "ranges")");
  TUNE_TRY(checkFormat(*json, formatName, rangesVersion));
  const Json &ranges = member(*json, "ranges");
  if (!ranges.is_object() || ranges.empty())
    return unexpected("'ranges'", ranges,
                      "an object with a key for each tensor");
  RangesFile file;
  for (const auto &item : ranges.items()) {
    Result<NamedRange> tensor = readTensor(item.key(), item.value());
    TUNE_TRY(tensor);
    file.ranges.push_back(std::move(*tensor));
  }
  return file;
}

} // namespace tune::tuning
