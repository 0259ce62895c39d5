//===- Movement.cpp - Ops that move data ----------------------------------===//

#include "Layer.h"

#include "tune/Runtime/Geometry.h"
#include "tune/Runtime/Rounding.h"

#include <algorithm>

namespace tune::lowering {
namespace {

/// Along each axis, position `at` comes from the input's `source(axis, at)`.
Array moveFrom(const Layer &layer,
               const std::function<Scalar(size_t, Scalar)> &source) {
  const rt::Shape &shape = layer.result().shape;
  return layer.emitter.generate(shape, {}, [&](Elements) {
    std::vector<Scalar> position = layer.emitter.counters(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis)
      position[axis] = source(axis, position[axis]);
    return layer.emitter.element(layer.operands[0], position);
  });
}

Array lower(const Layer &layer, const op::Reshape &) {
  return layer.emitter.reshape(layer.operands[0], layer.result().shape);
}

Array lower(const Layer &layer, const op::Transpose &op) {
  const Ints &permutation = op.permutation;
  Read read = aligned(layer.operands[0], permutation.size());
  for (int64_t axis = 0; axis < std::ssize(permutation); ++axis)
    read.at[permutation[axis]] = axis;
  return layer.emitter.generate(layer.result().shape, {read},
                                [](Elements x) { return x[0]; });
}

Array lower(const Layer &layer, const op::Slice &slice) {
  if (std::ranges::all_of(slice.steps, [](int64_t step) { return step > 0; }))
    return layer.emitter.slice(layer.operands[0], slice.starts, slice.sizes,
                               slice.steps);
  return moveFrom(layer, [&](size_t axis, Scalar at) {
    return at * slice.steps[axis] + slice.starts[axis];
  });
}

Array lower(const Layer &layer, const op::Pad &pad) {
  const rt::Shape &shape = layer.operand(0).shape;

  if (pad.kind == PadKind::Constant)
    return layer.emitter.pad(
        layer.operands[0], pad.before, pad.after,
        layer.result().type == Type::F32
            ? Scalar(pad.value)
            : Scalar(rt::storedBits(pad.value, layer.result())));
  return moveFrom(layer, [&](size_t axis, Scalar at) {
    int64_t size = shape[axis], before = pad.before[axis];
    if (before == 0 && pad.after[axis] == 0)
      return at;
    if (pad.kind == PadKind::Edge || size == 1)
      return clamp(at - before, 0, size - 1);
    int64_t period = pad.kind == PadKind::Wrap ? size : 2 * size - 2;
    at = (at + (period - before % period)) % period;
    return pad.kind == PadKind::Wrap ? at : min(at, period - at);
  });
}

Array lower(const Layer &layer, const op::Concat &) {
  const rt::Tensor &result = layer.result();
  std::vector<Array> parts = layer.operands;
  for (size_t i = 0; i < parts.size(); ++i)
    if (layer.operand(i).quantization != result.quantization)
      parts[i] = layer.emitter.map({parts[i]}, [&](Elements x) {
        return layer.finish(times(layer.real(i, x[0]), layer.multiplier(i)));
      });
  return layer.emitter.join(parts, *layer.layer().op.axis());
}

Array lower(const Layer &layer,
            const rt::OneOf<op::Gather, op::GatherElements> auto &) {
  Emitter &emitter = layer.emitter;
  const Array &input = layer.operands[0], &indices = layer.operands[1];
  const rt::Shape &shape = layer.result().shape;
  int64_t axis = *layer.layer().op.axis();
  bool byElement = layer.layer().op.is(OpKind::GatherElements);
  // The loops from `axis` to `end` stand for that one axis of the input.
  int64_t end = axis + (byElement ? 1 : std::ssize(indices.shape));
  Read read = aligned(indices, byElement ? shape.size() : end);
  const std::vector<float> &scales = layer.operand(0).quantization.scales;
  const bool dequantizes = infoOf(layer.layer().precision).scalesRows();
  const Array rowScales =
      dequantizes ? emitter.constant({std::ssize(scales)}, scales) : Array();
  return emitter.generate(shape, {read}, [&](Elements x) {
    std::vector<Scalar> position = emitter.counters(shape.size());
    position.insert(
        position.erase(position.begin() + axis, position.begin() + end),
        layer.position(x[0], input.shape[axis]));
    Scalar stored = emitter.element(input, position);
    if (!dequantizes)
      return stored;
    Scalar steps = layer.real(0, stored);
    return steps * (scales.size() == 1
                        ? Scalar(scales[0])
                        : emitter.element(rowScales, {position.data(), 1}));
  });
}

} // namespace

Array lowerMovement(const Layer &layer) {
  return layer.layer().op.visitIn<OpFamily::Movement, Array>(
      [&](const auto &op) { return lower(layer, op); });
}

} // namespace tune::lowering
