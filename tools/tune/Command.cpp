//===- Command.cpp - A subcommand and its command line --------------------===//

#include "Command.h"

#include "tune/Support/Suggest.h"

#include <algorithm>
#include <cstdio>

namespace tune::driver {
namespace {

void printHelp(const Command &command) {
  std::printf("usage: tune %s %s [options]\n\n%s\n\noptions:\n",
              command.name.c_str(), command.synopsis.c_str(),
              command.summary.c_str());
  for (const Option &option : command.options) {
    std::string usage = concat(option.alias, option.alias.empty() ? "" : ", ",
                               option.name, " ", option.value);
    std::printf("  %-26s %s\n", usage.c_str(), option.help.c_str());
  }
}

Result<const Option *> findOption(const Command &command,
                                  const std::string &typed) {
  // Users of ONE spell options with underscores.
  std::string name = typed;
  std::ranges::replace(name, '_', '-');
  std::vector<std::string> known;
  for (const Option &option : command.options) {
    if (name == option.name || name == option.alias)
      return &option;
    known.push_back(option.name);
  }
  return makeError("unknown option '", typed, "'", didYouMean(name, known));
}

Result<Arguments> parse(const Command &command,
                        std::span<const std::string> words) {
  Arguments arguments;
  std::vector<std::string> files;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string &word = words[i];
    if (word == "--") {
      files.insert(files.end(), words.begin() + i + 1, words.end());
      break;
    }
    if (!word.starts_with('-')) {
      files.push_back(word);
      continue;
    }
    size_t equals = word.find('=');
    Result<const Option *> found = findOption(command, word.substr(0, equals));
    TUNE_TRY(found);
    const Option &option = **found;
    std::string value;
    if (equals != std::string::npos)
      value = word.substr(equals + 1);
    else if (!option.value.empty() && i + 1 < words.size() &&
             !words[i + 1].starts_with("--"))
      value = words[++i];
    if (value.empty() != option.value.empty())
      return makeError(option.name, value.empty() ? " needs " + option.value
                                                  : " takes no value");
    if (arguments.has(option.name) && !option.repeatable)
      return makeError(option.name, " is given twice");
    arguments.options[option.name].push_back(value);
  }
  if (files.size() != 1)
    return makeError("expected one file, found ", quoteNames(files),
                     "; usage: tune ", command.name, " ", command.synopsis);
  arguments.file = files[0];
  return arguments;
}

} // namespace

std::vector<std::string> Arguments::all(const std::string &name) const {
  return has(name) ? options.at(name) : std::vector<std::string>();
}

std::string Arguments::get(const std::string &name) const {
  return has(name) ? options.at(name).front() : "";
}

ExitStatus runCommand(const Command &command,
                      std::span<const std::string> words) {
  if (std::ranges::count(words, "--help") || std::ranges::count(words, "-h")) {
    printHelp(command);
    return Done;
  }
  Result<Arguments> arguments = parse(command, words);
  return arguments ? command.run(*arguments)
                   : fail(WrongUsage, arguments.error());
}

ExitStatus fail(ExitStatus status, const Error &error) {
  std::fprintf(stderr, "tune: error: %s\n", error.message.c_str());
  return status;
}

} // namespace tune::driver
