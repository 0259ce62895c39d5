//===- Activations.cpp - Activations and Softmax --------------------------===//

#include "OpTable.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tune::importer {
namespace {

Result<Value> buildUnary(Node &node, GraphBuilder &builder,
                         const std::string &activation,
                         const std::vector<float> &arguments = {}) {
  rt::Attributes attributes = {{"activation", activation}};
  if (!arguments.empty())
    attributes["activation_args"] = arguments;
  return builder.layer("unary", {&node.input(0)}, attributes);
}

Result<Value> buildClamp(Node &node, GraphBuilder &builder, float low,
                         float high) {
  const Value &input = node.input(0);
  // Sizes are clamped too, in the arithmetic for "same" padding.
  if (!input.isComputed() && input.type == rt::ElementType::F32 && low <= high)
    return mapFloats(input, [&](float x) { return std::clamp(x, low, high); });
  return buildUnary(node, builder, "clamp", {low, high});
}

Result<Value> importRelu(Node &node, GraphBuilder &builder) {
  return buildClamp(node, builder, 0, INFINITY);
}

Result<Value> importClip(Node &node, GraphBuilder &builder) {
  auto bound = [&](std::string_view name, size_t index, float fallback) {
    return node.opset < 11 ? node.real(name, fallback)
                           : node.floatInput(index, fallback);
  };
  Result<float> low = bound("min", 1, -INFINITY);
  Result<float> high = bound("max", 2, INFINITY);
  TUNE_TRY(low);
  TUNE_TRY(high);
  // Where the bounds cross, the upper one wins.
  return buildClamp(node, builder, std::min(*low, *high), *high);
}

Result<Value> importHardSigmoid(Node &node, GraphBuilder &builder) {
  return buildUnary(node, builder, "hard_sigmoid",
                    {node.real("alpha", 0.2F), node.real("beta", 0.5F)});
}

Result<Value> importHardSwish(Node &node, GraphBuilder &builder) {
  return buildUnary(node, builder, "hard_swish");
}

Result<Value> importSigmoid(Node &node, GraphBuilder &builder) {
  return buildUnary(node, builder, "sigmoid");
}

/// Before opset 13, Softmax runs over all axes from `axis` on, taken as one.
Result<Value> buildFlatSoftmax(GraphBuilder &builder, const Value &input,
                               int64_t axis) {
  rt::Shape flat(input.shape.begin(), input.shape.begin() + axis);
  flat.push_back(rt::elementCount(std::span(input.shape).subspan(axis)));
  Result<Value> rows = builder.reshape(input, flat);
  TUNE_TRY(rows);
  Result<Value> result = builder.layer("softmax", {&*rows});
  TUNE_TRY(result);
  return builder.reshape(*result, input.shape);
}

Result<Value> importSoftmax(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  Result<int64_t> axis = normalizeAxis(
      node.integer("axis", node.opset < 13 ? 1 : -1), input.shape.size());
  TUNE_TRY(axis);
  if (node.opset < 13)
    return buildFlatSoftmax(builder, input, *axis);

  // Rotating, unlike swapping, cancels a conv's transpose when the axis is 1.
  Ints toLast(input.shape.size());
  std::iota(toLast.begin(), toLast.end(), 0);
  Ints back = toLast;
  std::rotate(toLast.begin() + *axis, toLast.begin() + *axis + 1, toLast.end());
  std::rotate(back.begin() + *axis, back.end() - 1, back.end());
  Result<Value> rows = builder.transpose(input, toLast);
  TUNE_TRY(rows);
  Result<Value> result = builder.layer("softmax", {&*rows});
  TUNE_TRY(result);
  return builder.transpose(*result, back);
}

} // namespace

void addActivationOps(OpTable &table) {
  table["Clip"] = {1, importClip};
  table["HardSigmoid"] = {1, importHardSigmoid};
  table["HardSwish"] = {1, importHardSwish, 14};
  table["Relu"] = {1, importRelu};
  table["Sigmoid"] = {1, importSigmoid};
  table["Softmax"] = {1, importSoftmax};
}

} // namespace tune::importer
