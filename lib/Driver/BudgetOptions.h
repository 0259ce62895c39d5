//===- BudgetOptions.h - Options that steer the precisions ------*- C++ -*-===//

#ifndef TUNE_LIB_DRIVER_BUDGETOPTIONS_H
#define TUNE_LIB_DRIVER_BUDGETOPTIONS_H

#include "tune/Driver/Command.h"
#include "tune/Pipeline/Pipeline.h"

namespace tune::driver {

/// The budget, pins, and ONE's solver.
std::vector<Option> budgetOptions();

/// Adds them to `options`, which has the samples and routines already. Its
/// errors are wrong usage.
Status readBudgetOptions(const Arguments &arguments, PipelineOptions &options);

} // namespace tune::driver

#endif // TUNE_LIB_DRIVER_BUDGETOPTIONS_H
