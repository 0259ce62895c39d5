//===- Products.cpp - Ops that sum products -------------------------------===//
//
// Runtimes fuse a node into an int8 kernel if DequantizeLinear feeds it and
// QuantizeLinear follows at once. A residual or a curved activation stands in
// between, since rounding before it would add an error that the plan lacks.
//
//===----------------------------------------------------------------------===//

#include "Exporter.h"

namespace tune::exporter {
namespace {

enum WeightedOperand { Input, Weights, Bias, Residual };

/// Whether the bias is one that Conv and Gemm take. ONNX cannot dequantize i64,
/// and runtimes would squeeze a float bias of those nodes into i32.
bool hasInnerBias(const Exporter &e) {
  return e.has(Bias) && e.operand(Bias).type != rt::ElementType::I64;
}

ValueId readWideBias(Exporter &e, rt::Shape shape) {
  double inputScale = e.operand(Input).quantization.scale();
  std::vector<float> values;
  for (int64_t steps : e.operand(Bias).values<int64_t>())
    values.push_back(static_cast<float>(
        static_cast<double>(steps) * inputScale *
        e.operand(Weights).quantization.scale(std::ssize(values))));
  return e.out.floats(std::move(shape), std::move(values));
}

ValueId readBias(Exporter &e) {
  if (!hasInnerBias(e))
    return readWideBias(e, e.operand(Bias).shape);
  if (e.operand(Bias).type == rt::ElementType::F32)
    return e.read(Bias);
  rt::Quantization parameters{e.operand(Weights).quantization.scales};
  for (float &scale : parameters.scales)
    scale *= e.operand(Input).quantization.scale();
  return e.dequantize(e.out.constant(e.operand(Bias)), rt::ElementType::I32,
                      parameters);
}

/// Rounds a sum at once, if that gives the layer's own result.
ValueId roundEarly(Exporter &e, ValueId sum) {
  if (e.has(Residual) || !activationCommutesWithRounding(e))
    return sum;
  e.out.suggestName(sum, e.layer().name);
  return e.round(sum, e.result());
}

Placed finishSum(Exporter &e, ValueId sum, const Permutation &layout) {
  if (e.has(Residual))
    sum = e.out.add("Add", {sum, e.read(Residual, layout)});
  sum = activate(e, sum);
  if (std::span<const float> factors = e.layer().op.outputFactors();
      !factors.empty()) {
    rt::Shape shape(layout.size(), 1);
    shape.back() = std::ssize(factors);
    sum =
        e.out.add("Mul", {sum, e.out.floats(permute(shape, layout),
                                            {factors.begin(), factors.end()})});
  }
  return {sum, layout};
}

/// The first operand after the layer's input transform.
ValueId readInput(Exporter &e, const Permutation &layout) {
  const InputTransform transform = e.layer().op.inputTransform();
  if (!transform)
    return e.read(Input, layout);
  const rt::Shape &shape = e.operand(Input).shape;
  ValueId rows = e.out.add(
      "Mul", {e.read(Input), e.out.floats({shape.back()}, transform.factors)});
  rows =
      e.out.add("Add", {rows, e.out.floats({shape.back()}, transform.offsets)});
  if (const int64_t size = transform.rotation; size > 1) {
    std::vector<float> hadamard(size * size);
    for (int64_t i = 0; i < size; ++i)
      hadamard[i * size + i] = 1;
    transform.rotate(hadamard);
    rows = e.out.reshape(rows, {e.operand(Input).size() / size, size});
    rows = e.out.reshape(
        e.out.add("MatMul", {rows, e.out.floats({size, size}, hadamard)}),
        shape);
  }
  return layout == plainLayout(shape.size())
             ? rows
             : e.out.add("Transpose", {rows}, {{"perm", layout}});
}

Placed translate(Exporter &e, const op::Conv &op) {
  std::vector<ValueId> operands = {readInput(e, toChannelsFirst),
                                   e.read(Weights, toChannelsFirst)};
  if (hasInnerBias(e))
    operands.push_back(readBias(e));
  const rt::Shape &kernel = e.operand(Weights).shape;
  ValueId sum = e.out.add("Conv", operands,
                          {{"kernel_shape", Ints{kernel[1], kernel[2]}},
                           {"strides", op.strides},
                           {"dilations", op.dilations},
                           {"pads", op.pads},
                           {"group", op.groups}});
  if (e.has(Bias) && !hasInnerBias(e))
    sum = e.out.add("Add", {sum, readWideBias(e, {kernel[0], 1, 1})});
  return finishSum(e, roundEarly(e, sum), toChannelsFirst);
}

/// Only Gemm takes an integer bias, and it takes only matrices.
ValueId gemm(Exporter &e) {
  const rt::Tensor &input = e.operand(Input);
  int64_t depth = input.shape.back();
  bool isMatrix = input.shape.size() == 2;
  ValueId rows = e.read(Input);
  if (!isMatrix)
    rows = e.round(e.out.reshape(rows, {input.size() / depth, depth}), input);
  ValueId sum = e.out.add("Gemm", {rows, e.read(Weights), readBias(e)},
                          {{"transB", int64_t{1}}});
  sum = roundEarly(e, sum);
  return isMatrix ? sum : roundEarly(e, e.out.reshape(sum, e.result().shape));
}

Placed translate(Exporter &e, const op::MatMul &) {
  Permutation layout = plainLayout(e.result().shape.size());
  if (e.has(Bias) && e.operand(Bias).type == rt::ElementType::I32)
    return finishSum(e, gemm(e), layout);
  ValueId sum =
      e.out.add("MatMul", {readInput(e, layout), e.read(Weights, {1, 0})});
  if (e.has(Bias))
    sum = e.out.add("Add", {sum, readBias(e)});
  return finishSum(e, roundEarly(e, sum), layout);
}

/// expandForExport() has replaced it.
Placed translate(Exporter &,
                 const rt::OneOf<op::CachedAttention, op::Recurrent> auto &) {
  __builtin_unreachable();
}

Placed translate(Exporter &e, const op::BatchMatMul &) {
  Permutation layout = plainLayout(e.result().shape.size());
  Permutation swapped = layout;
  std::iter_swap(swapped.end() - 2, swapped.end() - 1);
  return {e.out.add("MatMul", {e.read(0), e.read(1, swapped)}), layout};
}

Placed translate(Exporter &e, const op::Attention &op) {
  int64_t heads = op.heads;
  auto splitHeads = [&](size_t operand, const Ints &order) {
    const rt::Tensor &tensor = e.operand(operand);
    const rt::Shape &shape = tensor.shape;
    ValueId split =
        e.round(e.out.reshape(e.read(operand),
                              {shape[0], shape[1], heads, shape[2] / heads}),
                tensor);
    return e.round(e.out.add("Transpose", {split}, {{"perm", order}}), tensor);
  };
  const Ints headsFirst = {0, 2, 1, 3};
  ValueId scores = e.out.add(
      "MatMul", {splitHeads(0, headsFirst), splitHeads(1, {0, 2, 3, 1})});
  float scale = op.scale;
  scores = e.out.add("Mul", {scores, e.out.scalar(scale)});
  if (e.has(3))
    scores = e.out.add("Add", {scores, e.read(3)});
  ValueId weights = e.out.add("Softmax", {scores}, {{"axis", int64_t{-1}}});
  ValueId mixed = e.out.add("MatMul", {weights, splitHeads(2, headsFirst)});
  mixed = e.out.add("Transpose", {mixed}, {{"perm", headsFirst}});
  return {e.out.reshape(mixed, e.result().shape), plainLayout(3)};
}

} // namespace

Placed translateProducts(Exporter &e) {
  return e.layer().op.visitIn<OpFamily::Products, Placed>(
      [&](const auto &op) { return translate(e, op); });
}

} // namespace tune::exporter
