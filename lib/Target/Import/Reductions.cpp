//===- Reductions.cpp - Ops that work along axes --------------------------===//

#include "tune/Target/Import/Reductions.h"

#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Movement.h"

#include <algorithm>
#include <cmath>

namespace tune::importer {

/// What reducing no elements gives.
static Result<Value> makeIdentity(GraphBuilder &builder,
                                  const std::string &kind,
                                  rt::ElementType type) {
  if (kind == "mean")
    return makeError("the mean of no elements is undefined");
  if (kind == "sum" || kind == "product")
    return makeScalar(type, kind == "product" ? 1 : 0);
  if (type == rt::ElementType::Bool)
    return makeScalar(type, kind == "min" ? 1 : 0);
  // The cast saturates.
  return buildCast(
      builder, makeFloats({}, {kind == "min" ? INFINITY : -INFINITY}), type);
}

static Result<Value> reduceKeepingAxes(GraphBuilder &builder,
                                       const std::string &kind,
                                       const Value &input, const Ints &axes) {
  if (input.size() == 0) {
    rt::Shape shape = input.shape;
    for (int64_t axis : axes)
      shape[axis] = 1;
    if (rt::elementCount(shape) == 0)
      return makeEmpty(input.type, shape);
    TUNE_ASSIGN(identity, makeIdentity(builder, kind, input.type));
    return buildExpand(builder, identity, shape);
  }
  if (kind != "mean" || rt::isReal(input.type))
    return builder.helper("reduce", {&input}, {{"kind", kind}, {"axes", axes}});

  TUNE_ASSIGN(wide, buildCast(builder, input, rt::ElementType::I64));
  TUNE_ASSIGN(sum, builder.helper("reduce", {&wide},
                                  {{"kind", "sum"}, {"axes", axes}}));
  TUNE_ASSIGN(mean,
              buildBinary(builder, "div", sum,
                          makeInts(sum.type, {}, {input.size() / sum.size()})));
  return buildCast(builder, mean, input.type);
}

Result<Value> buildReduce(GraphBuilder &builder, const std::string &kind,
                          const Value &input, const Ints &axes, bool keepAxes) {
  if (axes.empty())
    return input;
  TUNE_ASSIGN(reduced, reduceKeepingAxes(builder, kind, input, axes));
  return keepAxes ? reduced : dropAxes(builder, reduced, axes);
}

Result<Value> dropAxes(GraphBuilder &builder, const Value &input,
                       const Ints &axes) {
  rt::Shape shape;
  for (int64_t axis = 0; axis < std::ssize(input.shape); ++axis)
    if (!std::ranges::binary_search(axes, axis))
      shape.push_back(input.shape[axis]);
  return builder.reshape(input, shape);
}

/// Runs an op that knows only the last axis along `axis`.
static Result<Value> buildAlong(GraphBuilder &builder, std::string_view op,
                                const Value &input, int64_t axis,
                                rt::Attributes attributes = {}) {
  int64_t last = std::ssize(input.shape) - 1;
  TUNE_ASSIGN(rows, moveAxis(builder, input, axis, last));
  TUNE_ASSIGN(result, builder.helper(op, {&rows}, std::move(attributes)));
  return moveAxis(builder, result, last, axis);
}

Result<Value> buildSoftmax(GraphBuilder &builder, const Value &input,
                           int64_t axis) {
  return input.size() == 0 ? input
                           : buildAlong(builder, "softmax", input, axis);
}

Result<Value> buildLogSoftmax(GraphBuilder &builder, const Value &input,
                              int64_t axis) {
  // The logarithm of a softmax would be infinite where that underflows.
  TUNE_ASSIGN(peak, buildReduce(builder, "max", input, {axis}));
  TUNE_ASSIGN(shifted, buildBinary(builder, "sub", input, peak));
  TUNE_ASSIGN(powers, buildMath(builder, "exp", shifted));
  TUNE_ASSIGN(sum, buildReduce(builder, "sum", powers, {axis}));
  TUNE_ASSIGN(logarithm, buildMath(builder, "log", sum));
  return buildBinary(builder, "sub", shifted, logarithm);
}

Result<Value> buildTopIndices(GraphBuilder &builder, const Value &input,
                              int64_t axis, int64_t count, bool largest) {
  rt::Shape shape = input.shape;
  if (count < 0 || count > shape[axis])
    return makeError("cannot take the best ", count, " of ", shape[axis],
                     " values");
  shape[axis] = count;
  if (rt::elementCount(shape) == 0)
    return makeEmpty(rt::ElementType::I64, shape);
  rt::Attributes attributes = {{"k", Ints{count}}};
  if (!largest)
    attributes["largest"] = Ints{0};
  return buildAlong(builder, "top_k", input, axis, attributes);
}

Result<Value> buildCumSum(GraphBuilder &builder, const Value &input,
                          int64_t axis, bool exclusive, bool reverse) {
  if (input.size() == 0)
    return input;
  Ints before(input.shape.size(), 0), after = before;
  before[axis] = exclusive ? 1 : 0;
  after[axis] = -before[axis];
  TUNE_ASSIGN(ordered, reverse ? reverseAxis(builder, input, axis) : input);
  TUNE_ASSIGN(shifted, buildPad(builder, ordered, before, after));
  TUNE_ASSIGN(sums,
              builder.helper("cumsum", {&shifted}, {{"axis", Ints{axis}}}));
  return reverse ? reverseAxis(builder, sums, axis) : sums;
}

} // namespace tune::importer
