//===- Options.cpp - The command line of tune-run -------------------------===//

#include "Options.h"

#include "tune/Runtime/Isa.h"
#include "tune/Support/CommandLine.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <cmath>

namespace tune::run {
namespace {

void declareOptions(CLI::App &app, Options &options) {
  auto addValue = [&](const char *name, auto &value, const char *placeholder,
                      const char *help) {
    app.add_option(name, value, help)->type_name(placeholder);
  };
  addValue("MODEL", options.model, "", "A .tuned file");
  addValue("--input", options.input, "DATA",
           "Samples: NumPy, HDF5, images, a list or table of files, or random");
  addValue("-o,--output", options.output, "OUT.npz",
           "Where to write the outputs of all samples");
  addValue("--threads", options.threads, "N",
           "Threads to run on (default: as the model was tuned)");
  addValue("--max-iterations", options.maxIterations, "N",
           "Fail a run whose loops make more than N iterations");
  app.add_flag("--benchmark", options.benchmark,
               "Time the model on the first sample, or on seeded values");
  addValue("--runs", options.runs, "N", "Time at least N runs (default: 10)");
  addValue("--seconds", options.seconds, "S",
           "Time for at least S seconds (default: 1, or 0 with --runs)");
  app.add_option("--dim", options.dims,
                 "Time at this size of an open axis; repeatable")
      ->type_name("NAME=SIZE")
      ->delimiter('=')
      ->allow_extra_args(false);
  app.add_flag("--layers", options.layers,
               "With --json too, time each routine call");
  app.add_flag("--peak", options.peak,
               "Measure one core's peak multiply-accumulate rate");
  app.add_flag("--serve", options.serve,
               "Time routines for 'tune compile --device', which adds this");
  app.add_flag("--json", options.json, "Print the result as JSON");
  for (const data::ReadOptionInfo &info : data::readOptionTable())
    if (std::string name(info.name);
        info.isOfferedFor(data::DataUse::Validation))
      app.add_option_function<std::string>(
             "--" + name,
             [name, &options](const std::string &value) {
               options.read.values[name] = value;
             },
             std::string(info.help))
          ->type_name(std::string(info.value));
  app.set_version_flag("--version", "tune-run " TUNE_VERSION);
  app.footer("TUNE_MAX_ISA caps the instruction set.");
}

std::vector<std::string> longNames(const CLI::App &app) {
  std::vector<std::string> known;
  for (const CLI::Option *option : app.get_options())
    for (const std::string &name : option->get_lnames())
      known.push_back("--" + name);
  return known;
}

Status checkCombination(const CLI::App &app, const Options &options) {
  if (options.serve) {
    for (const CLI::Option *option : app.parse_order())
      if (option->get_name() != "--serve")
        return makeError("--serve takes no ", option->get_name());
    return {};
  }
  for (const char *name : {"--runs", "--seconds", "--layers", "--dim"})
    if (app.count(name) && !options.benchmark)
      return makeError(name, " needs --benchmark");
  if (!options.read.empty() && !options.input)
    return makeError("--", options.read.values.begin()->first,
                     " needs --input");
  if (options.benchmark && app.count("--labels"))
    return makeError("--benchmark takes no --labels");
  if (options.peak) {
    for (const char *name :
         {"MODEL", "--input", "--output", "--threads", "--benchmark"})
      if (app.count(name))
        return makeError("--peak takes no ", name);
    return {};
  }
  if (!app.count("MODEL"))
    return makeError("expected a .tuned file or --peak");
  if (!options.dims.empty() && options.input)
    return makeError("--dim takes no --input, whose first sample has sizes");
  if (options.benchmark && options.output)
    return makeError("--benchmark takes no --output");
  if (!options.benchmark && !options.input)
    return makeError("expected --input or --benchmark");
  return {};
}

Status checkValues(const CLI::App &app, const Options &options) {
  // CLI11 would take an empty value, as from an unset variable, for none.
  for (const CLI::Option *option : app.get_options())
    if (std::ranges::count(option->results(), "") != 0)
      return makeError(option->get_name(), " is empty");
  int threads = options.threads.value_or(1);
  if (threads < 1 || threads > rt::maxThreads)
    return makeError("--threads is ", threads, ", expected 1 to ",
                     rt::maxThreads);
  if (options.maxIterations < 0)
    return makeError("--max-iterations is ", options.maxIterations,
                     ", expected at least 0");
  if (options.runs < 1)
    return makeError("--runs is ", options.runs, ", expected at least 1");
  if (!std::isfinite(options.seconds) || options.seconds < 0)
    return makeError("--seconds must be finite and at least 0");
  TUNE_TRY(options.read.check());
  return options.read.checkHeededBy(std::vector{options.input.value_or("")});
}

} // namespace

Result<Options> parseOptions(int argc, char **argv) {
  CLI::App app("Runs or times a model that `tune compile` made.", "tune-run");
  app.allow_extras();
  Options options;
  declareOptions(app, options);
  try {
    app.parse(normalizeWords({argv + 1, argv + argc}));
  } catch (const CLI::CallForHelp &) {
    return Options{.information = app.help()};
  } catch (const CLI::CallForVersion &version) {
    return Options{.information = concat(version.what(), "\n")};
  } catch (const CLI::ParseError &error) {
    return Error{error.what()};
  }
  TUNE_TRY(refuseExtras(app.remaining(), longNames(app)));
  TUNE_TRY(checkCombination(app, options));
  TUNE_TRY(checkValues(app, options));
  if (app.count("--runs") && !app.count("--seconds"))
    options.seconds = 0;
  return options;
}

} // namespace tune::run
