//===- WantedPrecisions.h - What a `routines` option asks for ---*- C++ -*-===//

#ifndef TUNE_LIB_TRANSFORMS_WANTEDPRECISIONS_H
#define TUNE_LIB_TRANSFORMS_WANTEDPRECISIONS_H

#include "tune/Tuning/Plan/Candidates.h"
#include "tune/Tuning/Plan/Plan.h"

namespace tune {

/// As tuning::parseRoutines(). A plan with 7-bit weights is meant for an export
/// to ONNX, so it has weights in blocks only if they are named.
inline Result<tuning::PrecisionSet>
findWantedPrecisions(std::span<const std::string> routines,
                     const tuning::PlanInputs &inputs, bool narrows) {
  auto wanted =
      tuning::parseRoutines(routines, inputs.ranges, inputs.sources, narrows);
  if (!wanted || !routines.empty() || inputs.weightBits == 8)
    return wanted;
  for (rt::Precision precision : wanted->members())
    if (infoOf(precision).blockBits > 0)
      wanted->erase(precision);
  if (wanted->empty())
    wanted->insert(rt::Precision::F32);
  return wanted;
}

} // namespace tune

#endif // TUNE_LIB_TRANSFORMS_WANTEDPRECISIONS_H
