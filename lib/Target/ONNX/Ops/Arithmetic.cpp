//===- Arithmetic.cpp - Elementwise arithmetic and means ------------------===//

#include "OpTable.h"

#include "tune/Dialect/Tune/Layout.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tune::importer {
namespace {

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
  return shape;
}

Value broadcastConstant(const Value &value, const rt::Shape &shape) {
  rt::Shape own = withRank(value.shape, shape.size());
  Ints strides = rowMajorStrides(own);
  for (size_t axis = 0; axis < own.size(); ++axis)
    if (own[axis] == 1)
      strides[axis] = 0;
  return {copyStrided(value, shape, strides)};
}

template <typename T>
T apply(const std::string &kind, T lhs, T rhs) {
  if (kind == "add")
    return lhs + rhs;
  if (kind == "sub")
    return lhs - rhs;
  return kind == "mul" ? lhs * rhs : lhs / rhs;
}

/// Wraps around, and divides towards zero. `rhs` is no zero divisor.
int64_t applyToIntegers(const std::string &kind, int64_t lhs, int64_t rhs) {
  if (kind != "div")
    return apply<uint64_t>(kind, lhs, rhs);
  return rhs == -1 ? 0 - static_cast<uint64_t>(lhs) : lhs / rhs;
}

Result<Value> foldBinary(const std::string &kind, const Value &lhs,
                         const Value &rhs, const rt::Shape &shape) {
  TUNE_TRY(checkFoldedShape(shape));
  Value left = broadcastConstant(lhs, shape);
  Value right = broadcastConstant(rhs, shape);
  if (lhs.type == rt::ElementType::F32) {
    std::vector<float> result(left.size());
    std::ranges::transform(left.values<float>(), right.values<float>(),
                           result.begin(),
                           [&](float a, float b) { return apply(kind, a, b); });
    return makeFloats(shape, std::move(result));
  }
  Ints result = toInts(left);
  Ints operands = toInts(right);
  if (kind == "div" && std::ranges::count(operands, 0) > 0)
    return makeError("an integer is divided by zero");
  std::ranges::transform(
      result, operands, result.begin(),
      [&](int64_t a, int64_t b) { return applyToIntegers(kind, a, b); });
  return makeInts(lhs.type, shape, result);
}

Result<Value> importBinary(Node &node, GraphBuilder &builder,
                           const std::string &kind) {
  return buildBinary(builder, kind, node.input(0), node.input(1),
                     /*isLast=*/true);
}

Result<Value> importBatchNormalization(Node &node, GraphBuilder &builder) {
  node.ignore("momentum");
  if (node.outputCount > 1 || (node.opset >= 14 && node.flag("training_mode")))
    return makeError(
        "the node is in training mode; export the model for inference");
  if (node.opset < 9 && !node.flag("spatial", true))
    return makeError("'spatial' is 0, expected 1");
  const Value &input = node.input(0);
  if (input.shape.size() < 2)
    return makeError("the input has rank ", input.shape.size(),
                     ", expected at least 2");
  int64_t channels = input.shape[1];

  std::vector<Value> parameters;
  for (size_t index = 1; index <= 4; ++index) {
    Result<Value> parameter = node.floatsInput(index);
    TUNE_TRY(parameter);
    if (parameter->shape != rt::Shape{channels})
      return makeError("'", parameter->name, "' has shape ",
                       rt::formatShape(parameter->shape), ", expected ",
                       channels);
    parameters.push_back(*parameter);
  }
  double epsilon = node.real("epsilon", 1e-5F);
  std::vector<float> scales, shifts;
  for (int64_t channel = 0; channel < channels; ++channel) {
    enum { Gamma, Beta, Mean, Variance };
    auto at = [&](int which) {
      return parameters[which].values<float>()[channel];
    };
    double scale = at(Gamma) / std::sqrt(at(Variance) + epsilon);
    scales.push_back(static_cast<float>(scale));
    shifts.push_back(static_cast<float>(at(Beta) - at(Mean) * scale));
  }

  rt::Shape shape(input.shape.size(), 1);
  shape[1] = channels;
  Result<Value> scaled = buildBinary(
      builder, "mul", input, makeFloats(shape, scales), /*isLast=*/false);
  TUNE_TRY(scaled);
  return buildBinary(builder, "add", *scaled, makeFloats(shape, shifts),
                     /*isLast=*/true);
}

Ints axesFrom(size_t first, size_t rank) {
  Ints axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Result<Value> buildMean(GraphBuilder &builder, const Value &input,
                        const Ints &axes) {
  if (axes.empty())
    return builder.rename(input, input.shape);
  return builder.layer("reduce", {&input}, {{"kind", "mean"}, {"axes", axes}});
}

Result<Value> importGlobalAveragePool(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  if (input.shape.size() < 3)
    return makeError("the input has rank ", input.shape.size(),
                     ", expected at least 3");
  return buildMean(builder, input, axesFrom(2, input.shape.size()));
}

Result<Value> importReduceMean(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  auto listed = node.movedInts("axes", 1, 18);
  TUNE_TRY(listed);
  Result<Ints> axes =
      normalizeAxes(listed->value_or(Ints()), input.shape.size());
  TUNE_TRY(axes);
  bool emptyMeansNone = node.opset >= 18 && node.flag("noop_with_empty_axes");
  if (axes->empty() && !emptyMeansNone)
    *axes = axesFrom(0, input.shape.size());

  Result<Value> mean = buildMean(builder, input, *axes);
  if (node.flag("keepdims", true) || !mean)
    return mean;
  rt::Shape shape;
  for (int64_t axis = 0; axis < std::ssize(input.shape); ++axis)
    if (!std::ranges::binary_search(*axes, axis))
      shape.push_back(input.shape[axis]);
  return builder.reshape(*mean, shape);
}

} // namespace

Result<Value> expandConstant(const Value &value, const rt::Shape &shape) {
  Result<rt::Shape> expanded = broadcastShapes(value.shape, shape);
  TUNE_TRY(expanded);
  TUNE_TRY(checkFoldedShape(*expanded));
  return broadcastConstant(value, *expanded);
}

Result<Value> buildBinary(GraphBuilder &builder, const std::string &kind,
                          const Value &lhs, const Value &rhs, bool isLast) {
  if (lhs.type != rhs.type)
    return makeError("the inputs have types ", rt::toString(lhs.type), " and ",
                     rt::toString(rhs.type), ", expected the same");
  Result<rt::Shape> shape = broadcastShapes(lhs.shape, rhs.shape);
  TUNE_TRY(shape);
  if (!lhs.isComputed() && !rhs.isComputed())
    return foldBinary(kind, lhs, rhs, *shape);

  Result<Value> left = builder.reshape(lhs, withRank(lhs.shape, shape->size()));
  TUNE_TRY(left);
  Result<Value> right =
      builder.reshape(rhs, withRank(rhs.shape, shape->size()));
  TUNE_TRY(right);
  if (isLast)
    return builder.layer("binary", {&*left, &*right}, {{"kind", kind}});
  return builder.helper("binary", {&*left, &*right}, {{"kind", kind}});
}

void addArithmeticOps(OpTable &table) {
  table["Add"] = {
      2, [](Node &n, GraphBuilder &b) { return importBinary(n, b, "add"); }};
  table["Sub"] = {
      2, [](Node &n, GraphBuilder &b) { return importBinary(n, b, "sub"); }};
  table["Mul"] = {
      2, [](Node &n, GraphBuilder &b) { return importBinary(n, b, "mul"); }};
  table["Div"] = {
      2, [](Node &n, GraphBuilder &b) { return importBinary(n, b, "div"); }};
  table["BatchNormalization"] = {5, importBatchNormalization};
  table["GlobalAveragePool"] = {1, importGlobalAveragePool};
  table["ReduceMean"] = {1, importReduceMean};
}

} // namespace tune::importer
