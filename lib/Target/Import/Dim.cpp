//===- Dim.cpp - A size that remembers how it came about ------------------===//

#include "tune/Target/Import/SizeTracer.h"

namespace tune::importer {

Dim::Dim(int64_t value, const Size &formula, SizeTracer *tracer)
    : value(value), formula(formula),
      tracer(formula.getFixed() ? nullptr : tracer) {}

Dim::operator int64_t() const {
  if (tracer)
    tracer->fix(formula.getSymbols());
  return value;
}

bool Dim::isRead() const { return tracer && tracer->isRead(formula); }

Dim Dim::apply(char op, const Dim &lhs, const Dim &rhs) {
  auto compute = [&]<typename T>(const T &a, const T &b, const T &least,
                                 const T &quotient) -> T {
    return op == '+'   ? a + b
           : op == '-' ? a - b
           : op == '*' ? a * b
           : op == 'm' ? least
                       : quotient;
  };
  const int64_t a = lhs.value, b = rhs.value;
  // Sizes from a damaged file wrap around, and fail a later check.
  const auto value = static_cast<int64_t>(compute.operator()<uint64_t>(
      a, b, std::min(a, b), op == '/' ? a / b - (a % b < 0) : 0));
  SizeTracer *tracer = lhs.tracer ? lhs.tracer : rhs.tracer;
  if (!tracer)
    return value;
  const Size x = lhs.getFormula(), y = rhs.getFormula();
  const Size formula = compute(x, y, op == 'm' ? tune::Size(minOf(x, y)) : x,
                               op == '/' ? x / y : x);
  if (formula.isValid())
    return {value, formula, tracer};
  tracer->fix(x.getSymbols());
  tracer->fix(y.getSymbols());
  return value;
}

bool Dim::areEqual(const Dim &lhs, const Dim &rhs) {
  const bool holds = lhs.value == rhs.value;
  if (const Dim difference = lhs - rhs; difference.tracer)
    difference.tracer->require(holds ? '=' : '!', difference.formula);
  return holds;
}

bool Dim::isLess(const Dim &lhs, const Dim &rhs) {
  const bool holds = lhs.value < rhs.value;
  if (const Dim room = holds ? rhs - lhs - 1 : lhs - rhs; room.tracer)
    room.tracer->require('<', room.formula);
  return holds;
}

Dim Dim::divide(const Dim &lhs, const Dim &rhs) {
  if (!lhs.tracer && !rhs.tracer)
    return lhs.value / rhs.value;
  if (rhs.value > 0 && lhs.getFormula().isMultipleOf(rhs.getFormula()))
    return apply('/', lhs, rhs);
  if (rhs < 0)
    return -divide(lhs, -rhs);
  return lhs < 0 ? -apply('/', -lhs, rhs) : apply('/', lhs, rhs);
}

Shape::operator rt::Sizes() const {
  return {peek(), static_cast<rt::Sizes>(getFormulas()).formulas};
}

rt::Shape Shape::peek() const {
  rt::Shape values;
  for (const Dim &size : *this)
    values.push_back(size.peek());
  return values;
}

SizeList Shape::getFormulas() const {
  SizeList formulas;
  for (const Dim &size : *this)
    formulas.push_back(size.getFormula());
  return formulas;
}

Dim countElements(const Shape &shape, int64_t first, int64_t end) {
  Dim count = 1;
  for (int64_t axis = first; axis < end; ++axis)
    count *= shape[axis];
  return count;
}

bool hasNoElements(const Shape &shape) {
  return std::ranges::any_of(
      shape, [](const Dim &size) { return size.peek() == 0 && size == 0; });
}

} // namespace tune::importer
