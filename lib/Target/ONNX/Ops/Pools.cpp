//===- Pools.cpp - Pools over windows and whole images --------------------===//

#include "OpTable.h"
#include "Positions.h"
#include "WindowAttributes.h"
#include "tune/Target/Import/Composer.h"

#include <numeric>

namespace tune::importer {
namespace {

/// Pads further, so that rounding the output's size down gives what `ceil_mode`
/// does: one more window if any element would be left over, unless that window
/// would start after the input.
Dim padForCeilMode(const WindowAxis &axis, const Dim &inputSize) {
  const Dim end = axis.padBefore + inputSize;
  const Dim room = end + axis.padAfter - axis.span();
  if (room <= -axis.stride)
    return 0;
  const Dim steps = minOf(divideDown(room + axis.stride - 1, axis.stride),
                          divideDown(end - 1, axis.stride));
  return maxOf(steps * axis.stride - room, 0);
}

/// The window counts the pads that the node gives, but not those of
/// `ceil_mode`.
Result<Window> readPoolWindow(Node &node, int64_t ceilModeSince,
                              int64_t dilationsSince, bool countsPads) {
  const Value &input = node.input(0);
  TUNE_TRY(expectWindowRank(input));
  if (!node.attribute<Ints>("kernel_shape"))
    return makeError("'kernel_shape' is missing");
  Result<Ints> taps =
      readSizes(node, "kernel_shape", input.shape.size() - 2, 1);
  TUNE_TRY(taps);
  auto window = readWindow(node, *taps, node.opset >= dilationsSince);
  TUNE_TRY(window);
  window->resolvePads(input);
  bool ceilMode = node.opset >= ceilModeSince && node.flag("ceil_mode");
  for (size_t i = 0; i < window->axes.size(); ++i) {
    WindowAxis &axis = window->axes[i];
    if (countsPads) {
      axis.countedBefore = axis.padBefore;
      axis.countedAfter = axis.padAfter;
    }
    const Dim extra =
        ceilMode ? padForCeilMode(axis, input.shape[i + 2]) : Dim(0);
    // ONNX and ONNX Runtime disagree on the size of this output.
    if (window->autoPad != AutoPad::NotSet && extra != 0)
      return makeError("'ceil_mode' with 'auto_pad' is not supported");
    axis.padAfter += extra;
  }
  return window->axes;
}

Result<Value> pool(Node &node, GraphBuilder &builder, PoolKind kind,
                   const Result<Window> &window) {
  TUNE_TRY(window);
  Term input = moveChannelsLast(builder, node.input(0));
  TUNE_TRY(input);
  return moveChannelsFirst(builder, Composer(builder).named(buildPool(
                                        builder, *input, kind, *window)));
}

/// Positions in the whole input, whose images may count in column-major order.
Term buildMaxIndices(GraphBuilder &builder, const Value &input,
                     const Window &window, bool isColumnMajor) {
  Composer c(builder);
  const Shape &shape = input.shape;
  const int64_t rank = std::ssize(shape);
  TUNE_ASSIGN(image, moveChannelsLast(builder, input));
  Term pixels = moveChannelsFirst(builder, findMaxima(builder, image, window));
  if (isColumnMajor) {
    Term rest = std::exchange(pixels, c.size(0));
    for (int64_t axis = rank - 1; axis >= 2; --axis) {
      const Term size = c.size(shape[axis]);
      pixels =
          c.add(c.mul(pixels, size), c.binary(BinaryKind::Mod, rest, size));
      rest = c.div(rest, size);
    }
  }
  const Term planes =
      c.add(c.mul(countAlong(builder, shape[0], 0, rank), c.size(shape[1])),
            countAlong(builder, shape[1], 1, rank));
  return c.add(pixels, c.mul(planes, c.size(countElements(shape, 2, rank))));
}

Result<Value> importMaxPool(Node &node, GraphBuilder &builder) {
  const int64_t order = node.integer("storage_order", 0);
  if (order != 0 && order != 1)
    return makeError("'storage_order' is ", order, ", expected 0 or 1");
  TUNE_ASSIGN(window, readPoolWindow(node, 10, 10, /*countsPads=*/false));
  Term maxima = node.input(0);
  if (node.hasOutput(0))
    maxima = pool(node, builder, PoolKind::Max, window);
  if (maxima && node.hasOutput(1)) {
    builder.setTarget(node.outputName(1));
    TUNE_ASSIGN(indices, Composer(builder).named(buildMaxIndices(
                             builder, node.input(0), window, order == 1)));
    node.setOutput(1, indices);
  }
  return maxima;
}

Result<Value> importAveragePool(Node &node, GraphBuilder &builder) {
  bool countsPads = node.flag("count_include_pad");
  TUNE_ASSIGN(window, readPoolWindow(node, 10, 19, countsPads));
  // ONNX's tests count the taps that `ceil_mode` adds here, and ONNX Runtime
  // does not.
  for (const WindowAxis &axis : window)
    if (countsPads && axis.dilation > 1 && axis.padAfter > axis.countedAfter)
      return makeError("'ceil_mode' with 'dilations' and 'count_include_pad' "
                       "is not supported");
  return pool(node, builder, PoolKind::Average, window);
}

Result<float> readPower(Node &node) {
  int64_t power = node.integer("p", 2);
  if (power < 1)
    return makeError("'p' is ", power, ", expected at least 1");
  return static_cast<float>(power);
}

Result<Value> importLpPool(Node &node, GraphBuilder &builder) {
  Result<Window> window = readPoolWindow(node, 18, 18, /*countsPads=*/true);
  Result<float> power = readPower(node);
  TUNE_TRY(window);
  TUNE_TRY(power);
  float taps = 1;
  for (WindowAxis &axis : *window) {
    axis.countedAfter = axis.padAfter;
    taps *= static_cast<float>(axis.taps);
  }
  Composer c(builder);
  Term powers = c.pow(
      c.math(MathKind::Abs, moveChannelsLast(builder, node.input(0))), *power);
  TUNE_TRY(powers);
  Term mean = buildPool(builder, *powers, PoolKind::Average, *window);
  return moveChannelsFirst(
      builder, c.named(c.pow(c.mul(mean, makeScalar(taps)), 1 / *power)));
}

/// The axes after batch and channels.
Result<Ints> spatialAxes(const Value &input) {
  if (input.shape.size() < 3)
    return makeError("the input has rank ", input.shape.size(),
                     ", expected at least 3");
  Ints axes(input.shape.size() - 2);
  std::iota(axes.begin(), axes.end(), 2);
  return axes;
}

Result<Value> importGlobalAveragePool(Node &node, GraphBuilder &builder) {
  Result<Ints> axes = spatialAxes(node.input(0));
  TUNE_TRY(axes);
  Composer c(builder);
  return c.named(c.reduce(ReduceKind::Mean, node.input(0), *axes));
}

Result<Value> importGlobalMaxPool(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  Result<Ints> axes = spatialAxes(input);
  TUNE_TRY(axes);
  Composer c(builder);
  if (axes->size() > 2)
    return c.named(c.reduce(ReduceKind::Max, input, *axes));
  // Unlike a maximum along axes, a pool has an int8 form.
  Window window;
  for (int64_t axis : *axes)
    window.push_back({.taps = input.shape[axis]});
  return pool(node, builder, PoolKind::Max, window);
}

Result<Value> importGlobalLpPool(Node &node, GraphBuilder &builder) {
  Result<Ints> axes = spatialAxes(node.input(0));
  Result<float> power = readPower(node);
  TUNE_TRY(axes);
  TUNE_TRY(power);
  Composer c(builder);
  Term powers = c.pow(c.math(MathKind::Abs, node.input(0)), *power);
  return c.named(c.pow(c.reduce(ReduceKind::Sum, powers, *axes), 1 / *power));
}

} // namespace

void addPoolOps(OpTable &table) {
  constexpr std::string_view limits =
      "1-D to 3-D. No `ceil_mode` that changes the size under `auto_pad`";
  table["AveragePool"] = {
      1, importAveragePool, oldestOpset,
      "1-D to 3-D. No `ceil_mode` that changes the size under `auto_pad`, or "
      "under both `dilations` and `count_include_pad`"};
  table["GlobalAveragePool"] = {1, importGlobalAveragePool};
  table["GlobalLpPool"] = {1, importGlobalLpPool};
  table["GlobalMaxPool"] = {1, importGlobalMaxPool};
  table["LpPool"] = {1, importLpPool, oldestOpset, limits};
  table["MaxPool"] = {1, importMaxPool, oldestOpset, limits};
}

} // namespace tune::importer
