//===- tune.cpp - The compiler's driver -----------------------------------===//

#include "tune/Driver/Command.h"
#include "tune/Support/File.h"
#include "tune/Support/Progress.h"
#include "tune/Support/Suggest.h"
#include "tune/Target/FileStream.h"

#include <cstdio>

using namespace tune;
using namespace tune::driver;

static void printUsage(std::FILE *stream, std::span<const Command> commands) {
  std::fputs("usage:\n", stream);
  for (const Command &command : commands)
    std::fprintf(stream, "  tune %s %s\n      %s\n", command.name.c_str(),
                 command.synopsis.c_str(), command.summary.c_str());
  std::fputs("  tune COMMAND --help\n  tune --version\n", stream);
}

static ExitStatus run(std::span<const std::string> words) {
  const std::vector<Command> commands = listCommands();
  if (words.empty()) {
    printUsage(stderr, commands);
    return WrongUsage;
  }
  if (words[0] == "--help" || words[0] == "-h") {
    printUsage(stdout, commands);
    return Done;
  }
  if (words[0] == "--version") {
    std::puts("tune " TUNE_VERSION);
    return Done;
  }
  std::vector<std::string> known = {"--help", "--version"};
  for (const Command &command : commands) {
    if (command.name == words[0]) {
      const Heartbeat heartbeat(stderr);
      return runCommand(command, words.subspan(1));
    }
    known.push_back(command.name);
  }
  return fail(WrongUsage, makeError("unknown command '", words[0], "'",
                                    didYouMean(words[0], known)));
}

int main(int argc, char **argv) {
  reserveStandardStreams(/*printsResult=*/true);
  ExitStatus status = run(std::vector<std::string>(argv + 1, argv + argc));
  Status flushed = flushStandardOutput();
  return flushed ? status : fail(BadInput, flushed.error());
}
