//===- Rotary.h - Spelled-out rotary position embedding ---------*- C++ -*-===//

#ifndef TUNE_LIB_TRANSFORMS_FUSION_ROTARY_H
#define TUNE_LIB_TRANSFORMS_FUSION_ROTARY_H

#include "View.h"

namespace tune::fusion {

/// x cos + (-x2, x1) sin, for the halves x1 and x2 of each head x of `input`.
struct Rotary {
  /// Batch x positions x heads x features.
  View input;
  /// Batch x positions x features, where the batch may be 1. Both can be built.
  View cos, sin;

  bool hasAnglesOf(const Rotary &other) const;
};

/// `heads` is batch x positions x heads x features.
std::optional<Rotary> matchRotary(const View &heads);

} // namespace tune::fusion

#endif // TUNE_LIB_TRANSFORMS_FUSION_ROTARY_H
