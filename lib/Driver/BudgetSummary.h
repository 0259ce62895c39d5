//===- BudgetSummary.h - The summary's part on the budget -------*- C++ -*-===//

#ifndef TUNE_LIB_DRIVER_BUDGETSUMMARY_H
#define TUNE_LIB_DRIVER_BUDGETSUMMARY_H

#include "llvm/Support/JSON.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace tune::driver {

/// For the summary's first line; empty if it was not measured, or not judged.
std::string describeSpeedUp(mlir::Operation *entry);
std::string describeVerdict(mlir::Operation *entry);

/// Whether its held-out samples are calibration samples that were set aside.
bool isCheckedOnSetAside(mlir::Operation *entry);

/// Each row's label and text, for a kernel entry.
std::vector<std::pair<std::string, std::string>>
listBudgetRows(mlir::Operation *entry);

/// Adds the keys `budget`, `held_out` and `search`.
void printBudgetJson(llvm::json::OStream &json, mlir::Operation *entry);

} // namespace tune::driver

#endif // TUNE_LIB_DRIVER_BUDGETSUMMARY_H
