//===- Dataflow.cpp - Who writes and reads each tensor --------------------===//

#include "tune/Tuning/Analysis/Dataflow.h"

#include "tune/Runtime/ControlFlow.h"
#include "tune/Runtime/ShortFloat.h"

#include <algorithm>

namespace tune::tuning {

Dataflow analyzeDataflow(const rt::Graph &graph) {
  Dataflow flow(graph.tensors.size());
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    const rt::Layer &layer = graph.layers[i];
    auto note = [i](std::vector<size_t> &readers) {
      if (readers.empty() || readers.back() != i)
        readers.push_back(i);
    };
    for (size_t operand = 0; operand < layer.inputs.size(); ++operand) {
      if (layer.inputs[operand] == rt::noTensor)
        continue;
      TensorFlow &input = flow[layer.inputs[operand]];
      note(input.readers);
      if (roleOf(layer, operand) == OperandRole::Plain)
        input.isReadPlain = true;
      else
        note(input.roundingReaders);
    }
    for (rt::TensorId output : layer.outputs)
      flow[output].writer = i;
  }
  for (const rt::Port &port : graph.outputs)
    flow[port.tensor].isOutput = flow[port.tensor].isReadPlain = true;
  return flow;
}

bool isChain(const rt::Graph &graph, const Dataflow &flow, size_t first,
             size_t count) {
  if (first + count > graph.layers.size())
    return false;
  for (size_t i = first; i + 1 < first + count; ++i) {
    const TensorFlow &result = flow[graph.layers[i].outputs[0]];
    if (graph.layers[i].outputs.size() > 1 || result.isReadPlain ||
        result.readers != std::vector<size_t>{i + 1})
      return false;
  }
  return true;
}

bool areSiblings(const rt::Graph &graph, size_t first, size_t count) {
  if (first + count > graph.layers.size())
    return false;
  auto layers = std::span(graph.layers).subspan(first, count);
  return std::ranges::all_of(layers, [&](const rt::Layer &layer) {
    return hasWeights(layer) && layer.inputs[0] == layers[0].inputs[0] &&
           std::ranges::none_of(layers, [&](const rt::Layer &other) {
             return std::ranges::count(layer.inputs, other.outputs[0]) != 0;
           });
  });
}

bool leadsIntoFirstLayer(const rt::Graph &graph, const Dataflow &flow,
                         rt::TensorId id) {
  return id == graph.inputs.back().tensor && !flow[id].isReadPlain &&
         flow[id].readers == std::vector<size_t>{0};
}

std::vector<size_t> findSharers(const rt::Graph &graph, size_t index,
                                size_t operand) {
  const void *data =
      graph.tensors[graph.layers[index].inputs[operand]].data.get();
  auto isSame = [&](rt::TensorId id) {
    return data && id != rt::noTensor && graph.tensors[id].data.get() == data;
  };
  std::vector<size_t> sharers;
  for (size_t i = 0; i < graph.layers.size(); ++i)
    if (i != index && std::ranges::any_of(graph.layers[i].inputs, isSame))
      sharers.push_back(i);
  return sharers;
}

std::vector<size_t> listUnits(const rt::Graph &graph) {
  const std::vector<rt::Scope> scopes = rt::listScopes(graph);
  std::vector<size_t> units(scopes.size());
  for (size_t first = 0; first < units.size(); first += units[first]) {
    size_t last = first;
    for (size_t i = first;
         graph.layers[first].op.is(BlockKind::While) && i < units.size(); ++i)
      if (graph.layers[i].inputs[0] == graph.layers[first].outputs[0])
        last = i;
    units[first] = last + 1 - first;
  }
  return units;
}

std::vector<bool> findShownLayers(const rt::Graph &graph,
                                  const rt::Symbols &sizes) {
  std::vector<bool> shown;
  for (const rt::Scope &scope : rt::listScopes(graph))
    shown.push_back(!scope.isInLoop && (scope.guard.empty() ||
                                        rt::evaluate(scope.guard, sizes) != 0));
  return shown;
}

std::vector<rt::TensorId> storedResults(const rt::Graph &graph, size_t first,
                                        size_t count) {
  std::vector<rt::TensorId> results;
  if (count > 1 && graph.layers[first].op.is(BlockKind::While)) {
    const std::vector<rt::Scope> scopes = rt::listScopes(graph);
    for (size_t i = first; i < first + count; ++i)
      if (!scopes[i].isInLoop)
        std::ranges::copy(graph.layers[i].outputs, std::back_inserter(results));
    return results;
  }
  for (size_t i = areSiblings(graph, first, count) ? 0 : count - 1; i < count;
       ++i)
    std::ranges::copy(graph.layers[first + i].outputs,
                      std::back_inserter(results));
  return results;
}

std::vector<rt::TensorId> externalInputs(const rt::Graph &graph, size_t first,
                                         size_t count) {
  std::vector<rt::TensorId> inputs;
  std::vector<rt::TensorId> seen;
  for (const rt::Layer &layer : std::span(graph.layers).subspan(first, count)) {
    for (rt::TensorId input : layer.inputs) {
      if (input == rt::noTensor || graph.tensors[input].isConstant() ||
          std::ranges::count(seen, input))
        continue;
      inputs.push_back(input);
      seen.push_back(input);
    }
    std::ranges::copy(layer.outputs, std::back_inserter(seen));
  }
  return inputs;
}

rt::Graph extractPiece(const rt::Graph &graph, size_t first, size_t count) {
  rt::Graph piece;
  piece.name = graph.layers[first].name;
  if (std::ranges::any_of(graph.layers, [](const rt::Layer &layer) {
        return layer.op.is(OpKind::Begin);
      }))
    if (const std::string guard = rt::listScopes(graph)[first].guard;
        !guard.empty())
      piece.conditions.emplace("0 != " + guard, branchOrigin);
  if (rt::steers(graph.layers[first]))
    piece.sizes = graph.sizes;
  std::map<rt::TensorId, rt::TensorId> copies{{rt::noTensor, rt::noTensor}};
  auto copy = [&](rt::TensorId id) {
    if (!copies.contains(id))
      copies[id] = piece.addTensor(graph.tensors[id]);
    return copies[id];
  };
  for (rt::TensorId input : externalInputs(graph, first, count))
    piece.inputs.push_back({concat("input", piece.inputs.size()), copy(input)});
  for (rt::Layer layer : std::span(graph.layers).subspan(first, count)) {
    std::ranges::transform(layer.inputs, layer.inputs.begin(), copy);
    std::ranges::transform(layer.outputs, layer.outputs.begin(), copy);
    piece.layers.push_back(std::move(layer));
  }
  for (rt::TensorId result : storedResults(graph, first, count))
    piece.outputs.push_back(
        {concat("output", piece.outputs.size()), copy(result)});
  return piece;
}

std::vector<bool> markDependents(const rt::Graph &graph,
                                 std::vector<bool> marks) {
  for (const rt::Layer &layer : graph.layers)
    for (rt::TensorId id : layer.inputs)
      if (id != rt::noTensor && marks[id])
        setResults(marks, layer, true);
  return marks;
}

std::vector<bool> findResultsAfter(const rt::Graph &graph,
                                   bool (*holds)(const rt::Layer &)) {
  std::vector<bool> marks(graph.tensors.size());
  for (const rt::Layer &layer : graph.layers)
    setResults(marks, layer, holds(layer));
  return markDependents(graph, std::move(marks));
}

rt::TensorId skipConversions(const rt::Graph &graph, const Dataflow &flow,
                             rt::TensorId id) {
  auto converts = [&](const rt::Layer &layer) {
    rt::ElementType from = graph.tensors[layer.inputs[0]].type;
    rt::ElementType to = graph.tensors[layer.outputs[0]].type;
    return isConversion(layer) ||
           (layer.op.is(OpKind::Cast) &&
            ((from == rt::ElementType::F32 && rt::isShortFloat(to)) ||
             (to == rt::ElementType::F32 && rt::isShortFloat(from))));
  };
  for (const rt::Layer *layer = writerOf(graph, flow, id);
       layer && converts(*layer); layer = writerOf(graph, flow, id))
    id = layer->inputs[0];
  return id;
}

rt::TensorId skipMoves(const rt::Graph &graph, const Dataflow &flow,
                       rt::TensorId id) {
  for (const rt::Layer *layer = writerOf(graph, flow, id);
       layer && (isConversion(*layer) || layer->op.info().rearranges ||
                 layer->op.is(OpKind::Cast, OpKind::Slice));
       layer = writerOf(graph, flow, id))
    id = layer->inputs[0];
  return id;
}

rt::Layer makeConversion(const rt::Graph &graph, rt::TensorId input,
                         rt::TensorId output) {
  rt::ElementType from = graph.tensors[input].type;
  rt::ElementType to = graph.tensors[output].type;
  rt::Op op = rt::conversionOp(from, to);
  bool isWide = op.is(OpKind::Quantize) && to == rt::ElementType::I16;
  return {concat(graph.tensors[input].name, ".", op.name(), isWide ? "16" : ""),
          op,
          op.is(OpKind::Cast) ? rt::Precision::F32
                              : rt::conversionPrecision(from, to),
          {input},
          {output}};
}

} // namespace tune::tuning
