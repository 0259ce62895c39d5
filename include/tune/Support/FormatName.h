//===- FormatName.h - The format that a file's name promises ----*- C++ -*-===//

#ifndef TUNE_SUPPORT_FORMATNAME_H
#define TUNE_SUPPORT_FORMATNAME_H

#include "tune/Support/Result.h"

#include <vector>

namespace tune {

/// Fails if `path` ends in the extension of a known format, unless that is one
/// of `written`, such as ".onnx". Any other name promises nothing.
Status checkFormatName(const std::string &path,
                       const std::vector<std::string_view> &written);

} // namespace tune

#endif // TUNE_SUPPORT_FORMATNAME_H
