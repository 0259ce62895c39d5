//===- Source.cpp - Keeping a quantized source's choices ------------------===//

#include "tune/Tuning/Plan/Source.h"

#include "tune/Quant/RestoreLayer.h"
#include "tune/Tuning/Analysis/Dataflow.h"

#include <algorithm>

namespace tune::tuning {

bool isQuantizedSource(const Sources &sources) {
  return std::ranges::any_of(
      sources, [](const auto &source) { return !source.parameters.empty(); });
}

static bool isClamp(const rt::Layer &layer) {
  return layer.op.is(OpKind::Unary) && layer.op.is(ActivationKind::Clamp);
}

void spreadParameters(const rt::Graph &graph, Sources &sources) {
  Dataflow flow = analyzeDataflow(graph);
  for (const rt::Layer &layer : graph.layers) {
    rt::TensorId input = layer.inputs[0];
    if (isClamp(layer) && sources[input].parameters.empty() &&
        !graph.tensors[input].isConstant() && flow[input].readers.size() == 1)
      sources[input].parameters = sources[layer.outputs[0]].parameters;
  }
}

/// Whether the layer gives some of its first operand's elements, or 0.
static bool movesData(const rt::Layer &layer) {
  return integerResultOf(layer) == IntegerResult::SameAsInput &&
         rt::supportsPrecision(layer.op, rt::Precision::QInt8);
}

std::vector<bool> findRoundedTensors(const rt::Graph &graph,
                                     const Sources &sources) {
  std::vector<bool> rounded(graph.tensors.size());
  if (!isQuantizedSource(sources))
    return rounded;
  Dataflow flow = analyzeDataflow(graph);
  std::vector<bool> onGrid(rounded.size());
  auto decide = [&](rt::TensorId id, bool isOnGrid) {
    const rt::Quantization &parameters = sources[id].parameters;
    // Rounding after these readers gives the same, and may be needed anyway.
    auto passesOn = [&](size_t reader) {
      const rt::Layer &layer = graph.layers[reader];
      return (movesData(layer) || isClamp(layer) ||
              layer.op.is(OpKind::Concat)) &&
             sources[layer.outputs[0]].parameters == parameters;
    };
    rounded[id] = !parameters.empty() && !isOnGrid &&
                  (flow[id].isReadPlain ||
                   !std::ranges::all_of(flow[id].readers, passesOn));
    onGrid[id] = isOnGrid || rounded[id];
  };
  for (const rt::Port &port : graph.inputs)
    decide(port.tensor, /*isOnGrid=*/false);
  for (const rt::Layer &layer : graph.layers) {
    rt::TensorId input = layer.inputs[0], result = layer.outputs[0];
    decide(result, movesData(layer) && onGrid[input] &&
                       sources[input].parameters == sources[result].parameters);
  }
  return rounded;
}

std::string findSourceObstacle(const rt::Graph &graph, const rt::Layer &layer,
                               const Sources &sources) {
  const quantization::SourceTensor &result = sources[layer.outputs[0]];
  bool wasQuantized = !result.parameters.empty();
  for (size_t i = 0; i < layer.inputs.size(); ++i)
    if (rt::TensorId id = layer.inputs[i];
        id != rt::noTensor && !graph.tensors[id].isConstant() &&
        roleOf(layer, i) == OperandRole::Activation)
      wasQuantized = wasQuantized && !sources[id].parameters.empty();
  if (!wasQuantized)
    return "not int8 in the source";
  if (integerResultOf(layer) == IntegerResult::SameAsInput &&
      sources[layer.inputs[0]].parameters != result.parameters)
    return "changes scale in the source";
  if (!quantization::canRestoreLayer(graph, layer, result.constants))
    return "constants are not int8 with one zero point";
  return "";
}

} // namespace tune::tuning
