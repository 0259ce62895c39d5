//===- AttentionMask.cpp - Inputs that say where a sample ends ------------===//

#include "AttentionMask.h"

#include "Ports.h"
#include "tune/Runtime/Session.h"
#include "tune/Tuning/Masks.h"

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

} // namespace

Result<std::vector<size_t>> findAttentionMasks(rt::Graph graph) {
  std::vector<size_t> found;
  std::vector<size_t> unsure;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const rt::Tensor &tensor = graph.tensors[graph.inputs[i].tensor];
    if (tensor.type != rt::ElementType::F32 && !tensor.shape.empty())
      (graph.inputs[i].name == "attention_mask" ? found : unsure).push_back(i);
  }
  std::vector<bool> masks = findMasks(graph);
  if (!found.empty() || unsure.empty() || std::ranges::count(masks, true) == 0)
    return found;

  graph.calls.clear();
  Result<rt::Isa> isa = rt::selectIsa();
  TUNE_TRY(isa);
  auto program = rt::Program::prepare(graph, {*isa, 1});
  TUNE_TRY(program);
  Result<rt::Session> session = rt::Session::create(*program);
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
    (void)session->run(inputs.pointers, outputs.pointers, &counter);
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
