//===- Summary.h - What `tune compile` ends with ----------------*- C++ -*-===//

#ifndef TUNE_DRIVER_SUMMARY_H
#define TUNE_DRIVER_SUMMARY_H

#include "mlir/IR/BuiltinOps.h"

namespace tune::driver {

/// Describes `module`, which is in the kernel dialect and takes `bytes` as a
/// file. `path` is empty if none was written.
void printSummary(mlir::ModuleOp module, const std::string &path,
                  uint64_t bytes, bool asJson);

} // namespace tune::driver

#endif // TUNE_DRIVER_SUMMARY_H
