//===- Padding.cpp - The positions that stand for no data -----------------===//

#include "tune/Tuning/Analysis/Padding.h"

#include "tune/Runtime/Geometry.h"
#include "tune/Tuning/Analysis/Dataflow.h"

#include <algorithm>
#include <limits>

namespace tune::tuning {
namespace {

using Marks = std::vector<bool>;

bool isClear(const Marks &marks) { return marks.empty(); }

/// `size` marks, each that of the index which `source` gives.
template <typename Source>
Marks pick(const Marks &marks, int64_t size, Source source) {
  Marks picked(marks.empty() ? 0 : size);
  for (int64_t i = 0; i < std::ssize(picked); ++i)
    picked[i] = marks[std::clamp<int64_t>(source(i), 0, std::ssize(marks) - 1)];
  return picked;
}

/// Finds the padding of one layer's result.
class PaddingTracer {
public:
  PaddingTracer(const rt::Graph &graph, const rt::Layer &layer,
                const std::vector<Padding> &known)
      : graph(graph), layer(layer), known(known),
        shape(graph.tensors[layer.outputs[0]].shape), rank(shape.size()),
        result(rank) {}

  Padding run() {
    layer.op.visit([&](const auto &op) { trace(op); });
    // A fused residual.
    for (size_t i = 1; hasWeights(layer) && i < layer.inputs.size(); ++i)
      align(i);
    // An axis of padding alone, such as one late step of a sequence, may still
    // be what the model goes on with.
    for (Marks &marks : result)
      if (std::ranges::count(marks, !marks.empty() && marks[0]) ==
          std::ssize(marks))
        marks.clear();
    return result;
  }

private:
  const rt::Tensor &operand(size_t index) const {
    return graph.tensors[layer.inputs[index]];
  }
  const Padding &paddingOf(size_t index) const {
    return known[layer.inputs[index]];
  }

  /// Adds marks to an axis of the result, unless they are broadcast or reduced.
  void mark(size_t axis, const Marks &marks) {
    if (std::ssize(marks) != shape[axis])
      return;
    result[axis].resize(marks.size());
    for (size_t i = 0; i < marks.size(); ++i)
      result[axis][i] = result[axis][i] || marks[i];
  }

  /// Takes over an operand's axes, but for `except`.
  void align(size_t index, size_t except = SIZE_MAX) {
    if (layer.inputs[index] == rt::noTensor || paddingOf(index).size() != rank)
      return;
    for (size_t axis = 0; axis < rank; ++axis)
      if (axis != except)
        mark(axis, paddingOf(index)[axis]);
  }

  /// Has a case for each op.
  template <typename T>
    requires(T::info.family == OpFamily::Elementwise ||
             rt::OneOf<T, op::CumSum, op::Norm, op::Reduce, op::Softmax>)
  void trace(const T &) {
    for (size_t i = 0; i < layer.inputs.size(); ++i)
      align(i);
  }

  void trace(const rt::OneOf<op::Attention, op::CachedAttention, op::MatMul,
                             op::TopK> auto &) {
    align(0, rank - 1);
  }

  void trace(const op::Recurrent &) {
    Marks steps = paddingOf(0)[0];
    steps.resize(steps.empty() ? 0 : shape[0]);
    mark(0, steps);
    mark(1, paddingOf(0)[1]);
  }

  void trace(const op::Scatter &op) { align(0, op.axis); }

  template <typename T>
    requires(T::info.family == OpFamily::Dynamic)
  void trace(const T &) {}

  void trace(const op::BatchMatMul &) {
    align(0, rank - 1);
    for (size_t axis = 0; axis + 2 < rank; ++axis)
      mark(axis, paddingOf(1)[axis]);
    mark(rank - 1, paddingOf(1)[rank - 2]);
  }

  void trace(const op::Conv &) { slide(rt::weightedWindow(graph, layer)); }
  void trace(const op::Pool &op) {
    slide(rt::readPool(op, operand(0).shape)->window);
  }

  /// A position is data if the layer would give it for the data alone.
  void slide(const rt::Window &window) {
    mark(0, paddingOf(0)[0]);
    for (size_t i = 0; i < 2; ++i) {
      const Marks &marks = paddingOf(0)[1 + i];
      if (!std::is_sorted(marks.begin(), marks.end()))
        continue;
      const rt::WindowAxis &axis = i == 0 ? window.y : window.x;
      int64_t reach = axis.span() - 1 - axis.padBefore - axis.padAfter;
      mark(1 + i, pick(marks, shape[1 + i], [&](int64_t position) {
             return position * axis.stride + reach;
           }));
    }
  }

  void trace(const op::Transpose &op) {
    for (size_t axis = 0; axis < rank; ++axis)
      mark(axis, paddingOf(0)[op.permutation[axis]]);
  }

  void trace(const op::Slice &op) {
    for (size_t axis = 0; axis < rank; ++axis) {
      int64_t start = op.starts[axis];
      int64_t step = op.steps[axis];
      mark(axis, pick(paddingOf(0)[axis], shape[axis],
                      [&](int64_t i) { return start + i * step; }));
    }
  }

  void trace(const op::Pad &op) {
    for (size_t axis = 0; axis < rank; ++axis) {
      int64_t before = op.before[axis];
      mark(axis, pick(paddingOf(0)[axis], shape[axis],
                      [&](int64_t i) { return i - before; }));
    }
  }

  void trace(const op::Concat &op) {
    size_t axis = op.axis;
    Marks joined;
    for (size_t i = 0; i < layer.inputs.size(); ++i) {
      align(i, axis);
      const Marks &part = paddingOf(i)[axis];
      size_t end = joined.size() + operand(i).shape[axis];
      joined.insert(joined.end(), part.begin(), part.end());
      joined.resize(end);
    }
    mark(axis, joined);
  }

  /// Marks `axis` where each of a row of constant indices points at padding.
  void follow(size_t axis) {
    const Marks &marks = paddingOf(0)[axis];
    const rt::Tensor &indices = operand(1);
    if (marks.empty() || !indices.isConstant())
      return;
    int64_t taps = indices.size() / shape[axis];
    Marks padded(shape[axis], true);
    for (int64_t i = 0; i < indices.size(); ++i) {
      int64_t index = indices.type == rt::ElementType::I32
                          ? indices.values<int32_t>()[i]
                          : indices.values<int64_t>()[i];
      index += index < 0 ? std::ssize(marks) : 0;
      if (index < 0 || index >= std::ssize(marks) || !marks[index])
        padded[i / taps] = false;
    }
    mark(axis, padded);
  }

  void trace(const op::Gather &op) {
    size_t axis = op.axis;
    size_t added = operand(1).shape.size();
    for (size_t i = 0; i < paddingOf(0).size(); ++i)
      if (i != axis)
        mark(i < axis ? i : i + added - 1, paddingOf(0)[i]);
    for (size_t i = 0; i < added; ++i)
      mark(axis + i, paddingOf(1)[i]);
    if (added == 1)
      follow(axis);
  }

  void trace(const op::GatherElements &op) {
    align(0, op.axis);
    align(1);
  }

  void trace(const op::Interpolate &op) {
    align(0, op.axis);
    follow(op.axis);
  }

  /// Each run of axes holds the same elements as some run of the result's.
  void trace(const op::Reshape &) {
    const rt::Shape &from = operand(0).shape;
    size_t in = 0;
    size_t out = 0;
    while (in < from.size() && out < rank) {
      size_t inEnd = in + 1;
      size_t outEnd = out + 1;
      int64_t taken = from[in];
      for (int64_t given = shape[out]; taken != given;) {
        if (taken < given)
          taken *= from[inEnd++];
        else
          given *= shape[outEnd++];
      }
      regroup(std::span(paddingOf(0)).subspan(in, inEnd - in),
              std::span(from).subspan(in), taken, out, outEnd);
      in = inEnd;
      out = outEnd;
    }
  }

  void regroup(std::span<const Marks> axes, std::span<const int64_t> sizes,
               int64_t count, size_t first, size_t end) {
    if (std::ranges::all_of(axes, isClear))
      return;
    for (size_t axis = first; axis < end; ++axis)
      result[axis].assign(shape[axis], true);
    for (int64_t element = 0; element < count; ++element) {
      bool padded = false;
      int64_t rest = element;
      for (size_t i = axes.size(); i-- > 0; rest /= sizes[i])
        padded = padded || (!axes[i].empty() && axes[i][rest % sizes[i]]);
      rest = element;
      for (size_t axis = end; !padded && axis-- > first; rest /= shape[axis])
        result[axis][rest % shape[axis]] = false;
    }
  }

  const rt::Graph &graph;
  const rt::Layer &layer;
  const std::vector<Padding> &known;
  const rt::Shape &shape;
  size_t rank;
  Padding result;
};

void appendData(std::span<const float> values, std::span<const int64_t> shape,
                std::span<const Marks> axes, bool blanks,
                std::vector<float> &data) {
  if (std::ranges::all_of(axes, isClear)) {
    data.insert(data.end(), values.begin(), values.end());
    return;
  }
  size_t each = values.size() / shape[0];
  for (int64_t i = 0; i < shape[0]; ++i)
    if (axes[0].empty() || !axes[0][i])
      appendData(values.subspan(i * each, each), shape.subspan(1),
                 axes.subspan(1), blanks, data);
    else if (blanks)
      data.insert(data.end(), each, std::numeric_limits<float>::quiet_NaN());
}

} // namespace

std::vector<Padding> tracePadding(const rt::Graph &graph,
                                  std::span<const rt::Shape> extents) {
  std::vector<Padding> padding;
  padding.reserve(graph.tensors.size());
  for (const rt::Tensor &tensor : graph.tensors)
    padding.emplace_back(tensor.shape.size());
  for (size_t i = 0; i < extents.size(); ++i) {
    rt::TensorId id = graph.inputs[i].tensor;
    for (size_t axis = 0; axis < extents[i].size(); ++axis) {
      if (extents[i][axis] == graph.tensors[id].shape[axis])
        continue;
      padding[id][axis].resize(extents[i][axis], false);
      padding[id][axis].resize(graph.tensors[id].shape[axis], true);
    }
  }
  for (const rt::Layer &layer : graph.layers)
    if (std::ranges::any_of(layer.inputs, [&](rt::TensorId id) {
          return id != rt::noTensor && hasPadding(padding[id]);
        }))
      setResults(padding, layer, PaddingTracer(graph, layer, padding).run());
  return padding;
}

bool hasPadding(const Padding &padding) {
  return !std::ranges::all_of(padding, isClear);
}

std::vector<float> dropPadding(std::span<const float> values,
                               const rt::Shape &shape, const Padding &padding) {
  std::vector<float> data;
  appendData(values, shape, padding, /*blanks=*/false, data);
  return data;
}

void appendBlanked(std::span<const float> values, const rt::Shape &shape,
                   const Padding &padding, std::vector<float> &list) {
  appendData(values, shape, padding, /*blanks=*/true, list);
}

} // namespace tune::tuning
