//===- Reducing.cpp - Reductions, sums and best values --------------------===//

#include "OpTable.h"

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Reductions.h"

#include <cfloat>

namespace tune::importer {
namespace {

/// Reduces `axes` to size 1. With none, what it does besides still applies.
using Reducer = std::function<Result<Value>(GraphBuilder &, const Value &,
                                            const Ints &axes)>;

/// The axes were an attribute before `axesInputSince`.
OpHandler reduceOp(const Reducer &reduce, int64_t axesInputSince = 18,
                   std::string_view limits = "Constant axes") {
  auto import = [=](Node &node, GraphBuilder &builder) -> Result<Value> {
    const Value &input = node.input(0);
    TUNE_ASSIGN(listed, node.movedInts("axes", 1, axesInputSince));
    TUNE_ASSIGN(axes,
                normalizeAxes(listed.value_or(Shape()), input.shape.size()));
    bool emptyMeansNone =
        node.opset >= axesInputSince && node.flag("noop_with_empty_axes");
    if (axes.empty() && !emptyMeansNone)
      axes = countUp(std::ssize(input.shape));
    TUNE_ASSIGN(reduced, reduce(builder, input, axes));
    return node.flag("keepdims", true) ? reduced
                                       : dropAxes(builder, reduced, axes);
  };
  return {1, import, oldestOpset, limits, {{1, "axes"}}};
}

Reducer plain(ReduceKind kind) {
  return [=](GraphBuilder &builder, const Value &input, const Ints &axes) {
    return buildReduce(builder, kind, input, axes);
  };
}

Result<Value> reduceL1(GraphBuilder &builder, const Value &input,
                       const Ints &axes) {
  TUNE_ASSIGN(sizes, buildMath(builder, MathKind::Abs, input));
  return buildReduce(builder, ReduceKind::Sum, sizes, axes);
}

Result<Value> reduceSumSquare(GraphBuilder &builder, const Value &input,
                              const Ints &axes) {
  TUNE_ASSIGN(squares, buildBinary(builder, BinaryKind::Mul, input, input));
  return buildReduce(builder, ReduceKind::Sum, squares, axes);
}

Result<Value> reduceL2(GraphBuilder &builder, const Value &input,
                       const Ints &axes) {
  TUNE_ASSIGN(sum, reduceSumSquare(builder, input, axes));
  return buildMath(builder, MathKind::Sqrt, sum);
}

Result<Value> reduceLogSum(GraphBuilder &builder, const Value &input,
                           const Ints &axes) {
  TUNE_ASSIGN(sum, buildReduce(builder, ReduceKind::Sum, input, axes));
  return buildMath(builder, MathKind::Log, sum);
}

Result<Value> buildFinite(GraphBuilder &builder, const Value &input) {
  if (input.type != rt::ElementType::F64)
    return buildUnary(builder, ActivationKind::Clamp, input,
                      {-FLT_MAX, FLT_MAX});
  TUNE_ASSIGN(raised, buildBinary(builder, BinaryKind::Max, input, -DBL_MAX));
  return buildBinary(builder, BinaryKind::Min, raised, DBL_MAX);
}

Result<Value> reduceLogSumExp(GraphBuilder &builder, const Value &input,
                              const Ints &axes) {
  // Taking the peak out keeps the powers finite. Taking an infinite one out
  // would give NaN.
  TUNE_ASSIGN(peak, buildReduce(builder, ReduceKind::Max, input, axes));
  TUNE_ASSIGN(shift, buildFinite(builder, peak));
  TUNE_ASSIGN(shifted, buildBinary(builder, BinaryKind::Sub, input, shift));
  TUNE_ASSIGN(powers, buildMath(builder, MathKind::Exp, shifted));
  TUNE_ASSIGN(logarithm, reduceLogSum(builder, powers, axes));
  return buildBinary(builder, BinaryKind::Add, logarithm, shift);
}

template <bool Largest>
Result<Value> importArgBest(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_ASSIGN(axis, node.axis(0, input.shape.size()));
  bool lastWins = node.opset >= 12 && node.flag("select_last_index");
  TUNE_ASSIGN(ordered, lastWins ? reverseAxis(builder, input, axis) : input);
  TUNE_ASSIGN(found, buildTopIndices(builder, ordered, axis, 1, Largest));
  Value last = builder.addSizes({}, {input.shape[axis] - 1});
  TUNE_ASSIGN(indices, lastWins
                           ? buildBinary(builder, BinaryKind::Sub, last, found)
                           : found);
  return node.flag("keepdims", true) ? indices
                                     : dropAxes(builder, indices, {axis});
}

Result<Value> importTopK(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_ASSIGN(axis, node.axis(-1, input.shape.size()));
  TUNE_ASSIGN(count, node.opset < 10 ? Dim(node.integer("k", -1))
                     : node.isData(1, builder) && node.input(1).size().is(1)
                         ? builder.readElement(
                               node.input(1), 0,
                               std::min(input.shape[axis].peek(), usualGuess))
                         : node.sizeInput(1));
  bool largest = node.opset < 11 || node.flag("largest", true);
  if (node.opset >= 11)
    node.ignore("sorted"); // Where it is 0, any order is right.

  if (node.hasOutput(1))
    builder.setTarget(node.outputName(1));
  TUNE_ASSIGN(indices, buildTopIndices(builder, input, axis, count, largest));
  if (node.hasOutput(1))
    builder.claim(indices);
  node.setOutput(1, indices);
  if (!node.hasOutput(0))
    return indices;
  builder.setTarget(node.outputName(0));
  return buildGatherElements(builder, input, indices, axis);
}

Result<Value> importCumSum(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_ASSIGN(given, node.intInput(1));
  TUNE_ASSIGN(axis, normalizeAxis(given, input.shape.size()));
  return buildCumSum(builder, input, axis, node.flag("exclusive"),
                     node.flag("reverse"));
}

/// An inclusive scan in a logarithmic number of steps (Hillis and Steele). That
/// number fixes the axis.
Term scan(Composer &c, Term values, int64_t axis,
          const std::function<Term(const Term &, const Term &)> &combine) {
  if (!values || values->isEmpty())
    return values;
  const int64_t size = values->shape[axis];
  for (int64_t reach = 1; reach < size; reach *= 2)
    values = c.join({c.slice(values, axis, 0, reach),
                     combine(c.slice(values, axis, 0, size - reach),
                             c.slice(values, axis, reach, size - reach))},
                    axis);
  return values;
}

Term importCumProd(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_ASSIGN(given, node.intInput(1));
  TUNE_ASSIGN(axis, normalizeAxis(given, input.shape.size()));
  const bool reverse = node.flag("reverse"), exclusive = node.flag("exclusive");
  if (input.isEmpty())
    return input;
  Composer c(builder);
  Ints before(input.shape.size(), 0), after = before;
  before[axis] = exclusive ? 1 : 0;
  after[axis] = -before[axis];
  const Value one = makeScalar(input.type, 1);
  TUNE_ASSIGN(ordered, reverse ? reverseAxis(builder, input, axis) : input);
  TUNE_ASSIGN(
      products,
      scan(c,
           buildPad(builder, ordered, before, after, PadKind::Constant, &one),
           axis,
           [&](const Term &lhs, const Term &rhs) { return c.mul(lhs, rhs); }));
  return reverse ? reverseAxis(builder, products, axis) : products;
}

Term importLogCumSumExp(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_ASSIGN(axis, node.axis(0, input.shape.size()));
  Composer c(builder);
  return scan(c, input, axis, [&](const Term &lhs, const Term &rhs) -> Term {
    TUNE_ASSIGN(peak, c.binary(BinaryKind::Max, lhs, rhs));
    const Term shift = buildFinite(builder, peak);
    const Term sum = c.add(c.math(MathKind::Exp, c.sub(lhs, shift)),
                           c.math(MathKind::Exp, c.sub(rhs, shift)));
    return c.add(c.math(MathKind::Log, sum), shift);
  });
}

} // namespace

void addReducingOps(OpTable &table) {
  constexpr std::string_view floats = "Floats, constant axes";
  table["ArgMax"] = {1, importArgBest</*Largest=*/true>};
  table["ArgMin"] = {1, importArgBest</*Largest=*/false>};
  table["CumProd"] = {2,
                      importCumProd,
                      26,
                      "Constant axis, whose size it fixes",
                      {{1, "axis"}}};
  table["CumSum"] = {2, importCumSum, 11, "Constant axis", {{1, "axis"}}};
  table["LogCumSumExp"] = {1, importLogCumSumExp, 29,
                           "Fixes the size of its axis"};
  table["ReduceL1"] = reduceOp(reduceL1);
  table["ReduceL2"] = reduceOp(reduceL2, 18, floats);
  table["ReduceLogSum"] = reduceOp(reduceLogSum, 18, floats);
  table["ReduceLogSumExp"] = reduceOp(reduceLogSumExp, 18, floats);
  table["ReduceMax"] = reduceOp(plain(ReduceKind::Max));
  table["ReduceMean"] = reduceOp(plain(ReduceKind::Mean));
  table["ReduceMin"] = reduceOp(plain(ReduceKind::Min));
  table["ReduceProd"] = reduceOp(plain(ReduceKind::Product));
  table["ReduceSum"] = reduceOp(plain(ReduceKind::Sum), 13);
  table["ReduceSumSquare"] = reduceOp(reduceSumSquare);
  table["TopK"] = {1, importTopK, oldestOpset};
}

} // namespace tune::importer
