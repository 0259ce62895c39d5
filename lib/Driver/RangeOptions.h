//===- RangeOptions.h - How ranges are asked for and reported ---*- C++ -*-===//

#ifndef TUNE_LIB_DRIVER_RANGEOPTIONS_H
#define TUNE_LIB_DRIVER_RANGEOPTIONS_H

#include "tune/Driver/Command.h"
#include "tune/Tuning/Calibration/Calibration.h"
#include "llvm/Support/JSON.h"

namespace tune::driver {

/// `--method`, the estimators' options and `--skip-non-finite`.
std::vector<Option> methodOptions();

/// The method with its options, as passes take it; empty if none was given.
/// Errors are wrong usage.
Result<std::string> readMethod(const Arguments &arguments);

/// Such as "minmax over 250 samples".
std::string describeCalibration(const tuning::CalibrationNotes &notes);
llvm::json::Value toJson(const tuning::CalibrationNotes &notes);

} // namespace tune::driver

#endif // TUNE_LIB_DRIVER_RANGEOPTIONS_H
