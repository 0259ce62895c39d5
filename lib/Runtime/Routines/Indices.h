//===- Indices.h - Indexing along one axis ----------------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_INDICES_H
#define TUNE_LIB_RUNTIME_ROUTINES_INDICES_H

#include "Routines/Step.h"

namespace tune::rt {

/// A tensor as outer x size x inner, around one of its axes.
struct AxisView {
  AxisView(std::span<const int64_t> shape, int64_t axis)
      : outer(elementCount(shape.first(axis))), size(shape[axis]),
        inner(elementCount(shape.subspan(axis + 1))) {}

  int64_t index(int64_t before, int64_t at, int64_t after) const {
    return (before * size + at) * inner + after;
  }

  int64_t outer, size, inner;
};

/// A layer's second operand, as indices into an axis of `size`.
class Indices {
public:
  Indices(const Site &site, int64_t size)
      : count(site.operand(1).size()), id(site.layer().inputs[1]),
        isWide(site.operand(1).type == ElementType::I64), size(size) {}

  /// Fails the run unless all are in range.
  bool check(const Workspace &workspace) const {
    for (int64_t i = 0; i < count; ++i) {
      if (int64_t index = stored(workspace, i);
          index < -size || index >= size) {
        workspace.fail("index ", index, " is outside an axis of size ", size);
        return false;
      }
    }
    return true;
  }

  /// Counted from the front.
  int64_t at(const Workspace &workspace, int64_t i) const {
    int64_t index = stored(workspace, i);
    return index < 0 ? index + size : index;
  }

  int64_t count;

private:
  int64_t stored(const Workspace &workspace, int64_t i) const {
    return isWide ? workspace.tensor<int64_t>(id)[i]
                  : workspace.tensor<int32_t>(id)[i];
  }

  TensorId id;
  bool isWide;
  int64_t size;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_INDICES_H
