//===- Evaluate.cpp - Layers whose operands are constant ------------------===//

#include "Evaluate.h"

#include "tune/Runtime/Session.h"

namespace tune::importer {

static rt::Tensor withoutExtras(const Value &value) {
  return {.name = value.name,
          .type = value.type,
          .shape = value.shape,
          .data = value.data};
}

Result<Value> evaluate(rt::Layer layer,
                       const std::vector<const Value *> &operands,
                       Value result) {
  rt::Graph graph;
  int64_t given = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i])
      continue;
    layer.inputs[i] = graph.addTensor(withoutExtras(*operands[i]));
    given += operands[i]->size();
  }
  if (result.size() > given)
    TUNE_TRY(checkFoldedShape(result.shape));
  layer.outputs = {graph.addTensor(withoutExtras(result))};
  graph.outputs = {{"result", layer.outputs[0]}};
  graph.layers = {std::move(layer)};
  graph.calls = {{.routine = {.name = "cpu/reference"}}};

  TUNE_ASSIGN(program, rt::Program::prepare(std::move(graph), rt::Target()));
  Result<rt::Session> session = rt::Session::create(program);
  TUNE_TRY(session);
  // Aligned for every element type.
  std::vector<int64_t> storage(result.byteSize() / sizeof(int64_t) + 1);
  void *output = storage.data();
  TUNE_TRY(session->run({}, {&output, 1}));
  result.data = rt::ownData(std::move(storage));
  return result;
}

} // namespace tune::importer
