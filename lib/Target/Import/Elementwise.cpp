//===- Elementwise.cpp - Ops that work element by element -----------------===//

#include "tune/Target/Import/Elementwise.h"

#include <cmath>

namespace tune::importer {

/// `type` is the result's, for when it is empty and no layer says so.
static Result<Value> buildBroadcast(GraphBuilder &builder, const rt::Op &op,
                                    const Operands &operands,
                                    rt::ElementType type) {
  Result<Shape> shape = Shape();
  for (const Value *operand : operands) {
    shape = broadcastShapes(*shape, operand->shape);
    TUNE_TRY(shape);
  }
  if (hasNoElements(*shape))
    return makeEmpty(type, *shape);

  std::vector<Value> ranked;
  for (const Value *operand : operands) {
    TUNE_ASSIGN(value, builder.reshape(
                           *operand, withRank(operand->shape, shape->size())));
    ranked.push_back(value);
  }
  return builder.helper(op, operandsOf(ranked));
}

Shape withRank(Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

Result<Shape> broadcastShapes(const Shape &lhs, const Shape &rhs) {
  size_t rank = std::max(lhs.size(), rhs.size());
  Shape shape = withRank(lhs, rank);
  Shape other = withRank(rhs, rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    Dim &own = shape[axis], &given = other[axis];
    // An open size never broadcasts.
    if (own.peek() != given.peek())
      for (Dim *size : {&own, &given})
        if (size->peek() == 1)
          *size = static_cast<int64_t>(*size);
    if (own.is(1))
      own = given;
    else if (!given.is(1) && given != own)
      return makeError("shapes ", formatShape(lhs), " and ", formatShape(rhs),
                       " do not broadcast");
  }
  TUNE_TRY(checkHostShape(shape));
  return shape;
}

Result<Value> buildUnary(GraphBuilder &builder, ActivationKind activation,
                         const Value &input, std::array<float, 2> arguments) {
  return buildBroadcast(builder, op::Unary{{activation, arguments}}, {&input},
                        input.type);
}

Result<Value> buildMath(GraphBuilder &builder, MathKind kind,
                        const Value &input) {
  return buildBroadcast(builder, op::Math{kind}, {&input}, input.type);
}

Result<Value> buildBinary(GraphBuilder &builder, BinaryKind kind,
                          const Value &lhs, const Value &rhs) {
  TUNE_TRY(checkSameType(lhs, rhs));
  return buildBroadcast(builder, op::Binary{kind}, {&lhs, &rhs}, lhs.type);
}

Result<Value> buildBinary(GraphBuilder &builder, BinaryKind kind,
                          const Value &lhs, double rhs) {
  return buildBinary(builder, kind, lhs, makeScalar(lhs.type, rhs));
}

Result<Value> buildCompare(GraphBuilder &builder, Comparison kind,
                           const Value &lhs, const Value &rhs) {
  TUNE_TRY(checkSameType(lhs, rhs));
  return buildBroadcast(builder, op::Compare{kind.kind},
                        kind.swaps ? Operands{&rhs, &lhs}
                                   : Operands{&lhs, &rhs},
                        rt::ElementType::Bool);
}

Result<Value> buildSelect(GraphBuilder &builder, const Value &condition,
                          const Value &lhs, const Value &rhs) {
  TUNE_TRY(checkSameType(lhs, rhs));
  return buildBroadcast(builder, op::Select(), {&condition, &lhs, &rhs},
                        lhs.type);
}

Result<Value> buildCast(GraphBuilder &builder, const Value &input,
                        rt::ElementType type) {
  if (input.type == type)
    return input;
  return buildBroadcast(builder, op::Cast{type}, {&input}, type);
}

Result<Value> buildShortRounding(GraphBuilder &builder, const Value &input,
                                 rt::ElementType type) {
  TUNE_ASSIGN(rounded, buildCast(builder, input, type));
  return buildCast(builder, rounded, rt::ElementType::F32);
}

Result<Value> buildElu(GraphBuilder &builder, const Value &input, float scale,
                       float rate) {
  auto times = [&](const Value &value, float factor) {
    return factor == 1 ? value
                       : buildBinary(builder, BinaryKind::Mul, value, factor);
  };
  TUNE_ASSIGN(above,
              buildUnary(builder, ActivationKind::Clamp, input, {0, INFINITY}));
  TUNE_ASSIGN(
      below, buildUnary(builder, ActivationKind::Clamp, input, {-INFINITY, 0}));
  TUNE_ASSIGN(exponent, times(below, rate));
  TUNE_ASSIGN(power, buildMath(builder, MathKind::Exp, exponent));
  TUNE_ASSIGN(lowered, buildBinary(builder, BinaryKind::Sub, power, 1));
  TUNE_ASSIGN(scaled, times(lowered, scale));
  return buildBinary(builder, BinaryKind::Add, above, scaled);
}

} // namespace tune::importer
