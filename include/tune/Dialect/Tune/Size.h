//===- Size.h - Algebra on sizes that depend on symbols ---------*- C++ -*-===//

#ifndef TUNE_DIALECT_TUNE_SIZE_H
#define TUNE_DIALECT_TUNE_SIZE_H

#include "tune/Runtime/Op.h"

#include <set>

namespace tune {

/// A polynomial whose variables are symbols, quotients and minima, none of
/// which is negative. It has a normal form, so `==` says that two sizes are
/// equal for all symbols. `!=` says only that this is not known.
class Size {
public:
  Size(int64_t constant = 0) : constant(constant) {}
  static Size symbol(std::string_view name);
  /// Reads a formula, with `replace(name)` for each symbol.
  static std::optional<Size>
  parse(std::string_view formula,
        const std::function<Size(std::string_view)> &replace = symbol);

  /// Nothing if it depends on a symbol.
  std::optional<int64_t> getFixed() const {
    return terms || isLost ? std::nullopt : std::optional(constant);
  }
  /// False once it has overflowed or grown too long for a formula. It then
  /// equals nothing, and so does all that is made of it.
  bool isValid() const { return !isLost; }
  std::string getFormula() const;
  /// The same of its positive terms, and of the others negated.
  std::pair<std::string, std::string> getSides() const;
  std::set<std::string> getSymbols() const;
  /// The greatest common divisor of its coefficients.
  int64_t getContent() const;
  /// Its value when all symbols are large, to guide choices that are checked.
  double estimate() const;

  /// Whether that can be shown for all symbols.
  bool isAtLeast(const Size &other) const;
  /// If it is min(a, b) - a or the opposite, b - a.
  std::optional<Size> boundForZero() const;
  /// The quotient and the remainder, as polynomials.
  std::pair<Size, Size> divideBy(const Size &divisor) const;
  bool isMultipleOf(const Size &divisor) const {
    return divideBy(divisor).second == 0;
  }

  friend bool operator==(const Size &lhs, const Size &rhs);
  friend Size operator+(const Size &lhs, const Size &rhs);
  friend Size operator*(const Size &lhs, const Size &rhs);
  /// Rounds down. The divisor is positive and, unless it is fixed, the dividend
  /// is not negative.
  friend Size operator/(const Size &lhs, const Size &rhs);
  friend Size minOf(const Size &lhs, const Size &rhs);
  friend Size operator-(const Size &lhs, const Size &rhs) {
    return lhs + rhs * -1;
  }
  friend Size maxOf(const Size &lhs, const Size &rhs) {
    return lhs + rhs - minOf(lhs, rhs);
  }
  Size &operator+=(const Size &other) { return *this = *this + other; }
  Size &operator*=(const Size &other) { return *this = *this * other; }

private:
  struct Atom;
  struct Terms;
  friend struct SizeAlgebra;

  int64_t constant = 0;
  /// Null if there are none.
  std::shared_ptr<const Terms> terms;
  bool isLost = false;
};

/// A shape, or an attribute with a value for each axis.
struct SizeList : std::vector<Size> {
  using vector::vector;
  SizeList(std::span<const int64_t> values, const rt::Formulas &formulas = {});
  SizeList(const std::vector<int64_t> &values) : SizeList(values, {}) {}
  SizeList(const rt::Sizes &sizes) : SizeList(sizes, sizes.formulas) {}

  /// Those with formulas have the value 0 until they are evaluated.
  operator rt::Sizes() const;
  /// Of those from `first` up to the last `omitted`.
  Size product(size_t first = 0, size_t omitted = 0) const;
};

/// The result's shape, for attributes and operands that pass rt::inferShape()
/// at some sizes. One that is left out is null. An open size never broadcasts,
/// and of two that must be equal the result has the simpler.
SizeList inferSizes(const rt::Op &op,
                    std::span<const SizeList *const> operands);

} // namespace tune

#endif // TUNE_DIALECT_TUNE_SIZE_H
