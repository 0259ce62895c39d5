//===- SupportedOps.h - What each importer takes ----------------*- C++ -*-===//

#ifndef TUNE_TARGET_SUPPORTEDOPS_H
#define TUNE_TARGET_SUPPORTEDOPS_H

#include <string_view>
#include <vector>

namespace tune {

struct SupportedOp {
  std::string_view name;
  /// What is refused, as a Markdown phrase. May be empty.
  std::string_view limits;
};

/// Sorted by name.
std::vector<SupportedOp> listOnnxOps();
std::vector<SupportedOp> listTFLiteOps();

} // namespace tune

#endif // TUNE_TARGET_SUPPORTEDOPS_H
