//===- Windows.cpp - Convs and pools --------------------------------------===//

#include "OpTable.h"

#include "tune/Target/Import/Window.h"

namespace tune::tflite {
namespace {

using namespace importer;

/// The padding, if any, with which a conv over `size` positions gives one
/// output for each stride. The odd position goes after.
Status setPads(WindowAxis &axis, schema::Padding padding, const Dim &size) {
  if (axis.taps < 1 || axis.stride < 1 || axis.dilation < 1 ||
      axis.span() > rt::maxElements)
    return makeError("a window has size ", axis.taps, ", stride ", axis.stride,
                     " and dilation ", axis.dilation,
                     ", expected positive numbers and a span below 2^31");
  if (padding == schema::Padding::VALID)
    return {};
  if (padding != schema::Padding::SAME)
    return makeError("'padding' is ", spell(padding, schema::EnumNamePadding),
                     ", expected SAME or VALID");
  axis.padToSame(size);
  return {};
}

/// `taps` and `image` have a size for each axis of the window after their
/// first.
template <typename Options>
Result<Window> readWindow(const Options &options, const Shape &image,
                          const Shape &taps) {
  Window window = {{1, options.stride_h()}, {1, options.stride_w()}};
  if constexpr (requires { options.dilation_h_factor(); }) {
    window[0].dilation = options.dilation_h_factor();
    window[1].dilation = options.dilation_w_factor();
  }
  if constexpr (requires { options.stride_d(); })
    window.insert(window.begin(),
                  {1, options.stride_d(), options.dilation_d_factor()});
  for (size_t i = 0; i < window.size(); ++i) {
    window[i].taps = static_cast<int64_t>(taps[i + 1]);
    TUNE_TRY(setPads(window[i], options.padding(), image[i + 1]));
  }
  return window;
}

/// The weights are O x KH x KW x I/groups.
template <typename Options>
Term convolve(Operation &op, const Value &weights) {
  const auto &options = op.options<Options>();
  const Value &input = op.input(0);
  TUNE_TRY(expectRank(input, 4));
  TUNE_ASSIGN(window, readWindow(options, input.shape, weights.shape));
  if (input.shape[3] % weights.shape[3] != 0)
    return makeError("the input has ", input.shape[3],
                     " channels, expected a multiple of the weights' ",
                     weights.shape[3]);
  const op::Conv conv =
      makeConv(window[0], window[1], input.shape[3] / weights.shape[3]);
  TUNE_ASSIGN(bias, op.biasInput(2, 0, 1));
  if (weights.isComputed() || (bias && bias->isComputed()))
    return activate(op,
                    buildConv(op.builder, input, weights,
                              bias ? &*bias : nullptr, window,
                              input.shape[3] / weights.shape[3]),
                    options.fused_activation_function());
  return activate(
      op, op.builder.helper(conv, {&input, &weights, bias ? &*bias : nullptr}),
      options.fused_activation_function());
}

Term importConv(Operation &op) {
  TUNE_TRY(expectRank(op.input(1), 4));
  return convolve<schema::Conv2DOptions>(op, op.input(1));
}

Term importDepthwiseConv(Operation &op) {
  const Value &stored = op.input(1);
  TUNE_TRY(expectRank(stored, 4));
  if (stored.shape[0] != 1)
    return makeError("the weights have shape ", formatShape(stored.shape),
                     ", expected 1 along the first axis");
  TUNE_ASSIGN(weights, op.transpose(stored, {3, 1, 2, 0}));
  return convolve<schema::DepthwiseConv2DOptions>(op, weights);
}

Term importConv3d(Operation &op) {
  const auto &options = op.options<schema::Conv3DOptions>();
  TUNE_TRY(expectRank(op.input(0), 5));
  TUNE_TRY(expectRank(op.input(1), 5));
  TUNE_ASSIGN(weights, op.transpose(op.input(1), {4, 0, 1, 2, 3}));
  TUNE_ASSIGN(window, readWindow(options, op.input(0).shape, weights.shape));
  TUNE_ASSIGN(bias, op.biasInput(2, 0, 1));
  return activate(op,
                  buildConv(op.builder, op.input(0), weights,
                            bias ? &*bias : nullptr, window),
                  options.fused_activation_function());
}

/// The weights are O x taps x I. The pads are those of the conv that leads from
/// the output to the input.
template <typename Options>
Term convolveTransposed(Operation &op, const Value &weights) {
  const auto &options = op.options<Options>();
  const Value &input = op.input(2);
  TUNE_TRY(expectRank(input, weights.shape.size()));
  TUNE_ASSIGN(shape, op.sizesInput(0));
  if (shape.size() != input.shape.size() || !rt::isValidShape(shape.peek()) ||
      shape[0] != input.shape[0] || shape.back() != weights.shape[0])
    return makeError("the output's shape is given as ", formatInts(shape),
                     ", expected [", input.shape[0],
                     input.shape.size() == 5 ? ", depth" : "",
                     ", height, width, ", weights.shape[0], "]");
  TUNE_ASSIGN(window, readWindow(options, shape, weights.shape));
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis &axis = window[i];
    const Dim full = (input.shape[i + 1] - 1) * axis.stride + axis.span();
    TUNE_TRY(checkHostShape({full}));
    axis.padAfter = full - axis.padBefore - shape[i + 1];
  }
  TUNE_ASSIGN(bias, op.biasInput(3, 2, 1));
  return activate(op,
                  buildTransposedConv(op.builder, input, weights,
                                      bias ? &*bias : nullptr, window),
                  options.fused_activation_function());
}

Term importTransposedConv(Operation &op) {
  TUNE_TRY(expectRank(op.input(1), 4));
  return convolveTransposed<schema::TransposeConvOptions>(op, op.input(1));
}

Term importTransposedConv3d(Operation &op) {
  TUNE_TRY(expectRank(op.input(1), 5));
  TUNE_ASSIGN(weights, op.transpose(op.input(1), {3, 0, 1, 2, 4}));
  return convolveTransposed<schema::Conv3DOptions>(op, weights);
}

Term pool(Operation &op, PoolKind kind, bool ofSquares) {
  const auto &options = op.options<schema::Pool2DOptions>();
  const Value &input = op.input(0);
  TUNE_TRY(expectRank(input, 4));
  TUNE_ASSIGN(window,
              readWindow(options, input.shape,
                         {1, options.filter_height(), options.filter_width()}));
  TUNE_ASSIGN(source, ofSquares ? op.mul(input, input) : input);
  Term pooled = buildPool(op.builder, source, kind, window);
  return activate(op, ofSquares ? op.math(MathKind::Sqrt, pooled) : pooled,
                  options.fused_activation_function());
}

OpHandler pooling(PoolKind kind, bool ofSquares = false) {
  return {1, [=](Operation &op) { return pool(op, kind, ofSquares); }};
}

} // namespace

void addWindowOps(OpTable &table) {

  table[Opcode::AVERAGE_POOL_2D] = pooling(PoolKind::Average);
  table[Opcode::CONV_2D] = {2, importConv, "", 1, Hybrid::IgnoresZeroPoints};
  table[Opcode::CONV_3D] = {2, importConv3d, "", 1};
  table[Opcode::CONV_3D_TRANSPOSE] = {3, importTransposedConv3d,
                                      "Constant shape", 1};
  table[Opcode::DEPTHWISE_CONV_2D] = {2, importDepthwiseConv, "", 1,
                                      Hybrid::IgnoresZeroPoints};
  table[Opcode::L2_POOL_2D] = pooling(PoolKind::Average, /*ofSquares=*/true);
  table[Opcode::MAX_POOL_2D] = pooling(PoolKind::Max);
  table[Opcode::TRANSPOSE_CONV] = {3, importTransposedConv, "Constant shape", 1,
                                   Hybrid::IgnoresZeroPoints};
}

} // namespace tune::tflite
