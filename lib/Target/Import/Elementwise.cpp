//===- Elementwise.cpp - Ops that work element by element -----------------===//

#include "tune/Target/Import/Elementwise.h"

#include <cmath>

namespace tune::importer {

/// `type` is the result's, for when it is empty and no layer says so.
static Result<Value> buildBroadcast(GraphBuilder &builder, std::string_view op,
                                    const Operands &operands,
                                    rt::ElementType type,
                                    rt::Attributes attributes = {}) {
  Result<rt::Shape> shape = rt::Shape();
  for (const Value *operand : operands) {
    shape = broadcastShapes(*shape, operand->shape);
    TUNE_TRY(shape);
  }
  if (rt::elementCount(*shape) == 0)
    return makeEmpty(type, *shape);

  std::vector<Value> ranked;
  for (const Value *operand : operands) {
    TUNE_ASSIGN(value, builder.reshape(
                           *operand, withRank(operand->shape, shape->size())));
    ranked.push_back(value);
  }
  return builder.helper(op, operandsOf(ranked), std::move(attributes));
}

rt::Shape withRank(rt::Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

Result<rt::Shape> broadcastShapes(const rt::Shape &lhs, const rt::Shape &rhs) {
  size_t rank = std::max(lhs.size(), rhs.size());
  rt::Shape shape = withRank(lhs, rank);
  rt::Shape other = withRank(rhs, rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 1)
      shape[axis] = other[axis];
    else if (other[axis] != 1 && other[axis] != shape[axis])
      return makeError("shapes ", rt::formatShape(lhs), " and ",
                       rt::formatShape(rhs), " do not broadcast");
  }
  TUNE_TRY(checkHostShape(shape));
  return shape;
}

Result<Value> buildUnary(GraphBuilder &builder, const std::string &activation,
                         const Value &input,
                         const std::vector<float> &arguments) {
  rt::Attributes attributes = {{"activation", activation}};
  if (!arguments.empty())
    attributes["activation_args"] = arguments;
  return buildBroadcast(builder, "unary", {&input}, input.type, attributes);
}

Result<Value> buildMath(GraphBuilder &builder, const std::string &kind,
                        const Value &input) {
  return buildBroadcast(builder, "math", {&input}, input.type,
                        {{"kind", kind}});
}

Result<Value> buildBinary(GraphBuilder &builder, const std::string &kind,
                          const Value &lhs, const Value &rhs) {
  TUNE_TRY(checkSameType(lhs, rhs));
  return buildBroadcast(builder, "binary", {&lhs, &rhs}, lhs.type,
                        {{"kind", kind}});
}

Result<Value> buildBinary(GraphBuilder &builder, const std::string &kind,
                          const Value &lhs, double rhs) {
  return buildBinary(builder, kind, lhs, makeScalar(lhs.type, rhs));
}

Result<Value> buildCompare(GraphBuilder &builder, const std::string &kind,
                           const Value &lhs, const Value &rhs) {
  TUNE_TRY(checkSameType(lhs, rhs));
  bool mirrored = kind.starts_with("greater");
  std::string less = kind == "greater" ? "less" : "less_equal";
  return buildBroadcast(
      builder, "compare", {mirrored ? &rhs : &lhs, mirrored ? &lhs : &rhs},
      rt::ElementType::Bool, {{"kind", mirrored ? less : kind}});
}

Result<Value> buildSelect(GraphBuilder &builder, const Value &condition,
                          const Value &lhs, const Value &rhs) {
  TUNE_TRY(checkSameType(lhs, rhs));
  return buildBroadcast(builder, "select", {&condition, &lhs, &rhs}, lhs.type);
}

Result<Value> buildCast(GraphBuilder &builder, const Value &input,
                        rt::ElementType type) {
  if (input.type == type)
    return input;
  return buildBroadcast(builder, "cast", {&input}, type,
                        {{"to", std::string(rt::toString(type))}});
}

Result<Value> buildElu(GraphBuilder &builder, const Value &input, float scale,
                       float rate) {
  auto times = [&](const Value &value, float factor) {
    return factor == 1 ? value : buildBinary(builder, "mul", value, factor);
  };
  TUNE_ASSIGN(above, buildUnary(builder, "clamp", input, {0, INFINITY}));
  TUNE_ASSIGN(below, buildUnary(builder, "clamp", input, {-INFINITY, 0}));
  TUNE_ASSIGN(exponent, times(below, rate));
  TUNE_ASSIGN(power, buildMath(builder, "exp", exponent));
  TUNE_ASSIGN(lowered, buildBinary(builder, "sub", power, 1));
  TUNE_ASSIGN(scaled, times(lowered, scale));
  return buildBinary(builder, "add", above, scaled);
}

} // namespace tune::importer
