//===- View.h - Seeing through ops that only move data ----------*- C++ -*-===//
//
// Splitting heads takes up to six reshapes, transposes and slices, in an order
// that differs by exporter. A view says which elements such a chain picks, and
// can be built again with the fewest ops.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_TRANSFORMS_FUSION_VIEW_H
#define TUNE_LIB_TRANSFORMS_FUSION_VIEW_H

#include "Replacement.h"

namespace tune::fusion {

/// `size` elements that lie `stride` apart; a stride of 0 repeats one.
struct Run {
  Size size = 1, stride = 0;
  bool operator==(const Run &) const = default;
};

/// Nested loops, outermost first.
using Runs = llvm::SmallVector<Run, 4>;

/// The same loops with neighbours joined where possible, and none of size 1.
Runs joinRuns(llvm::ArrayRef<Run> runs);

/// The loops that read a tensor of `shape` as broadcast to `target`.
Runs getBroadcastRuns(const SizeList &shape, const SizeList &target);

/// A tensor whose elements are those of `source` times `scale`.
struct View {
  mlir::Value source;
  /// The loops that make up each axis.
  llvm::SmallVector<Runs, 4> axes;
  Size offset = 0;
  double scale = 1;

  static View whole(mlir::Value source);

  SizeList getShape() const;
  /// The loops of all axes, joined.
  Runs flatten() const;
  /// Whether it is all of `source`, in order.
  bool isReshape() const;

  /// The same elements as a view of what `source` is made from, if that is by
  /// moving data or, if allowed, by multiplying with a number.
  std::optional<View> stepBack(bool allowScale) const;
  /// The elements at the same indices in `operand`, which has the rank of
  /// `source` and broadcasts to it or holds all those indices.
  std::optional<View> stepInto(mlir::Value operand) const;
  /// Steps back to the earliest source from which it can be built.
  View trace(bool allowScale) const;
  /// Steps back as far as it goes.
  View findSource(bool allowScale) const;

  bool canBuild() const;
  /// Builds the elements, without the scale, as a tensor of `shape`.
  mlir::Value build(Replacement &replacement, const SizeList &shape) const;
};

} // namespace tune::fusion

#endif // TUNE_LIB_TRANSFORMS_FUSION_VIEW_H
