//===- Plan.cpp - Steps, packed weights and arena offsets -----------------===//

#include "Plan.h"

#include "Packing.h"
#include "Placement.h"
#include "Routines/Variants.h"
#include "tune/Runtime/Routines.h"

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
      plan.scratchStride = std::max<size_t>(
          plan.scratchStride, roundUp(step->scratchBytes(), cacheLine));
    }
    placeTensors(plan);
  }
  TUNE_TRY(packWeights(plans));
  return plans;
}

} // namespace tune::rt
