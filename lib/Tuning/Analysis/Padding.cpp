//===- Padding.cpp - The positions that stand for no data -----------------===//

#include "tune/Tuning/Analysis/Padding.h"

#include "tune/Tuning/Analysis/Dataflow.h"

#include <algorithm>
#include <limits>
#include <set>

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
    static const std::set<std::string_view> aligned = {
        "binary", "cast",    "compare",  "cumsum", "dequantize",
        "math",   "norm",    "quantize", "reduce", "requantize",
        "select", "softmax", "unary"};
    static const std::map<std::string_view, void (PaddingTracer::*)()> rules = {
        {"attention", &PaddingTracer::rows},
        {"batch_matmul", &PaddingTracer::batchMatMul},
        {"concat", &PaddingTracer::concatenate},
        {"conv", &PaddingTracer::window},
        {"gather", &PaddingTracer::gather},
        {"gather_elements", &PaddingTracer::gatherElements},
        {"interpolate", &PaddingTracer::interpolate},
        {"matmul", &PaddingTracer::rows},
        {"pad", &PaddingTracer::pad},
        {"pool", &PaddingTracer::window},
        {"reshape", &PaddingTracer::reshape},
        {"slice", &PaddingTracer::slice},
        {"top_k", &PaddingTracer::rows},
        {"transpose", &PaddingTracer::transpose}};
    if (auto rule = rules.find(layer.op); rule != rules.end())
      (this->*rule->second)();
    else if (aligned.contains(layer.op))
      for (size_t i = 0; i < layer.inputs.size(); ++i)
        align(i);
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
  int64_t number(std::string_view name, size_t index = 0,
                 int64_t absent = 0) const {
    auto found = layer.attributes.find(name);
    return found == layer.attributes.end()
               ? absent
               : std::get<std::vector<int64_t>>(found->second)[index];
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

  void rows() { align(0, rank - 1); }

  void batchMatMul() {
    rows();
    for (size_t axis = 0; axis + 2 < rank; ++axis)
      mark(axis, paddingOf(1)[axis]);
    mark(rank - 1, paddingOf(1)[rank - 2]);
  }

  /// A position is data if the layer would give it for the data alone.
  void window() {
    mark(0, paddingOf(0)[0]);
    for (size_t i = 0; i < 2; ++i) {
      const Marks &marks = paddingOf(0)[1 + i];
      if (!std::is_sorted(marks.begin(), marks.end()))
        continue;
      int64_t taps =
          layer.op == "pool" ? number("window", i) : operand(1).shape[1 + i];
      int64_t reach = (taps - 1) * number("dilations", i, 1) -
                      number("pads", i) - number("pads", 2 + i);
      int64_t stride = number("strides", i, 1);
      mark(1 + i, pick(marks, shape[1 + i], [&](int64_t position) {
             return position * stride + reach;
           }));
    }
  }

  void transpose() {
    for (size_t axis = 0; axis < rank; ++axis)
      mark(axis, paddingOf(0)[number("permutation", axis)]);
  }

  void slice() {
    for (size_t axis = 0; axis < rank; ++axis) {
      int64_t start = number("starts", axis);
      int64_t step = number("steps", axis, 1);
      mark(axis, pick(paddingOf(0)[axis], shape[axis],
                      [&](int64_t i) { return start + i * step; }));
    }
  }

  void pad() {
    for (size_t axis = 0; axis < rank; ++axis) {
      int64_t before = number("before", axis);
      mark(axis, pick(paddingOf(0)[axis], shape[axis],
                      [&](int64_t i) { return i - before; }));
    }
  }

  void concatenate() {
    size_t axis = number("axis");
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

  void gather() {
    size_t axis = number("axis");
    size_t added = operand(1).shape.size();
    for (size_t i = 0; i < paddingOf(0).size(); ++i)
      if (i != axis)
        mark(i < axis ? i : i + added - 1, paddingOf(0)[i]);
    for (size_t i = 0; i < added; ++i)
      mark(axis + i, paddingOf(1)[i]);
    if (added == 1)
      follow(axis);
  }

  void gatherElements() {
    align(0, number("axis"));
    align(1);
  }

  void interpolate() {
    align(0, number("axis"));
    follow(number("axis"));
  }

  /// Each run of axes holds the same elements as some run of the result's.
  void reshape() {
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
      padding[layer.outputs[0]] = PaddingTracer(graph, layer, padding).run();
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
