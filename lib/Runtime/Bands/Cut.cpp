//===- Cut.cpp - Which rows of its operands a layer's rows need -----------===//

#include "Bands/Cut.h"

#include "tune/Runtime/Ops.h"

#include <algorithm>

namespace tune::rt {
namespace {

/// Single elements that lie apart would be slow to gather.
bool fitsShape(const Cut &cut, const Shape &shape) {
  if (cut.images > 1 && (cut.axis == 0 || shape[0] != cut.images))
    return false;
  const int64_t planes = cut.countPlanes(shape);
  return shape[cut.axis] % cut.rows == 0 &&
         (planes == 1 || elementCount(shape) > cut.images * planes * cut.rows);
}

std::optional<Cut> cutOperand(const Graph &graph, const Layer &layer,
                              size_t index, Cut cut) {
  const Op &op = layer.op;
  const bool isResidual = op.info().hasWeights() && index == 3;
  if (layer.inputs[index] == noTensor ||
      (index > 0 && !isResidual &&
       !op.is(OpFamily::Elementwise, OpKind::Concat)))
    return Cut();
  const Shape &from = graph.tensors[layer.inputs[index]].shape,
              &to = graph.tensors[layer.outputs[0]].shape;
  if (op.is(OpKind::Reshape)) {
    const int64_t planes = cut.countPlanes(to);
    for (cut.axis = 0; cut.axis < std::ssize(from); ++cut.axis)
      if (fitsShape(cut, from) && cut.countPlanes(from) == planes)
        return cut;
    return std::nullopt;
  }
  if (const auto *transpose = op.getIf<op::Transpose>()) {
    if (cut.images > 1 && transpose->permutation[0] != 0)
      return std::nullopt;
    cut.axis = transpose->permutation[cut.axis];
  } else if (op.is(OpFamily::Elementwise) || isResidual) {
    cut.images = std::min(cut.images, from[0]);
    if (from[cut.axis] == 1)
      return Cut{cut.images};
  } else if (from.size() != to.size() ||
             (cut.images > 1 && changesAxis(graph, layer, 0))) {
    return std::nullopt;
  } else if (changesAxis(graph, layer, cut.axis)) {
    if (cut.rows != to[cut.axis] ||
        !op.is(OpKind::Conv, OpKind::Gather, OpKind::Interpolate, OpKind::Pad,
               OpKind::Pool, OpKind::Slice))
      return std::nullopt;
    cut.rows = from[cut.axis];
  }
  return fitsShape(cut, from) ? std::optional(cut) : std::nullopt;
}

} // namespace

Shape Cut::shapeOfRow(Shape shape) const {
  if (images > 1)
    shape[0] = 1;
  if (rows > 0)
    shape[axis] /= rows;
  return shape;
}

bool Cut::suits(const Cut &other, const Shape &shape) const {
  return rows > 0 && other.rows > 0 && images == other.images &&
         countPlanes(shape) == other.countPlanes(shape);
}

bool hasLargeImage(const Graph &graph, const Banding &banding) {
  return std::ranges::any_of(graph.layers, [&](const Layer &layer) {
    if (!layer.op.is(OpKind::Conv, OpKind::Pool))
      return false;
    const Shape &shape = graph.tensors[layer.inputs[0]].shape;
    return shape[1] * shape[2] >= banding.leastPixels &&
           shape[2] >= banding.leastWidth;
  });
}

bool changesAxis(const Graph &graph, const Layer &layer, int64_t axis) {
  const auto *slice = layer.op.getIf<op::Slice>();
  return graph.tensors[layer.inputs[0]].shape[axis] !=
             graph.tensors[layer.outputs[0]].shape[axis] ||
         mixesAxis(graph, layer, 0, axis) || layer.op.axis() == axis ||
         (slice && slice->steps[axis] != 1);
}

std::vector<Cut> cutOperands(const Graph &graph, const Layer &layer,
                             const Cut &cut) {
  using enum OpKind;
  const bool looksUpWeights =
      layer.op.is(Gather) && infoOf(layer.precision).scalesRows();
  if (looksUpWeights ||
      !layer.op.is(OpFamily::Elementwise, Concat, Conv, Gather, Interpolate,
                   MatMul, Norm, Pad, Pool, Reduce, Reshape, Slice, Softmax,
                   Transpose) ||
      !fitsShape(cut, graph.tensors[layer.outputs[0]].shape))
    return {};
  std::vector<Cut> cuts;
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    const std::optional<Cut> own = cutOperand(graph, layer, i, cut);
    if (!own)
      return {};
    cuts.push_back(*own);
  }
  return cuts;
}

} // namespace tune::rt
