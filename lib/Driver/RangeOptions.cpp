//===- RangeOptions.cpp - How ranges are asked for and reported -----------===//

#include "RangeOptions.h"

#include "Format.h"
#include "tune/Solver/RangeEstimator.h"
#include "llvm/ADT/StringExtras.h"

namespace tune::driver {

std::vector<Option> methodOptions() {
  return {
      {"--method", "NAME",
       "Range estimator: auto (default), minmax, percentile, moving_average, "
       "mse, entropy or histogram_percentile",
       "--mode"},
      {"--min-percentile", "P",
       "For percentile (default: 1) and histogram_percentile (0.001)"},
      {"--max-percentile", "P",
       "For percentile (default: 99) and histogram_percentile (99.999)"},
      {"--moving-avg-batch", "N", "For moving_average (default: 16)"},
      {"--moving-avg-const", "C", "For moving_average (default: 0.1)"},
      {"--clip-weight", "W",
       "For mse: what clipping counts against rounding (default: 1)"},
      {"--skip-non-finite", "", "Skip samples that give a NaN or infinity"}};
}

Result<std::string> readMethod(const Arguments &arguments) {
  std::string method = arguments.get("--method");
  Result<std::string> normal =
      method.empty() ? method : solver::normalizeMethod(method);
  TUNE_TRY(normal);
  const std::string name = normal->substr(0, normal->find(':'));
  for (const Option &option : methodOptions()) {
    std::string setting = option.name.substr(2);
    std::vector<std::string> takers = solver::findMethodsWith(setting);
    if (takers.empty() || !arguments.has(option.name))
      continue;
    if (!llvm::is_contained(takers, name))
      return makeError(option.name, " has no effect without --method ",
                       llvm::join(takers, " or "));
    std::string value = arguments.get(option.name);
    if (value.find(',') != std::string::npos)
      return makeError(option.name, " is '", value,
                       "', expected a number without a comma");
    method += concat(method.find(':') == std::string::npos ? ":" : ",", setting,
                     "=", value);
  }
  return method.empty() ? method : solver::normalizeMethod(method);
}

std::string describeCalibration(const tuning::CalibrationNotes &notes) {
  const tuning::RangeMethods &methods = notes.methods;
  std::string text =
      methods.method == tuning::givenMethod
          ? "from --ranges"
          : concat(methods.method, " over ", countOf(notes.samples, "sample"));
  std::map<std::string, int64_t> others;
  for (const auto &[tensor, method] : methods.tensors)
    ++others[method];
  if (!methods.chosen.empty())
    text += ", which chose " + methods.chosen;
  for (const auto &[method, count] : others)
    text += concat("; ", method, " for ", countOf(count, "tensor"));
  if (!notes.skipped.empty())
    text += concat("; skipped ", countOf(notes.skipped.size(), "sample"),
                   " with a NaN or infinity");
  if (!notes.offScale.empty())
    text += concat("; left out ", countOf(notes.offScale.size(), "sample"),
                   " far off scale");
  return text;
}

llvm::json::Value toJson(const tuning::CalibrationNotes &notes) {
  llvm::json::Object json{{"method", jsonText(notes.methods.method)},
                          {"samples", notes.samples}};
  if (!notes.methods.chosen.empty())
    json["chosen"] = jsonText(notes.methods.chosen);
  if (!notes.skipped.empty())
    json["skipped"] = llvm::json::Array(notes.skipped);
  if (!notes.offScale.empty())
    json["off_scale"] = llvm::json::Array(notes.offScale);
  return json;
}

} // namespace tune::driver
