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

Value makeEmpty(rt::ElementType type, rt::Shape shape) {
  return makeConstant(type, std::move(shape), Ints(1));
}

Value makeBand(int64_t rows, int64_t columns, int64_t low, int64_t high) {
  std::vector<uint8_t> marks;
  marks.reserve(rows * columns);
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t column = 0; column < columns; ++column)
      marks.push_back(column - row >= low && column - row <= high);
  return makeConstant(rt::ElementType::Bool, {rows, columns}, std::move(marks));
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

int64_t countElements(const rt::Shape &shape, int64_t first, int64_t end) {
  return rt::elementCount(std::span(shape).subspan(first, end - first));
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

Status checkHostShape(const rt::Shape &shape, int64_t limit) {
  rt::Shape nonEmpty = shape;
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

int64_t clampPosition(int64_t position, int64_t size, int64_t low,
                      int64_t high) {
  return std::clamp(position < 0 ? position + size : position, low, high);
}

std::string formatInts(const Ints &values) {
  std::string text;
  for (int64_t value : values)
    text += concat(text.empty() ? "" : ", ", value);
  return "[" + text + "]";
}

} // namespace tune::importer
