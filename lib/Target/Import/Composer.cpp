//===- Composer.cpp - Formulas as helper layers ---------------------------===//

#include "tune/Target/Import/Composer.h"

#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Reductions.h"

namespace tune::importer {

Term Composer::apply(const rt::Op &op, const std::vector<Term> &operands) {
  std::vector<const Value *> values;
  for (const Term &operand : operands) {
    TUNE_TRY(operand);
    values.push_back(&*operand);
  }
  return builder.helper(op, values);
}

Term Composer::binary(BinaryKind kind, const Term &lhs, const Term &rhs) {
  TUNE_TRY(lhs);
  return rhs ? buildBinary(builder, kind, *lhs, *rhs) : rhs;
}

Term Composer::less(const Term &lhs, const Term &rhs) {
  TUNE_TRY(lhs);
  return rhs ? buildCompare(builder, CompareKind::Less, *lhs, *rhs) : rhs;
}

Term Composer::select(const Term &condition, const Term &lhs, const Term &rhs) {
  TUNE_TRY(condition);
  TUNE_TRY(lhs);
  return rhs ? buildSelect(builder, *condition, *lhs, *rhs) : rhs;
}

Term Composer::math(MathKind kind, const Term &input) {
  return input ? buildMath(builder, kind, *input) : input;
}

Term Composer::unary(ActivationKind activation, const Term &input,
                     std::array<float, 2> arguments) {
  return input ? buildUnary(builder, activation, *input, arguments) : input;
}

Term Composer::reduce(ReduceKind kind, const Term &input, const Ints &axes) {
  return input ? buildReduce(builder, kind, *input, axes) : input;
}

Term Composer::reshape(const Term &input, const Shape &shape) {
  return input ? builder.reshape(*input, shape) : input;
}

Term Composer::transpose(const Term &input, const Ints &permutation) {
  return input ? builder.transpose(*input, permutation) : input;
}

Term Composer::cast(const Term &input, rt::ElementType type) {
  return input ? buildCast(builder, *input, type) : input;
}

Term Composer::size(const Dim &size, rt::ElementType type) {
  return cast(builder.addSizes({}, {size}), type);
}

Term Composer::slice(const Term &input, int64_t axis, const Dim &start,
                     const Dim &size) {
  return input ? sliceAxis(builder, *input, axis, start, size) : input;
}

Term Composer::join(const std::vector<Term> &parts, int64_t axis) {
  if (parts.size() == 1)
    return parts.front();
  return apply(op::Concat{axis}, parts);
}

Term Composer::gather(const Term &input, int64_t axis, const Shape &shape,
                      const Ints &indices) {
  return apply(op::Gather{axis},
               {input, makeInts(rt::ElementType::I32, shape, indices)});
}

Term Composer::interpolate(const Term &input, int64_t axis, int64_t size,
                           const Ints &indices,
                           std::vector<float> coefficients) {
  Shape shape = {size, std::ssize(indices) / size};
  return apply(op::Interpolate{axis},
               {input, makeInts(rt::ElementType::I32, shape, indices),
                makeFloats(shape, std::move(coefficients))});
}

Term Composer::named(const Term &value) {
  if (value)
    builder.claim(*value);
  return value;
}

} // namespace tune::importer
