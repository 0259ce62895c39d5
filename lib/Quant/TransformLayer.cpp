//===- TransformLayer.cpp - Weights made ready for quantization -----------===//

#include "tune/Quant/TransformLayer.h"

#include "tune/Runtime/Ops.h"

#include <algorithm>
#include <cmath>

namespace tune::quantization {

double transformWeights(const InputTransform &transform, std::span<float> row) {
  double change = 0;
  const float shrink = 1 / static_cast<float>(transform.rotation);
  for (size_t i = 0; i < transform.factors.size(); ++i) {
    const float weight = row[i] / transform.factors[i];
    change -= double{weight} * transform.offsets[i];
    row[i] = weight * shrink;
  }
  transform.rotate(row);
  return change;
}

void restoreWeights(const InputTransform &transform, std::span<float> row) {
  transform.rotate(row);
  for (size_t i = 0; i < transform.factors.size(); ++i)
    row[i] *= transform.factors[i];
}

/// Gives the layer new weights and a new bias. `change(channel, row)` edits one
/// output channel, and gives what its bias gains.
template <typename Change>
static void changeChannels(rt::Graph &graph, rt::Layer &layer,
                           const Change &change) {
  rt::Tensor weights = graph.tensors[layer.inputs[1]];
  rt::Tensor bias = {
      layer.name + ".bias", rt::ElementType::F32, {weights.shape[0]}};
  std::vector<float> rows(weights.values<float>().begin(),
                          weights.values<float>().end()),
      sums(weights.shape[0]);
  if (layer.inputs[2] != rt::noTensor) {
    bias = graph.tensors[layer.inputs[2]];
    std::ranges::copy(bias.values<float>(), sums.begin());
  }
  const size_t depth = rows.size() / sums.size();
  for (size_t o = 0; o < sums.size(); ++o)
    sums[o] = static_cast<float>(
        sums[o] + change(o, std::span(rows).subspan(o * depth, depth)));
  weights.data = rt::ownData(std::move(rows));
  bias.data = rt::ownData(std::move(sums));
  layer.inputs[1] = graph.addTensor(std::move(weights));
  layer.inputs[2] = graph.addTensor(std::move(bias));
}

Status transformLayer(rt::Graph &graph, rt::Layer &layer,
                      const InputTransform &transform) {
  layer.op.setInputTransform(transform);
  std::vector<const rt::Shape *> shapes;
  shapes.reserve(layer.inputs.size());
  for (rt::TensorId id : layer.inputs)
    shapes.push_back(id == rt::noTensor ? nullptr : &graph.tensors[id].shape);
  if (auto shape = inferShape(layer.op, shapes);
      !shape || !layer.op.info().hasWeights())
    return makeError(
        "layer '", layer.name,
        "': ", shape ? "it takes no input transform" : shape.error().message);
  changeChannels(graph, layer, [&](size_t, std::span<float> row) {
    return transformWeights(transform, row);
  });
  return {};
}

Status moveWeights(rt::Graph &graph, rt::Layer &layer, const Rounding &rounding,
                   bool isNarrow) {
  if (!layer.op.info().hasWeights() ||
      rounding.steps.size() != 2 * graph.tensors[layer.inputs[1]].size() ||
      std::ssize(rounding.biasChange) !=
          2 * graph.tensors[layer.inputs[1]].shape[0])
    return makeError("layer '", layer.name,
                     "': its rounding is for weights of another shape");
  changeChannels(graph, layer, [&](size_t channel, std::span<float> row) {
    channel += isNarrow ? rounding.biasChange.size() / 2 : 0;
    float largest = 0;
    for (float weight : row)
      largest = std::max(largest, std::abs(weight));
    const int8_t *steps =
        &rounding.steps.values<int8_t>()[channel * row.size()];
    const float step =
        largest / static_cast<float>(Rounding::largestWeights[isNarrow]);
    for (float &weight : row)
      weight = std::min(
          std::max(weight + static_cast<float>(*steps++) * step, -largest),
          largest);
    return double{rounding.biasChange[channel]};
  });
  return {};
}

} // namespace tune::quantization
