//===- Products.cpp - Ops that sum products -------------------------------===//

#include "Exporter.h"

#include "tune/Dialect/Tune/Layout.h"

namespace tune::tflite {
namespace {

enum WeightedOperand { Input, Weights, Bias, Residual };

/// Kernels want one even where it is zero, and with its scales.
Value readBias(Exporter &e) {
  const rt::Tensor &weights = e.operand(Weights);
  const int64_t channels = weights.shape[0];
  rt::Tensor bias =
      e.has(Bias) ? e.operand(Bias)
                  : rt::Tensor{"",
                               infoOf(e.layer().precision).bias,
                               {channels},
                               {},
                               rt::ownData(std::vector<int64_t>(channels))};
  if (e.has(Bias) && !bias.isConstant())
    return e.read(Bias);
  if (e.isQuantized()) {
    bias.quantization = {weights.quantization.scales};
    for (float &scale : bias.quantization.scales)
      scale *= e.operand(Input).quantization.scale();
  }
  return e.define(std::move(bias));
}

Fused findFusedInSum(const Exporter &e) {
  return e.has(Residual) ? Fused::NONE : findFused(e);
}

Value finishSum(Exporter &e, Value sum) {
  const Fused fused = findFused(e);
  if (e.has(Residual))
    sum = e.binary(Code::ADD, sum, e.read(Residual), fused);
  sum = activate(e, sum, fused);
  const std::span<const float> factors = e.layer().op.outputFactors();
  return factors.empty() ? sum
                         : e.binary(Code::MUL, sum,
                                    e.floats({factors.begin(), factors.end()},
                                             {std::ssize(factors)}));
}

/// Part `index` of `count` along the first axis of weights or a bias.
Value takeGroup(Exporter &e, Value whole, int64_t index, int64_t count) {
  if (count == 1)
    return whole;
  rt::Tensor part = e[whole];
  const int64_t channels = part.shape[0] /= count;
  if (!part.isConstant()) {
    Ints starts(part.shape.size());
    starts[0] = index * channels;
    return e.slice(whole, starts, part.shape);
  }
  part = copyStrided(e[whole], part.shape, rowMajorStrides(part.shape),
                     index * part.size());
  if (std::vector<float> &scales = part.quantization.scales; scales.size() > 1)
    scales = {scales.begin() + index * channels,
              scales.begin() + (index + 1) * channels};
  return e.define(std::move(part));
}

Value translate(Exporter &e, const op::Conv &op) {
  const rt::Shape &kernel = e.operand(Weights).shape,
                  &image = e.operand(Input).shape;
  rt::Tensor result = e.result();
  const Ints extents = {(kernel[1] - 1) * op.dilations[0] + 1,
                        (kernel[2] - 1) * op.dilations[1] + 1};
  const Ints pads = tuning::findReachedPads(image, result.shape, extents,
                                            op.strides, op.pads);
  const bool isSame = pads == tuning::findSamePads(image, extents, op.strides);
  const schema::Padding padding =
      isSame ? schema::Padding::SAME : schema::Padding::VALID;
  const Value input = isSame ? e.read(Input)
                             : e.pad(e.read(Input), {0, pads[0], pads[1], 0},
                                     {0, pads[2], pads[3], 0});
  const auto [down, across, rowGap, columnGap] = std::array{
      static_cast<int32_t>(op.strides[0]), static_cast<int32_t>(op.strides[1]),
      static_cast<int32_t>(op.dilations[0]),
      static_cast<int32_t>(op.dilations[1])};
  const Value weights = e.read(Weights), bias = readBias(e);
  const Fused fused = findFusedInSum(e);

  if (op.groups > 1 && kernel[3] == 1) {
    const Permutation outputsLast = {3, 1, 2, 0};
    const Value turned =
        e[weights].isConstant()
            ? e.define(transposeConstant(e[weights], outputsLast))
            : e.transpose(weights, outputsLast);
    // XNNPACK leaves out a conv whose only scale has another axis than 0.
    if (e[turned].quantization.scales.size() > 1)
      e.graph.scaleAxes[turned] = 3;
    return finishSum(
        e, e.add(Code::DEPTHWISE_CONV_2D, {input, turned, bias}, result,
                 {schema::CreateDepthwiseConv2DOptions, padding, across, down,
                  static_cast<int32_t>(kernel[0] / op.groups), fused, columnGap,
                  rowGap},
                 /*version=*/e.isQuantized() ? 3 : 2));
  }
  // ONE has no groups.
  const int64_t count = e.target == tuning::ExportTarget::One ? op.groups : 1;
  rt::Shape window = e[input].shape;
  window[3] /= count;
  result.shape[3] /= count;
  std::vector<Value> parts(count);
  for (int64_t i = 0; i < count; ++i)
    parts[i] =
        e.add(Code::CONV_2D,
              {e.slice(input, {0, 0, 0, i * window[3]}, window),
               takeGroup(e, weights, i, count), takeGroup(e, bias, i, count)},
              result,
              {schema::CreateConv2DOptions, padding, across, down, fused,
               columnGap, rowGap},
              /*version=*/op.groups > count ? 6
              : e.isQuantized()             ? 3
                                            : 1);
  return finishSum(e, e.concatenate(parts, 3));
}

Value translate(Exporter &e, const op::MatMul &) {
  const rt::Shape &kernel = e.operand(Weights).shape;
  const int64_t rows = e.operand(Input).size() / kernel[1];
  rt::Tensor matrix = e.result();
  matrix.shape = {rows, kernel[0]};
  const bool isDynamic = infoOf(e.layer().precision).scalesRows();
  const size_t scales = e.operand(Weights).quantization.scales.size();
  // onert's FULLY_CONNECTED would take the first scale for every channel.
  if (scales > 1 && e.restate(e.operand(Weights)).type == rt::ElementType::U8) {
    matrix.shape = {1, 1, rows, kernel[0]};
    const Value row = e.reshape(e.read(Input), {1, 1, rows, kernel[1]});
    const Value filters =
        e.reshape(e.read(Weights), {kernel[0], 1, 1, kernel[1]});
    const Value sum =
        e.add(Code::CONV_2D, {row, filters, readBias(e)}, matrix,
              {schema::CreateConv2DOptions, schema::Padding::VALID, 1, 1,
               findFusedInSum(e), 1, 1});
    return finishSum(e, e.reshape(sum, e.result().shape));
  }
  const Value sum =
      e.add(Code::FULLY_CONNECTED,
            {e.reshape(e.read(Input), {rows, kernel[1]}), e.read(Weights),
             readBias(e)},
            matrix,
            {schema::CreateFullyConnectedOptions, findFusedInSum(e),
             /*weights_format=*/0,
             /*keep_num_dims=*/false, /*asymmetric_quantize_inputs=*/isDynamic,
             /*quant_spec=*/0},
            /*version=*/scales > 1 ? 12
            : isDynamic            ? 9
            : scales == 1          ? 4
                                   : 1);
  return finishSum(e, e.reshape(sum, e.result().shape));
}

/// translateLayer() has refused it.
Value translate(Exporter &,
                const rt::OneOf<op::CachedAttention, op::Recurrent> auto &) {
  __builtin_unreachable();
}

Value multiply(Exporter &e, Value lhs, Value rhs, bool turnsRhs,
               const rt::Tensor &format) {
  return e.add(Code::BATCH_MATMUL, {lhs, rhs}, format,
               {schema::CreateBatchMatMulOptions, false, turnsRhs});
}

Value translate(Exporter &e, const op::BatchMatMul &) {
  if (const size_t rank = e.result().shape.size(); rank > 5)
    return e.refuse(concat("with ", rank, " axes"));
  return multiply(e, e.read(0), e.read(1), /*turnsRhs=*/true, e.result());
}

Value translate(Exporter &e, const op::Attention &op) {
  const Ints headsFirst = {0, 2, 1, 3};
  auto splitHeads = [&](Value value) {
    const rt::Shape shape = e[value].shape;
    return e.transpose(
        e.reshape(value, {shape[0], shape[1], op.heads, shape[2] / op.heads}),
        headsFirst);
  };
  const Value query = splitHeads(e.read(0)), key = splitHeads(e.read(1)),
              value = splitHeads(e.read(2));
  rt::Shape shape = e[query].shape;
  shape[3] = e[key].shape[2];
  Value scores = e.withScalar(
      Code::MUL,
      multiply(e, query, key, /*turnsRhs=*/true, e.like(query, shape)),
      op.scale);
  constexpr size_t mask = 3;
  constexpr float lowest = std::numeric_limits<float>::lowest();
  if (e.has(mask))
    scores = e.binary(Code::ADD, scores,
                      e.withScalar(Code::MAXIMUM, e.read(mask), lowest));
  const Value shares =
      e.unary(Code::SOFTMAX, scores, {schema::CreateSoftmaxOptions, 1});
  shape[3] = e[value].shape[3];
  Value mixed =
      multiply(e, shares, value, /*turnsRhs=*/false, e.like(query, shape));
  if (e.has(mask)) {
    // A query whose mask is -inf throughout gives zeros.
    const Value all = e.read(mask);
    const Value most = e[all].shape.empty()
                           ? all
                           : e.reduce(Code::REDUCE_MAX, all,
                                      {std::ssize(e[all].shape) - 1}, e[all]);
    mixed = e.binary(
        Code::MUL, mixed,
        e.cast(e.compare(Code::GREATER_EQUAL, most, e.scalar(lowest, most)),
               rt::ElementType::F32));
  }
  return e.reshape(e.transpose(mixed, headsFirst), e.result().shape);
}

} // namespace

Value translateProducts(Exporter &e) {
  return e.layer().op.visitIn<OpFamily::Products, Value>(
      [&](const auto &op) { return translate(e, op); });
}

} // namespace tune::tflite
