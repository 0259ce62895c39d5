//===- AttentionMask.h - Inputs that say where a sample ends ----*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_ATTENTIONMASK_H
#define TUNE_LIB_TUNING_ATTENTIONMASK_H

#include "tune/Runtime/Graph.h"

namespace tune::tuning {

/// The numbers of the integer and bool inputs whose zeros hide positions: that
/// named "attention_mask", and those that mask more scores when they are all 0
/// than when they are all 1. It runs the graph to find out, since only that
/// tells such a mask from one whose ones hide positions.
Result<std::vector<size_t>> findAttentionMasks(rt::Graph graph);

/// How far along its last axis a mask has elements that are not 0. One of
/// zeros alone says nothing, and reaches to the end.
int64_t measureMask(const rt::Tensor &tensor, std::span<const std::byte> data);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_ATTENTIONMASK_H
