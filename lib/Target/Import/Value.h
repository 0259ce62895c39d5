//===- Value.h - A tensor of the model being imported -----------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_IMPORT_VALUE_H
#define TUNE_LIB_TARGET_IMPORT_VALUE_H

#include "tune/Runtime/Graph.h"

namespace tune::importer {

using Ints = std::vector<int64_t>;

/// A tensor in the source's layout. A constant stays on the host, where it may
/// have any type and be empty, until a layer reads it.
struct Value : rt::Tensor {
  /// The graph's tensor, for a value that is computed at run time.
  rt::TensorId id = rt::noTensor;
  /// Zeros around an image (top, left, bottom, right) that `shape` includes but
  /// that tensor `id` lacks: the reader has to supply them.
  Ints deferredPads;

  bool isComputed() const { return id != rt::noTensor; }
};

template <typename T>
Value makeConstant(rt::ElementType type, rt::Shape shape,
                   std::vector<T> elements) {
  return {{.type = type,
           .shape = std::move(shape),
           .data = rt::ownData(std::move(elements))}};
}

inline Value makeFloats(rt::Shape shape, std::vector<float> elements) {
  return makeConstant(rt::ElementType::F32, std::move(shape),
                      std::move(elements));
}

/// Applies `function` to each element of an f32 constant.
template <typename Function>
Value mapFloats(const Value &value, Function function) {
  std::vector<float> elements(value.values<float>().begin(),
                              value.values<float>().end());
  for (float &element : elements)
    element = function(element);
  return makeFloats(value.shape, std::move(elements));
}

/// Narrows `elements` to `type`, which is not f32, wrapping around.
Value makeInts(rt::ElementType type, rt::Shape shape, const Ints &elements);

/// The elements of a constant that is not f32.
Ints toInts(const Value &value);

/// Like rt::isValidShape, but dimensions may be 0.
Status checkHostShape(const rt::Shape &shape);

/// Also refuses a size that a small, damaged file could exhaust memory with.
Status checkFoldedShape(const rt::Shape &shape);

/// `axis` counted from the front. It may be from -rank to rank - 1.
Result<int64_t> normalizeAxis(int64_t axis, size_t rank);
/// Likewise, in ascending order; none may repeat.
Result<Ints> normalizeAxes(Ints axes, size_t rank);

/// "[1, -1]".
std::string formatInts(const Ints &values);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_IMPORT_VALUE_H
