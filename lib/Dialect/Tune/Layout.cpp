//===- Layout.cpp - Permutations, and moving a constant's data ------------===//

#include "tune/Dialect/Tune/Layout.h"

#include <cassert>

namespace tune {

Permutation invert(std::span<const int64_t> permutation) {
  Permutation inverse(permutation.size());
  for (size_t axis = 0; axis < permutation.size(); ++axis)
    inverse[permutation[axis]] = axis;
  return inverse;
}

bool movesOnlyUnitAxes(const SizeList &shape,
                       std::span<const int64_t> permutation) {
  int64_t previous = -1;
  for (int64_t axis : permutation) {
    if (shape[axis] == 1)
      continue;
    if (axis < previous)
      return false;
    previous = axis;
  }
  return true;
}

std::vector<int64_t> listPaddedPositions(PadKind kind, int64_t size,
                                         int64_t before, int64_t after) {
  const int64_t period =
      kind == PadKind::Wrap || size == 1 ? size : 2 * size - 2;
  std::vector<int64_t> positions;
  for (int64_t at = -before; at < size + after; ++at) {
    const int64_t phase = (at % period + period) % period;
    positions.push_back(kind == PadKind::Edge
                            ? std::clamp<int64_t>(at, 0, size - 1)
                        : phase < size ? phase
                                       : period - phase);
  }
  return positions;
}

template <typename T>
static std::shared_ptr<const void>
copyElements(const rt::Tensor &source, const rt::Shape &shape,
             std::span<const int64_t> strides, int64_t offset) {
  const T *from = source.values<T>().data();
  std::vector<T> elements(rt::elementCount(shape));
  std::vector<int64_t> index(shape.size());
  for (T &element : elements) {
    element = from[offset];
    for (size_t axis = shape.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++index[axis] < shape[axis])
        break;
      offset -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return rt::ownData(std::move(elements));
}

rt::Tensor copyStrided(const rt::Tensor &source, const rt::Shape &shape,
                       std::span<const int64_t> strides, int64_t offset) {
  auto *copy = copyElements<uint8_t>;
  if (source.type == rt::ElementType::F32)
    copy = copyElements<float>;
  else if (source.type == rt::ElementType::F64)
    copy = copyElements<double>;
  else if (source.type == rt::ElementType::I16)
    copy = copyElements<int16_t>;
  else if (source.type == rt::ElementType::I32)
    copy = copyElements<int32_t>;
  else if (source.type == rt::ElementType::I64)
    copy = copyElements<int64_t>;
  else
    assert(rt::elementSize(source.type) == 1);
  rt::Tensor result = source;
  result.shape = shape;
  result.data = copy(source, shape, strides, offset);
  return result;
}

rt::Tensor transposeConstant(const rt::Tensor &source,
                             std::span<const int64_t> permutation) {
  rt::Tensor result = source;
  result.shape = permute(source.shape, permutation);
  if (movesOnlyUnitAxes(source.shape, permutation))
    return result;
  return copyStrided(source, result.shape,
                     permute(rowMajorStrides(source.shape), permutation));
}

} // namespace tune
