//===- Clipping.h - Runs with some tensors clamped --------------*- C++ -*-===//

#ifndef TUNE_TUNING_EVALUATION_CLIPPING_H
#define TUNE_TUNING_EVALUATION_CLIPPING_H

#include "tune/Solver/Range.h"
#include "tune/Tuning/Analysis/Decisions.h"
#include "tune/Tuning/Evaluation/Verification.h"

namespace tune::tuning {

/// Some layers read a tensor clamped.
struct Clamp {
  rt::TensorId tensor;
  solver::Range range;
  std::vector<size_t> readers;
};

/// What some samples run with.
struct Clipping {
  /// For each entry point.
  std::vector<std::vector<Clamp>> clamps;
  /// Ascending.
  std::vector<int64_t> samples;
};

/// Adds a layer and a tensor for each clamp. A stand-in is clamped as its
/// readers see it. The stand-ins must be found first, since such a layer may
/// split one in two, or hide a decision.
rt::Graph applyClamps(JudgedGraph judged, std::span<const Clamp> clamps);

/// measureErrors() with clippings of distinct samples. A stream may have one,
/// for all its steps.
Result<std::vector<std::vector<solver::OutputError>>>
measureErrors(Entries entries, const data::Samples &data,
              std::span<const Reference> references, int jobs,
              std::span<const Clipping> clippings);

} // namespace tune::tuning

#endif // TUNE_TUNING_EVALUATION_CLIPPING_H
