//===- Summary.h - What `tune compile` ends with ----------------*- C++ -*-===//

#ifndef TUNE_TOOLS_TUNE_SUMMARY_H
#define TUNE_TOOLS_TUNE_SUMMARY_H

#include "mlir/IR/BuiltinOps.h"

namespace tune::driver {

/// Describes `module`, which the pipeline has written to the file `path`.
void printSummary(mlir::ModuleOp module, const std::string &path, bool asJson);

} // namespace tune::driver

#endif // TUNE_TOOLS_TUNE_SUMMARY_H
