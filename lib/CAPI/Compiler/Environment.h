//===- Environment.h - Callbacks, options and buffers -----------*- C++ -*-===//

#ifndef TUNE_LIB_CAPI_COMPILER_ENVIRONMENT_H
#define TUNE_LIB_CAPI_COMPILER_ENVIRONMENT_H

#include "../Boundary.h"
#include "tune-c/Compiler.h"
#include "tune/Driver/Command.h"
#include "tune/Driver/Console.h"
#include "tune/Support/Progress.h"
#include "tune/Tuning/Evaluation/Metric.h"

#include <atomic>
#include <clocale>

namespace tune::capi {

template <typename Function>
struct Callback {
  Function function = nullptr;
  void *user = nullptr;
};

struct Environment {
  Callback<tune_text_callback> log, message;
  Callback<tune_progress_callback> progress;
};

/// One call into the compiler. While it lives, whatever the compiler would
/// print goes to the environment or is kept for the caller.
class Call {
public:
  /// `progress`, if it is set, outranks the environment's.
  explicit Call(const Environment &environment,
                Callback<tune_progress_callback> progress = {});
  ~Call();

  void log(const std::string &text) const;
  /// An error with what has been diagnosed, or null if all went well.
  tune_error *conclude(bool succeeded,
                       tune_error_kind kind = TUNE_ERROR_BAD_INPUT) const;
  const std::string &printed() const { return text; }

private:
  void diagnose(driver::Severity severity, const std::string &message);
  bool advance(const ProgressEvent &event);

  Environment environment;
  std::string text, errors;
  llvm::raw_string_ostream stream{text};
  std::atomic<bool> cancelled = false;
  driver::Console console;
  ProgressScope progressScope;
  locale_t callersLocale;
};

/// The command line for these options, which may be null, and files.
std::vector<std::string> toWords(const tune_options *options,
                                 std::span<const char *const> files);

driver::Objects getObjects(const tune_options *options);

/// Adds an option whose value is the name of `object`.
tune_error *addObject(tune_options *options, const char *name,
                      OptionObject object);

} // namespace tune::capi

struct tune_buffer {
  explicit tune_buffer(std::string content)
      : bytes(std::make_shared<std::string>(std::move(content))) {}

  tune::Named::Bytes bytes;
};

struct tune_options {
  /// Each is --NAME or --NAME=VALUE.
  std::vector<std::string> words;
  tune::driver::Objects objects;
  std::shared_ptr<const tune::tuning::Metric> metric;
};

struct tune_env {
  std::shared_ptr<tune::capi::Environment> shared;
};

#endif // TUNE_LIB_CAPI_COMPILER_ENVIRONMENT_H
