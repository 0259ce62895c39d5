//===- Boundary.h - What every function of the C APIs does ------*- C++ -*-===//

#ifndef TUNE_LIB_CAPI_BOUNDARY_H
#define TUNE_LIB_CAPI_BOUNDARY_H

#include "tune-c/Error.h"
#include "tune/Support/Result.h"

#include <new>

struct tune_error {
  tune_error_kind kind;
  std::string message;
  /// Otherwise it is a static object.
  bool allocated = true;
};

namespace tune::capi {

inline tune_error *outOfMemory() {
  // The message is short enough to need no allocation.
  static tune_error error{TUNE_ERROR_OUT_OF_MEMORY, "out of memory", false};
  return &error;
}

inline tune_error *wrap(tune_error_kind kind, const Error &error) {
  return new tune_error{kind, error.message};
}

template <typename... Parts>
tune_error *wrongUsage(const Parts &...parts) {
  return wrap(TUNE_ERROR_WRONG_USAGE, makeError(parts...));
}

/// Runs `body`, which returns an error or null, and lets no exception out.
template <typename Body>
tune_error *guard(Body body) noexcept {
  try {
    try {
      return body();
    } catch (const std::bad_alloc &) {
      return outOfMemory();
    } catch (const std::exception &exception) {
      return wrap(TUNE_ERROR_OTHER, Error{exception.what()});
    } catch (...) {
      return wrap(TUNE_ERROR_OTHER, Error{"an unknown exception was thrown"});
    }
  } catch (...) {
    return outOfMemory();
  }
}

} // namespace tune::capi

/// Returns a failed Status or Result as a tune_error of this kind.
#define TUNE_CHECK(kind, expression)                                           \
  do {                                                                         \
    if (const auto &tuneOutcome = (expression); !tuneOutcome)                  \
      return ::tune::capi::wrap(kind, tuneOutcome.error());                    \
  } while (false)

/// Returns a tune_error if there is one.
#define TUNE_PASS_ON(expression)                                               \
  do {                                                                         \
    if (tune_error *tuneError = (expression))                                  \
      return tuneError;                                                        \
  } while (false)

/// Refuses a null argument.
#define TUNE_NEED(argument)                                                    \
  do {                                                                         \
    if (!(argument))                                                           \
      return ::tune::capi::wrongUsage("'" #argument "' is null");              \
  } while (false)

#endif // TUNE_LIB_CAPI_BOUNDARY_H
