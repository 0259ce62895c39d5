//===- AttentionMask.h - Inputs that say where a sample ends ----*- C++ -*-===//

#ifndef TUNE_TUNING_EVALUATION_ATTENTIONMASK_H
#define TUNE_TUNING_EVALUATION_ATTENTIONMASK_H

#include "tune/Runtime/Graph.h"

namespace tune::tuning {

struct AttentionMask {
  size_t input;
  /// The inputs that start with the mask's shape, and whose positions along its
  /// last axis are the keys of an attention or softmax that it masks.
  std::vector<size_t> maskedInputs;
};

/// The integer and bool inputs whose zeros hide positions: that
/// named "attention_mask", and those that mask more scores when they are all 0
/// than when they are all 1. It runs the graph to find out, since only that
/// tells such a mask from one whose ones hide positions.
Result<std::vector<AttentionMask>> findAttentionMasks(const rt::Graph &graph);

/// How far along its last axis a mask has elements that are not 0. One of
/// zeros alone says nothing, and reaches to the end.
int64_t measureMask(const rt::Tensor &tensor, std::span<const std::byte> data);

} // namespace tune::tuning

#endif // TUNE_TUNING_EVALUATION_ATTENTIONMASK_H
