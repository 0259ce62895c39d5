//===- RangeWriter.h - Ranges into a copy of a file -------------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_TFLITE_RANGEWRITER_H
#define TUNE_LIB_TARGET_TFLITE_RANGEWRITER_H

#include "ModelFile.h"

#include "tune/Solver/Range.h"

#include <map>

namespace tune::tflite {

/// By the index of a tensor in the main graph.
using TensorRanges = std::map<int32_t, solver::Range>;

/// Writes `file` to `path` with `ranges` as its tensors' `min` and `max`. All
/// else is kept, also what the schema does not know.
Status writeWithRanges(const ModelFile &file, const TensorRanges &ranges,
                       const std::string &path);

} // namespace tune::tflite

#endif // TUNE_LIB_TARGET_TFLITE_RANGEWRITER_H
