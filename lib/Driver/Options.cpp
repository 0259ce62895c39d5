//===- Options.cpp - From the options of a command to a job ---------------===//

#include "tune/Driver/ModelFile.h"
#include "tune/Solver/RangeEstimator.h"

#include "llvm/ADT/StringExtras.h"

namespace tune::driver {
namespace {

/// Adds the estimator's own options to `method`, as passes take it.
Status readMethod(const Arguments &arguments, std::string &method) {
  Result<std::string> normal =
      method.empty() ? method : solver::normalizeMethod(method);
  TUNE_TRY(normal);
  const std::string name = normal->substr(0, normal->find(':'));
  for (const auto &[flag, values] : arguments.options) {
    std::string setting = flag.substr(2);
    std::vector<std::string> takers = solver::findMethodsWith(setting);
    if (takers.empty())
      continue;
    if (!llvm::is_contained(takers, name))
      return makeError(flag, " has no effect without --method ",
                       llvm::join(takers, " or "));
    const std::string &value = values.front();
    if (value.find(',') != std::string::npos)
      return makeError(flag, " is '", value,
                       "', expected a number without a comma");
    method += concat(method.find(':') == std::string::npos ? ":" : ",", setting,
                     "=", value);
  }
  normal = method.empty() ? method : solver::normalizeMethod(method);
  TUNE_TRY(normal);
  method = *normal;
  return {};
}

Status readModelFile(const Arguments &arguments, const CompileOptions &options,
                     ModelFile &model) {
  TUNE_TRY(addShapes(model.import, options.inputShapes, options.dims));
  TUNE_TRY(addCut(model.import, options.outputTensors, options.inputValues));
  TUNE_TRY(addStates(model.import, options.states));
  for (const char *name : {"--input-shape", "--dim", "--output-tensor",
                           "--input-value", "--state"})
    if (model.isIR() && arguments.has(name))
      return makeError(name, " does not apply to IR; give it when importing");

  for (const data::ReadOptionInfo &info : data::readOptionTable())
    if (std::string flag = concat("--", info.name); arguments.has(flag))
      model.read.values[concat(info.name)] = arguments.get(flag);
  TUNE_TRY(model.read.check());
  if (arguments.has("--validation-format") && options.validation.empty())
    return makeError("--validation-format needs --validation");
  model.read.assignRoles(options.data.name(), options.validation.name());
  return model.read.checkHeededBy(std::array{options.data, options.validation});
}

} // namespace

std::vector<Option> listOptionsOf(std::string_view command) {
  std::vector<Option> options;
  for (const OptionInfo &info : listOptions())
    if (info.isFor(command))
      options.push_back(
          {concat("--", info.flag), info.value.str(),
           concat(info.description, info.repeatable ? "; repeatable" : ""),
           info.alias.str(), info.repeatable});
  const bool calibrates = getOption("calibration").isFor(command);
  const bool validates = getOption("validation").isFor(command);
  using enum data::DataUse;
  for (const data::ReadOptionInfo &info : data::readOptionTable())
    if ((calibrates || validates) &&
        info.isOfferedFor(!validates   ? Calibration
                          : calibrates ? Both
                                       : Validation))
      options.push_back(
          {concat("--", info.name), concat(info.value), concat(info.help)});
  return options;
}

Result<Job> readJob(const Arguments &arguments) {
  const Named &file = arguments.file;
  Job job{{.path = file.name()}, {.modelPath = file.name()}};
  if (file.bytes())
    job.model.import.bytes = *file.bytes();
  for (const OptionInfo &info : listOptions())
    for (std::string flag = concat("--", info.flag);
         const std::string &text : arguments.all(flag))
      TUNE_TRY(arguments.objects.contains(flag)
                   ? info.assign(arguments.objects.at(flag), job.options)
                   : info.parse(text, flag, job.options));
  if (Status status = checkRanges(job.options); !status)
    return makeError("--", status.error().message);
  TUNE_TRY(readModelFile(arguments, job.options, job.model));
  TUNE_TRY(readMethod(arguments, job.options.method));
  return job;
}

} // namespace tune::driver
