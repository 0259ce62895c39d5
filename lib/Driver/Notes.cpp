//===- Notes.cpp - Calibration and recovery in summaries ------------------===//

#include "Notes.h"

#include "Format.h"
#include "tune/Driver/Console.h"

#include "llvm/ADT/StringExtras.h"

namespace tune::driver {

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

void printRanges(const CompileOptions &options,
                 const tuning::CalibrationNotes &notes,
                 llvm::json::Object more) {
  const std::string &path = options.output.name();
  if (options.json) {
    more["output"] = path.empty() ? llvm::json::Value(nullptr) : jsonText(path);
    more["calibration"] = toJson(notes);
    llvm::json::OStream(out(), 2).value(std::move(more));
    out() << "\n";
  } else if (!path.empty()) {
    out() << "Wrote " << path << " with ranges by "
          << describeCalibration(notes) << "\n";
  }
}

} // namespace tune::driver
