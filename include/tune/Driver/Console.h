//===- Console.h - Where a command's text goes ------------------*- C++ -*-===//

#ifndef TUNE_DRIVER_CONSOLE_H
#define TUNE_DRIVER_CONSOLE_H

#include "llvm/Support/raw_ostream.h"

#include <functional>
#include <string>

namespace tune::driver {

enum class Severity { Warning, Error };

/// While it lives, it takes what this thread's commands would print on standard
/// output and standard error.
class Console {
public:
  using Handler = std::function<void(Severity, const std::string &)>;

  Console(llvm::raw_ostream &stream, Handler handler);
  Console(const Console &) = delete;
  Console &operator=(const Console &) = delete;
  ~Console();

  llvm::raw_ostream &stream;
  const Handler handler;

private:
  const Console *outer;
};

/// For a command's result.
llvm::raw_ostream &out();

void diagnose(Severity severity, const std::string &text);
/// The same on standard error, whatever console there is.
void printDiagnostic(Severity severity, const std::string &text);

} // namespace tune::driver

#endif // TUNE_DRIVER_CONSOLE_H
