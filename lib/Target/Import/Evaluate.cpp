//===- Evaluate.cpp - Layers whose operands are constant ------------------===//

#include "tune/Target/Import/Evaluate.h"

#include "tune/Runtime/Ops.h"
#include "tune/Runtime/Session.h"

#include <set>

namespace tune::importer {

static rt::Tensor withoutExtras(const Value &value) {
  return {.name = value.name,
          .type = value.type,
          .shape = value.shape.peek(),
          .data = value.data};
}

/// About how many elements the one layer of `graph` goes through, apart from
/// its result.
static int64_t estimateWork(const rt::Graph &graph) {
  // A product in an inner loop is that much quicker than an element.
  constexpr int64_t productsPerElement = 16;
  const rt::Layer &layer = graph.layers[0];
  const rt::Tensor &input = graph.tensors[layer.inputs[0]];
  int64_t results = graph.tensors[layer.outputs[0]].size();
  if (layer.op.is(OpKind::Reduce, OpKind::TopK))
    return input.size();
  if (layer.op.is(OpKind::Nms))
    return results * input.shape[1];
  if (layer.op.is(OpKind::Scatter))
    return graph.tensors[layer.inputs[2]].size();
  int64_t taps = 0;
  if (layer.op.is(OpKind::Interpolate))
    taps = graph.tensors[layer.inputs[1]].shape[1];
  if (layer.op.is(OpKind::Pool)) {
    const Ints &window = layer.op.as<op::Pool>().window;
    taps = std::min(window[0], input.shape[1]) *
           std::min(window[1], input.shape[2]);
  }
  return (results * taps + rt::countMacs(graph, layer)) / productsPerElement;
}

Result<Value> evaluate(rt::Layer layer,
                       const std::vector<const Value *> &operands, Value result,
                       FoldingBudget &budget) {
  rt::Graph graph;
  int64_t given = 0;
  std::set<const void *> counted;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i])
      continue;
    layer.inputs[i] = graph.addTensor(withoutExtras(*operands[i]));
    if (counted.insert(operands[i]->data.get()).second)
      given += operands[i]->size();
  }
  if (result.size() > given)
    TUNE_TRY(checkFoldedShape(result.shape));
  layer.outputs = {graph.addTensor(withoutExtras(result))};
  graph.outputs = {{"result", layer.outputs[0]}};
  graph.layers = {std::move(layer)};
  graph.calls = {{.routine = {.name = "cpu/reference"}}};
  TUNE_TRY(budget.spend(estimateWork(graph)));

  // Aligned for every element type. It is counted before it is filled.
  auto storage = std::make_shared<std::vector<int64_t>>();
  result.data = storage;
  TUNE_TRY(budget.spendOn(result));
  storage->resize(result.toTensor().byteSize() / sizeof(int64_t) + 1);
  void *output = storage->data();
  result.data = {storage, output};

  TUNE_ASSIGN(program, rt::Program::prepare(std::move(graph), rt::Target()));
  Result<rt::Session> session = rt::Session::create(program);
  TUNE_TRY(session);
  TUNE_TRY(session->run({}, {&output, 1}));
  return result;
}

} // namespace tune::importer
