//===- Calibration.h - Ranges from samples ----------------------*- C++ -*-===//

#ifndef TUNE_TUNING_CALIBRATION_H
#define TUNE_TUNING_CALIBRATION_H

#include "tune/Tuning/Entry.h"
#include "tune/Tuning/Storage.h"

namespace tune::tuning {

struct Calibration {
  /// One for each entry point.
  std::vector<Ranges> ranges;
  int64_t samples = 0;
};

/// Runs float graphs that have no calls over all samples of `data`. Tensors of
/// one name share their statistics, and neither padding nor masks count. The
/// result does not depend on `jobs` (0: one for each core).
Result<Calibration> calibrate(Entries entries, const std::string &data,
                              std::string_view method, int jobs);

} // namespace tune::tuning

#endif // TUNE_TUNING_CALIBRATION_H
