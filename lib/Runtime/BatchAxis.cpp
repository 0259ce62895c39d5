//===- BatchAxis.cpp - Following the items of a batch ---------------------===//

#include "tune/Runtime/BatchAxis.h"

#include "tune/Runtime/Ops.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tune::rt {
namespace {

/// Nothing stands for items that are mixed.
using Traced = std::optional<Items>;

int64_t elementsAfter(const Shape &shape, size_t axis) {
  return elementCount(std::span(shape).subspan(axis + 1));
}

template <typename Owner>
Items along(size_t axis, int64_t size, const Owner &ownerAt) {
  Items items{std::vector<int32_t>(size), axis};
  for (int64_t i = 0; i < size; ++i)
    items.owners[i] = ownerAt(i);
  if (std::ranges::count(items.owners, items.owners[0]) == size)
    items.owners = {items.owners[0]};
  return items;
}

int32_t ownerAt(const Items &items, int64_t index) {
  return items.owners[items.isUniform() ? 0 : index];
}

/// Of elements that are computed from both.
Traced merge(const Items &a, const Items &b) {
  const Items &wider = a.isUniform() ? b : a;
  if (!b.isUniform() && b.axis != wider.axis)
    return std::nullopt;
  bool mixes = false;
  Items merged = along(wider.axis, std::ssize(wider.owners), [&](int64_t i) {
    auto [low, high] = std::minmax({ownerAt(a, i), ownerAt(b, i)});
    mixes |= low != Items::none && low != high;
    return high;
  });
  return mixes ? Traced() : merged;
}

/// Finds the axis of `to` that takes in every change of owner.
Traced reshape(const Items &items, const Shape &from, const Shape &to) {
  const std::vector<int32_t> &owners = items.owners;
  const int64_t size = std::ssize(owners);
  const int64_t inner = elementsAfter(from, items.axis);
  int64_t run = size, period = 1;
  for (int64_t i = 1; i < size; ++i)
    if (owners[i] != owners[i - 1])
      run = std::gcd(run, i);
  while (size % period != 0 ||
         !std::equal(owners.begin() + period, owners.end(), owners.begin()))
    ++period;
  for (size_t axis = 0; axis < to.size(); ++axis)
    if (int64_t step = elementsAfter(to, axis);
        run * inner % step == 0 && step * to[axis] % (period * inner) == 0)
      return along(axis, to[axis],
                   [&](int64_t i) { return owners[i * step / inner % size]; });
  return std::nullopt;
}

class LayerTracer {
public:
  LayerTracer(const Graph &graph, const Layer &layer,
              const std::vector<Items> &known)
      : graph(graph), layer(layer), known(known),
        shape(graph.tensors[layer.outputs[0]].shape) {}

  Traced run() const {
    if (layer.op.is(OpKind::Concat))
      return concatenate();
    Traced result = Items();
    for (size_t i = 0; result && i < layer.inputs.size(); ++i) {
      if (layer.inputs[i] == noTensor)
        continue;
      const Items &items = known[layer.inputs[i]];
      Traced moved = items.isUniform() ? items : follow(i, items);
      result = moved ? merge(*result, *moved) : moved;
    }
    return result;
  }

private:
  const Tensor &operand(size_t index) const {
    return graph.tensors[layer.inputs[index]];
  }

  size_t ownAxis() const { return *layer.op.axis(); }

  /// Dynamic quantization takes the range of a whole batch, which leaves it
  /// one.
  bool takesRange() const {
    return layer.op.is(ReduceKind::Min, ReduceKind::Max) &&
           elementCount(shape) == 1;
  }

  /// Where the items of one operand go.
  Traced follow(size_t index, Items items) const {
    const Op &op = layer.op;
    const size_t axis = items.axis, rank = shape.size();
    if (mixesAxis(graph, layer, index, axis))
      return takesRange() ? Items() : Traced();
    using enum OpKind;
    switch (op.kind()) {
    case Reshape:
      return reshape(items, operand(0).shape, shape);
    case Gather:
      // One index that is computed, as a loop's is, cannot stay within each
      // item.
      if (index == 0 && axis == ownAxis() && !operand(1).isConstant() &&
          operand(1).size() == 1)
        return std::nullopt;
      return gather(index, std::move(items));
    case Slice:
      return along(
          axis, shape[axis], [&, &slice = op.as<op::Slice>()](int64_t i) {
            return items.owners[slice.starts[axis] + i * slice.steps[axis]];
          });
    case Pad:
      return along(axis, shape[axis], [&](int64_t i) {
        i -= op.as<op::Pad>().before[axis];
        return i < 0 || i >= std::ssize(items.owners) ? Items::none
                                                      : items.owners[i];
      });
    case GatherElements:
      if (index == 0 && axis == ownAxis())
        return Items();
      break;
    case Transpose: {
      const auto &order = op.as<op::Transpose>().permutation;
      items.axis = std::ranges::find(order, axis) - order.begin();
      break;
    }
    case BatchMatMul:
      items.axis += index == 1 && axis + 2 == rank;
      break;
    case Attention:
    case CachedAttention:
      items.axis -= index == 3 && axis == 2;
      break;
    case Recurrent:
      items.axis += index > 1;
      break;
    case Nms:
      return axis == 0 ? Items() : Traced();
    case Begin:
    case End:
    case NonZero:
    case Random:
    case ReadSize:
      return Items();
    case Binary:
    case Carry:
    case Merge:
    case Scatter:
    case Cast:
    case Compare:
    case Concat:
    case Conv:
    case CumSum:
    case Dequantize:
    case Interpolate:
    case Math:
    case MatMul:
    case Norm:
    case Pool:
    case Quantize:
    case Reduce:
    case Requantize:
    case Select:
    case Softmax:
    case TopK:
    case Unary:
      break;
    }
    bool fits =
        items.axis < rank && shape[items.axis] == std::ssize(items.owners);
    return fits ? items : Items();
  }

  /// Indices that are computed, as those into a flattened batch are, are taken
  /// to stay within their own item.
  Items gather(size_t index, Items items) const {
    const Tensor &indices = operand(1);
    const size_t axis = ownAxis();
    if (index == 1)
      items.axis += axis;
    else if (items.axis > axis)
      items.axis += indices.shape.size() - 1;
    else if (items.axis == axis)
      return !indices.isConstant() || indices.shape.size() > 1
                 ? Items()
                 : along(axis, indices.size(), [&](int64_t i) {
                     int64_t at = indices.type == ElementType::I32
                                      ? indices.values<int32_t>()[i]
                                      : indices.values<int64_t>()[i];
                     int64_t size = std::ssize(items.owners);
                     return items.owners[(at % size + size) % size];
                   });
    return items;
  }

  Traced concatenate() const {
    const size_t axis = ownAxis();
    Traced across = Items();
    std::vector<int32_t> joined;
    for (size_t i = 0; i < layer.inputs.size(); ++i) {
      const Items &part = known[layer.inputs[i]];
      const bool isAlong = part.isUniform() || part.axis == axis;
      for (int64_t at = 0; at < operand(i).shape[axis]; ++at)
        joined.push_back(isAlong ? ownerAt(part, at) : Items::none);
      if (!isAlong)
        across = merge(*across, part);
      if (!across)
        return std::nullopt;
    }
    return merge(*across, along(axis, shape[axis],
                                [&](int64_t i) { return joined[i]; }));
  }

  const Graph &graph;
  const Layer &layer;
  const std::vector<Items> &known;
  const Shape &shape;
};

/// Whether the values of `input` decide a branch, a loop's end or a selection,
/// which the items then share. A suppression has a batch axis of its own, and
/// what follows it is taken to keep the items apart.
bool steersByValues(const Graph &graph, TensorId input) {
  enum Source : uint8_t { Other, Values, Suppression };
  std::vector<Source> sources(graph.tensors.size(), Other), before;
  sources[input] = Values;
  // Each round follows the values that loops carry one iteration further.
  while (sources != before) {
    before = sources;
    for (const Layer &layer : graph.layers) {
      const std::vector<TensorId> &ids = layer.inputs;
      if (layer.op.is(OpKind::End)) {
        if (ids.size() > 1 && sources[ids[1]] == Values)
          return true;
        for (size_t i = 2; i + 1 < ids.size(); i += 2)
          sources[ids[i]] = std::max(sources[ids[i]], sources[ids[i + 1]]);
        continue;
      }
      Source source = layer.op.is(OpKind::Nms) ? Suppression : Other;
      for (TensorId id : ids)
        if (id != noTensor)
          source = std::max(source, sources[id]);
      if (source == Values &&
          layer.op.is(OpKind::Begin, OpKind::NonZero, OpKind::ReadSize))
        return true;
      for (TensorId id : layer.outputs)
        sources[id] = std::max(sources[id], source);
    }
  }
  return false;
}

} // namespace

std::optional<std::vector<Items>> traceBatch(const Graph &graph, size_t input) {
  const TensorId id = graph.inputs[input].tensor;
  const Shape &shape = graph.tensors[id].shape;
  if (shape.empty() || shape.front() == 1)
    return std::vector<Items>(graph.outputs.size());
  if (steersByValues(graph, id))
    return std::nullopt;
  std::vector<Items> known(graph.tensors.size());
  known[id] = along(0, shape.front(), std::identity());
  // A carry that starts without items may get them from its next value.
  for (bool again = true; std::exchange(again, false);)
    for (const Layer &layer : graph.layers) {
      Traced items = LayerTracer(graph, layer, known).run();
      if (items && layer.op.is(OpKind::Carry))
        items = merge(*items, known[layer.outputs[0]]);
      if (!items)
        return std::nullopt;
      for (TensorId result : layer.outputs)
        known[result] = *items;
      for (size_t i = 2;
           layer.op.is(OpKind::End) && i + 1 < layer.inputs.size(); i += 2)
        if (const TensorId carry = layer.inputs[i], next = layer.inputs[i + 1];
            known[carry].isUniform() && known[carry].owners[0] == Items::none &&
            !known[next].isUniform() &&
            graph.tensors[carry].shape[known[next].axis] ==
                std::ssize(known[next].owners)) {
          known[carry] = known[next];
          again = true;
        }
    }
  std::vector<Items> outputs;
  outputs.reserve(graph.outputs.size());
  for (const Port &port : graph.outputs)
    outputs.push_back(known[port.tensor]);
  return outputs;
}

} // namespace tune::rt
