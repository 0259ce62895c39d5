//===- Plan.cpp - Steps, packed weights and arena offsets -----------------===//

#include "Plan.h"

#include "ArenaLayout.h"
#include "Routines/Variants.h"
#include "tune/Runtime/Ops.h"
#include "tune/Runtime/Routines.h"

#include <numeric>

namespace tune::rt {
namespace {

Status checkTarget(const Target &target) {
  std::vector<Isa> isas = availableIsas();
  if (std::find(isas.begin(), isas.end(), target.isa) == isas.end())
    return makeError("this CPU cannot run ", toString(target.isa));
  if (target.threads < 1 || target.threads > maxThreads)
    return makeError("cannot run on ", target.threads,
                     " threads, expected 1 to ", maxThreads);
  return {};
}

std::vector<Site> sitesOf(const Plan &plan) {
  std::vector<Site> sites;
  std::span<const Layer> rest = plan.graph.layers;
  for (const Call &call : plan.graph.calls) {
    sites.push_back({plan.graph, rest.first(call.layerCount), plan.target});
    rest = rest.subspan(call.layerCount);
  }
  return sites;
}

template <typename Visit>
void forEachOperand(const Site &site, const Visit &visit) {
  for (const Layer &layer : site.layers)
    for (size_t i = 0; i < layer.inputs.size(); ++i)
      if (layer.inputs[i] != noTensor)
        visit(layer.inputs[i], findOp(layer.op)->operands[i].role);
}

/// Lets each constant go as soon as its last reader has packed it, so that the
/// two forms of the weights are never both whole in memory.
Status packWeights(Plan &plan, const std::vector<Site> &sites) {
  std::vector<Tensor> &tensors = plan.graph.tensors;
  std::vector<int> readers(tensors.size());
  for (const Port &port : plan.graph.outputs)
    ++readers[port.tensor];
  for (size_t i = 0; i < sites.size(); ++i) {
    forEachOperand(sites[i], [&](TensorId id, OperandRole) { ++readers[id]; });
    plan.weightBytes += roundUp(plan.steps[i]->packedBytes(), cacheLine);
  }
  auto block = allocateBlock(plan.weightBytes);
  TUNE_TRY(block);
  plan.packed = *block;

  std::byte *next = plan.packed.get();
  for (size_t i = 0; i < sites.size(); ++i) {
    Step &step = *plan.steps[i];
    if (step.packedBytes() == 0)
      continue;
    step.pack(sites[i], next);
    next += roundUp(step.packedBytes(), cacheLine);
    forEachOperand(sites[i], [&](TensorId id, OperandRole role) {
      if (role != OperandRole::Activation && --readers[id] == 0)
        tensors[id].data.reset();
    });
  }
  for (const Tensor &tensor : tensors)
    plan.weightBytes += tensor.isConstant() ? tensor.byteSize() : 0;
  return {};
}

void placeTensors(Plan &plan, const std::vector<Site> &sites) {
  size_t tensorCount = plan.graph.tensors.size();
  std::vector<bool> isOutput(tensorCount);
  for (const Port &port : plan.graph.outputs)
    isOutput[port.tensor] = true;
  plan.owners.resize(tensorCount);
  std::iota(plan.owners.begin(), plan.owners.end(), 0);

  std::vector<Lifetime> lifetimes;
  std::vector<std::optional<size_t>> slots(tensorCount);
  for (size_t i = 0; i < sites.size(); ++i) {
    forEachOperand(sites[i], [&](TensorId id, OperandRole) {
      if (auto slot = slots[plan.owners[id]])
        lifetimes[*slot].last = i;
    });
    TensorId result = plan.results[i];
    if (isOutput[result])
      continue;
    if (plan.steps[i]->isView()) {
      plan.owners[result] = plan.owners[sites[i].layer().inputs[0]];
      continue;
    }
    slots[result] = lifetimes.size();
    lifetimes.push_back({sites[i].result().byteSize(), i, i});
    plan.placements.emplace_back(result, 0);
  }

  ArenaLayout layout = layOutArena(lifetimes);
  for (size_t slot = 0; slot < lifetimes.size(); ++slot)
    plan.placements[slot].second = layout.offsets[slot];
  plan.scratchOffset = layout.bytes;
}

} // namespace

Result<Plan> Plan::build(Graph graph, const Target &target) {
  TUNE_TRY(checkTarget(target));
  TUNE_TRY(verify(graph));
  Plan plan;
  plan.target = target;
  plan.graph = std::move(graph);
  plan.graph.calls = resolveCalls(plan.graph, target);
  plan.graph.tunedFor = toString(target.isa);

  std::vector<Site> sites = sitesOf(plan);
  for (size_t i = 0; i < sites.size(); ++i) {
    plan.steps.push_back(createStep(sites[i], plan.graph.calls[i].routine));
    plan.results.push_back(sites[i].layers.back().outputs.front());
    plan.scratchStride = std::max<size_t>(
        plan.scratchStride, roundUp(plan.steps[i]->scratchBytes(), cacheLine));
  }
  TUNE_TRY(packWeights(plan, sites));
  placeTensors(plan, sites);
  return plan;
}

} // namespace tune::rt
