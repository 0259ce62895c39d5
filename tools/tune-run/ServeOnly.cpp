//===- ServeOnly.cpp - tune-run where only the runtime is built -----------===//
//
// Such a build has no readers of samples, which need libraries that a cross
// build seldom has. Being a device needs none of them.
//
//===----------------------------------------------------------------------===//

#include "tune/Device/Server.h"

#include <cstdio>

int main(int argc, char **argv) {
  const std::string_view word = argc == 2 ? argv[1] : "";
  if (word == "--version")
    return std::puts("tune-run " TUNE_VERSION) < 0;
  if (word != "--serve") {
    const bool helps = word == "--help" || word == "-h";
    std::fputs("usage: tune-run --serve | --version\n"
               "Built with TUNE_BUILD_TOOLS=OFF, it only times routines for "
               "'tune compile --device'.\n",
               helps ? stdout : stderr);
    return helps ? 0 : 2;
  }
  const tune::Status status = tune::tuning::serveStandardStreams();
  if (!status)
    std::fprintf(stderr, "tune-run: error: %s\n",
                 status.error().message.c_str());
  return status ? 0 : 1;
}
