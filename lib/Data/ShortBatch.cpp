//===- ShortBatch.cpp - A batch with too few items ------------------------===//

#include "tune/Data/ShortBatch.h"

#include "tune/Runtime/BatchAxis.h"

#include <algorithm>

namespace tune::data {

static void appendKept(std::span<const std::byte> from,
                       std::span<const int64_t> shape,
                       std::span<const std::vector<bool>> dropped,
                       std::vector<std::byte> &to) {
  if (std::ranges::all_of(dropped, std::ranges::empty)) {
    to.insert(to.end(), from.begin(), from.end());
    return;
  }
  size_t each = from.size() / shape[0];
  for (int64_t i = 0; i < shape[0]; ++i)
    if (dropped[0].empty() || !dropped[0][i])
      appendKept(from.subspan(i * each, each), shape.subspan(1),
                 dropped.subspan(1), to);
}

void fillBatch(const rt::Tensor &input, int64_t items, void *data) {
  auto *bytes = static_cast<std::byte *>(data);
  size_t each = input.byteSize() / input.shape.front();
  for (int64_t item = items; item < input.shape.front(); ++item)
    std::copy_n(bytes + (items - 1) * each, each, bytes + item * each);
}

OutputTrimmer::OutputTrimmer(const rt::Graph &graph,
                             std::span<const rt::Shape> inputShapes)
    : graph(graph) {
  for (const rt::Port &port : graph.outputs)
    dropped.emplace_back(graph.tensors[port.tensor].shape.size());
  for (size_t input = 0; input < inputShapes.size(); ++input) {
    const rt::Shape &own = inputShapes[input];
    if (own.empty() ||
        own[0] == graph.tensors[graph.inputs[input].tensor].shape[0])
      continue;
    auto outputs = rt::traceBatch(graph, input);
    for (size_t output = 0; outputs && output < dropped.size(); ++output) {
      const rt::Items &items = (*outputs)[output];
      if (items.isUniform())
        continue;
      std::vector<bool> &marks = dropped[output][items.axis];
      marks.resize(items.owners.size());
      for (size_t i = 0; i < marks.size(); ++i)
        marks[i] = marks[i] || items.owners[i] >= own[0];
    }
  }
}

rt::Shape OutputTrimmer::shapeOf(size_t output) const {
  rt::Shape shape = graph.tensors[graph.outputs[output].tensor].shape;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] -= std::ranges::count(dropped[output][axis], true);
  return shape;
}

std::vector<std::byte> OutputTrimmer::trim(size_t output,
                                           const void *data) const {
  const rt::Tensor &tensor = graph.tensors[graph.outputs[output].tensor];
  std::vector<std::byte> kept;
  appendKept({static_cast<const std::byte *>(data), tensor.byteSize()},
             tensor.shape, dropped[output], kept);
  return kept;
}

} // namespace tune::data
