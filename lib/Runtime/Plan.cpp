//===- Plan.cpp - Steps, packed weights and arena offsets -----------------===//

#include "Plan.h"

#include "ArenaLayout.h"
#include "Packing.h"
#include "Routines/Variants.h"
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

void placeTensors(Plan &plan) {
  std::vector<Site> sites = plan.sites();
  size_t tensorCount = plan.graph.tensors.size();
  std::vector<bool> isOutput(tensorCount);
  for (const Port &port : plan.graph.outputs)
    isOutput[port.tensor] = true;
  plan.owners.resize(tensorCount);
  std::iota(plan.owners.begin(), plan.owners.end(), 0);

  std::vector<Lifetime> lifetimes;
  std::vector<std::optional<size_t>> slots(tensorCount);
  for (size_t i = 0; i < sites.size(); ++i) {
    sites[i].forEachOperand([&](TensorId id, OperandRole) {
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

std::vector<Site> Plan::sites() const {
  std::vector<Site> all;
  std::span<const Layer> rest = graph.layers;
  for (const Call &call : graph.calls) {
    all.push_back({graph, rest.first(call.layerCount), target});
    rest = rest.subspan(call.layerCount);
  }
  return all;
}

Result<std::vector<Plan>> Plan::buildAll(std::vector<Graph> graphs,
                                         const Target &target) {
  TUNE_TRY(checkTarget(target));
  std::vector<Plan> plans;
  Findings findings;
  for (Graph &graph : graphs) {
    TUNE_TRY(verify(graph));
    Plan &plan = plans.emplace_back();
    plan.target = target;
    plan.graph = std::move(graph);
    plan.graph.calls = resolveCalls(plan.graph, target);
    plan.graph.tunedFor = toString(target.isa);
    for (Site &site : plan.sites()) {
      site.findings = &findings;
      const Routine &routine = plan.graph.calls[plan.steps.size()].routine;
      const auto &step = plan.steps.emplace_back(createStep(site, routine));
      plan.results.push_back(site.layers.back().outputs.front());
      plan.scratchStride = std::max<size_t>(
          plan.scratchStride, roundUp(step->scratchBytes(), cacheLine));
    }
    placeTensors(plan);
  }
  TUNE_TRY(packWeights(plans));
  return plans;
}

} // namespace tune::rt
