//===- Format.h - Numbers and names for people and for JSON -----*- C++ -*-===//

#ifndef TUNE_LIB_DRIVER_FORMAT_H
#define TUNE_LIB_DRIVER_FORMAT_H

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace tune::driver {

/// "312 B", "1.5 kB" or "25.6 MB".
inline std::string formatBytes(uint64_t bytes) {
  if (bytes < 1000)
    return llvm::formatv("{0} B", bytes);
  if (bytes < 1000000)
    return llvm::formatv("{0:f1} kB", static_cast<double>(bytes) / 1e3);
  return llvm::formatv("{0:f1} MB", static_cast<double>(bytes) / 1e6);
}

/// "1 layer" or "2 layers".
inline std::string countOf(int64_t count, llvm::StringRef noun) {
  return llvm::formatv("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}

/// Names come from users' files and need not be UTF-8.
inline llvm::json::Value jsonText(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

} // namespace tune::driver

#endif // TUNE_LIB_DRIVER_FORMAT_H
