//===- Ranges.h - What calibration reads and leaves in IR -------*- C++ -*-===//

#ifndef TUNE_BRIDGE_RANGES_H
#define TUNE_BRIDGE_RANGES_H

#include "tune/Bridge/EntryPoint.h"
#include "tune/Tuning/Calibration/Calibration.h"

namespace tune {

tuning::NamedModel getNamedModel(EntryPoints model);

/// The `tune.calibration` of a function or kernel entry. Without one, the
/// method is empty.
tuning::CalibrationNotes getCalibrationNotes(mlir::Operation *function);
inline tuning::CalibrationNotes getCalibrationNotes(const EntryPoint &entry) {
  return getCalibrationNotes(entry.getFunction());
}
void setCalibrationNotes(mlir::Operation *function,
                         const tuning::CalibrationNotes &notes);

/// Gives `value` the ranges of tensor `id`.
void setRanges(mlir::Value value, const tuning::PlanInputs &inputs,
               rt::TensorId id);

} // namespace tune

#endif // TUNE_BRIDGE_RANGES_H
