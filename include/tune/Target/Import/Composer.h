//===- Composer.h - Formulas as helper layers -------------------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_COMPOSER_H
#define TUNE_TARGET_IMPORT_COMPOSER_H

#include "tune/Target/Import/GraphBuilder.h"

namespace tune::importer {

/// A value, or the first error in the formula that led to it.
using Term = Result<Value>;

inline Value makeScalar(float value) { return makeFloats({}, {value}); }

/// Chains the functions that add helper layers. A failed operand fails the
/// result, so that a formula is checked once, at its end.
class Composer {
public:
  explicit Composer(GraphBuilder &builder) : builder(builder) {}

  Term apply(const rt::Op &op, const std::vector<Term> &operands);

  Term binary(BinaryKind kind, const Term &lhs, const Term &rhs);
  Term add(const Term &lhs, const Term &rhs) {
    return binary(BinaryKind::Add, lhs, rhs);
  }
  Term sub(const Term &lhs, const Term &rhs) {
    return binary(BinaryKind::Sub, lhs, rhs);
  }
  Term mul(const Term &lhs, const Term &rhs) {
    return binary(BinaryKind::Mul, lhs, rhs);
  }
  Term div(const Term &lhs, const Term &rhs) {
    return binary(BinaryKind::Div, lhs, rhs);
  }
  Term pow(const Term &base, float exponent) {
    return binary(BinaryKind::Pow, base, makeScalar(exponent));
  }
  Term less(const Term &lhs, const Term &rhs);
  Term select(const Term &condition, const Term &lhs, const Term &rhs);
  Term math(MathKind kind, const Term &input);
  Term unary(ActivationKind activation, const Term &input,
             std::array<float, 2> arguments = {});
  Term reduce(ReduceKind kind, const Term &input, const Ints &axes);

  Term reshape(const Term &input, const Shape &shape);
  Term transpose(const Term &input, const Ints &permutation);
  Term slice(const Term &input, int64_t axis, const Dim &start,
             const Dim &size);
  Term cast(const Term &input, rt::ElementType type);
  /// A scalar.
  Term size(const Dim &size, rt::ElementType type = rt::ElementType::I64);
  Term join(const std::vector<Term> &parts, int64_t axis);
  /// `indices` have `shape`, which replaces the axis.
  Term gather(const Term &input, int64_t axis, const Shape &shape,
              const Ints &indices);
  /// Equally many `indices` and `coefficients` for each of `size` positions.
  Term interpolate(const Term &input, int64_t axis, int64_t size,
                   const Ints &indices, std::vector<float> coefficients);

  /// Gives `value` the name of the builder's target.
  Term named(const Term &value);

private:
  GraphBuilder &builder;
};

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_COMPOSER_H
