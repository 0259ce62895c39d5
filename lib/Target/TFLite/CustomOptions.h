//===- CustomOptions.h - The options of a custom op -------------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_TFLITE_CUSTOMOPTIONS_H
#define TUNE_LIB_TARGET_TFLITE_CUSTOMOPTIONS_H

#include "tune/Support/Result.h"

#include <optional>

namespace tune::tflite {

/// The number or bool under `key` in a FlexBuffer that is a map, or nothing if
/// it lacks the key. Every offset is checked, unlike in FlatBuffers' reader,
/// whose verifier lets a key run past the end.
Result<std::optional<double>> findCustomOption(std::string_view flexBuffer,
                                               std::string_view key);

} // namespace tune::tflite

#endif // TUNE_LIB_TARGET_TFLITE_CUSTOMOPTIONS_H
