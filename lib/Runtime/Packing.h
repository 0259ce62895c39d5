//===- Packing.h - One block of weights for several plans -------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_PACKING_H
#define TUNE_LIB_RUNTIME_PACKING_H

#include "Plan.h"

namespace tune::rt {

/// Packs the weights of every step, and equal ones once. Each constant is let
/// go as soon as its last reader has packed it, so that the two forms of the
/// weights are never both whole in memory.
Status packWeights(std::span<Plan> plans);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_PACKING_H
