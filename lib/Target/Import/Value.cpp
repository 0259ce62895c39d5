//===- Value.cpp - A tensor of the model being imported -------------------===//

#include "tune/Target/Import/Value.h"

#include <algorithm>
#include <cassert>

namespace tune::importer {

/// Calls `function` with a zero of the C++ type that stores `type`.
template <typename Function>
static auto withIntegerType(rt::ElementType type, Function function) {
  assert(!rt::isReal(type));
  switch (type) {
  case rt::ElementType::I8:
    return function(int8_t{});
  case rt::ElementType::I16:
    return function(int16_t{});
  case rt::ElementType::I32:
    return function(int32_t{});
  case rt::ElementType::I64:
    return function(int64_t{});
  default:
    return function(uint8_t{});
  }
}

Value::Value(rt::Tensor tensor)
    : name(std::move(tensor.name)), type(tensor.type), shape(tensor.shape),
      quantization(std::move(tensor.quantization)),
      data(std::move(tensor.data)) {}

rt::Tensor Value::toTensor() const {
  const rt::Sizes sizes = shape;
  return {name, type, sizes, quantization, data, sizes.formulas};
}

Value makeReals(rt::ElementType type, rt::Shape shape,
                std::vector<double> elements) {
  if (type == rt::ElementType::F64)
    return makeConstant(type, std::move(shape), std::move(elements));
  return makeFloats(std::move(shape), {elements.begin(), elements.end()});
}

std::vector<double> toReals(const Value &value) {
  if (value.type == rt::ElementType::F64)
    return {value.values<double>().begin(), value.values<double>().end()};
  return {value.values<float>().begin(), value.values<float>().end()};
}

Value makeInts(rt::ElementType type, rt::Shape shape, const Ints &elements) {
  return withIntegerType(type, [&]<typename T>(T) {
    std::vector<T> narrow;
    narrow.reserve(elements.size());
    for (int64_t element : elements)
      narrow.push_back(type == rt::ElementType::Bool ? element != 0 : element);
    return makeConstant(type, std::move(shape), std::move(narrow));
  });
}

Value makeScalar(rt::ElementType type, double number) {
  if (rt::isReal(type))
    return makeReals(type, {}, {number});
  return makeInts(type, {}, {static_cast<int64_t>(number)});
}

Value makeEmpty(rt::ElementType type, const Shape &shape) {
  Value empty = makeConstant(type, shape.peek(), Ints(1));
  empty.shape = shape;
  return empty;
}

Ints toInts(const Value &value) {
  return withIntegerType(value.type, [&]<typename T>(T) {
    return Ints(value.values<T>().begin(), value.values<T>().end());
  });
}

Ints countUp(int64_t count, int64_t step) {
  Ints numbers(count);
  for (int64_t i = 0; i < count; ++i)
    numbers[i] = i * step;
  return numbers;
}

bool widensToDouble(const Value &value) {
  return value.type == rt::ElementType::F32 && !value.isComputed();
}

Status checkSameType(const Value &lhs, const Value &rhs) {
  if (lhs.type != rhs.type &&
      !(lhs.type == rt::ElementType::F64 && widensToDouble(rhs)) &&
      !(rhs.type == rt::ElementType::F64 && widensToDouble(lhs)))
    return makeError("the inputs have types ", rt::toString(lhs.type), " and ",
                     rt::toString(rhs.type), ", expected the same");
  return {};
}

Status checkOneElement(const Value &value) {
  if (value.size() != 1)
    return makeError("'", value.name, "' has ", value.size(),
                     " elements, expected 1");
  return {};
}

Status checkHostShape(const Shape &shape, int64_t limit) {
  rt::Shape nonEmpty = shape.peek();
  std::ranges::replace(nonEmpty, 0, 1);
  if (!rt::isValidShape(nonEmpty) || rt::elementCount(nonEmpty) > limit)
    return makeError("found shape ", formatInts(shape), ", expected at most ",
                     rt::maxRank, " axes, none negative, and at most ", limit,
                     " elements");
  return {};
}

Result<int64_t> normalizeAxis(int64_t axis, size_t rank) {
  auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count)
    return makeError("axis ", axis, " is outside a tensor of rank ", rank);
  return axis < 0 ? axis + count : axis;
}

Result<Ints> normalizeAxes(Ints axes, size_t rank) {
  for (int64_t &axis : axes) {
    Result<int64_t> normal = normalizeAxis(axis, rank);
    TUNE_TRY(normal);
    axis = *normal;
  }
  std::ranges::sort(axes);
  if (auto repeated = std::ranges::adjacent_find(axes); repeated != axes.end())
    return makeError("axis ", *repeated, " is listed twice");
  return axes;
}

Dim clampPosition(const Dim &position, const Dim &size, const Dim &low,
                  const Dim &high) {
  // As models write "to the end".
  if (!position.isOpen() &&
      (position >= rt::maxElements || position <= -rt::maxElements))
    return position > 0 ? high : low;
  return minOf(maxOf(position < 0 ? position + size : position, low), high);
}

Dim countSteps(const Dim &start, const Dim &limit, int64_t step) {
  const Dim count =
      divideDown(maxOf(step > 0 ? limit - start : start - limit, 0) - 1,
                 std::abs(step)) +
      1;
  // The first or the last of an axis must broadcast, so the axis must have one.
  return count.peek() == 1 && Size(1).isAtLeast(count.getFormula()) && count > 0
             ? Dim(1)
             : count;
}

bool inferOpenSize(Shape &shape, const Dim &count) {
  auto open =
      std::ranges::find_if(shape, [](const Dim &size) { return size.is(-1); });
  if (open != shape.end())
    *open = 1;
  if (!checkHostShape(shape))
    return false;
  if (open != shape.end() && !hasNoElements(shape))
    *open = count / countElements(shape);
  return countElements(shape) == count;
}

std::string formatInts(const Shape &values) {
  std::string text;
  for (const Dim &value : values)
    text += concat(text.empty() ? "" : ", ", value);
  return "[" + text + "]";
}

} // namespace tune::importer
