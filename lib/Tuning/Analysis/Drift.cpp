//===- Drift.cpp - Ranges that move with open sizes -----------------------===//

#include "tune/Tuning/Analysis/Drift.h"

#include "tune/Runtime/OpenSizes.h"
#include "tune/Runtime/Ops.h"
#include "tune/Runtime/State.h"
#include "tune/Tuning/Analysis/Dataflow.h"

namespace tune::tuning {
namespace {

/// Even a mean counts: the fewer it is over, the wider it spreads.
bool combinesOpenAxis(const rt::Graph &graph, const rt::Layer &layer) {
  const rt::Op &op = layer.op;
  if (const auto *pool = op.getIf<op::Pool>())
    return !pool->window.formulas.empty();
  // The keys are the new ones, and those of the past.
  if (op.is(OpKind::CachedAttention))
    return std::ranges::any_of(std::array{1, 4}, [&](int operand) {
      const rt::TensorId id = layer.inputs[operand];
      return id != rt::noTensor &&
             !rt::formulaAt(graph.tensors[id].formulas, operand == 1 ? 1 : 2)
                  .empty();
    });
  if (!op.is(OpKind::Reduce, OpKind::CumSum, OpKind::Softmax,
             OpKind::BatchMatMul, OpKind::Attention))
    return false;
  const size_t operand = op.is(OpKind::Attention) ? 1 : 0;
  const rt::Formulas &from = graph.tensors[layer.inputs[operand]].formulas;
  const rt::Formulas &to = graph.tensors[layer.outputs[0]].formulas;
  for (size_t axis = 0; axis < from.size(); ++axis)
    if (!from[axis].empty() &&
        (op.is(OpKind::Reduce) ? rt::formulaAt(to, axis).empty()
                               : rt::mixesAxis(graph, layer, operand, axis)))
      return true;
  return false;
}

/// Whether the result has the same set of values as the operands at any size.
bool keepsValues(const rt::Layer &layer) {
  const auto *slice = layer.op.getIf<op::Slice>();
  if (!slice)
    return layer.op.info().rearranges || layer.op.is(OpKind::Concat);
  for (size_t axis = 0; axis < slice->sizes.formulas.size(); ++axis)
    if (!slice->sizes.formulas[axis].empty() && slice->steps[axis] != 0)
      return false;
  return slice->starts.formulas.empty();
}

bool isBounded(const rt::Op &op) {
  return op.is(OpKind::Softmax, OpKind::Norm, OpKind::Compare, MathKind::Sin,
               MathKind::Cos) ||
         (op.is(OpKind::Unary, OpFamily::Products) &&
          op.is(ActivationKind::Sigmoid, ActivationKind::HardSigmoid,
                ActivationKind::Tanh));
}

/// Whether it adds up an open axis with weights that need not add up to 1.
bool sumsOpenAxis(const rt::Graph &graph, const Dataflow &flow,
                  const rt::Layer &layer) {
  if (!combinesOpenAxis(graph, layer))
    return false;
  if (!layer.op.is(OpKind::BatchMatMul))
    return layer.op.is(ReduceKind::Sum, ReduceKind::Product, OpKind::CumSum);
  return std::ranges::none_of(layer.inputs, [&](rt::TensorId id) {
    const rt::Layer *source = findSource(graph, flow, id);
    return source && source->op.is(OpKind::Softmax);
  });
}

std::vector<bool> trace(const rt::Graph &graph,
                        const std::function<bool(const rt::Layer &)> &starts) {
  std::vector<bool> drifts(graph.tensors.size());
  if (graph.sizes.empty())
    return drifts;
  for (size_t id = 0; id < drifts.size(); ++id)
    drifts[id] = !graph.tensors[id].elements.empty();
  const std::vector<rt::InputRole> roles = rt::findInputRoles(graph);
  for (size_t i = 0; i < roles.size(); ++i)
    drifts[graph.inputs[i].tensor] = roles[i] == rt::InputRole::Positions;

  for (const rt::Layer &layer : graph.layers) {
    bool follows = false;
    for (size_t i = 0; i < layer.inputs.size(); ++i)
      follows |= layer.inputs[i] != rt::noTensor && drifts[layer.inputs[i]] &&
                 roleOf(layer, i) != OperandRole::Plain;
    for (rt::TensorId id : layer.outputs)
      drifts[id] = starts(layer) || (follows && !isBounded(layer.op));
  }
  return drifts;
}

} // namespace

std::vector<bool> findDriftingTensors(const rt::Graph &graph) {
  const std::vector<bool> settled = rt::findSettledTensors(graph);
  return trace(graph, [&](const rt::Layer &layer) {
    return (settled[layer.outputs[0]] && !keepsValues(layer)) ||
           combinesOpenAxis(graph, layer);
  });
}

std::vector<bool> findGrowingTensors(const rt::Graph &graph) {
  const Dataflow flow = analyzeDataflow(graph);
  return trace(graph, [&](const rt::Layer &layer) {
    return sumsOpenAxis(graph, flow, layer);
  });
}

} // namespace tune::tuning
