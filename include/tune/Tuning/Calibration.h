//===- Calibration.h - Ranges from samples ----------------------*- C++ -*-===//

#ifndef TUNE_TUNING_CALIBRATION_H
#define TUNE_TUNING_CALIBRATION_H

#include "tune/Tuning/Storage.h"

namespace tune::tuning {

struct Calibration {
  Ranges ranges;
  int64_t samples = 0;
};

/// Runs a float graph on its default routines over all samples in the file
/// `data`. The result does not depend on `jobs` (0: one for each core).
Result<Calibration> calibrate(const rt::Graph &graph, const std::string &data,
                              std::string_view method, int jobs);

} // namespace tune::tuning

#endif // TUNE_TUNING_CALIBRATION_H
