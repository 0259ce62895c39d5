//===- Value.h - A tensor of the model being imported -----------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_VALUE_H
#define TUNE_TARGET_IMPORT_VALUE_H

#include "tune/Runtime/Graph.h"
#include "tune/Target/Import/Dim.h"

namespace tune::importer {

using Ints = std::vector<int64_t>;

struct Rounding;
struct Sequence;

/// Models scale sizes as floats, and round them afterwards.
struct Ratio {
  Dim top;
  /// 0 for an element that depends on data. Equal tops then mean equal values.
  int64_t bottom = 1;
};

/// A tensor in the source's layout. A constant stays on the host, where it may
/// have any type and be empty, until a layer reads it.
struct Value {
  Value() = default;
  /// Of a static tensor.
  Value(rt::Tensor tensor);

  std::string name;
  rt::ElementType type = rt::ElementType::F32;
  /// A constant's is never open, unless it is empty.
  Shape shape;
  rt::Quantization quantization;
  std::shared_ptr<const void> data;
  /// The graph's tensor, for a value that is computed at run time.
  rt::TensorId id = rt::noTensor;
  /// A dequantized constant is f32 and keeps its `quantization`, as for u8. An
  /// i32 one keeps its integers here, if f32 has too few digits for them.
  std::vector<int32_t> storedBias;
  /// For integers from Quantized.h's store(), what they stand for.
  std::shared_ptr<const Rounding> rounding;

  /// If it is computed from sizes alone, their symbols.
  std::set<std::string> symbols;
  /// The elements of a small value, if any is known as a formula.
  std::vector<Ratio> known;
  /// If it is a sequence, and so no tensor.
  std::shared_ptr<const Sequence> sequence;

  bool isComputed() const { return id != rt::noTensor; }
  Dim size() const { return countElements(shape); }
  bool isEmpty() const { return hasNoElements(shape); }
  rt::Tensor toTensor() const;

  template <typename T>
  std::span<const T> values() const {
    return {static_cast<const T *>(data.get()),
            static_cast<size_t>(size().peek())};
  }
};

template <typename T>
Value makeConstant(rt::ElementType type, rt::Shape shape,
                   std::vector<T> elements) {
  return rt::Tensor{.type = type,
                    .shape = std::move(shape),
                    .data = rt::ownData(std::move(elements))};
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
Value makeEmpty(rt::ElementType type, const Shape &shape);

/// The elements of a constant that is no float.
Ints toInts(const Value &value);

/// 0, step, 2 * step, ...
Ints countUp(int64_t count, int64_t step = 1);

/// Decompositions write their own numbers as f32 constants, which also serve
/// beside operands of f64.
bool widensToDouble(const Value &value);

/// The same but for a constant that widens.
Status checkSameType(const Value &lhs, const Value &rhs);
Status checkOneElement(const Value &value);

/// Like rt::isValidShape, but dimensions may be 0.
Status checkHostShape(const Shape &shape, int64_t limit = rt::maxElements);

/// `axis` counted from the front. It may be from -rank to rank - 1.
Result<int64_t> normalizeAxis(int64_t axis, size_t rank);
/// Likewise, in ascending order; none may repeat.
Result<Ints> normalizeAxes(Ints axes, size_t rank);

/// A position that may count from the end, brought into low..high.
Dim clampPosition(const Dim &position, const Dim &size, const Dim &low,
                  const Dim &high);

/// How many steps from `start` on lie before `limit`; `step` is not 0.
Dim countSteps(const Dim &start, const Dim &limit, int64_t step);

/// Gives the first -1 of a reshape its size. False unless the shape is then
/// valid and has `count` elements.
bool inferOpenSize(Shape &shape, const Dim &count);

/// "[1, -1]".
std::string formatInts(const Shape &values);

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
