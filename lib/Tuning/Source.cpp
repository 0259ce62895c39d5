//===- Source.cpp - Keeping a quantized source's choices ------------------===//

#include "tune/Tuning/Source.h"

#include "tune/Quant/RestoreLayer.h"
#include "tune/Tuning/Dataflow.h"

#include <algorithm>

namespace tune::tuning {

bool isQuantizedSource(const Sources &sources) {
  return std::ranges::any_of(
      sources, [](const auto &source) { return !source.parameters.empty(); });
}

void spreadParameters(const rt::Graph &graph, Sources &sources) {
  Dataflow flow = analyzeDataflow(graph);
  for (const rt::Layer &layer : graph.layers) {
    rt::TensorId input = layer.inputs[0];
    if (layer.op == "unary" && textAttribute(layer, "activation") == "clamp" &&
        sources[input].parameters.empty() &&
        !graph.tensors[input].isConstant() && flow[input].readers.size() == 1)
      sources[input].parameters = sources[layer.outputs[0]].parameters;
  }
}

std::string findSourceObstacle(const rt::Graph &graph, const rt::Layer &layer,
                               const Sources &sources) {
  const quantization::SourceTensor &result = sources[layer.outputs[0]];
  bool wasQuantized = !result.parameters.empty();
  for (size_t i = 0; i < layer.inputs.size(); ++i)
    if (rt::TensorId id = layer.inputs[i];
        id != rt::noTensor && !graph.tensors[id].isConstant() &&
        roleOf(layer, i) == rt::OperandRole::Activation)
      wasQuantized = wasQuantized && !sources[id].parameters.empty();
  if (!wasQuantized)
    return "not int8 in the source";
  if (integerResultOf(layer) == rt::IntegerResult::SameAsInput &&
      sources[layer.inputs[0]].parameters != result.parameters)
    return "changes scale in the source";
  if (!quantization::canRestoreLayer(graph, layer, result.constants))
    return "constants are not int8 with one zero point";
  return "";
}

} // namespace tune::tuning
