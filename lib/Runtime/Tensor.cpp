//===- Tensor.cpp - Tensors of a runtime graph ----------------------------===//

#include "tune/Runtime/Tensor.h"

namespace tune::rt {

size_t elementSize(ElementType type) {
  constexpr size_t sizes[] = {4, 1, 1, 2, 4, 8, 1, 2, 2, 8};
  return sizes[static_cast<size_t>(type)];
}

bool isValidShape(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (int64_t size : shape) {
    if (size < 1 || size > maxElements / count)
      return false;
    count *= size;
  }
  return shape.size() <= maxRank;
}

int64_t elementCount(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (int64_t size : shape)
    count *= size;
  return count;
}

std::string formatShape(std::span<const int64_t> shape) {
  std::string text;
  for (int64_t size : shape)
    text += (text.empty() ? "" : "x") + std::to_string(size);
  return text.empty() ? "scalar" : text;
}

} // namespace tune::rt
