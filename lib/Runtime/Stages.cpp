//===- Stages.cpp - A graph, cut at the layers that steer -----------------===//

#include "Stages.h"

#include <algorithm>

namespace tune::rt {
namespace {

/// For each tensor, the layers that read it. An output has one past the last.
using ReaderLists = std::vector<std::vector<size_t>>;

ReaderLists listReaders(const Graph &graph) {
  ReaderLists readers(graph.tensors.size());
  for (size_t i = 0; i < graph.layers.size(); ++i)
    for (TensorId id : graph.layers[i].inputs)
      if (id != noTensor)
        readers[id].push_back(i);
  for (const Port &port : graph.outputs)
    readers[port.tensor].push_back(graph.layers.size());
  return readers;
}

bool appendsToCarry(const Graph &graph, size_t index,
                    const ReaderLists &readers) {
  const Layer &layer = graph.layers[index];
  const std::vector<size_t> &uses = readers[layer.inputs[0]];
  if (!layer.op.is(OpKind::Concat) || layer.op.axis() != 0 ||
      layer.precision != Precision::F32 || uses.size() != 2 ||
      uses[1] == graph.layers.size() ||
      !graph.layers[uses[1]].op.is(OpKind::End))
    return false;
  const std::vector<TensorId> &pairs = graph.layers[uses[1]].inputs;
  const auto at = std::ranges::find(pairs, layer.inputs[0]) - pairs.begin();
  return at > 1 && at % 2 == 0 && pairs[at + 1] == layer.outputs[0] &&
         std::ranges::count(pairs, layer.outputs[0]) == 1;
}

/// The layers from `first` to `end`, with no calls.
Graph extract(const Graph &graph, size_t first, size_t end,
              const ReaderLists &readers, std::vector<TensorId> &ids) {
  Graph stage = {.name = graph.name, .tunedFor = graph.tunedFor};
  std::map<TensorId, TensorId> copies = {{noTensor, noTensor}};
  auto copy = [&](TensorId id) {
    ids.push_back(id);
    return copies[id] = stage.addTensor(graph.tensors[id]);
  };
  for (size_t index = first; index < end; ++index) {
    Layer &layer = stage.layers.emplace_back(graph.layers[index]);
    for (const std::string &symbol : listSymbols(graph, layer))
      if (auto size = graph.sizes.find(symbol); size != graph.sizes.end())
        stage.sizes.insert(*size);
    for (TensorId &id : layer.inputs) {
      if (!copies.contains(id)) {
        std::string name = graph.tensors[id].name;
        if (std::ranges::count(stage.inputs, name, &Port::name) != 0)
          name += concat("#", id);
        if (const TensorId own = copy(id); !stage.tensors[own].isConstant())
          stage.inputs.push_back({name, own});
      }
      id = copies[id];
    }
    for (TensorId &id : layer.outputs) {
      const bool leaves = !readers[id].empty() && readers[id].back() >= end;
      id = copy(id);
      if (leaves)
        stage.outputs.push_back({concat(id), id});
    }
  }
  return stage;
}

} // namespace

std::vector<Graph> Stages::cut(Graph &graph) {
  const ReaderLists readers = listReaders(graph);
  const std::vector<Scope> scopes = listScopes(graph);
  std::vector<SymbolSet> reads = listSymbolReads(graph);
  readSymbols = listReadSymbols(graph);
  for (const std::vector<bool> &axes : findAxesSizedByRun(graph))
    isSizedByRun.push_back(std::ranges::count(axes, true) != 0);
  calls.resize(graph.tensors.size());
  growsInPlace.resize(graph.tensors.size());

  std::vector<Graph> graphs;
  std::vector<Call> pending;
  std::map<size_t, size_t> begins;
  size_t first = 0, next = 0;
  auto endStage = [&] {
    if (pending.empty())
      return;
    actions.push_back({first, scopes[first].isInLoop});
    graphs.push_back(extract(graph, first, next, readers, actions.back().ids));
    graphs.back().calls = std::exchange(pending, {});
  };
  for (size_t call = 0; call < graph.calls.size();
       next += graph.calls[call++].layerCount) {
    for (const Layer &layer :
         std::span(graph.layers).subspan(next, graph.calls[call].layerCount))
      for (TensorId id : layer.outputs)
        calls[id] = call;
    const Layer &layer = graph.layers[next];
    const bool appends = appendsToCarry(graph, next, readers);
    if (!appends && !steers(layer)) {
      pending.push_back(graph.calls[call]);
      continue;
    }
    endStage();
    first = next + 1;
    if (appends)
      growsInPlace[layer.inputs[0]] = true;
    actions.push_back({.layer = next,
                       .isInLoop = scopes[next].isInLoop,
                       .reads = std::move(reads[next])});
    begins[next] = actions.size() - 1;
    if (const std::optional<size_t> begin = scopes[next].partner;
        begin && *begin < next) {
      actions.back().partner = begins[*begin];
      actions[begins[*begin]].partner = actions.size() - 1;
    }
  }
  endStage();

  for (const auto &[condition, origin] : graph.conditions)
    for (size_t i = actions.size(); i-- > 0;)
      if (mentionsAny(condition, actions[i].reads)) {
        actions[i].conditions.push_back(condition);
        break;
      }

  std::vector<bool> isKept(graph.tensors.size());
  for (const Port &port : graph.outputs)
    isKept[port.tensor] = true;
  for (const Action &action : actions)
    for (TensorId id : action.ids.empty() ? graph.layers[action.layer].inputs
                                          : std::vector<TensorId>())
      isKept[id] = true;
  for (size_t id = 0; id < isKept.size(); ++id)
    if (Tensor &tensor = graph.tensors[id]; tensor.isConstant() && !isKept[id])
      tensor = {tensor.name, tensor.type, tensor.shape};
  for (Layer &layer : graph.layers) {
    layer.op.setInputTransform({});
    layer.op.setOutputFactors({});
  }
  return graphs;
}

} // namespace tune::rt
