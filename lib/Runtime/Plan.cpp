//===- Plan.cpp - A graph bound to its sizes and threads ------------------===//

#include "Plan.h"
#include "Bands/Cut.h"
#include "Stages.h"

#include "tune/Runtime/Rounding.h"

#include "tune/Runtime/OpenSizes.h"
#include "tune/Runtime/Routines.h"

#include <numeric>

namespace tune::rt {
namespace {

/// Moves the tables' scales out of the graph, so that bindings share them.
TableScales takeTableScales(Graph &graph) {
  TableScales tables;
  std::vector<bool> hasOtherReader(graph.tensors.size());
  for (const Port &port : graph.outputs)
    hasOtherReader[port.tensor] = true;
  for (const Layer &layer : graph.layers) {
    if (layer.op.is(OpKind::Gather) && infoOf(layer.precision).scalesRows() &&
        layer.op.weightBits() == 0) {
      tables.emplace(layer.inputs[0],
                     graph.tensors[layer.inputs[0]].quantization);
      continue;
    }
    for (TensorId id : layer.inputs)
      if (id != noTensor)
        hasOtherReader[id] = true;
  }
  for (const auto &[id, scales] : tables)
    if (!hasOtherReader[id])
      graph.tensors[id].quantization.scales = std::vector{scales.scale()};
  return tables;
}

/// A plan with its calls and packings, which is not yet bound.
Result<Plan> beginPlan(Graph graph, const Target &target, Packer &packer) {
  TUNE_TRY(verify(target));
  TUNE_TRY(verify(graph));
  graph.calls = resolveCalls(graph, target);
  graph.tunedFor = toString(target.isa);
  Packings packings = packer.add(graph, target.isa);
  auto tables = std::make_shared<TableScales>(takeTableScales(graph));
  return Plan{{},      std::move(graph), target, std::move(packings),
              nullptr, std::move(tables)};
}

/// Makes a layer that reads an empty tensor, and whose result is not, do
/// without.
void avoidEmptyOperands(Graph &graph, Layer &layer) {
  const Shape shape = graph.tensors[layer.outputs[0]].shape;
  if (layer.op.is(OpKind::Concat)) {
    std::erase_if(layer.inputs,
                  [&](TensorId id) { return graph.tensors[id].size() == 0; });
    return;
  }
  if (layer.op.is(OpKind::CachedAttention)) {
    layer.inputs[4] = layer.inputs[5] = noTensor;
    return;
  }
  if (layer.op.is(OpKind::Scatter)) {
    layer.op = op::Reshape{shape};
    layer.inputs.resize(1);
    return;
  }
  Tensor fill = graph.tensors[layer.outputs[0]];
  const double value = *resultOfNothing(layer.op);
  fill.data =
      ownData(std::vector{fill.type == ElementType::Bool
                              ? value > 0
                              : storedBits(static_cast<float>(value), fill)});
  fill.shape.assign(shape.size(), 1);
  layer.op = op::Slice{Shape(shape.size()), shape, Shape(shape.size())};
  layer.inputs = {graph.addTensor(std::move(fill))};
}

/// What suited a small tensor says nothing of a far larger one, such as a
/// prompt after tuning for one token.
void loosenCalls(const Plan &tuned, Graph &graph) {
  constexpr int64_t farLarger = 4;
  Call *call = graph.calls.data();
  for (const Site &site : tuned.sites()) {
    Parameters &parameters = call++->routine.parameters;
    const Tensor &result = site.result();
    if (graph.tensors[site.layers.back().outputs[0]].size() <
        farLarger * result.size())
      continue;
    parameters.erase("threads");
    parameters.erase("split");
    if (site.layers.back().op.is(OpKind::MatMul) &&
        readParameter(parameters, "rows", 0, 0, maxElements) *
                result.shape.back() >=
            result.size())
      parameters.erase("rows");
  }
}

/// Takes out the layers whose results are empty, and what others would read of
/// those. The other layers of such a call each get their default routine.
void dropEmptyLayers(Plan &plan) {
  Graph &graph = plan.graph;
  auto isEmpty = [&](TensorId id) {
    return id != noTensor && graph.tensors[id].size() == 0;
  };
  std::vector<Layer> layers = std::exchange(graph.layers, {});
  const Packings packings = std::exchange(plan.packings, {});
  size_t next = 0;
  for (Call &call : std::exchange(graph.calls, {})) {
    const size_t first = graph.layers.size();
    for (const size_t end = next + call.layerCount; next < end; ++next) {
      if (isEmpty(layers[next].outputs[0]))
        continue;
      if (std::ranges::any_of(layers[next].inputs, isEmpty)) {
        avoidEmptyOperands(graph, layers[next]);
        call.routine = {};
      }
      graph.layers.push_back(std::move(layers[next]));
      plan.packings.push_back(packings[next]);
    }
    if (graph.layers.size() == first + call.layerCount)
      graph.calls.push_back(std::move(call));
    else
      graph.calls.resize(graph.calls.size() + graph.layers.size() - first);
  }
}

} // namespace

size_t Plan::arenaBytes() const {
  size_t bytes = tensorBytes + scratchStride * target.threads;
  for (const Plan &part : parts)
    bytes = std::max(bytes, part.arenaBytes());
  for (size_t i = 0; stages && i < stages->actions.size(); ++i)
    if (const auto &stage = stages->actions[i].program)
      bytes += stage->arenaBytes();
  return bytes;
}

Plan Plan::copyUnbound() const {
  return {{}, graph, target, packings, weights, tables};
}

std::vector<Site> Plan::sites() const {
  std::vector<Site> all;
  Site whole = {graph, graph.layers, target, packings.data(), tables.get()};
  size_t first = 0;
  for (const Call &call : graph.calls) {
    all.push_back(whole.only(first, call.layerCount));
    first += call.layerCount;
  }
  return all;
}

void Plan::bind() {
  const std::vector<Site> all = sites();
  steps.resize(all.size());
  if (stretches.empty()) {
    order.resize(all.size());
    std::iota(order.begin(), order.end(), 0);
  }
  for (size_t turn : order) {
    const Stretch *stretch = stretchAt(turn);
    if (!stretch)
      steps[turn] = bindStep(all[turn], graph.calls[turn].routine);
    scratchStride = std::max<size_t>(
        scratchStride,
        roundUp(stretch ? stretch->scratchBytes : steps[turn]->scratchBytes,
                cacheLine));
  }
  placeTensors(*this);
}

void Plan::bindInBands() {
  if (!hasLargeImage(graph, target.banding))
    return;
  Plan banded = copyUnbound();
  findStretches(banded, *this);
  if (banded.stretches.empty())
    return;
  banded.bind();
  if (4 * banded.arenaBytes() <= 3 * arenaBytes())
    *this = std::move(banded);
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
    plan.bindInBands();
  }
  return plans;
}

Result<Plan> Plan::rebind(Symbols symbols, int threads) const {
  Plan plan = copyUnbound();
  plan.target.threads = threads;
  TUNE_TRY(verify(plan.target));
  if (stages) {
    plan.stages = stages;
    TUNE_TRY(
        resizeTensors(plan.graph, std::move(symbols), stages->readSymbols));
    return plan;
  }
  TUNE_TRY(specialize(plan.graph, std::move(symbols)));
  loosenCalls(*this, plan.graph);
  dropEmptyLayers(plan);
  plan.graph.calls = resolveCalls(plan.graph, plan.target);
  plan.bind();
  plan.bindInBands();
  // An observer or a NaN would have it bound again, with its tensors whole.
  if (!plan.stretches.empty())
    return plan;
  for (Layer &layer : plan.graph.layers) {
    layer.op.setInputTransform({});
    layer.op.setOutputFactors({});
  }
  return plan;
}

Result<Plan> Plan::rebindInParts(const Symbols &symbols) const {
  // Activations of this size stay in the cache between layers, and are still
  // enough to pay for reading the weights once more.
  const size_t partBytes = target.threads * (size_t{2} << 20);
  auto whole = rebind(symbols, target.threads);
  const std::string batch(
      formulaAt(graph.tensors[graph.outputs.front().tensor].formulas, 0));
  if (stages || (whole && whole->tensorBytes <= 2 * partBytes) ||
      !symbols.contains(batch) || symbols.at(batch) < 2)
    return whole;
  // The whole may have tensors that are too large, which no part has.
  const int64_t items = symbols.at(batch);
  auto rebindTo = [&](int64_t count) {
    Symbols fewer = symbols;
    fewer[batch] = count;
    return rebind(std::move(fewer), target.threads);
  };
  auto pair = rebindTo(2);
  if (!pair || !isSeparableBatch(pair->graph, batch) ||
      !resizeTensors(pair->graph, symbols) ||
      !std::ranges::all_of(graph.outputs, [&](const Port &port) {
        return isValidShape(pair->graph.tensors[port.tensor].shape);
      }))
    return whole;
  const int64_t each = divideUp(
      items,
      std::clamp<int64_t>(items * pair->tensorBytes / 2 / partBytes, 1, items));
  if (each == items)
    return whole;
  std::vector<Plan> pieces;
  for (int64_t count : {each, items % each}) {
    if (count == 0)
      continue;
    // A condition may rule that count out.
    auto part = rebindTo(count);
    if (!part)
      return whole;
    pieces.push_back(std::move(*part));
  }
  Plan plan = {
      {}, std::move(whole ? whole->graph : pair->graph), target, {}, weights};
  plan.parts = std::move(pieces);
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
