//===- Masks.h - Tensors that hold huge values by design --------*- C++ -*-===//

#ifndef TUNE_TUNING_ANALYSIS_MASKS_H
#define TUNE_TUNING_ANALYSIS_MASKS_H

#include "tune/Tuning/Analysis/Dataflow.h"

namespace tune::tuning {

/// Models hide a score from a softmax by adding this, or anything lower.
constexpr float maskedScore = -1e4F;

/// For each tensor, whether it is a mask or has one applied, so that it may
/// hold infinities or values far beyond those that matter. Such a tensor has no
/// useful range.
///
/// This follows from the graph alone, since calibration samples may happen to
/// mask nothing. A mask starts at a constant near the end of the floats or, on
/// the way to a softmax or an attention's mask, at a constant as large as
/// `maskedScore` or an input that serves nothing else.
std::vector<bool> findMasks(const rt::Graph &graph);

} // namespace tune::tuning

#endif // TUNE_TUNING_ANALYSIS_MASKS_H
