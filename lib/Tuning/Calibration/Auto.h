//===- Auto.h - Choosing range estimators by trial --------------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_CALIBRATION_AUTO_H
#define TUNE_LIB_TUNING_CALIBRATION_AUTO_H

#include "Estimates.h"
#include "tune/Tuning/Evaluation/SampleSet.h"

namespace tune::tuning {

struct AutoOptions {
  /// One for each entry point, with the ranges that were given, if any.
  std::span<const PlanInputs> inputs;
  /// Whether `set` is the data that the statistics are of.
  bool isSameData = true;
  int jobs = 0;
};

/// For a decoder, `auto` is min-max: no trial is worth its time.
std::string adaptMethod(const std::string &method, Entries entries);

/// Fills in what `auto` chooses. The tensors that `methods` already lists keep
/// their method. `set` is of `entries`.
Status chooseMethods(Entries entries, const SampleSet &set,
                     Estimates &estimates, const AutoOptions &options,
                     RangeMethods &methods);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_CALIBRATION_AUTO_H
