//===- Origins.cpp - Where each element of a tensor comes from ------------===//

#include "tune/Tuning/Analysis/Origins.h"

#include <algorithm>

namespace tune::tuning {
namespace {

using Indices = std::vector<int32_t>;

/// For each axis of a result and each index along it, how far that moves in the
/// operand.
using Offsets = std::vector<std::vector<int64_t>>;

/// More layers than a detector's head has after its last product.
constexpr int maxDepth = 64;

rt::Shape stridesOf(const rt::Shape &shape) {
  rt::Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

void appendMoved(const Indices &from,
                 std::span<const std::vector<int64_t>> axes, int64_t start,
                 Indices &to) {
  if (axes.empty()) {
    to.push_back(from[start]);
    return;
  }
  for (int64_t offset : axes.front())
    appendMoved(from, axes.subspan(1), start + offset, to);
}

/// How a layer moves its first operand; nothing if it is no such layer.
std::optional<Offsets> findOffsets(const rt::Graph &graph,
                                   const rt::Layer &layer) {
  const rt::Shape &input = graph.tensors[layer.inputs[0]].shape;
  const rt::Shape &result = graph.tensors[layer.outputs[0]].shape;
  rt::Shape strides = stridesOf(input);
  auto build = [](const rt::Shape &shape, auto offset) {
    Offsets offsets(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis)
      for (int64_t i = 0; i < shape[axis]; ++i)
        offsets[axis].push_back(offset(axis, i));
    return offsets;
  };
  if (layer.op.is(OpKind::Transpose))
    return build(result, [&](size_t axis, int64_t i) {
      return i * strides[layer.op.as<op::Transpose>().permutation[axis]];
    });
  if (const auto *slice = layer.op.getIf<op::Slice>())
    return build(result, [&](size_t axis, int64_t i) {
      return strides[axis] * (slice->starts[axis] + i * slice->steps[axis]);
    });
  // What is added counts with its neighbour.
  if (layer.op.is(OpKind::Pad))
    return build(result, [&](size_t axis, int64_t i) {
      return strides[axis] *
             std::clamp<int64_t>(i - layer.op.as<op::Pad>().before[axis], 0,
                                 input[axis] - 1);
    });
  if (!layer.op.is(OpKind::Gather))
    return std::nullopt;

  // Indices that are computed pick rows, such as the best boxes, and all rows
  // are laid out like the first.
  const rt::Tensor &indices = graph.tensors[layer.inputs[1]];
  size_t picked = *layer.op.axis();
  rt::Shape flat = input;
  flat[picked] = indices.size();
  return build(flat, [&](size_t axis, int64_t i) {
    if (axis != picked)
      return i * strides[axis];
    if (!indices.isConstant())
      return int64_t{0};
    int64_t index = indices.type == rt::ElementType::I32
                        ? indices.values<int32_t>()[i]
                        : indices.values<int64_t>()[i];
    return strides[axis] *
           std::clamp<int64_t>(index < 0 ? index + input[axis] : index, 0,
                               input[axis] - 1);
  });
}

bool givesProbabilities(const rt::Layer &layer) {
  return layer.op.is(OpKind::Softmax, ActivationKind::Sigmoid,
                     ActivationKind::HardSigmoid);
}

/// Whether each result lies between some elements of the first operand.
bool picksOrAverages(const rt::Layer &layer) {
  return layer.op.is(OpKind::Pool, OpKind::Interpolate,
                     OpKind::GatherElements) ||
         (layer.op.is(OpKind::Reduce) && !layer.op.is(ReduceKind::Sum));
}

bool allProbabilities(const Origins &origins) {
  return std::ranges::all_of(origins.list, &Origin::isProbability);
}

class Tracer {
public:
  Tracer(const rt::Graph &graph, const Dataflow &flow)
      : graph(graph), flow(flow) {}

  const Origins &trace(rt::TensorId id, int depth) {
    if (!known.contains(id)) {
      Origins origins = find(id, depth);
      dropUnused(origins);
      known[id] = std::move(origins);
    }
    return known[id];
  }

private:
  Origins find(rt::TensorId id, int depth) {
    if (!flow[id].writer)
      return {{{id}}, {}};
    const rt::Layer &layer = graph.layers[*flow[id].writer];
    if (isConversion(layer))
      return trace(layer.inputs[0], depth);
    if (givesProbabilities(layer) || depth == maxDepth)
      return {{{id, givesProbabilities(layer)}}, {}};
    if (layer.op.is(OpKind::Concat))
      return join(layer, depth + 1);
    if (layer.op.is(OpKind::Reshape, OpKind::Cast))
      return trace(layer.inputs[0], depth + 1);
    if (layer.op.is(OpKind::Unary, OpKind::Math, OpKind::Binary))
      return change(layer, depth + 1);
    std::optional<Offsets> offsets = findOffsets(graph, layer);
    if (!offsets)
      return {{{id, picksOrAverages(layer) &&
                        allProbabilities(trace(layer.inputs[0], depth + 1))}},
              {}};
    const Origins &input = trace(layer.inputs[0], depth + 1);
    Origins moved{input.list, {}};
    if (!input.originOf.empty())
      appendMoved(input.originOf, *offsets, 0, moved.originOf);
    return moved;
  }

  Origins join(const rt::Layer &layer, int depth) {
    const rt::Shape &shape = graph.tensors[layer.outputs[0]].shape;
    int64_t rows = rt::elementCount(std::span(shape).first(*layer.op.axis()));
    Origins joined{{}, Indices(rt::elementCount(shape))};
    int64_t joinedWidth = std::ssize(joined.originOf) / rows, start = 0;
    for (rt::TensorId id : layer.inputs) {
      const Origins &input = trace(id, depth);
      int64_t width = graph.tensors[id].size() / rows;
      auto first = static_cast<int32_t>(joined.list.size());
      for (int64_t row = 0; row < rows; ++row)
        for (int64_t i = 0; i < width; ++i)
          joined.originOf[row * joinedWidth + start + i] =
              first +
              (input.originOf.empty() ? 0 : input.originOf[row * width + i]);
      joined.list.insert(joined.list.end(), input.list.begin(),
                         input.list.end());
      start += width;
    }
    return joined;
  }

  /// An element-wise layer keeps the divisions of its most divided operand.
  Origins change(const rt::Layer &layer, int depth) {
    rt::TensorId result = layer.outputs[0];
    Origins changed{{{result}}, {}};
    // A product of probabilities is one too, as is a clamped one.
    bool isProbability =
        layer.op.is(BinaryKind::Mul) ||
        (layer.op.is(OpKind::Unary) && layer.op.is(ActivationKind::Clamp));
    for (rt::TensorId id : layer.inputs) {
      const Origins &input = trace(id, depth);
      isProbability = isProbability && allProbabilities(input);
      if (graph.tensors[id].shape == graph.tensors[result].shape &&
          input.list.size() > changed.list.size())
        changed = input;
    }
    for (Origin &origin : changed.list)
      origin.isProbability = isProbability;
    return changed;
  }

  /// A slice may leave origins behind, which concats would then multiply.
  static void dropUnused(Origins &origins) {
    if (origins.originOf.empty())
      return;
    Indices renumbered(origins.list.size(), -1);
    std::vector<Origin> used;
    for (int32_t &index : origins.originOf) {
      if (renumbered[index] < 0) {
        renumbered[index] = static_cast<int32_t>(used.size());
        used.push_back(origins.list[index]);
      }
      index = renumbered[index];
    }
    origins.list = std::move(used);
    if (origins.list.size() == 1)
      origins.originOf.clear();
  }

  const rt::Graph &graph;
  const Dataflow &flow;
  std::map<rt::TensorId, Origins> known;
};

} // namespace

Origins traceOrigins(const rt::Graph &graph, const Dataflow &flow,
                     rt::TensorId tensor) {
  return Tracer(graph, flow).trace(tensor, 0);
}

} // namespace tune::tuning
