//===- Command.h - A subcommand and its command line ------------*- C++ -*-===//

#ifndef TUNE_DRIVER_COMMAND_H
#define TUNE_DRIVER_COMMAND_H

#include "tune/Context/Options.h"

#include <map>
#include <span>
#include <vector>

namespace tune::driver {

enum ExitStatus { Done = 0, BadInput = 1, WrongUsage = 2 };

struct Option {
  /// With its dashes.
  std::string name;
  /// What the help calls its value; empty for a flag.
  std::string value;
  std::string help;
  /// Another spelling, such as "-o".
  std::string alias;
  bool repeatable = false;
};

/// By the option's name. A command's files are "MODEL" and "TUNED".
using Objects = std::map<std::string, OptionObject>;

struct Arguments {
  /// The arguments that are not options.
  Named file, secondFile;
  std::map<std::string, std::vector<std::string>> options;
  /// Each stands in for the path that its option has.
  Objects objects;

  bool has(const std::string &name) const { return options.contains(name); }
  /// Empty if the option was not given.
  std::vector<std::string> all(const std::string &name) const;
  std::string get(const std::string &name) const;
};

struct Command {
  std::string name;
  /// Such as "MODEL -o OUT.tuned".
  std::string synopsis;
  std::string summary;
  std::vector<Option> options;
  ExitStatus (*run)(const Arguments &arguments);
  /// What the help calls a second file; empty if the command takes one.
  std::string secondFile;
};

/// The options of Options.td that the command of this name takes.
std::vector<Option> listOptionsOf(std::string_view command);

Command calibrateCommand();
Command compileCommand();
Command evalCommand();
Command inspectCommand();
std::vector<Command> listCommands();

/// Parses the words after the command's name. Its errors are wrong usage.
Result<Arguments> parseArguments(const Command &command,
                                 std::span<const std::string> words,
                                 const Objects &objects = {});

/// Parses them and runs the command, or prints its help.
ExitStatus runCommand(const Command &command,
                      std::span<const std::string> words,
                      const Objects &objects = {});

/// Reports the error and returns `status`.
ExitStatus fail(ExitStatus status, const Error &error);

} // namespace tune::driver

#endif // TUNE_DRIVER_COMMAND_H
