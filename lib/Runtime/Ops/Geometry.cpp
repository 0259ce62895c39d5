//===- Geometry.cpp - The sizes that windows and attention work on --------===//

#include "Ops/Rules.h"

#include <algorithm>

namespace tune::rt {
namespace {

using Integers = std::vector<int64_t>;

Result<Window> readWindow(const Shape &input, int64_t tapsY, int64_t tapsX,
                          const Integers &strides, const Integers &dilations,
                          const Integers &pads) {
  TUNE_TRY(checkList("strides", strides, 2, 1));
  TUNE_TRY(checkList("dilations", dilations, 2, 1));
  TUNE_TRY(checkList("pads", pads, 4, 0));

  Window window;
  window.batch = input[0];
  window.inputChannels = window.outputChannels = input[3];
  Shape padded = input;
  for (int i : {0, 1}) {
    WindowAxis &axis = i == 0 ? window.y : window.x;
    axis.input = input[i + 1];
    axis.taps = i == 0 ? tapsY : tapsX;
    axis.dilation = axis.taps == 1 ? 1 : dilations[i];
    axis.padBefore = pads[i];
    axis.padAfter = pads[i + 2];
    int64_t size = padded[i + 1] += axis.padBefore + axis.padAfter;
    if (axis.span() > size)
      return makeError("the window spans ", axis.span(),
                       " positions, but the padded input has ", size);
    // A longer stride reads the same, and would inflate buffer sizes.
    axis.stride = std::min(strides[i], size);
    axis.output = (size - axis.span()) / axis.stride + 1;
  }
  if (!isValidShape(padded))
    return makeError("the padded input ", formatShape(padded), " is too large");
  return window;
}

Status expectImage(const Shape &shape, std::string_view what) {
  if (shape.size() != 4)
    return makeError(what, " has rank ", shape.size(), ", expected 4");
  return {};
}

} // namespace

Attention attentionOf(const Graph &graph, const Layer &layer) {
  auto shape = [&](size_t i) { return graph.tensors[layer.inputs[i]].shape; };
  if (const auto *cached = layer.op.getIf<op::CachedAttention>()) {
    const int64_t keySize = shape(0)[2] / cached->heads,
                  keyHeads = shape(1)[2] / keySize,
                  past = layer.inputs[4] == noTensor ? 0 : shape(4)[2];
    return {shape(0)[0],        cached->heads, shape(0)[1],
            past + shape(1)[1], keySize,       shape(2)[2] / keyHeads,
            cached->scale,      keyHeads};
  }
  auto [heads, scale] = layer.op.as<op::Attention>();
  return {
      shape(0)[0],         heads, shape(0)[1], shape(1)[1], shape(0)[2] / heads,
      shape(2)[2] / heads, scale, heads};
}

Result<Window> readConvWindow(const op::Conv &conv, const Shape &input,
                              const Shape &weights) {
  TUNE_TRY(expectImage(input, "the input"));
  TUNE_TRY(expectImage(weights, "the weight tensor"));
  TUNE_TRY(checkRange("groups", conv.groups, 1, maxElements));
  if (weights[3] * conv.groups != input[3])
    return makeError("the input has ", input[3], " channels, but the weights ",
                     "expect ", weights[3] * conv.groups);
  if (weights[0] % conv.groups != 0)
    return makeError(weights[0], " output channels do not divide into ",
                     conv.groups, " groups");
  auto window = readWindow(input, weights[1], weights[2], conv.strides,
                           conv.dilations, conv.pads);
  TUNE_TRY(window);
  window->groups = conv.groups;
  window->outputChannels = weights[0];
  return window;
}

Window weightedWindow(const Graph &graph, const Layer &layer) {
  const Tensor &input = graph.tensors[layer.inputs[0]];
  const Shape &weights = graph.tensors[layer.inputs[1]].shape;
  if (const auto *conv = layer.op.getIf<op::Conv>())
    return *readConvWindow(*conv, input.shape, weights);
  Window window;
  window.inputChannels = input.shape.back();
  window.y.input = window.y.output = input.size() / window.inputChannels;
  window.outputChannels = weights[0];
  return window;
}

int64_t Pool::divisor(int64_t row, int64_t column) const {
  auto counted = [&](const WindowAxis &axis, int64_t position, int i) {
    int64_t start = axis.start(position);
    return std::min(start + axis.taps, axis.input + countedPads[i + 2]) -
           std::max(start, -countedPads[i]);
  };
  return counted(window.y, row, 0) * counted(window.x, column, 1);
}

Result<Pool> readPool(const op::Pool &op, const Shape &input) {
  TUNE_TRY(expectImage(input, "the input"));
  TUNE_TRY(checkList("window", op.window, 2, 1));
  TUNE_TRY(checkList("counted_pads", op.countedPads, 4, 0));
  auto window = readWindow(input, op.window[0], op.window[1], op.strides,
                           {1, 1}, op.pads);
  TUNE_TRY(window);

  Pool pool{*window, op.kind == PoolKind::Max};
  std::ranges::copy(op.countedPads, pool.countedPads);
  for (int i : {0, 1}) {
    const WindowAxis &axis = i == 0 ? window->y : window->x;
    if (axis.padBefore >= axis.taps ||
        axis.start(axis.output - 1) >= axis.input)
      return makeError("a window lies wholly in the padding");
    if (pool.countedPads[i] > axis.padBefore ||
        pool.countedPads[i + 2] > axis.padAfter)
      return makeError("'counted_pads' exceeds 'pads'");
  }
  return pool;
}

} // namespace tune::rt
