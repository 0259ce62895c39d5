//===- Plan.cpp - A graph bound to its sizes and threads ------------------===//

#include "Plan.h"

#include "tune/Runtime/Routines.h"

namespace tune::rt {
namespace {

/// A plan with its calls and packings, which is not yet bound.
Result<Plan> beginPlan(Graph graph, const Target &target, Packer &packer) {
  TUNE_TRY(verify(target));
  TUNE_TRY(verify(graph));
  graph.calls = resolveCalls(graph, target);
  graph.tunedFor = toString(target.isa);
  Packings packings = packer.add(graph, target.isa);
  return Plan{{}, std::move(graph), target, std::move(packings)};
}

/// Gives a layer's results the shape that follows from its operands.
Status resizeResult(Graph &graph, const Layer &layer) {
  std::vector<const Shape *> shapes;
  shapes.reserve(layer.inputs.size());
  for (TensorId id : layer.inputs)
    shapes.push_back(id == noTensor ? nullptr : &graph.tensors[id].shape);
  auto shape = inferShape(layer.op, shapes);
  TUNE_TRY(shape);
  for (TensorId id : layer.outputs)
    graph.tensors[id].shape = *shape;
  TUNE_TRY(verifyLayer(graph, layer));
  if (infoOf(layer.precision).activations == ElementType::U8 &&
      byteSumsMayOverflow(graph, layer))
    return makeError("its sums are so long that they may overflow 32 bits");
  return {};
}

} // namespace

std::vector<Site> Plan::sites() const {
  std::vector<Site> all;
  Site whole = {graph, graph.layers, target, packings.data()};
  size_t first = 0;
  for (const Call &call : graph.calls) {
    all.push_back(whole.only(first, call.layerCount));
    first += call.layerCount;
  }
  return all;
}

void Plan::bind() {
  for (const Site &site : sites()) {
    steps.push_back(bindStep(site, graph.calls[steps.size()].routine));
    scratchStride = std::max<size_t>(
        scratchStride, roundUp(steps.back()->scratchBytes, cacheLine));
  }
  placeTensors(*this);
}

Result<std::vector<Plan>> Plan::buildAll(std::vector<Graph> graphs,
                                         const Target &target) {
  std::vector<Plan> plans;
  Packer packer;
  for (Graph &graph : graphs) {
    auto plan = beginPlan(std::move(graph), target, packer);
    TUNE_TRY(plan);
    plans.push_back(std::move(*plan));
  }
  auto weights = std::move(packer).pack();
  TUNE_TRY(weights);
  for (Plan &plan : plans) {
    plan.weights = *weights;
    plan.bind();
  }
  return plans;
}

Result<Plan> Plan::rebind(std::span<const Shape> inputShapes,
                          int threads) const {
  Plan plan = {{}, graph, {target.isa, threads}, packings, weights};
  TUNE_TRY(verify(plan.target));
  if (inputShapes.size() != graph.inputs.size() ||
      !std::ranges::all_of(inputShapes, isValidShape))
    return makeError("expected a valid shape for each of ", graph.inputs.size(),
                     " inputs");
  for (size_t i = 0; i < inputShapes.size(); ++i)
    plan.graph.tensors[graph.inputs[i].tensor].shape = inputShapes[i];
  for (size_t i = 0; i < packings.size(); ++i) {
    const Layer &layer = graph.layers[i];
    Status status = resizeResult(plan.graph, layer);
    if (status && packings[i] &&
        !packings[i]->fits({plan.graph, {&layer, 1}, target}))
      status = makeError("its weights are packed for wider images");
    if (!status)
      return makeError("layer '", layer.name, "': ", status.error().message);
  }
  plan.graph.calls = resolveCalls(plan.graph, plan.target);
  plan.bind();
  return plan;
}

Result<Placement> planPlacement(Graph graph, const Target &target) {
  Packer packer;
  auto plan = beginPlan(std::move(graph), target, packer);
  TUNE_TRY(plan);
  plan->bind();
  return Placement{std::move(plan->homes), plan->tensorBytes};
}

} // namespace tune::rt
