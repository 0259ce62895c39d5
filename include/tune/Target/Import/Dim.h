//===- Dim.h - A size that remembers how it came about ----------*- C++ -*-===//
//
// An import runs at one set of sizes, as in concolic execution. Each size has
// its value there and its formula. A comparison gives the answer for the
// values, and records it as a condition on the symbols. Turning an open size
// into an integer fixes its symbols. So code that knows nothing of open sizes
// is still right.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TARGET_IMPORT_DIM_H
#define TUNE_TARGET_IMPORT_DIM_H

#include "tune/Dialect/Tune/Size.h"

namespace tune::importer {

class SizeTracer;

class Dim {
public:
  Dim(int64_t value = 0) : value(value) {}
  Dim(int64_t value, const Size &formula, SizeTracer *tracer);

  /// Fixes its symbols.
  operator int64_t() const;
  /// The value, for messages, limits and choices that cannot change a result.
  int64_t peek() const { return value; }
  std::string spell() const { return std::to_string(value); }

  bool isOpen() const { return tracer != nullptr; }
  /// Whether only a run can tell it.
  bool isRead() const;
  Size getFormula() const { return tracer ? formula : value; }
  /// Whether it is `other` at all sizes. Unlike `==`, this decides nothing.
  bool is(const Dim &other) const {
    return value == other.value && (!(isOpen() || other.isOpen()) ||
                                    getFormula() == other.getFormula());
  }

  /// `op` is as in a formula.
  static Dim apply(char op, const Dim &lhs, const Dim &rhs);
  static bool areEqual(const Dim &lhs, const Dim &rhs);
  static bool isLess(const Dim &lhs, const Dim &rhs);
  /// As in C++, towards 0.
  static Dim divide(const Dim &lhs, const Dim &rhs);

  Dim operator-() const { return apply('-', 0, *this); }
  Dim &operator+=(const Dim &other) { return *this = apply('+', *this, other); }
  Dim &operator-=(const Dim &other) { return *this = apply('-', *this, other); }
  Dim &operator*=(const Dim &other) { return *this = apply('*', *this, other); }
  Dim &operator/=(const Dim &other) { return *this = divide(*this, other); }

private:
  int64_t value;
  Size formula;
  SizeTracer *tracer = nullptr;
};

/// These operators are templates so as to outrank those of int64_t.
template <typename A, typename B>
concept WithDim =
    (std::same_as<A, Dim> && (std::same_as<B, Dim> || std::integral<B>)) ||
    (std::integral<A> && std::same_as<B, Dim>);

#define TUNE_DIM_OPERATOR(op, result)                                          \
  template <typename A, typename B>                                            \
    requires WithDim<A, B>                                                     \
  auto operator op(const A &lhs, const B &rhs) {                               \
    return result;                                                             \
  }
TUNE_DIM_OPERATOR(+, Dim::apply('+', lhs, rhs))
TUNE_DIM_OPERATOR(-, Dim::apply('-', lhs, rhs))
TUNE_DIM_OPERATOR(*, Dim::apply('*', lhs, rhs))
TUNE_DIM_OPERATOR(/, Dim::divide(lhs, rhs))
TUNE_DIM_OPERATOR(%, lhs - lhs / rhs * rhs)
TUNE_DIM_OPERATOR(==, Dim::areEqual(lhs, rhs))
TUNE_DIM_OPERATOR(!=, !Dim::areEqual(lhs, rhs))
TUNE_DIM_OPERATOR(<, Dim::isLess(lhs, rhs))
TUNE_DIM_OPERATOR(>, Dim::isLess(rhs, lhs))
TUNE_DIM_OPERATOR(<=, !Dim::isLess(rhs, lhs))
TUNE_DIM_OPERATOR(>=, !Dim::isLess(lhs, rhs))
#undef TUNE_DIM_OPERATOR

/// Unlike std::min and std::max, these decide nothing.
inline Dim minOf(const Dim &a, const Dim &b) { return Dim::apply('m', a, b); }
inline Dim maxOf(const Dim &a, const Dim &b) {
  return a.isOpen() || b.isOpen() ? a + b - minOf(a, b)
                                  : Dim(std::max(a.peek(), b.peek()));
}
/// Rounds down; `divisor` is positive.
inline Dim divideDown(const Dim &dividend, int64_t divisor) {
  return Dim::apply('/', dividend, divisor);
}

/// A shape, or any other list of sizes.
struct Shape : std::vector<Dim> {
  using vector::vector;
  Shape(const rt::Shape &sizes) : vector(sizes.begin(), sizes.end()) {}

  /// Fixes its symbols.
  operator rt::Shape() const { return {begin(), end()}; }
  operator rt::Sizes() const;
  rt::Shape peek() const;
  SizeList getFormulas() const;
  bool is(const Shape &other) const {
    return std::ranges::equal(*this, other, &Dim::is);
  }
};

/// The product of the sizes of axes `first` to `end - 1`.
Dim countElements(const Shape &shape, int64_t first, int64_t end);
inline Dim countElements(const Shape &shape) {
  return countElements(shape, 0, std::ssize(shape));
}
/// It decides only if so, since the runtime drops what becomes empty.
bool hasNoElements(const Shape &shape);
inline std::string formatShape(const Shape &shape) {
  return rt::formatShape(shape.peek());
}

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_DIM_H
