//===- Notes.h - Calibration and recovery in summaries ----------*- C++ -*-===//

#ifndef TUNE_LIB_DRIVER_NOTES_H
#define TUNE_LIB_DRIVER_NOTES_H

#include "tune/Bridge/EntryPoint.h"
#include "tune/Context/Options.h"

#include "llvm/Support/JSON.h"

namespace tune::driver {

/// Such as "minmax over 250 samples".
std::string describeCalibration(const tuning::CalibrationNotes &notes);
llvm::json::Value toJson(const tuning::CalibrationNotes &notes);

/// "kept equalize (+1.2 dB); dropped correct-bias (-0.1 dB)".
std::string describeRecovery(std::span<const RecoveryAttr::Fields> notes);
llvm::json::Array recoveryAsJson(std::span<const RecoveryAttr::Fields> notes);

/// The summary of a command that writes ranges. `more` adds to its JSON.
void printRanges(const CompileOptions &options,
                 const tuning::CalibrationNotes &notes,
                 llvm::json::Object more = {});

} // namespace tune::driver

#endif // TUNE_LIB_DRIVER_NOTES_H
