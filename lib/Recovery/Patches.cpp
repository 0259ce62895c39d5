//===- Patches.cpp - What a layer's weights are multiplied by -------------===//

#include "Patches.h"

#include "Layers.h"
#include "tune/Runtime/Session.h"
#include "tune/Tuning/Analysis/Frames.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <algorithm>
#include <numeric>

namespace tune::recovery {
namespace {

constexpr size_t maxValues = size_t{1} << 25;

/// The positions of a result, over all axes but the last, that are not padding.
std::vector<int64_t> listPositions(const rt::Shape &shape,
                                   const tuning::Padding &padding) {
  std::vector<int64_t> positions = {0};
  for (size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    std::vector<int64_t> longer;
    for (int64_t outer : positions)
      for (int64_t i = 0; i < shape[axis]; ++i)
        if (padding.empty() || padding[axis].empty() || !padding[axis][i])
          longer.push_back(outer * shape[axis] + i);
    positions = std::move(longer);
  }
  return positions;
}

/// For each tap of a result's position, the input's position, or -1 on the
/// border.
std::vector<int64_t> listTaps(const rt::Graph &graph, const rt::Layer &layer,
                              int64_t position) {
  if (!layer.op.is(OpKind::Conv))
    return {position};
  const auto &conv = layer.op.as<op::Conv>();
  const rt::Shape &input = graph.tensors[layer.inputs[Input]].shape;
  const rt::Shape &weights = graph.tensors[layer.inputs[Weights]].shape;
  const rt::Shape &result = graph.tensors[layer.outputs[0]].shape;
  const int64_t place[] = {position / result[2] % result[1],
                           position % result[2]};
  std::vector<int64_t> taps = {position / (result[1] * result[2])};
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t start = place[axis] * conv.strides[axis] - conv.pads[axis];
    const int64_t dilation = conv.dilations[axis];
    const int64_t size = input[axis + 1];
    std::vector<int64_t> longer;
    for (int64_t outer : taps) {
      for (int64_t tap = 0; tap < weights[axis + 1]; ++tap) {
        int64_t i = start + tap * dilation;
        longer.push_back(outer < 0 || i < 0 || i >= size ? -1
                                                         : outer * size + i);
      }
    }
    taps = std::move(longer);
  }
  return taps;
}

struct Source {
  Walk *walk;
  const Walk::Sample *sample;
  std::vector<int64_t> positions;
};

/// One of the `row`th of `rows` equal parts of `total`. Its place in the part
/// varies, or else it might always lie in the same column of an image.
size_t spread(size_t row, size_t rows, size_t total) {
  size_t first = row * total / rows;
  size_t length = (row + 1) * total / rows - first;
  return first + (row * 2654435761U >> 8) % length;
}

} // namespace

Patches gatherPatches(std::span<Walk *const> walks,
                      const InputTransform &transform, size_t mostRows) {
  std::vector<Source> sources;
  size_t total = 0;
  for (Walk *walk : walks) {
    rt::TensorId result = walk->layer().outputs[0];
    for (const Walk::Sample &sample : walk->samples) {
      sources.push_back({walk, &sample,
                         listPositions(walk->plan.tensors[result].shape,
                                       sample.padding[result])});
      total += sources.back().positions.size();
    }
  }
  WeightLayout layout(walks[0]->plan, walks[0]->layer());
  const size_t channels = layout.groups * layout.groupInputs;
  const size_t columns = channels * layout.taps;
  const size_t rows =
      std::min({total, mostRows, std::max<size_t>(maxValues / columns, 1)});
  Patches patches{rows, std::vector<float>(rows * columns)};

  size_t row = 0;
  size_t passed = 0;
  for (const Source &source : sources) {
    const rt::Graph &plan = source.walk->plan;
    const rt::Layer &layer = source.walk->layer();
    const rt::Tensor &tensor = plan.tensors[layer.inputs[Input]];
    std::vector<float> input = tuning::toFloats(
        tensor, tensor.isConstant()
                    ? tensor.data.get()
                    : source.sample->tensors.at(layer.inputs[Input]).data());
    if (transform)
      for (size_t at = 0; at < input.size(); at += channels)
        transform.apply(std::span(input).subspan(at, channels));
    const size_t end = passed + source.positions.size();
    for (; row < rows && spread(row, rows, total) < end; ++row) {
      std::vector<int64_t> taps = listTaps(
          plan, layer, source.positions[spread(row, rows, total) - passed]);
      for (size_t tap = 0; tap < taps.size(); ++tap)
        for (size_t c = 0; taps[tap] >= 0 && c < channels; ++c)
          patches.values[(c * taps.size() + tap) * rows + row] =
              input[taps[tap] * channels + c];
    }
    passed = end;
  }

  for (size_t column = 0; rows != 0 && column < columns; ++column) {
    auto values = std::span(patches.values).subspan(column * rows, rows);
    double mean = std::accumulate(values.begin(), values.end(), 0.0) /
                  static_cast<double>(rows);
    for (float &value : values)
      value -= static_cast<float>(mean);
    patches.means.push_back(mean);
  }
  return patches;
}

Result<std::vector<float>> Patches::covariance(size_t first,
                                               size_t count) const {
  const auto side = static_cast<int64_t>(count);
  rt::Graph graph{.name = "covariance"};
  rt::TensorId columns = graph.addTensor(
      {"columns", rt::ElementType::F32, {side, static_cast<int64_t>(rows)}});
  rt::TensorId products =
      graph.addTensor({"products", rt::ElementType::F32, {side, side}});
  graph.layers = {{"products",
                   op::BatchMatMul(),
                   rt::Precision::F32,
                   {columns, columns},
                   {products}}};
  graph.inputs = {{"columns", columns}};
  graph.outputs = {{"products", products}};

  auto program = tuning::prepareOnHost(std::move(graph));
  TUNE_TRY(program);
  Result<rt::Session> session = rt::Session::create(*program);
  TUNE_TRY(session);
  std::vector<float> result(count * count);
  const void *inputs[] = {&values[first * rows]};
  void *outputs[] = {result.data()};
  TUNE_TRY(session->run(inputs, outputs));
  for (float &value : result)
    value /= static_cast<float>(rows);
  return result;
}

} // namespace tune::recovery
