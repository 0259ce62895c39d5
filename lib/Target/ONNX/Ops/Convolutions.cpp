//===- Convolutions.cpp - Conv and ConvTranspose --------------------------===//

#include "OpTable.h"
#include "WindowAttributes.h"
#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Movement.h"

namespace tune::importer {
namespace {

Result<DeclaredWindow> readConvWindow(Node &node) {
  const Value &input = node.input(0), &weights = node.input(1);
  TUNE_TRY(expectWindowRank(input));

  TUNE_TRY(expectWindowRank(weights));
  if (weights.shape.size() != input.shape.size())
    return makeError("'", weights.name, "' has rank ", weights.shape.size(),
                     ", expected ", input.shape.size());
  const Shape taps(weights.shape.begin() + 2, weights.shape.end());
  if (const std::optional<Ints> declared = node.attribute<Ints>("kernel_shape");
      declared && Shape(*declared) != taps)
    return makeError("'kernel_shape' is ", formatInts(*declared),
                     ", but the weights have ", formatInts(taps));
  TUNE_ASSIGN(window, readWindow(node, taps.peek(), /*canDilate=*/true));
  for (size_t i = 0; i < taps.size(); ++i)
    window.axes[i].taps = taps[i];
  return window;
}

Result<Value> importConv(Node &node, GraphBuilder &builder) {
  Result<DeclaredWindow> window = readConvWindow(node);
  TUNE_TRY(window);
  window->resolvePads(node.input(0));
  Term input = moveChannelsLast(builder, node.input(0));
  Term weights = moveChannelsLast(builder, node.input(1));
  TUNE_TRY(input);
  TUNE_TRY(weights);
  return moveChannelsFirst(
      builder, buildConv(builder, *input, *weights, node.optionalInput(2),
                         window->axes, node.integer("group", 1)));
}

/// Turns `output_padding`, `output_shape` and `auto_pad` into pads.
Status resolveTransposedPads(Node &node, DeclaredWindow &window) {
  size_t rank = window.axes.size();
  Result<Ints> extras = readSizes(node, "output_padding", rank, 0);
  Result<Ints> sizes = readSizes(node, "output_shape", rank, 1);
  TUNE_TRY(extras);
  TUNE_TRY(sizes);
  bool isSized = node.attribute<Ints>("output_shape").has_value();
  for (size_t i = 0; i < rank; ++i) {
    WindowAxis &axis = window.axes[i];
    const Dim input = node.input(0).shape[i + 2];
    if (isSized || window.padsToSame()) {
      const Dim total = (input - 1) * axis.stride + axis.span() + (*extras)[i] -
                        (isSized ? Dim((*sizes)[i]) : input * axis.stride);
      // ONNX and ONNX Runtime disagree on the size of this output.
      if (total < 0 && !isSized)
        return makeError("'auto_pad' with a stride longer than the window is "
                         "not supported");
      axis.padBefore = std::max<int64_t>(
          0, (total + (window.autoPad != AutoPad::SameUpper)) / 2);
      axis.padAfter = total - axis.padBefore;
    }
    axis.padAfter -= (*extras)[i];
  }
  return {};
}

/// From I x O/groups x taps to O x taps x I/groups.
Term rearrangeWeights(Composer &c, const Value &weights, int64_t groups) {
  int64_t inputs = weights.shape[0], outputs = weights.shape[1];
  if (groups < 1 || inputs % groups != 0)
    return makeError(inputs, " input channels do not divide into ", groups,
                     " groups");
  Shape shape(weights.shape.begin() + 1, weights.shape.end());
  shape[0] *= groups;
  shape.push_back(inputs / groups);
  Term split = c.reshape(weights, {groups, inputs / groups, outputs,
                                   weights.size() / inputs / outputs});
  return c.reshape(c.transpose(split, {0, 2, 3, 1}), shape);
}

Result<Value> importConvTranspose(Node &node, GraphBuilder &builder) {
  Result<DeclaredWindow> window = readConvWindow(node);
  TUNE_TRY(window);
  TUNE_TRY(resolveTransposedPads(node, *window));
  Composer c(builder);
  int64_t groups = node.integer("group", 1);
  Term input = moveChannelsLast(builder, node.input(0));
  Term weights = rearrangeWeights(c, node.input(1), groups);
  TUNE_TRY(input);
  TUNE_TRY(weights);
  return moveChannelsFirst(builder,
                           buildTransposedConv(builder, *input, *weights,
                                               node.optionalInput(2),
                                               window->axes, groups));
}

/// A depthwise conv of the input behind the last samples of the run before.
Term importCausalConv(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0), &weights = node.input(1);
  if (input.shape.size() != 3 || weights.shape.size() != 3 ||
      weights.isEmpty() || weights.shape[0] != input.shape[1] ||
      weights.shape[1] != 1)
    return makeError("the input and the weights have shapes ",
                     formatShape(input.shape), " and ",
                     formatShape(weights.shape), ", expected BxCxL and Cx1xK");
  const int64_t dilation = node.opset < 29 ? 1 : node.integer("dilation", 1);
  if (dilation < 1 || dilation > rt::maxElements)
    return makeError("'dilation' is ", dilation, ", expected 1 to ",
                     rt::maxElements);
  const std::string activation =
      node.attribute<std::string>("activation").value_or("none");
  if (activation != "none" && activation != "silu" && activation != "swish")
    return makeError("'activation' is '", activation,
                     "', expected none, silu or swish");
  const Shape state = {input.shape[0], input.shape[1],
                       (weights.shape[2] - 1) * dilation};
  const Value *bias = node.optionalInput(2), *past = node.optionalInput(3);
  if (past && past->shape != state)
    return makeError("the state has shape ", formatShape(past->shape),
                     ", expected ", formatShape(state));

  Composer c(builder);
  TUNE_ASSIGN(joined,
              past ? buildConcat(builder, {*past, input}, 2)
                   : buildPad(builder, input, {0, 0, state[2]}, {0, 0, 0}));
  Term result = input;
  if (!input.isEmpty()) {
    TUNE_ASSIGN(samples, moveChannelsLast(builder, joined));
    TUNE_ASSIGN(taps, moveChannelsLast(builder, weights));
    result = buildConv(builder, samples, taps, bias,
                       {{.taps = weights.shape[2], .dilation = dilation}},
                       input.shape[1]);
    result = moveChannelsFirst(
        builder,
        activation == "none" ? result : c.unary(ActivationKind::Silu, result));
  }
  if (node.hasOutput(1)) {
    builder.setTarget(node.outputName(1));
    TUNE_ASSIGN(present, c.named(c.slice(joined, 2, input.shape[2], state[2])));
    node.setOutput(1, present);
  }
  return result;
}

} // namespace

void addConvolutionOps(OpTable &table) {
  table["CausalConvWithState"] = {2, importCausalConv, 27};
  table["Conv"] = {2, importConv, oldestOpset, "1-D to 3-D"};
  table["ConvTranspose"] = {
      2, importConvTranspose, oldestOpset,
      "1-D to 3-D. Under `auto_pad`, no stride longer than the window"};
}

} // namespace tune::importer
