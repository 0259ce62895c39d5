//===- BudgetOptions.cpp - Options that steer the precisions --------------===//

#include "BudgetOptions.h"

#include "tune/Tuning/Search/Pinning.h"
#include "tune/Tuning/Search/Search.h"

#include <cmath>
#include <cstdlib>

namespace tune::driver {
namespace {

using Names = std::initializer_list<const char *>;

constexpr const char *varianceFlag = "--u8-layernorm-with-s16-variance";
constexpr const char *subExpFlag = "--u8-softmax-with-s16-sub-exp";

Status readNumber(const Arguments &arguments, const std::string &name,
                  std::optional<double> &number) {
  if (!arguments.has(name))
    return {};
  const std::string text = arguments.get(name);
  char *end = nullptr;
  number = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !std::isfinite(*number))
    return makeError(name, " is '", text, "', expected a number");
  return {};
}

/// The first of `names` that was given, or null.
const char *findGiven(const Arguments &arguments, Names names) {
  for (const char *name : names)
    if (arguments.has(name))
      return name;
  return nullptr;
}

Status checkConflicts(const Arguments &arguments, bool hasOneRoutine) {
  auto given = [&](Names names) { return findGiven(arguments, names); };
  const char *solver = given({"--bisection", "--qerror-ratio"});
  const char *limit =
      solver ? solver
             : given({"--min-sqnr", "--min-agreement", "--max-accuracy-drop"});
  const char *file = given({"--recipe", "--mpq-config"});
  const char *lifted = given({"--no-budget"});
  const char *search = solver ? solver : given({"--save-intermediate"});

  if (limit && lifted)
    return makeError("--no-budget contradicts ", limit);
  if (limit && !given({"--calibration", "--validation"}))
    return makeError(limit, " needs samples; add --calibration DATA");
  if (const char *other =
          search ? search : given({"--pin", varianceFlag, subExpFlag});
      file && other)
    return makeError(file, " decides every precision, so ", other,
                     " would have no effect");
  if (search && hasOneRoutine)
    return makeError(search, " needs a choice, but --routines has one "
                             "precision");
  if (search && !limit && (lifted || !given({"--calibration"})))
    return makeError(search, " has no search to follow; give a budget");
  if (const char *flag = given({varianceFlag, subExpFlag});
      flag && !given({"--calibration", "--ranges"}))
    return makeError(flag, " needs ranges; add --calibration DATA");
  return {};
}

} // namespace

std::vector<Option> budgetOptions() {
  return {
      {"--min-sqnr", "DB",
       concat("Budget: least SQNR of each output (default: ",
              std::lround(tuning::defaultMinSqnr), ")")},
      {"--min-agreement", "PERCENT",
       "Budget: least top-1 agreement with float"},
      {"--max-accuracy-drop", "POINTS",
       "Budget: most accuracy to lose; needs labels"},
      {"--qerror-ratio", "R",
       "Budget: most error, from 0 (all int16) to 1 (all int8)"},
      {"--no-budget", "", "Choose precisions by time alone"},
      {.name = "--pin",
       .value = "PATTERN=ROUTINE",
       .help = "Such as conv1=cpu, 'head.*=cpu:qint16x8' or op:matmul=cpu; "
               "repeatable",
       .repeatable = true},
      {"--bisection", "END", "Use ONE's solver: auto, front or back"},
      {varianceFlag, "", "Keep layer norms' variance in at least 16 bits"},
      {subExpFlag, "", "Keep softmax's exponential in at least 16 bits"},
      {"--save-mpq-config", "FILE", "Keep the precisions as a .mpq.json file"},
      {"--save-intermediate", "DIR", "Keep each step of the search"},
  };
}

Status readBudgetOptions(const Arguments &arguments, PipelineOptions &options) {
  TUNE_TRY(readNumber(arguments, "--min-sqnr", options.minSqnr));
  TUNE_TRY(readNumber(arguments, "--min-agreement", options.minAgreement));
  TUNE_TRY(
      readNumber(arguments, "--max-accuracy-drop", options.maxAccuracyDrop));
  TUNE_TRY(readNumber(arguments, "--qerror-ratio", options.qerrorRatio));
  if (Status status =
          tuning::checkLimits({options.minSqnr, options.minAgreement,
                               options.maxAccuracyDrop, options.qerrorRatio});
      !status)
    return makeError("--", status.error().message);
  options.noBudget = arguments.has("--no-budget");
  options.pins = arguments.all("--pin");
  for (const std::string &pin : options.pins)
    TUNE_TRY(tuning::parsePinRule(pin));
  options.wideVariance = arguments.has(varianceFlag);
  options.wideSubExp = arguments.has(subExpFlag);
  options.bisection = arguments.get("--bisection");
  options.saveMpqConfig = arguments.get("--save-mpq-config");
  options.saveIntermediate = arguments.get("--save-intermediate");
  options.modelPath = arguments.file;

  Result<tuning::PrecisionSet> routines =
      tuning::parsePrecisions(options.routines);
  TUNE_TRY(routines);
  TUNE_TRY(checkConflicts(arguments, routines->members().size() == 1));
  if (!options.bisection.empty())
    TUNE_TRY(tuning::parseBisection(options.bisection));
  if (!options.bisection.empty() || options.qerrorRatio)
    TUNE_TRY(tuning::findFinePrecision(*routines));
  return {};
}

} // namespace tune::driver
