//===- Value.h - A tensor of the model being imported -----------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_VALUE_H
#define TUNE_TARGET_IMPORT_VALUE_H

#include "tune/Runtime/Graph.h"

namespace tune::importer {

using Ints = std::vector<int64_t>;

struct Rounding;

/// A tensor in the source's layout. A constant stays on the host, where it may
/// have any type and be empty, until a layer reads it.
struct Value : rt::Tensor {
  /// The graph's tensor, for a value that is computed at run time.
  rt::TensorId id = rt::noTensor;
  /// A dequantized constant is f32 and keeps its `quantization`, as for u8. An
  /// i32 one keeps its integers here, if f32 has too few digits for them.
  std::vector<int32_t> storedBias;
  /// For integers from Quantized.h's store(), what they stand for.
  std::shared_ptr<const Rounding> rounding;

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

/// `elements` as f64 if that is `type`, and else as f32.
Value makeReals(rt::ElementType type, rt::Shape shape,
                std::vector<double> elements);

/// The elements of an f32 or f64 constant.
std::vector<double> toReals(const Value &value);

/// Narrows `elements` to `type`, which is no float, wrapping around.
Value makeInts(rt::ElementType type, rt::Shape shape, const Ints &elements);

/// `type` must be able to hold `number`.
Value makeScalar(rt::ElementType type, double number);

/// A constant whose shape has a 0. No computed tensor is empty.
Value makeEmpty(rt::ElementType type, rt::Shape shape);

/// A bool matrix that is true where the column minus the row is from `low` to
/// `high`.
Value makeBand(int64_t rows, int64_t columns, int64_t low, int64_t high);

/// The elements of a constant that is no float.
Ints toInts(const Value &value);

/// 0, step, 2 * step, ...
Ints countUp(int64_t count, int64_t step = 1);

/// The product of the sizes of axes `first` to `end - 1`.
int64_t countElements(const rt::Shape &shape, int64_t first, int64_t end);

/// Decompositions write their own numbers as f32 constants, which also serve
/// beside operands of f64.
bool widensToDouble(const Value &value);

/// The same but for a constant that widens.
Status checkSameType(const Value &lhs, const Value &rhs);
Status checkOneElement(const Value &value);

/// Like rt::isValidShape, but dimensions may be 0.
Status checkHostShape(const rt::Shape &shape, int64_t limit = rt::maxElements);

/// `axis` counted from the front. It may be from -rank to rank - 1.
Result<int64_t> normalizeAxis(int64_t axis, size_t rank);
/// Likewise, in ascending order; none may repeat.
Result<Ints> normalizeAxes(Ints axes, size_t rank);

/// A position that may count from the end, brought into low..high.
int64_t clampPosition(int64_t position, int64_t size, int64_t low,
                      int64_t high);

/// "[1, -1]".
std::string formatInts(const Ints &values);

} // namespace tune::importer

/// Declares `name` as the value of a Result, or returns its error from the
/// enclosing function.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
#define TUNE_ASSIGN(name, ...)                                                 \
  auto name##Outcome = (__VA_ARGS__);                                          \
  TUNE_TRY(name##Outcome);                                                     \
  auto &name = *name##Outcome
// NOLINTEND(bugprone-macro-parentheses)

#endif // TUNE_TARGET_IMPORT_VALUE_H
