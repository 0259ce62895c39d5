//===- Layout.h - Permutations, and moving a constant's data ----*- C++ -*-===//

#ifndef TUNE_DIALECT_TUNE_LAYOUT_H
#define TUNE_DIALECT_TUNE_LAYOUT_H

#include "tune/Runtime/Tensor.h"

namespace tune {

/// Axis i of a transposed tensor is axis `permutation[i]` of the original.
using Permutation = std::vector<int64_t>;

inline const Permutation toChannelsLast = {0, 2, 3, 1};
inline const Permutation toChannelsFirst = {0, 3, 1, 2};

/// Also composes: permute(first, second) does `first` and then `second`.
std::vector<int64_t> permute(std::span<const int64_t> values,
                             std::span<const int64_t> permutation);
Permutation invert(std::span<const int64_t> permutation);

/// Whether transposing leaves every element in its place in memory.
bool movesOnlyUnitAxes(std::span<const int64_t> shape,
                       std::span<const int64_t> permutation);

/// The distance in elements between neighbours along each axis.
std::vector<int64_t> rowMajorStrides(std::span<const int64_t> shape);

/// A constant of `shape` whose element at `index` is the element of `source` at
/// `offset` plus the sum of `index` times `strides`, which must exist.
rt::Tensor copyStrided(const rt::Tensor &source, const rt::Shape &shape,
                       std::span<const int64_t> strides, int64_t offset = 0);

rt::Tensor transposeConstant(const rt::Tensor &source,
                             std::span<const int64_t> permutation);

} // namespace tune

#endif // TUNE_DIALECT_TUNE_LAYOUT_H
