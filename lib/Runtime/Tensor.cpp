//===- Tensor.cpp - Tensors of a runtime graph ----------------------------===//

#include "tune/Runtime/Tensor.h"

namespace tune::rt {
namespace {

struct TypeInfo {
  std::string_view name;
  size_t size;
};

constexpr TypeInfo typeInfos[] = {
    {"f32", 4}, {"u8", 1},   {"i8", 1},  {"i16", 2},  {"i32", 4},
    {"i64", 8}, {"bool", 1}, {"f16", 2}, {"bf16", 2}, {"f64", 8}};

} // namespace

size_t elementSize(ElementType type) {
  return typeInfos[static_cast<size_t>(type)].size;
}

std::string_view toString(ElementType type) {
  return typeInfos[static_cast<size_t>(type)].name;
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
