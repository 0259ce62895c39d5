//===- Executor.cpp - A plan with an arena --------------------------------===//

#include "Executor.h"

#include "tune/Runtime/ShortFloat.h"

#include <cassert>
#include <cmath>
#include <cstring>
#include <utility>

namespace tune::rt {
namespace {

/// Steps write to their own results alone, so constness can be dropped.
std::byte *asTensorData(const void *data) {
  return static_cast<std::byte *>(const_cast<void *>(data));
}

bool isNanAt(ElementType type, const void *data, int64_t index) {
  if (!isShortFloat(type))
    return type == ElementType::F32 &&
           std::isnan(static_cast<const float *>(data)[index]);
  uint16_t bits = static_cast<const uint16_t *>(data)[index];
  return std::isnan(type == ElementType::F16 ? widenF16(bits)
                                             : widenBF16(bits));
}

Status refuseNan(const Graph &graph, std::span<const void *const> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor &tensor = graph.tensors[graph.inputs[i].tensor];
    for (int64_t index = 0, size = tensor.size(); index < size; ++index)
      if (isNanAt(tensor.type, inputs[i], index))
        return makeError("input '", graph.inputs[i].name, "': element ", index,
                         " is NaN, which integer layers cannot take");
  }
  return {};
}

} // namespace

Executor::Executor(const Plan &plan, std::byte *arena, NanInputs nanInputs)
    : plan(plan), arena(arena), nanInputs(nanInputs) {
  for (TensorId id = 0; id < std::ssize(plan.graph.tensors); ++id) {
    tensors.push_back(asTensorData(plan.graph.tensors[id].data.get()));
    if (plan.homes[id].owner != id)
      views.push_back(id);
  }
  for (auto [id, offset] : plan.placements)
    tensors[id] = arena + offset;

  std::vector<bool> needsBuffer(tensors.size());
  for (const Site &site : plan.sites())
    for (TensorId id : site.results())
      needsBuffer[id] = true;
  for (const Port &port : plan.graph.outputs) {
    writtenInPlace.push_back(needsBuffer[port.tensor]);
    needsBuffer[port.tensor] = false;
  }
}

void Executor::show(Observer &observer, size_t call, TensorId id) const {
  int64_t pixelStride = plan.homes[id].pixelStride;
  if (pixelStride == 0 || !observer.readsData())
    return observer.afterCall(call, id, tensors[id]);
  const Tensor &tensor = plan.graph.tensors[id];
  size_t bytes = tensor.shape.back() * elementSize(tensor.type);
  std::vector<std::byte> gathered(tensor.byteSize());
  for (size_t pixel = 0; pixel * bytes < gathered.size(); ++pixel)
    std::memcpy(&gathered[pixel * bytes],
                tensors[id] + pixel * pixelStride * elementSize(tensor.type),
                bytes);
  observer.afterCall(call, id, gathered.data());
}

Status Executor::run(ThreadPool &pool, std::span<const void *const> inputs,
                     std::span<void *const> outputs, Observer *observer) {
  const Graph &graph = plan.graph;
  assert(inputs.size() == graph.inputs.size() &&
         outputs.size() == graph.outputs.size() && "one buffer for each port");
  for (size_t i = 0; i < inputs.size(); ++i)
    tensors[graph.inputs[i].tensor] = asTensorData(inputs[i]);
  for (size_t i = 0; i < outputs.size(); ++i)
    if (writtenInPlace[i])
      tensors[graph.outputs[i].tensor] = asTensorData(outputs[i]);
  for (TensorId id : views)
    tensors[id] = tensors[plan.homes[id].owner] + plan.homes[id].offset;

  Status status;
  // Kernels notice a NaN as they round, so sound inputs are never searched.
  std::atomic<bool> metNan = false;
  bool watchesNan = nanInputs == NanInputs::Fail;
  Workspace workspace{tensors.data(),     pool,   arena + plan.scratchOffset,
                      plan.scratchStride, status, metNan};
  for (size_t i = 0, layer = 0; i < plan.steps.size(); ++i) {
    plan.steps[i]->run(workspace);
    layer += graph.calls[i].layerCount;
    if (metNan && std::exchange(watchesNan, false))
      TUNE_TRY(refuseNan(graph, inputs));
    if (!status)
      return makeError("layer '", graph.layers[layer - 1].name,
                       "': ", status.error().message);
    if (observer)
      show(*observer, i, graph.layers[layer - 1].outputs.front());
  }

  for (size_t i = 0; i < outputs.size(); ++i)
    if (TensorId id = graph.outputs[i].tensor; !writtenInPlace[i])
      std::memcpy(outputs[i], tensors[id], graph.tensors[id].byteSize());
  return {};
}

} // namespace tune::rt
