//===- Layout.h - Permutations, and moving a constant's data ----*- C++ -*-===//

#ifndef TUNE_DIALECT_TUNE_LAYOUT_H
#define TUNE_DIALECT_TUNE_LAYOUT_H

#include "tune/Dialect/Tune/Size.h"
#include "tune/Runtime/Op.h"

#include "llvm/ADT/ArrayRef.h"

namespace tune {

/// Axis i of a transposed tensor is axis `permutation[i]` of the original.
using Permutation = std::vector<int64_t>;

inline const Permutation toChannelsLast = {0, 2, 3, 1};
inline const Permutation toChannelsFirst = {0, 3, 1, 2};

/// Also composes: permute(first, second) does `first` and then `second`.
template <typename List>
List permute(const List &values, std::span<const int64_t> permutation) {
  List permuted;
  for (int64_t axis : permutation)
    permuted.push_back(values[axis]);
  return permuted;
}
inline Permutation permute(llvm::ArrayRef<int64_t> values,
                           std::span<const int64_t> permutation) {
  return permute(values.vec(), permutation);
}
/// It would lose the formulas: make a SizeList first.
void permute(const rt::Sizes &, std::span<const int64_t>) = delete;
Permutation invert(std::span<const int64_t> permutation);

/// Whether transposing leaves every element in its place in memory.
bool movesOnlyUnitAxes(const SizeList &shape,
                       std::span<const int64_t> permutation);

/// The distance in elements between neighbours along each axis.
template <typename List>
List rowMajorStrides(const List &shape) {
  List strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

/// The input position of each position of an axis that is padded with its own
/// elements.
std::vector<int64_t> listPaddedPositions(PadKind kind, int64_t size,
                                         int64_t before, int64_t after);

/// A constant of `shape` whose element at `index` is the element of `source` at
/// `offset` plus the sum of `index` times `strides`, which must exist.
rt::Tensor copyStrided(const rt::Tensor &source, const rt::Shape &shape,
                       std::span<const int64_t> strides, int64_t offset = 0);

rt::Tensor transposeConstant(const rt::Tensor &source,
                             std::span<const int64_t> permutation);

} // namespace tune

#endif // TUNE_DIALECT_TUNE_LAYOUT_H
