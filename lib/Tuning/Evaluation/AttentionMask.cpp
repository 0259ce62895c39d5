//===- AttentionMask.cpp - Inputs that say where a sample ends ------------===//

#include "tune/Tuning/Evaluation/AttentionMask.h"

#include "tune/Runtime/Ops.h"
#include "tune/Runtime/Session.h"
#include "tune/Tuning/Analysis/Frames.h"
#include "tune/Tuning/Analysis/Masks.h"
#include "tune/Tuning/Analysis/Padding.h"
#include "tune/Tuning/Evaluation/Ports.h"

#include <algorithm>
#include <cmath>

namespace tune::tuning {
namespace {

/// Counts the masked elements of each mask.
struct MaskCounter : rt::Observer {
  MaskCounter(const rt::Graph &graph, const std::vector<bool> &masks)
      : graph(graph), masks(masks) {}

  void afterCall(size_t call, rt::TensorId tensor, const void *data) override {
    if (masks[tensor])
      counts[tensor] = std::ranges::count_if(
          std::span(static_cast<const float *>(data),
                    graph.tensors[tensor].size()),
          [](float value) { return !(std::abs(value) < -maskedScore); });
  }

  const rt::Graph &graph;
  const std::vector<bool> &masks;
  std::map<rt::TensorId, int64_t> counts;
};

Result<std::vector<size_t>> findMaskInputs(rt::Graph graph) {
  std::vector<size_t> found;
  std::vector<size_t> unsure;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const rt::Tensor &tensor = graph.tensors[graph.inputs[i].tensor];
    if (!rt::isReal(tensor.type) && !tensor.shape.empty())
      (graph.inputs[i].name == "attention_mask" ? found : unsure).push_back(i);
  }
  std::vector<bool> masks = findMasks(graph);
  if (!found.empty() || unsure.empty() || std::ranges::count(masks, true) == 0)
    return found;

  graph.calls.clear();
  auto program = prepareOnHost(graph);
  TUNE_TRY(program);
  auto session = FramedSession::create(*program);
  TUNE_TRY(session);
  auto countWithOnes = [&](std::optional<size_t> input) {
    Ports inputs(graph, graph.inputs);
    Ports outputs(graph, graph.outputs);
    if (input) {
      size_t step =
          elementSize(graph.tensors[graph.inputs[*input].tensor].type);
      for (size_t at = 0; at < inputs.buffers[*input].size(); at += step)
        inputs.buffers[*input][at] = std::byte{1};
    }
    // Made-up indices may fail the run; the masks before that still count.
    MaskCounter counter(graph, masks);
    (void)session->run({}, inputs.pointers, outputs.pointers, &counter);
    return counter.counts;
  };
  std::map<rt::TensorId, int64_t> withZeros = countWithOnes(std::nullopt);
  for (size_t input : unsure)
    if (std::ranges::any_of(countWithOnes(input), [&](const auto &count) {
          return count.second < withZeros[count.first];
        }))
      found.push_back(input);
  return found;
}

/// The tensors and axes along which `mask` hides keys. It counts only before it
/// has passed a product, since every later tensor depends on it somehow.
std::vector<std::pair<rt::TensorId, size_t>> findKeys(const rt::Graph &graph,
                                                      rt::TensorId mask) {
  std::vector<std::pair<rt::TensorId, size_t>> keys;
  std::vector<bool> derived(graph.tensors.size());
  derived[mask] = true;
  auto isDerived = [&](rt::TensorId id) {
    return id != rt::noTensor && derived[id];
  };
  for (const rt::Layer &layer : graph.layers) {
    rt::TensorId first = layer.inputs[0];
    const bool attends =
        layer.op.is(OpKind::Attention, OpKind::CachedAttention);
    if (attends && isDerived(layer.inputs[3]))
      keys.emplace_back(layer.inputs[1], 1);
    else if (layer.op.is(OpKind::Softmax) && derived[first])
      keys.emplace_back(first, graph.tensors[first].shape.size() - 1);
    else if (!attends && rt::countMacs(graph, layer) == 0)
      setResults(derived, layer, std::ranges::any_of(layer.inputs, isDerived));
  }
  return keys;
}

std::vector<size_t> findMaskedInputs(const rt::Graph &graph, size_t mask) {
  std::vector<rt::Shape> whole;
  whole.reserve(graph.inputs.size());
  for (const rt::Port &port : graph.inputs)
    whole.push_back(graph.tensors[port.tensor].shape);
  const rt::Shape &shape = whole[mask];
  auto keys = findKeys(graph, graph.inputs[mask].tensor);
  std::vector<size_t> masked;
  for (size_t i = 0; i < whole.size() && shape.back() > 1; ++i) {
    if (whole[i].size() < shape.size() ||
        !std::equal(shape.begin(), shape.end(), whole[i].begin()))
      continue;
    std::vector<rt::Shape> extents = whole;
    --extents[i][shape.size() - 1];
    std::vector<Padding> padding = tracePadding(graph, extents);
    if (i == mask || std::ranges::any_of(keys, [&](const auto &key) {
          return !padding[key.first][key.second].empty();
        }))
      masked.push_back(i);
  }
  return masked;
}

} // namespace

Result<std::vector<AttentionMask>> findAttentionMasks(const rt::Graph &graph) {
  Result<std::vector<size_t>> inputs = findMaskInputs(graph);
  TUNE_TRY(inputs);
  std::vector<AttentionMask> masks;
  for (size_t input : *inputs)
    masks.push_back({input, findMaskedInputs(graph, input)});
  return masks;
}

int64_t measureMask(const rt::Tensor &tensor, std::span<const std::byte> data) {
  size_t step = elementSize(tensor.type);
  size_t width = tensor.shape.back();
  size_t length = 0;
  for (size_t at = 0; at < data.size(); ++at)
    if (data[at] != std::byte{0})
      length = std::max(length, at / step % width + 1);
  return static_cast<int64_t>(length == 0 ? width : length);
}

} // namespace tune::tuning
