//===- WantedPrecisions.h - What a `routines` option asks for ---*- C++ -*-===//

#ifndef TUNE_LIB_TRANSFORMS_WANTEDPRECISIONS_H
#define TUNE_LIB_TRANSFORMS_WANTEDPRECISIONS_H

#include "tune/Tuning/Plan/Candidates.h"
#include "tune/Tuning/Plan/Plan.h"

namespace tune {

/// As tuning::parseRoutines(). A plan with 7-bit weights is meant for an export
/// to ONNX, so it has weights in blocks only if they are named. An export
/// target must have all that are named, and otherwise gets those that it runs
/// in integers.
inline Result<tuning::PrecisionSet>
findWantedPrecisions(std::span<const std::string> routines,
                     const tuning::PlanInputs &inputs, bool narrows) {
  auto wanted =
      tuning::parseRoutines(routines, inputs.ranges, inputs.sources, narrows);
  TUNE_TRY(wanted);
  using enum tuning::ExportTarget;
  if (routines.empty() && inputs.target == One &&
      wanted->contains(rt::Precision::QInt16x8))
    wanted->insert(rt::Precision::QInt16);
  const tuning::PrecisionSet known = keepExpressible(inputs.target, *wanted);
  for (rt::Precision precision : wanted->members()) {
    const rt::PrecisionInfo &info = infoOf(precision);
    if (!routines.empty() && !known.contains(precision))
      return makeError(describe(inputs.target), " has no ", toString(precision),
                       ", which is among the routines");
    if (routines.empty() &&
        (!known.contains(precision) ||
         (info.blockBits > 0 && inputs.weightBits != 8) ||
         (inputs.target == OnnxRuntime &&
          (info.factors == rt::ElementType::I16 || info.isNarrow))))
      wanted->erase(precision);
  }
  if (wanted->empty())
    wanted->insert(rt::Precision::F32);
  return wanted;
}

} // namespace tune

#endif // TUNE_LIB_TRANSFORMS_WANTEDPRECISIONS_H
