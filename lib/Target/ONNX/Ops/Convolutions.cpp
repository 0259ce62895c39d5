//===- Convolutions.cpp - Conv and ConvTranspose --------------------------===//

#include "OpTable.h"
#include "WindowAttributes.h"
#include "tune/Target/Import/Composer.h"

namespace tune::importer {
namespace {

Result<DeclaredWindow> readConvWindow(Node &node) {
  const Value &input = node.input(0), &weights = node.input(1);
  TUNE_TRY(expectWindowRank(input));
  TUNE_TRY(node.floatsInput(1));
  TUNE_TRY(expectWindowRank(weights));
  if (weights.shape.size() != input.shape.size())
    return makeError("'", weights.name, "' has rank ", weights.shape.size(),
                     ", expected ", input.shape.size());
  Ints taps(weights.shape.begin() + 2, weights.shape.end());
  if (Ints declared = node.attribute<Ints>("kernel_shape").value_or(taps);
      declared != taps)
    return makeError("'kernel_shape' is ", formatInts(declared),
                     ", but the weights have ", formatInts(taps));
  return readWindow(node, taps, /*canDilate=*/true);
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

} // namespace

void addConvolutionOps(OpTable &table) {
  table["Conv"] = {2,
                   importConv,
                   oldestOpset,
                   "1-D to 3-D, with constant weights and bias",
                   {{1, "weights"}, {2, "bias"}}};
  table["ConvTranspose"] = {2,
                            importConvTranspose,
                            oldestOpset,
                            "1-D to 3-D, with constant weights and bias. Under "
                            "`auto_pad`, no stride longer than the window",
                            {{1, "weights"}, {2, "bias"}}};
}

} // namespace tune::importer
