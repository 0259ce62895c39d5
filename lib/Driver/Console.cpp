//===- Console.cpp - Where a command's text goes --------------------------===//

#include "tune/Driver/Console.h"

#include <cstdio>
#include <utility>

namespace tune::driver {

static thread_local const Console *current = nullptr;

Console::Console(llvm::raw_ostream &stream, Handler handler)
    : stream(stream), handler(std::move(handler)),
      outer(std::exchange(current, this)) {}

Console::~Console() { current = outer; }

llvm::raw_ostream &out() { return current ? current->stream : llvm::outs(); }

void diagnose(Severity severity, const std::string &text) {
  if (current)
    current->handler(severity, text);
  else
    printDiagnostic(severity, text);
}

void printDiagnostic(Severity severity, const std::string &text) {
  const std::string line =
      (severity == Severity::Error ? "tune: error: " : "tune: warning: ") +
      text + "\n";
  std::fwrite(line.data(), 1, line.size(), stderr);
}

} // namespace tune::driver
