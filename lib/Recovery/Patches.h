//===- Patches.h - What a layer's weights are multiplied by -----*- C++ -*-===//

#ifndef TUNE_LIB_RECOVERY_PATCHES_H
#define TUNE_LIB_RECOVERY_PATCHES_H

#include "Walk.h"

namespace tune::recovery {

/// The inputs of some of the dot products of a conv or matmul. There is a
/// column for each input channel and tap, with the taps of a channel together.
struct Patches {
  size_t rows = 0;
  /// Column by column, less the column's mean.
  std::vector<float> values;
  std::vector<double> means;

  /// Of `count` columns from `first`.
  Result<std::vector<float>> covariance(size_t first, size_t count) const;
};

/// Spread evenly over the samples of `walks`, which stand before the same
/// layer, and over the positions that are not padding. They have been through
/// `transform`.
Patches gatherPatches(std::span<Walk *const> walks,
                      const InputTransform &transform, size_t mostRows = 8192);

} // namespace tune::recovery

#endif // TUNE_LIB_RECOVERY_PATCHES_H
