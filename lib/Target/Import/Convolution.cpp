//===- Convolution.cpp - Any conv as a 2-D conv ---------------------------===//

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/SizeValues.h"
#include "tune/Target/Import/Window.h"

#include <algorithm>

namespace tune::importer {
namespace {

Status checkOperands(const Value &input, const Value &weights,
                     const Value *bias, const Window &window, int64_t groups) {
  if (window.empty() || window.size() > 3)
    return makeError("the window has ", window.size(),
                     " axes, expected 1 to 3");
  for (const Value *value : {&input, &weights})
    if (value->shape.size() != window.size() + 2 || value->isEmpty())
      return makeError("'", value->name, "' has shape ",
                       formatShape(value->shape), ", expected ",
                       window.size() + 2, " axes, none empty");
  const Dim outputs = weights.shape[0];
  if (groups < 1 || groups > outputs.peek() || outputs % groups != 0)
    return makeError(outputs, " output channels do not divide into ", groups,
                     " groups");
  if (weights.shape.back() * groups != input.shape.back())
    return makeError("the input has ", input.shape.back(),
                     " channels, but the weights expect ",
                     weights.shape.back() * groups);
  if (bias && bias->shape != Shape{outputs})
    return makeError("the bias has shape ", formatShape(bias->shape),
                     ", expected ", outputs);
  return {};
}

Term convolveImage(GraphBuilder &builder, const Term &image,
                   const Term &weights, const Value *bias, const WindowAxis &y,
                   const WindowAxis &x, int64_t groups) {
  TUNE_TRY(image);
  TUNE_TRY(weights);
  return builder.layer(makeConv(y, x, groups), {&*image, &*weights, bias});
}

/// Each output plane is an image whose channels are those of its input planes.
Term convolveVolume(GraphBuilder &builder, const Value &input,
                    const Value &weights, const Value *bias,
                    const Window &window, int64_t groups) {
  Composer c(builder);
  const WindowAxis &z = window[0];
  const Shape &in = input.shape, &w = weights.shape;
  Result<Dim> depth = z.outputSize(in[1]);
  TUNE_TRY(depth);
  const Term indices = listTaps(builder, z, *depth);

  Term planes = input;
  if (!z.padBefore.is(0) || !z.padAfter.is(0))
    planes = c.apply(op::Pad{PadKind::Constant, Shape{0, z.padBefore, 0, 0, 0},
                             Shape{0, z.padAfter, 0, 0, 0}},
                     {planes});
  planes =
      c.apply(op::Gather{1}, {planes, c.cast(indices, rt::ElementType::I32)});
  const Dim images = in[0] * *depth;
  planes = c.reshape(planes, {images, z.taps, in[2], in[3], groups, w[4]});
  planes = c.reshape(c.transpose(planes, {0, 2, 3, 4, 1, 5}),
                     {images, in[2], in[3], z.taps * in[4]});
  Term stacked = c.reshape(c.transpose(weights, {0, 2, 3, 1, 4}),
                           {w[0], w[2], w[3], w[1] * w[4]});
  Term result = convolveImage(builder, planes, stacked, bias, window[1],
                              window[2], groups);
  TUNE_TRY(result);
  return c.reshape(result,
                   {in[0], *depth, result->shape[1], result->shape[2], w[0]});
}

/// Whether a conv layer can hold it.
bool isParameter(const Value &value) {
  return !value.isComputed() && value.type == rt::ElementType::F32;
}

Term addBias(GraphBuilder &builder, const Term &sums, const Value *bias) {
  return bias ? Composer(builder).add(sums, *bias) : sums;
}

/// For each group, the product of the windows with the weights.
Term multiplyWindows(GraphBuilder &builder, const Value &input,
                     const Value &weights, const Window &window,
                     int64_t groups) {
  if (!rt::isReal(input.type) || weights.type != input.type)
    return makeError(
        "the input and the weights have types ", rt::toString(input.type),
        " and ", rt::toString(weights.type), ", expected both f32 or both f64");
  Composer c(builder);
  TUNE_ASSIGN(windows, gatherWindows(builder, input, window));
  Shape shape(windows.shape.begin(), windows.shape.end() - 2);
  const Dim places = countElements(shape), taps = windows.shape.end()[-2],
            inputs = weights.shape.back(), outputs = weights.shape[0];
  shape.push_back(outputs);
  // Depthwise, each product would be of a matrix and one vector.
  if (groups > 1 && inputs.is(1) && outputs.is(groups)) {
    const Term shares =
        c.mul(c.reshape(windows, {places, taps, groups}),
              c.transpose(c.reshape(weights, {groups, taps}), {1, 0}));
    return c.reshape(c.named(c.reduce(ReduceKind::Sum, shares, {1})), shape);
  }
  Term rows = windows;
  if (groups > 1)
    rows = c.transpose(c.reshape(rows, {places, taps, groups, inputs}),
                       {2, 0, 1, 3});
  const Term products = c.named(
      c.apply(op::BatchMatMul(),
              {c.reshape(rows, {groups, places, taps * inputs}),
               c.reshape(weights, {groups, outputs / groups, taps * inputs})}));
  return c.reshape(groups > 1 ? c.transpose(products, {1, 0, 2}) : products,
                   shape);
}

/// One axis of a transposed conv. Before cropping, its output position
/// `block * stride + phase` is a plain conv's at `block`, in a channel of its
/// own for each phase.
struct PhasedAxis {
  PhasedAxis(const WindowAxis &original, const Dim &inputSize)
      : original(original),
        size((inputSize - 1) * original.stride + original.span() -
             original.padBefore - original.padAfter) {
    int64_t stride = original.stride;
    auto blockOf = [&](const Dim &position) {
      return divideDown(position, stride);
    };
    int64_t reach = (original.span() - 1) / stride;
    conv.dilation =
        original.dilation % stride == 0 ? original.dilation / stride : 1;
    conv.taps = reach / conv.dilation + 1;
    int64_t firstBlock = minOf(blockOf(original.padBefore), reach);
    conv.padBefore = reach - firstBlock;
    conv.padAfter =
        maxOf(0, blockOf(original.padBefore + size - 1) - (inputSize - 1));
    start = original.padBefore - firstBlock * stride;
  }

  int64_t phaseOf(int64_t tap) const {
    return tap * original.dilation % original.stride;
  }
  int64_t convTapOf(int64_t tap) const {
    return conv.taps - 1 -
           tap * original.dilation / original.stride / conv.dilation;
  }

  WindowAxis original, conv;
  /// The part of the interleaved phases that is the result.
  Dim size, start;
};

/// For each output channel of the plain conv, the one that it is a phase of.
/// They are ordered by group, then phase, then channel within the group.
template <typename T>
std::vector<T> repeatForPhases(std::span<const T> channels, int64_t groups,
                               int64_t phases) {
  size_t perGroup = channels.size() / groups;
  std::vector<T> repeated;
  for (int64_t run = 0; run < groups * phases; ++run) {
    auto group = channels.subspan(run / phases * perGroup, perGroup);
    repeated.insert(repeated.end(), group.begin(), group.end());
  }
  return repeated;
}

/// For each phase and each tap of the plain conv, the original tap that it is,
/// or else the number of those.
Ints listSources(const std::vector<PhasedAxis> &axes, int64_t taps,
                 int64_t phases, int64_t convTaps) {
  Ints sources(phases * convTaps, taps);
  for (int64_t tap = 0; tap < taps; ++tap) {
    int64_t phase = 0, convTap = 0, inner = taps;
    for (const PhasedAxis &axis : axes) {
      inner /= axis.original.taps;
      int64_t along = tap / inner % axis.original.taps;
      phase = phase * axis.original.stride + axis.phaseOf(along);
      convTap = convTap * axis.conv.taps + axis.convTapOf(along);
    }
    sources[phase * convTaps + convTap] = tap;
  }
  return sources;
}

Term spreadWeights(GraphBuilder &builder, const Value &weights,
                   const std::vector<PhasedAxis> &axes, int64_t groups,
                   int64_t phases) {
  int64_t outputs = weights.shape[0], inputs = weights.shape.back();
  Shape shape = {outputs * phases};
  for (const PhasedAxis &axis : axes)
    shape.push_back(axis.conv.taps);
  shape.push_back(inputs);
  TUNE_TRY(checkFoldedShape(shape));

  int64_t taps = weights.size() / outputs / inputs;
  int64_t convTaps = countElements(shape) / shape[0] / inputs;
  int64_t perGroup = outputs / groups;
  const Ints sources = listSources(axes, taps, phases, convTaps);
  if (!isParameter(weights)) {
    Composer c(builder);
    TUNE_ASSIGN(split, c.reshape(weights, {groups, perGroup, taps, inputs}));
    const Term padded = buildPad(builder, split, {0, 0, 0, 0}, {0, 0, 1, 0});
    return c.reshape(
        c.transpose(c.gather(padded, 2, {phases, convTaps}, sources),
                    {0, 2, 1, 3, 4}),
        shape);
  }

  std::vector<float> spread(countElements(shape));
  for (int64_t output = 0; output < outputs; ++output) {
    for (int64_t i = 0; i < std::ssize(sources); ++i) {
      if (sources[i] == taps)
        continue;
      int64_t row = (output / perGroup * phases + i / convTaps) * perGroup +
                    output % perGroup;
      std::ranges::copy(
          weights.values<float>().subspan((output * taps + sources[i]) * inputs,
                                          inputs),
          spread.begin() + (row * convTaps + i % convTaps) * inputs);
    }
  }
  Value result = weights;
  result.shape = shape;
  result.data = rt::ownData(std::move(spread));
  std::vector<float> &scales = result.quantization.scales;
  if (scales.size() > 1)
    scales = repeatForPhases<float>(scales, groups, phases);
  return result;
}

/// Moves the phases out of the channels, each to after its axis.
Term interleave(Composer &c, const Value &blocks,
                const std::vector<PhasedAxis> &axes, int64_t groups,
                int64_t outputs) {
  auto rank = std::ssize(axes);
  // The batch joins the first axis, so that three axes fit rt::maxRank.
  Shape split(blocks.shape.begin() + 1, blocks.shape.end() - 1);
  split[0] *= blocks.shape[0];
  split.push_back(groups);
  Shape merged = {blocks.shape[0]};
  Ints order;
  for (int64_t i = 0; i < rank; ++i) {
    split.push_back(axes[i].original.stride);
    merged.push_back(blocks.shape[i + 1] * axes[i].original.stride);
    order.insert(order.end(), {i, rank + 1 + i});
  }
  split.push_back(outputs / groups);
  merged.push_back(outputs);
  order.insert(order.end(), {rank, 2 * rank + 1});
  return c.reshape(c.transpose(c.reshape(blocks, split), order), merged);
}

} // namespace

Result<Value> buildConv(GraphBuilder &builder, const Value &input,
                        const Value &weights, const Value *bias,
                        const Window &window, int64_t groups) {
  TUNE_TRY(checkOperands(input, weights, bias, window, groups));
  if (!isParameter(weights))
    return addBias(builder,
                   multiplyWindows(builder, input, weights, window, groups),
                   bias);
  if (bias && bias->isComputed())
    return addBias(builder,
                   buildConv(builder, input, weights, nullptr, window, groups),
                   bias);
  if (window.size() == 3)
    return convolveVolume(builder, input, weights, bias, window, groups);
  if (window.size() == 2)
    return convolveImage(builder, input, weights, bias, window[0], window[1],
                         groups);
  Composer c(builder);
  auto asRow = [&](const Value &value) {
    return c.reshape(value,
                     {value.shape[0], 1, value.shape[1], value.shape[2]});
  };
  Term row = convolveImage(builder, asRow(input), asRow(weights), bias, {},
                           window[0], groups);
  TUNE_TRY(row);
  return c.reshape(row, {row->shape[0], row->shape[2], row->shape[3]});
}

Result<Value> buildTransposedConv(GraphBuilder &builder, const Value &input,
                                  const Value &weights, const Value *bias,
                                  const Window &window, int64_t groups) {
  TUNE_TRY(checkOperands(input, weights, bias, window, groups));
  if (bias && !isParameter(*bias))
    return addBias(
        builder,
        buildTransposedConv(builder, input, weights, nullptr, window, groups),
        bias);

  std::vector<PhasedAxis> axes;
  Window plain;
  Shape strides;
  for (size_t i = 0; i < window.size(); ++i) {
    TUNE_TRY(checkHostShape({window[i].span()}));
    const PhasedAxis &axis = axes.emplace_back(window[i], input.shape[i + 1]);
    if (axis.size.peek() < 1 || axis.size.peek() > rt::maxElements)
      return makeError("the output would have ", axis.size,
                       " positions along an axis, expected 1 to ",
                       rt::maxElements);
    plain.push_back(axis.conv);
    strides.push_back(window[i].stride);
  }
  TUNE_TRY(checkFoldedShape(strides));
  int64_t phases = countElements(strides);
  Term spread = spreadWeights(builder, weights, axes, groups, phases);
  TUNE_TRY(spread);
  Value repeated;
  if (bias)
    repeated =
        makeFloats({spread->shape[0]},
                   repeatForPhases(bias->values<float>(), groups, phases));

  Composer c(builder);
  Term result = buildConv(builder, input, *spread, bias ? &repeated : nullptr,
                          plain, groups);
  if (result && phases > 1)
    result = interleave(c, *result, axes, groups, weights.shape[0]);
  for (int64_t i = 0; i < std::ssize(axes); ++i)
    result = c.slice(result, i + 1, axes[i].start, axes[i].size);
  return result;
}

} // namespace tune::importer
