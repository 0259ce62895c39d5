//===- Tensor.h - Tensors of a runtime graph --------------------*- C++ -*-===//

#ifndef TUNE_RUNTIME_TENSOR_H
#define TUNE_RUNTIME_TENSOR_H

#include "tune/Runtime/Formula.h"
#include "tune/Support/Enum.h"

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tune::rt {

/// The values are stored in `.tuned` files.
enum class ElementType : uint8_t {
  F32,
  U8,
  I8,
  I16,
  I32,
  I64,
  Bool,
  F16,
  BF16,
  F64
};
constexpr ElementType lastElementType = ElementType::F64;

/// Whether `type` is one of the two floats that layers compute in.
constexpr bool isReal(ElementType type) {
  return type == ElementType::F32 || type == ElementType::F64;
}

size_t elementSize(ElementType type);
using tune::toString;

using Shape = std::vector<int64_t>;

constexpr size_t maxRank = 8;
constexpr int64_t maxElements = (int64_t{1} << 31) - 1;

/// Whether every dimension is positive and rank and size are within limits.
bool isValidShape(std::span<const int64_t> shape);
int64_t elementCount(std::span<const int64_t> shape);
/// "1x3x224x224", or "scalar".
std::string formatShape(std::span<const int64_t> shape);

/// real = scale * (stored - zeroPoint).
struct Quantization {
  /// None for a tensor that is not quantized, one for the whole tensor, or one
  /// for each index of the first axis.
  std::vector<float> scales;
  int32_t zeroPoint = 0;

  bool empty() const { return scales.empty(); }
  float scale(int64_t channel = 0) const {
    return scales[scales.size() == 1 ? 0 : channel];
  }
  bool operator==(const Quantization &) const = default;
};

/// A dense, row-major tensor.
struct Tensor {
  std::string name;
  ElementType type = ElementType::F32;
  Shape shape;
  Quantization quantization;
  /// The elements of a constant, aligned for their type; else null.
  std::shared_ptr<const void> data;
  /// Those of `shape`. A constant has none.
  Formulas formulas;
  /// For an i64 constant that holds sizes, the formula of every element.
  Formulas elements;

  bool isConstant() const { return data != nullptr; }
  int64_t size() const { return elementCount(shape); }
  size_t byteSize() const { return size() * elementSize(type); }

  template <typename T>
  std::span<const T> values() const {
    return {static_cast<const T *>(data.get()), static_cast<size_t>(size())};
  }
};

/// Makes `values` the data of a constant.
template <typename T>
std::shared_ptr<const void> ownData(std::vector<T> values) {
  auto owner = std::make_shared<std::vector<T>>(std::move(values));
  return {owner, owner->data()};
}

/// Makes `values` the data of a constant; they must outlive every user.
inline std::shared_ptr<const void> borrowData(const void *values) {
  return {std::shared_ptr<const void>(), values};
}

} // namespace tune::rt

template <>
inline constexpr auto tune::enumNames<tune::rt::ElementType> = tune::makeNames(
    "f32", "u8", "i8", "i16", "i32", "i64", "bool", "f16", "bf16", "f64");

#endif // TUNE_RUNTIME_TENSOR_H
