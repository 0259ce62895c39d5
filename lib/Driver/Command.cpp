//===- Command.cpp - A subcommand and its command line --------------------===//

#include "tune/Driver/Command.h"

#include "tune/Driver/Console.h"
#include "tune/Support/CommandLine.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <cstdio>

namespace tune::driver {
namespace {

void declareOptions(CLI::App &app, const Command &command) {
  app.allow_extras();
  app.name("tune " + command.name);
  app.add_option("MODEL");
  if (!command.secondFile.empty())
    app.add_option(command.secondFile);
  for (const Option &option : command.options) {
    std::string names =
        option.alias.empty() ? option.name : option.alias + "," + option.name;
    if (option.value.empty())
      app.add_flag(names, option.help)->disable_flag_override();
    else
      app.add_option(names)
          ->description(option.help)
          ->type_name(option.value)
          ->take_all();
  }
}

Result<Arguments> collect(const CLI::App &app, const Command &command,
                          const Objects &objects) {
  std::vector<std::string> known;
  known.reserve(command.options.size());
  for (const Option &option : command.options)
    known.push_back(option.name);
  TUNE_TRY(refuseExtras(app.remaining(), known));
  Arguments arguments{.objects = objects};
  for (const Option &option : command.options) {
    const std::vector<std::string> &values =
        app.get_option(option.name)->results();
    if (values.size() > 1 && !option.repeatable)
      return makeError(option.name, " is given twice");
    // An unset shell variable leaves an empty value, or none at all.
    for (const std::string &value : values)
      if (value.empty() || value.starts_with("--"))
        return makeError(option.name, " needs ", option.value);
    if (!values.empty())
      arguments.options[option.name] = values;
  }
  bool takesTwo = !command.secondFile.empty();
  if (app.count(takesTwo ? command.secondFile : "MODEL") == 0)
    return makeError("expected ", takesTwo ? "two files" : "a file",
                     "; usage: tune ", command.name, " ", command.synopsis);
  auto getFile = [&](const std::string &role) {
    return objects.contains(role)
               ? std::get<Named>(objects.at(role))
               : Named(app.get_option(role)->results().front());
  };
  arguments.file = getFile("MODEL");
  if (takesTwo)
    arguments.secondFile = getFile(command.secondFile);
  return arguments;
}

} // namespace

std::vector<std::string> Arguments::all(const std::string &name) const {
  return has(name) ? options.at(name) : std::vector<std::string>();
}

std::string Arguments::get(const std::string &name) const {
  return has(name) ? options.at(name).front() : "";
}

std::vector<Command> listCommands() {
  return {compileCommand(), calibrateCommand(), evalCommand(),
          inspectCommand()};
}

Result<Arguments> parseArguments(const Command &command,
                                 std::span<const std::string> words,
                                 const Objects &objects) {
  CLI::App app(command.summary);
  declareOptions(app, command);
  try {
    app.parse(normalizeWords({words.begin(), words.end()}));
  } catch (const CLI::ParseError &error) {
    return Error{error.what()};
  }
  return collect(app, command, objects);
}

ExitStatus runCommand(const Command &command,
                      std::span<const std::string> words,
                      const Objects &objects) {
  CLI::App app(command.summary);
  declareOptions(app, command);
  try {
    app.parse(normalizeWords({words.begin(), words.end()}));
  } catch (const CLI::CallForHelp &) {
    std::fputs(app.help().c_str(), stdout);
    return Done;
  } catch (const CLI::ParseError &error) {
    return fail(WrongUsage, Error{error.what()});
  }
  Result<Arguments> arguments = collect(app, command, objects);
  return arguments ? command.run(*arguments)
                   : fail(WrongUsage, arguments.error());
}

ExitStatus fail(ExitStatus status, const Error &error) {
  diagnose(Severity::Error, error.message);
  return status;
}

} // namespace tune::driver
