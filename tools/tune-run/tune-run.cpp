//===- tune-run.cpp - Runs and times .tuned files -------------------------===//

#include "Commands.h"
#include "tune/Device/Server.h"
#include "tune/Support/Descriptor.h"
#include "tune/Support/File.h"

#include <cstdio>
#include <new>

using namespace tune;
using namespace tune::run;

namespace {

enum ExitStatus { Done = 0, BadInput = 1, WrongUsage = 2 };

ExitStatus fail(ExitStatus status, const Error &error) {
  std::fprintf(stderr, "tune-run: error: %s\n", error.message.c_str());
  if (status == WrongUsage)
    std::fputs("Run 'tune-run --help' for the options.\n", stderr);
  return status;
}

ExitStatus print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() ||
      std::fflush(stdout) != 0)
    return fail(BadInput, makeError("cannot write to standard output: ",
                                    describeErrno()));
  return Done;
}

ExitStatus finish(const Options &options, const Result<Json> &report,
                  std::string (*describe)(const Json &)) {
  if (!report)
    return fail(BadInput, report.error());
  if (!options.json)
    return print(describe(*report));
  // Names come from the source model and need not be valid UTF-8.
  return print(report->dump(2, ' ', false, Json::error_handler_t::replace) +
               "\n");
}

} // namespace

int main(int argc, char **argv) {
  reserveStandardStreams(/*printsResult=*/true);
  Result<Options> options = parseOptions(argc, argv);
  if (!options)
    return fail(WrongUsage, options.error());
  if (options->information)
    return print(*options->information);
  if (options->serve) {
    Status status = tuning::serveStandardStreams();
    return status ? Done : fail(BadInput, status.error());
  }
  try {
    if (options->peak)
      return finish(*options, runPeak(), describePeak);
    if (options->benchmark)
      return finish(*options, runBenchmark(*options), describeBenchmark);
    return finish(*options, runSamples(*options), describeSamples);
  } catch (const std::bad_alloc &) {
    return fail(BadInput,
                makeError("not enough memory to run '", options->model, "'"));
  }
}
