//===- Executor.cpp - A plan with an arena --------------------------------===//

#include "Executor.h"

#include "tune/Runtime/Rounding.h"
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

/// The operand in which a static integer layer would lose a NaN: that of a
/// quantize, or the mask of attention. Rows that are scaled at run time keep
/// it.
TensorId operandThatLosesNan(const Site &site) {
  TensorId found = noTensor;
  site.only(0).forEachOperand([&](TensorId id, OperandRole) {
    if (site.precision().isStatic() &&
        site.graph.tensors[id].type == ElementType::F32)
      found = id;
  });
  return found;
}

/// A NaN is quantized to the lowest value, so these are near the highest. They
/// vary, or a softmax or norm of a whole row of them would hide the change.
void replaceNans(std::span<float> values, const Site &site) {
  const Tensor &result = site.only(0).result();
  bool quantizes = site.layer().op.is(OpKind::Quantize);
  int64_t most = quantizes ? truncateTo(result.type, INFINITY) -
                                 result.quantization.zeroPoint
                           : 127;
  for (int64_t i = 0; i < std::ssize(values); ++i)
    if (std::isnan(values[i]))
      values[i] = (most - i * 37 % 61) * (quantizes ? stepOf(result) : 1);
}

} // namespace

Executor::Executor(const Plan &plan, std::byte *arena, ThreadPool &pool)
    : plan(plan), arena(arena), pool(pool), sites(plan.sites()) {
  for (TensorId id = 0; id < std::ssize(plan.graph.tensors); ++id) {
    std::optional<size_t> offset = plan.homes[id].arenaOffset;
    tensors.push_back(offset ? arena + *offset
                             : asTensorData(plan.graph.tensors[id].data.get()));
    if (plan.homes[id].owner != id)
      views.push_back(id);
  }

  std::vector<bool> needsBuffer(tensors.size());
  for (const Site &site : sites)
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

Status Executor::runSteps(std::span<const void *const> inputs,
                          std::span<void *const> outputs, Observer *observer,
                          NanInputs nanInputs, bool replacesNan) {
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
  Workspace workspace{tensors.data(),
                      reinterpret_cast<char *>(arena) + plan.tensorBytes,
                      plan.scratchStride,
                      status,
                      metNan,
                      runs};
  const bool skipsSettled =
      std::exchange(isWarm, false) && !(observer && observer->readsData());
  for (size_t i : plan.order) {
    if (const Stretch *stretch = plan.stretchAt(i)) {
      TUNE_TRY(
          stretch->run({graph, workspace, tensors, arena, pool, observer}));
      if (metNan.exchange(false) && nanInputs == NanInputs::Fail) {
        TUNE_TRY(refuseNan(graph, inputs));
        for (const Link &link : stretch->links)
          if (const Layer &layer = graph.layers[link.layer];
              operandThatLosesNan({graph, {&layer, 1}}) != noTensor)
            tookNan = &layer;
      }
      continue;
    }
    if (skipsSettled && plan.runsOnce[i]) {
      if (observer)
        show(*observer, i, sites[i].layers.back().outputs[0]);
      continue;
    }
    // A copy, since the operand's other readers must still see its NaNs.
    TensorId replaced = replacesNan ? operandThatLosesNan(sites[i]) : noTensor;
    auto *original = workspace.tensor<float>(replaced);
    std::vector<float> copy;
    if (original) {
      copy.assign(original, original + graph.tensors[replaced].size());
      replaceNans(copy, sites[i]);
      tensors[replaced] = asTensorData(copy.data());
    }
    workspace.cache = caches ? caches[sites[i].layer().outputs[0]] : nullptr;
    if (const Step &step = *plan.steps[i]; step.start(workspace))
      pool.run(step.tiles,
               [&](const Tile &tile) { step.compute(workspace, tile); });
    if (original)
      tensors[replaced] = asTensorData(original);

    if (metNan && nanInputs == NanInputs::Fail) {
      metNan = false;
      if (!tookNan)
        TUNE_TRY(refuseNan(graph, inputs));
      if (!tookNan && operandThatLosesNan(sites[i]) != noTensor)
        tookNan = &sites[i].layer();
    }
    const Layer &last = sites[i].layers.back();
    if (!status)
      return makeError("layer '", last.name, "': ", status.error().message);
    for (TensorId id : last.outputs)
      if (observer && (id == last.outputs.front() || observer->readsData()))
        show(*observer, i, id);
  }

  for (size_t i = 0; i < outputs.size(); ++i)
    if (TensorId id = graph.outputs[i].tensor; !writtenInPlace[i])
      std::copy_n(tensors[id], graph.tensors[id].byteSize(),
                  static_cast<std::byte *>(outputs[i]));
  isWarm = !tookNan;
  return {};
}

Status Executor::runWhole(std::span<const void *const> inputs,
                          std::span<void *const> outputs, Observer *observer,
                          NanInputs nanInputs) const {
  Plan whole = plan.copyUnbound();
  whole.bind();
  Result<Block> block = allocateBlock(whole.arenaBytes());
  TUNE_TRY(block);
  Executor executor(whole, block->get(), pool);
  executor.runs = runs;
  executor.caches = caches;
  return executor.run(inputs, outputs, observer, nanInputs);
}

// A NaN that float layers made may lie in padding that nothing reads. A second
// run with other values in its place shows which outputs depend on it.
Status Executor::run(std::span<const void *const> inputs,
                     std::span<void *const> outputs, Observer *observer,
                     NanInputs nanInputs) {
  TUNE_TRY(pool.start());
  const bool hasBands = !plan.stretches.empty();
  if (hasBands && observer && observer->readsData())
    return runWhole(inputs, outputs, observer, nanInputs);
  tookNan = nullptr;
  TUNE_TRY(runSteps(inputs, outputs, observer, nanInputs, false));
  if (!tookNan)
    return {};
  if (hasBands)
    return runWhole(inputs, outputs, nullptr, nanInputs);
  const Graph &graph = plan.graph;
  std::vector<std::vector<std::byte>> others;
  std::vector<void *> pointers;
  pointers.reserve(outputs.size());
  for (const Port &port : graph.outputs)
    pointers.push_back(
        others.emplace_back(graph.tensors[port.tensor].byteSize()).data());
  TUNE_TRY(runSteps(inputs, pointers, nullptr, nanInputs, true));
  for (size_t i = 0; i < outputs.size(); ++i) {
    ElementType type = graph.tensors[graph.outputs[i].tensor].type;
    for (size_t at = 0, size = elementSize(type); at < others[i].size();
         at += size) {
      std::byte *element = static_cast<std::byte *>(outputs[i]) + at;
      if (std::memcmp(element, &others[i][at], size) == 0)
        continue;
      if (!isReal(type) && !isShortFloat(type))
        return makeError("layer '", tookNan->name,
                         "' reads a NaN, on which element ", at / size,
                         " of the integer output '", graph.outputs[i].name,
                         "' depends");
      // All ones is a NaN in every float type.
      std::memset(element, 0xFF, size);
    }
  }
  return {};
}

} // namespace tune::rt
