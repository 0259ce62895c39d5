//===- Error.h - Errors of the C APIs -----------------------------*- C -*-===//
//
// Conventions of every header in this folder:
//
// - A function that can fail returns null or an error, which the caller frees.
//   On failure it leaves what its result pointers point to untouched.
// - Objects are opaque. Each `_free` takes null, and objects may be freed in
//   any order: one that needs another keeps it alive.
// - Later versions only add functions and enumerators.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_C_ERROR_H
#define TUNE_C_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tune_error tune_error;

typedef enum tune_error_kind {
  /// What a null error has.
  TUNE_OK = 0,
  /// A file, model or sample is at fault, or a budget cannot be met.
  TUNE_ERROR_BAD_INPUT = 1,
  /// The call is at fault: a null pointer, an unknown option, a wrong size.
  TUNE_ERROR_WRONG_USAGE = 2,
  /// A callback asked to stop.
  TUNE_ERROR_CANCELLED = 3,
  TUNE_ERROR_OUT_OF_MEMORY = 4,
  /// Any other failure, such as a thread that cannot start.
  TUNE_ERROR_OTHER = 5
} tune_error_kind;

tune_error_kind tune_error_get_kind(const tune_error *error);
/// Lives as long as the error. Empty for null.
const char *tune_error_get_message(const tune_error *error);
void tune_error_free(tune_error *error);

#ifdef __cplusplus
}
#endif

#endif // TUNE_C_ERROR_H
