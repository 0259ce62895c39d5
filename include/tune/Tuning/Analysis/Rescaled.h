//===- Rescaled.h - What accuracy recovery leaves in a graph ----*- C++ -*-===//

#ifndef TUNE_TUNING_ANALYSIS_RESCALED_H
#define TUNE_TUNING_ANALYSIS_RESCALED_H

#include "tune/Tuning/Analysis/Dataflow.h"

namespace tune::tuning {

/// Ends the name of a tensor that differs from the source model's by a scale
/// and a shift for each index of its last axis. Its layer keeps its name.
constexpr std::string_view rescaledSuffix = ".rescaled";

constexpr std::string_view smoothingSuffix = ".smooth";

/// Whether tune-smooth added the layer, to even out a tensor's channels before
/// they are rounded. The source model has no such layer.
inline bool isSmoothing(const rt::Layer &layer) {
  return layer.op.is(OpKind::Binary) && layer.name.ends_with(smoothingSuffix) &&
         layer.op.is(BinaryKind::Mul);
}

} // namespace tune::tuning

#endif // TUNE_TUNING_ANALYSIS_RESCALED_H
