//===- Decisions.cpp - Outputs that follow a ranking or threshold ---------===//

#include "tune/Tuning/Analysis/Decisions.h"
#include "tune/Runtime/ControlFlow.h"
#include "tune/Runtime/OpenSizes.h"
#include "tune/Runtime/State.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace tune::tuning {
namespace {

/// Whether a layer can give its result far more relative error than an operand
/// that a decision chose has, so that a stand-in would understate it.
bool magnifies(const rt::Graph &graph, const rt::Layer &layer,
               const std::vector<bool> &decided) {
  if (layer.op.is(BinaryKind::Add, BinaryKind::Sub))
    return std::ranges::any_of(layer.inputs, [&](rt::TensorId id) {
      return !decided[id] && !graph.tensors[id].isConstant();
    });
  return layer.op.is(OpKind::Softmax, BinaryKind::Pow) ||
         (layer.op.is(BinaryKind::Div) && decided[layer.inputs[1]]) ||
         (layer.op.is(OpKind::Math) &&
          !layer.op.is(MathKind::Neg, MathKind::Abs));
}

/// An outermost loop.
struct Loop {
  rt::TensorId token = rt::noTensor;
  /// Whether an iteration may magnify the error of the one before: the body has
  /// a heavy layer or a norm, or computes with real values that it carries on.
  bool compounds = false;
};

/// For each layer, the loop that it lies in or ends.
std::vector<std::optional<Loop>> findLoops(const rt::Graph &graph) {
  const std::vector<rt::Scope> scopes = rt::listScopes(graph);
  std::vector<std::optional<Loop>> loops(scopes.size());
  enum Past : uint8_t { Fresh, Carried, Changed };
  std::vector<Past> pasts(graph.tensors.size(), Fresh);
  for (size_t begin = 0; begin < scopes.size(); ++begin) {
    if (scopes[begin].isInLoop || !graph.layers[begin].op.is(BlockKind::While))
      continue;
    Loop loop{graph.layers[begin].outputs[0]};
    const size_t end = scopes[begin].partner.value_or(begin);
    for (size_t i = begin + 1; i <= end; ++i) {
      const rt::Layer &layer = graph.layers[i];
      Past past = layer.op.is(OpKind::Carry) ? Carried : Fresh;
      for (rt::TensorId id : layer.inputs)
        if (id != rt::noTensor)
          past = std::max(past, pasts[id]);
      loop.compounds |= isHeavy(layer) || layer.op.is(OpKind::Norm) ||
                        (layer.op.is(OpKind::End) && past == Changed);
      if (past == Carried && !rt::steers(layer) &&
          !layer.op.is(OpFamily::Movement, OpKind::Select,
                       ScatterKind::Replace))
        past = Changed;
      for (rt::TensorId id : layer.outputs)
        pasts[id] = rt::isReal(graph.tensors[id].type) && scopes[i].isInLoop
                        ? past
                        : Fresh;
    }
    for (size_t i = begin + 1; i <= end; ++i)
      loops[i] = loop;
  }
  return loops;
}

/// Whether it adds up or ranks the items along an axis whose size is `read`.
bool poolsSelection(const rt::Graph &graph, const rt::Layer &layer,
                    const rt::SymbolSet &read) {
  if (read.empty() ||
      !layer.op.is(OpKind::Reduce, OpKind::Pool, OpKind::Scatter) ||
      layer.op.is(ScatterKind::Replace))
    return false;
  auto countReadAxes = [&](rt::TensorId id) {
    return std::ranges::count_if(graph.tensors[id].formulas,
                                 [&](const std::string &formula) {
                                   return rt::mentionsAny(formula, read);
                                 });
  };
  return countReadAxes(layer.inputs.back()) > countReadAxes(layer.outputs[0]);
}

/// For each tensor, whether a decision can make it jump, and its error is
/// otherwise like that of what goes into the decision.
std::vector<bool> findDecided(const rt::Graph &graph, const Dataflow &flow) {
  const std::vector<bool> afterHeavy = findResultsAfter(graph, isHeavy);
  std::vector<bool> decided(graph.tensors.size());
  // Whether it holds more than the decision itself, such as the chosen scores.
  std::vector<bool> holdsValues(graph.tensors.size());
  // Whether it pools a selection, and so hides that one item more was chosen.
  std::vector<bool> pooled(graph.tensors.size());
  const std::vector<std::optional<Loop>> loops = findLoops(graph);
  const rt::SymbolSet read = rt::listReadSymbols(graph);
  auto compounds = [&](size_t index) {
    return loops[index].value_or(Loop{}).compounds;
  };
  auto isOrdinary = [&](rt::TensorId id) {
    return afterHeavy[id] && !decided[id];
  };
  for (const rt::Layer &layer : graph.layers) {
    const rt::TensorId result = layer.outputs[0];
    if (isHeavy(layer) || layer.op.is(OpKind::Norm) || !afterHeavy[result] ||
        compounds(&layer - graph.layers.data()))
      continue;
    if (layer.op.is(OpKind::Merge)) {
      const size_t begin = flow[layer.inputs[0]].writer.value_or(0);
      if (isOrdinary(layer.inputs[1]) ||
          (graph.layers[begin].op.is(BlockKind::While)
               ? compounds(begin + 1)
               : isOrdinary(layer.inputs[2])))
        continue;
    }
    if (isDecision(graph, flow, layer)) {
      setResults(decided, layer, true);
      setResults(holdsValues, layer, true);
      holdsValues[result] = false;
      continue;
    }
    std::span<const rt::TensorId> operands = layer.inputs;
    // A choice between two computed values spells a function such as ELU.
    if (layer.op.is(OpKind::Merge) ||
        (layer.op.is(OpKind::Select) && afterHeavy[operands[1]] &&
         afterHeavy[operands[2]]))
      operands = operands.subspan(1);
    for (rt::TensorId id : operands) {
      if (id == rt::noTensor)
        continue;
      decided[result] = decided[result] || decided[id];
      pooled[result] = pooled[result] || pooled[id];
      holdsValues[result] =
          holdsValues[result] || holdsValues[id] || isOrdinary(id);
    }
    if (holdsValues[result] && magnifies(graph, layer, decided))
      decided[result] = false;
    if (holdsValues[result] && poolsSelection(graph, layer, read))
      pooled[result] = true;
  }
  // A plan's output may be a conversion of the float graph's.
  std::set<rt::TensorId> judgedAsTheyAre;
  for (const rt::Port &port : graph.outputs)
    if (pooled[port.tensor])
      judgedAsTheyAre.insert(skipConversions(graph, flow, port.tensor));
  for (rt::TensorId id = 0; id < std::ssize(decided); ++id)
    if (pooled[id] &&
        judgedAsTheyAre.contains(skipConversions(graph, flow, id)))
      decided[id] = false;
  return decided;
}

/// The computed real values that a decided tensor follows from.
std::vector<rt::TensorId> findStandIns(const rt::Graph &graph,
                                       const Dataflow &flow,
                                       const std::vector<bool> &decided,
                                       rt::TensorId tensor) {
  std::vector<rt::TensorId> found, pending = {tensor};
  std::set<rt::TensorId> seen;
  const std::vector<rt::Scope> scopes = rt::listScopes(graph);
  while (!pending.empty()) {
    const rt::TensorId id = skipConversions(graph, flow, pending.back());
    pending.pop_back();
    const rt::Layer *layer = writerOf(graph, flow, id);
    if (!layer || !seen.insert(id).second)
      continue;
    if (decided[id] || scopes[*flow[id].writer].isInLoop)
      std::ranges::remove_copy(std::views::reverse(layer->inputs),
                               std::back_inserter(pending), rt::noTensor);
    else if (graph.tensors[id].type == rt::ElementType::F32 ||
             !graph.tensors[id].quantization.empty())
      found.push_back(id);
  }
  return found;
}

/// For each tensor, whether more than decided `tails` follows from it, be it
/// through a size: a heavy layer, a loop that compounds errors, or an output
/// that is judged as it is.
std::vector<bool> findUndecidedUses(const rt::Graph &graph,
                                    const std::vector<bool> &tails) {
  const std::vector<bool> settled = rt::findSettledTensors(graph);
  const std::vector<std::optional<Loop>> loops = findLoops(graph);
  const std::vector<rt::SymbolSet> reads = rt::listSymbolReads(graph);
  std::vector<bool> used(graph.tensors.size());
  for (const rt::Port &port : graph.outputs)
    used[port.tensor] = !tails[port.tensor] && !settled[port.tensor];
  rt::SymbolSet symbols;
  for (size_t i = graph.layers.size(); i-- > 0;) {
    const rt::Layer &layer = graph.layers[i];
    const std::optional<Loop> &loop = loops[i];
    if (!isHeavy(layer) && !anyResult(used, layer) &&
        !(loop && (loop->compounds || used[loop->token])) &&
        std::ranges::none_of(reads[i], [&](const std::string &symbol) {
          return symbols.contains(symbol);
        }))
      continue;
    setResults(used, layer, true);
    symbols.merge(rt::listSymbols(graph, layer));
    for (rt::TensorId id : layer.inputs)
      if (id != rt::noTensor)
        used[id] = true;
  }
  return used;
}

/// Marks what the layers that steer depend on, of those that `counts`, but does
/// not go past `stops`.
std::vector<bool> traceSteering(const rt::Graph &graph,
                                const std::vector<bool> &counts,
                                const std::vector<bool> &stops) {
  std::vector<bool> steering(graph.tensors.size()), before;
  // Each round follows the values that loops carry one iteration further back.
  while (steering != before) {
    before = steering;
    for (const rt::Layer &layer : std::views::reverse(graph.layers)) {
      const std::vector<rt::TensorId> &ids = layer.inputs;
      for (size_t i = 0; i < ids.size(); ++i)
        if (ids[i] != rt::noTensor &&
            (layer.op.is(OpKind::End)
                 ? i == 1 || (i % 2 == 1 && steering[ids[i - 1]])
                 : (layer.op.is(OpKind::ReadSize, OpKind::Begin) &&
                    anyResult(counts, layer)) ||
                       (anyResult(steering, layer) &&
                        !anyResult(stops, layer))))
          steering[ids[i]] = true;
    }
  }
  return steering;
}

} // namespace

bool isDecision(const rt::Graph &graph, const Dataflow &flow,
                const rt::Layer &layer) {
  if (!layer.op.is(OpKind::Math))
    return layer.op.is(OpKind::TopK, OpKind::Compare, OpKind::Nms);
  // Other rounding moves a value by little of its range.
  const rt::Layer *source = findSource(graph, flow, layer.inputs[0]);
  return layer.op.is(MathKind::Sign) ||
         (layer.op.is(MathKind::Round) && source &&
          (source->op.is(OpKind::Softmax, ActivationKind::Sigmoid)));
}

std::vector<bool> findDecidedTails(const rt::Graph &graph,
                                   const Dataflow &flow) {
  const std::vector<bool> decided = findDecided(graph, flow);
  std::vector<bool> tails(decided.size());
  for (const rt::Port &port : graph.outputs)
    tails[port.tensor] = decided[port.tensor];
  for (const rt::Layer &layer : std::views::reverse(graph.layers))
    for (rt::TensorId id : layer.inputs)
      if (id != rt::noTensor && decided[id] && anyResult(tails, layer))
        tails[id] = true;
  return tails;
}

std::vector<bool> findSteeringTensors(const rt::Graph &graph,
                                      const Dataflow &flow) {
  std::vector<bool> none(graph.tensors.size()), all(none.size(), true);
  if (!rt::hasControlFlow(graph))
    return none;
  const std::vector<bool> tails = findDecidedTails(graph, flow);
  std::vector<bool> steering =
      traceSteering(graph, findUndecidedUses(graph, tails), none);
  const std::vector<bool> upToTails = traceSteering(graph, all, tails);
  for (size_t id = 0; id < steering.size(); ++id)
    steering[id] = steering[id] || upToTails[id];
  return steering;
}

rt::Graph withoutStateOutputs(rt::Graph graph) {
  std::vector<rt::Port> others;
  for (size_t i = 0; i < graph.outputs.size(); ++i)
    if (!rt::isStateOutput(graph, i))
      others.push_back(graph.outputs[i]);
  // A recurrent cell's result may be its state and nothing else.
  if (!others.empty())
    graph.outputs = std::move(others);
  graph.states.clear();
  return graph;
}

JudgedGraph exposeStandIns(rt::Graph graph) {
  std::optional<size_t> logits = rt::findLogits(graph);
  const std::string name = logits ? graph.outputs[*logits].name : "";
  graph = withoutStateOutputs(std::move(graph));
  if (logits)
    logits = rt::findPort(graph.outputs, name);
  const Dataflow flow = analyzeDataflow(graph);
  const std::vector<bool> decided = findDecided(graph, flow);
  StandIns standIns(graph.outputs.size());
  for (size_t i = 0; i < standIns.size(); ++i) {
    if (!decided[graph.outputs[i].tensor])
      continue;
    for (rt::TensorId id :
         findStandIns(graph, flow, decided, graph.outputs[i].tensor)) {
      auto port = std::ranges::find(
          std::views::drop(graph.outputs, std::ssize(standIns)), id,
          &rt::Port::tensor);
      standIns[i].push_back(port - graph.outputs.begin());
      if (port != graph.outputs.end())
        continue;
      graph.outputs.push_back(
          {concat("'", graph.tensors[id].name, "' before the decision"), id});
      graph.calls.clear();
    }
  }
  return {std::move(graph), std::move(standIns), logits};
}

bool haveSameOutputs(const JudgedGraph &first, const JudgedGraph &second) {
  return first.standIns == second.standIns &&
         std::ranges::equal(first.graph.outputs, second.graph.outputs,
                            [&](const rt::Port &one, const rt::Port &other) {
                              return first.graph.tensors[one.tensor].shape ==
                                     second.graph.tensors[other.tensor].shape;
                            });
}

} // namespace tune::tuning
