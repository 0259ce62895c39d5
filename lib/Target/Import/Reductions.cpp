//===- Reductions.cpp - Ops that work along axes --------------------------===//

#include "tune/Target/Import/Reductions.h"

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Movement.h"

#include <algorithm>
#include <cmath>

namespace tune::importer {

/// What reducing no elements gives.
static Result<Value> makeIdentity(GraphBuilder &builder, ReduceKind kind,
                                  rt::ElementType type) {
  if (kind == ReduceKind::Mean)
    return makeError("the mean of no elements is undefined");
  if (kind == ReduceKind::Sum || kind == ReduceKind::Product)
    return makeScalar(type, kind == ReduceKind::Product ? 1 : 0);
  if (type == rt::ElementType::Bool)
    return makeScalar(type, kind == ReduceKind::Min ? 1 : 0);
  // The cast saturates.
  return buildCast(
      builder, makeFloats({}, {kind == ReduceKind::Min ? INFINITY : -INFINITY}),
      type);
}

static Result<Value> reduceKeepingAxes(GraphBuilder &builder, ReduceKind kind,
                                       const Value &input, const Ints &axes) {
  if (input.isEmpty()) {
    Shape shape = input.shape;
    for (int64_t axis : axes)
      shape[axis] = 1;
    if (hasNoElements(shape))
      return makeEmpty(input.type, shape);
    TUNE_ASSIGN(identity, makeIdentity(builder, kind, input.type));
    return buildExpand(builder, identity, shape);
  }
  if (kind != ReduceKind::Mean || rt::isReal(input.type))
    return builder.helper(op::Reduce{kind, axes}, {&input});

  TUNE_ASSIGN(wide, buildCast(builder, input, rt::ElementType::I64));
  TUNE_ASSIGN(sum, builder.helper(op::Reduce{ReduceKind::Sum, axes}, {&wide}));
  TUNE_ASSIGN(mean,
              buildBinary(builder, BinaryKind::Div, sum,
                          builder.addSizes({}, {input.size() / sum.size()})));
  return buildCast(builder, mean, input.type);
}

Result<Value> buildReduce(GraphBuilder &builder, ReduceKind kind,
                          const Value &input, const Ints &axes, bool keepAxes) {
  if (axes.empty())
    return input;
  TUNE_ASSIGN(reduced, reduceKeepingAxes(builder, kind, input, axes));
  return keepAxes ? reduced : dropAxes(builder, reduced, axes);
}

Result<Value> dropAxes(GraphBuilder &builder, const Value &input,
                       const Ints &axes) {
  Shape shape;
  for (int64_t axis = 0; axis < std::ssize(input.shape); ++axis)
    if (!std::ranges::binary_search(axes, axis))
      shape.push_back(input.shape[axis]);
  return builder.reshape(input, shape);
}

/// Runs an op that knows only the last axis along `axis`.
static Result<Value> buildAlong(GraphBuilder &builder, const rt::Op &op,
                                const Value &input, int64_t axis) {
  int64_t last = std::ssize(input.shape) - 1;
  TUNE_ASSIGN(rows, moveAxis(builder, input, axis, last));
  TUNE_ASSIGN(result, builder.helper(op, {&rows}));
  return moveAxis(builder, result, last, axis);
}

Result<Value> buildSoftmax(GraphBuilder &builder, const Value &input,
                           int64_t axis) {
  return input.isEmpty() ? input
                         : buildAlong(builder, op::Softmax(), input, axis);
}

Result<Value> buildLogSoftmax(GraphBuilder &builder, const Value &input,
                              int64_t axis) {
  // The logarithm of a softmax would be infinite where that underflows.
  TUNE_ASSIGN(peak, buildReduce(builder, ReduceKind::Max, input, {axis}));
  TUNE_ASSIGN(shifted, buildBinary(builder, BinaryKind::Sub, input, peak));
  TUNE_ASSIGN(powers, buildMath(builder, MathKind::Exp, shifted));
  TUNE_ASSIGN(sum, buildReduce(builder, ReduceKind::Sum, powers, {axis}));
  // Where the peak's 1 is most of the sum, that has lost digits of the rest,
  // which are all there is to a confident class's result. Those powers are then
  // below a half, and the peak's alone is 1.
  Composer c(builder);
  const Term rest = c.reduce(
      ReduceKind::Sum,
      c.binary(BinaryKind::Min, powers, c.sub(makeScalar(1), powers)), {axis});
  const Term lost =
      c.select(c.less(sum, makeScalar(1.5F)),
               c.sub(rest, c.sub(sum, makeScalar(1))), makeScalar(0));
  return c.sub(shifted, c.add(c.math(MathKind::Log, sum), c.div(lost, sum)));
}

Result<Value> buildTopIndices(GraphBuilder &builder, const Value &input,
                              int64_t axis, const Dim &count, bool largest) {
  Shape shape = input.shape;
  // The comparison lets a count that was guessed be mended.
  if (count.peek() < 0 ||
      (count.peek() > shape[axis].peek() && count != shape[axis]))
    return makeError("cannot take the best ", count, " of ", shape[axis],
                     " values");
  shape[axis] = count;
  if (hasNoElements(shape))
    return makeEmpty(rt::ElementType::I64, shape);
  return buildAlong(builder, op::TopK{Shape{count}, largest}, input, axis);
}

Result<Value> buildCumSum(GraphBuilder &builder, const Value &input,
                          int64_t axis, bool exclusive, bool reverse) {
  if (input.isEmpty())
    return input;
  Ints before(input.shape.size(), 0), after = before;
  before[axis] = exclusive ? 1 : 0;
  after[axis] = -before[axis];
  TUNE_ASSIGN(ordered, reverse ? reverseAxis(builder, input, axis) : input);
  TUNE_ASSIGN(shifted, buildPad(builder, ordered, before, after));
  TUNE_ASSIGN(sums, builder.helper(op::CumSum{axis}, {&shifted}));
  return reverse ? reverseAxis(builder, sums, axis) : sums;
}

} // namespace tune::importer
