//===- Recovery.cpp - Accuracy recovery in tune compile -------------------===//

#include "Recovery.h"

#include "Format.h"
#include "llvm/ADT/StringExtras.h"

namespace tune::driver {
namespace {

struct Setting {
  const char *name;
  std::string PipelineOptions::*value;
  std::vector<llvm::StringRef> choices;
  const char *help;
};

std::vector<Setting> listSettings() {
  const std::vector<llvm::StringRef> modes = {"auto", "on", "off"};
  return {{"--effort",
           &PipelineOptions::effort,
           {"normal", "high"},
           "high adds the slow accuracy step, weight rounding"},
          {"--equalize", &PipelineOptions::equalize, modes,
           "Cross-layer equalization (default: auto, if it helps)"},
          {"--smooth", &PipelineOptions::smooth, modes,
           "SmoothQuant (default: auto)"},
          {"--round-weights", &PipelineOptions::roundWeights, modes,
           "Weight rounding (default: auto at high effort, else off)"},
          {"--correct-bias", &PipelineOptions::correctBias, modes,
           "Bias correction (default: auto)"}};
}

} // namespace

std::vector<Option> recoveryOptions() {
  std::vector<Option> options;
  for (const Setting &setting : listSettings())
    options.push_back({setting.name,
                       setting.choices.size() == 2 ? "LEVEL" : "MODE",
                       setting.help});
  return options;
}

Status readRecoveryOptions(const Arguments &arguments,
                           PipelineOptions &options) {
  for (const Setting &setting : listSettings()) {
    if (!arguments.has(setting.name))
      continue;
    std::string value = arguments.get(setting.name);
    if (!llvm::is_contained(setting.choices, value))
      return makeError(setting.name, " is '", value, "', expected ",
                       llvm::join(llvm::drop_end(setting.choices), ", "),
                       " or ", setting.choices.back());
    if (!options.recipe.empty())
      return makeError(setting.name, " does not apply with --recipe, which "
                                     "says what steps to take");
    if (options.data.empty())
      return makeError(setting.name, " needs samples; add --calibration DATA");
    options.*setting.value = value;
  }
  return {};
}

std::string describeRecovery(std::span<const RecoveryAttr::Fields> notes) {
  std::vector<std::string> parts;
  for (bool kept : {true, false}) {
    std::vector<std::string> steps;
    for (const RecoveryAttr::Fields &note : notes) {
      if (note.kept != kept)
        continue;
      steps.push_back(note.step);
      if (note.gain)
        steps.back() += llvm::formatv(
            " ({0}{1:f1} dB)", std::signbit(*note.gain) ? "" : "+", *note.gain);
    }
    if (!steps.empty())
      parts.push_back((kept ? "kept " : "dropped ") + llvm::join(steps, ", "));
  }
  return llvm::join(parts, "; ");
}

llvm::json::Array recoveryAsJson(std::span<const RecoveryAttr::Fields> notes) {
  llvm::json::Array list;
  for (const RecoveryAttr::Fields &note : notes)
    list.push_back(llvm::json::Object{{"step", jsonText(note.step)},
                                      {"kept", note.kept},
                                      {"gain_db", note.gain}});
  return list;
}

} // namespace tune::driver
