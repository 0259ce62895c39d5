//===- OutputComparer.cpp - What to measure on a graph's outputs ----------===//

#include "tune/Tuning/OutputComparer.h"

#include "Origins.h"
#include "tune/Tuning/Masks.h"

#include <algorithm>
#include <cmath>

namespace tune::tuning {
namespace {

using Samples = std::span<const std::span<const float>>;

/// Enough to tell the sizes of an output's parts.
constexpr size_t maxInspectedSamples = 32;

const rt::Layer *writerOf(const rt::Graph &graph, const Dataflow &flow,
                          rt::TensorId id) {
  return flow[id].writer ? &graph.layers[*flow[id].writer] : nullptr;
}

/// The tensor that a port gives, before it is converted to the port's type.
rt::TensorId skipConversions(const rt::Graph &graph, const Dataflow &flow,
                             rt::TensorId id) {
  for (const rt::Layer *layer = writerOf(graph, flow, id);
       layer &&
       (isConversion(*layer) ||
        (layer->op == "cast" &&
         graph.tensors[layer->inputs[0]].type == rt::ElementType::F32 &&
         textAttribute(*layer, "to").ends_with("f16")));
       layer = writerOf(graph, flow, id))
    id = layer->inputs[0];
  return id;
}

/// The layer that computed a tensor's values, or null.
const rt::Layer *findSource(const rt::Graph &graph, const Dataflow &flow,
                            rt::TensorId id) {
  const rt::Layer *layer = writerOf(graph, flow, id);
  while (layer && (isConversion(*layer) || layer->op == "cast" ||
                   layer->op == "reshape" || layer->op == "transpose" ||
                   layer->op == "slice"))
    layer = writerOf(graph, flow, layer->inputs[0]);
  return layer;
}

/// Where the axis of a softmax, or of a linear layer's results, ends up.
std::optional<size_t> traceClassAxis(const rt::Graph &graph,
                                     const Dataflow &flow, rt::TensorId id) {
  const rt::Layer *layer = writerOf(graph, flow, id);
  const rt::Shape &shape = graph.tensors[id].shape;
  if (!layer || shape.empty())
    return std::nullopt;
  std::string_view activation = textAttribute(*layer, "activation");
  if (layer->op == "softmax" ||
      (layer->op == "matmul" && layer->inputs.back() == rt::noTensor &&
       (activation.empty() || activation == "none")))
    return shape.size() - 1;
  if (!isConversion(*layer) && layer->op != "transpose" &&
      layer->op != "reshape" && textAttribute(*layer, "kind") != "log")
    return std::nullopt;
  std::optional<size_t> axis = traceClassAxis(graph, flow, layer->inputs[0]);
  if (!axis)
    return std::nullopt;
  if (layer->op == "transpose") {
    const std::vector<int64_t> &order = integersOf(*layer, "permutation");
    return std::ranges::find(order, *axis) - order.begin();
  }
  auto from = [](const rt::Shape &sizes, size_t first) {
    return rt::elementCount(std::span(sizes).subspan(first));
  };
  const rt::Shape &input = graph.tensors[layer->inputs[0]].shape;
  for (size_t i = 0; i < shape.size(); ++i)
    if (shape[i] == input[*axis] && from(shape, i) == from(input, *axis))
      return i;
  return std::nullopt;
}

/// Whether each row of each sample has length 1 and is no distribution.
bool holdsUnitVectors(Samples samples, size_t width) {
  bool hasNegative = false;
  for (std::span<const float> sample : samples)
    for (size_t row = 0; row < sample.size(); row += width) {
      double squares = 0;
      for (double value : sample.subspan(row, width)) {
        squares += value * value;
        hasNegative = hasNegative || value < 0;
      }
      if (std::abs(squares - 1) > 1e-3)
        return false;
    }
  return hasNegative;
}

std::optional<size_t> findClassAxis(const rt::Graph &graph,
                                    const Dataflow &flow, rt::TensorId id,
                                    Samples samples) {
  const rt::Tensor &tensor = graph.tensors[id];
  const rt::Shape &shape = tensor.shape;
  if (tensor.type != rt::ElementType::F32 && tensor.quantization.empty())
    return std::nullopt;
  if (std::optional<size_t> axis = traceClassAxis(graph, flow, id);
      axis && shape[*axis] > 1)
    return axis;

  // Any other vector may hold scores, unless it is plainly an embedding.
  std::vector<size_t> axes;
  for (size_t axis = shape.size() > 1 ? 1 : 0; axis < shape.size(); ++axis)
    if (shape[axis] > 1)
      axes.push_back(axis);
  const rt::Layer *source = findSource(graph, flow, id);
  if (axes.size() != 1 || !source || source->op == "norm" ||
      textAttribute(*source, "activation") == "tanh" ||
      holdsUnitVectors(samples, shape[axes[0]]))
    return std::nullopt;
  // Nor are a detector's scores, one for each place, a choice of one class.
  if (source->op == "concat" ||
      (source->op == "conv" &&
       graph.tensors[source->outputs[0]].shape.back() < shape[axes[0]]))
    return std::nullopt;
  return axes[0];
}

/// The number of classes, if the model itself picks the best one.
std::optional<int64_t> countIndexedClasses(const rt::Graph &graph,
                                           const Dataflow &flow,
                                           rt::TensorId id) {
  const rt::Layer *source = findSource(graph, flow, id);
  if (!source || source->op != "top_k" || integersOf(*source, "k")[0] != 1)
    return std::nullopt;
  return graph.tensors[source->inputs[0]].shape.back();
}

/// The best class of each row, or -1 where all scores are NaN.
std::vector<int64_t> pickClasses(std::span<const float> scores,
                                 const rt::Shape &shape, size_t axis) {
  size_t inner = rt::elementCount(std::span(shape).subspan(axis + 1));
  std::vector<float> row(shape[axis]);
  std::vector<int64_t> classes;
  for (size_t start = 0; start < scores.size(); start += row.size() * inner)
    for (size_t offset = 0; offset < inner; ++offset) {
      for (size_t i = 0; i < row.size(); ++i)
        row[i] = scores[start + i * inner + offset];
      size_t best = solver::argMax(row);
      classes.push_back(std::isnan(row[best]) ? -1
                                              : static_cast<int64_t>(best));
    }
  return classes;
}

void compareParts(const OutputParts &parts, std::span<const float> partOf,
                  std::span<const float> expected, std::span<const float> found,
                  solver::OutputError &error) {
  std::vector<std::vector<float>> before(parts.names.size()), after = before;
  for (size_t i = 0; i < partOf.size(); ++i) {
    auto part = static_cast<size_t>(partOf[i]);
    before[part].push_back(expected[i]);
    after[part].push_back(found[i]);
  }
  for (size_t part = 0; part < parts.names.size(); ++part)
    error.part(parts.names[part]).add(before[part], after[part]);
}

} // namespace

void ignoreMasked(std::span<float> expected, std::span<float> actual) {
  for (size_t i = 0; i < expected.size(); ++i)
    if (expected[i] <= maskedScore && actual[i] <= maskedScore)
      expected[i] = actual[i] = -INFINITY;
}

OutputComparer::OutputComparer(const rt::Graph &graph,
                               std::span<const float> floatOutputs) {
  Dataflow flow = analyzeDataflow(graph);
  std::vector<bool> masks = findMasks(graph);
  size_t sampleSize = 0;
  for (const rt::Port &port : graph.outputs)
    sampleSize += graph.tensors[port.tensor].size();
  size_t available = floatOutputs.size() / std::max<size_t>(sampleSize, 1);
  size_t count = std::min(available, maxInspectedSamples);

  size_t start = 0;
  for (const rt::Port &port : graph.outputs) {
    rt::TensorId id = skipConversions(graph, flow, port.tensor);
    const rt::Tensor &tensor = graph.tensors[id];
    std::vector<std::span<const float>> samples(count);
    for (size_t i = 0; i < count; ++i)
      samples[i] = floatOutputs.subspan(
          i * available / count * sampleSize + start, tensor.size());
    start += tensor.size();

    Output &output = outputs.emplace_back();
    output.shape = tensor.shape;
    output.isMasked = masks[id];
    output.indexedClasses = countIndexedClasses(graph, flow, id);
    if (output.indexedClasses)
      continue;
    output.parts = findParts(graph, flow, id, samples);
    if (output.parts.names.empty())
      output.classAxis = findClassAxis(graph, flow, id, samples);
  }
}

void OutputComparer::compare(size_t index, std::span<const float> reference,
                             std::span<const float> actual,
                             const Padding &padding, solver::OutputError &error,
                             std::span<const int64_t> labels) const {
  const Output &output = outputs[index];
  auto unpad = [&](std::span<const float> all) {
    return hasPadding(padding) ? dropPadding(all, output.shape, padding)
                               : std::vector(all.begin(), all.end());
  };
  std::vector<float> expected = unpad(reference), found = unpad(actual);

  if (hasClasses(index)) {
    rt::Shape shape = output.shape;
    for (size_t axis = 0; axis < padding.size(); ++axis)
      shape[axis] -= std::ranges::count(padding[axis], true);
    auto classesOf = [&](const std::vector<float> &values) {
      return output.classAxis
                 ? pickClasses(values, shape, *output.classAxis)
                 : std::vector<int64_t>(values.begin(), values.end());
    };
    std::vector<int64_t> classes = classesOf(expected);
    // Padding comes last, so the rows that are left have the first labels.
    error.addClasses(classes, classesOf(found),
                     labels.first(std::min(labels.size(), classes.size())));
  }

  if (output.isMasked)
    ignoreMasked(expected, found);
  error.add(expected, found);
  if (const std::vector<int32_t> &partOf = output.parts.partOf; !partOf.empty())
    compareParts(output.parts,
                 unpad(std::vector<float>(partOf.begin(), partOf.end())),
                 expected, found, error);
}

bool OutputComparer::isComparable(size_t index,
                                  std::span<const float> reference,
                                  const Padding &padding) const {
  const Output &output = outputs[index];
  return std::ranges::none_of(
      dropPadding(reference, output.shape, padding), [&](float value) {
        return std::isnan(value) || (std::isinf(value) && !output.isMasked);
      });
}

bool OutputComparer::hasClasses(size_t output) const {
  return outputs[output].classAxis || outputs[output].indexedClasses;
}

std::optional<int64_t> OutputComparer::countClasses(size_t index,
                                                    int64_t rows) const {
  const Output &output = outputs[index];
  int64_t width = output.classAxis ? output.shape[*output.classAxis] : 1;
  if (!hasClasses(index) || rt::elementCount(output.shape) != rows * width)
    return std::nullopt;
  return output.indexedClasses.value_or(width);
}

} // namespace tune::tuning
