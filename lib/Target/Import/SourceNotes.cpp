//===- SourceNotes.cpp - Keeping the source's parameters and ranges -------===//

#include "tune/Target/Import/GraphBuilder.h"

#include "tune/Runtime/Ops.h"

#include <algorithm>
#include <cmath>

namespace tune::importer {

/// The i8 parameters on whose grid `weights` lie, if any. A decomposition may
/// have made several output channels of each of the source's.
static rt::Quantization matchWeights(const Value &weights) {
  const std::vector<float> &scales = weights.quantization.scales;
  int64_t count = std::ssize(scales);
  int64_t channels = count == 1 ? 1 : weights.shape[0].peek();
  if (channels % count != 0)
    return {};
  for (int64_t run : {int64_t{1}, channels / count}) {
    rt::Quantization parameters{{}, weights.quantization.zeroPoint - 128};
    for (int64_t channel = 0; channel < channels; ++channel)
      parameters.scales.push_back(scales[channel / run % count]);
    if (quantization::recoverIntegers(weights.toTensor(), rt::ElementType::I8,
                                      parameters))
      return parameters;
  }
  return {};
}

void GraphBuilder::noteConstant(rt::TensorId written, const Value &constant,
                                OperandRole role) {
  if (role == OperandRole::Bias && !constant.storedBias.empty())
    result.sources[written].constants.bias = constant.storedBias;
  if (constant.quantization.empty())
    return;
  quantization::SourceConstants &noted = result.sources[written].constants;
  if (role == OperandRole::Weights)
    noted.weights = matchWeights(constant);
  else if (role == OperandRole::Activation &&
           constant.quantization.scales.size() == 1)
    noted.others.push_back(constant.quantization);
}

void GraphBuilder::noteBlocks(int64_t bits) {
  const rt::Graph &graph = result.graph;
  for (const rt::Layer &layer : std::span(graph.layers).subspan(targetStart))
    if (layer.op.is(OpKind::MatMul, OpKind::Gather))
      result.sources[layer.outputs[0]].constants.blockBits = bits;
}

void GraphBuilder::setParameters(const Value &clamped,
                                 const rt::Quantization &parameters) {
  result.sources[clamped.id].parameters = parameters;
}

Status GraphBuilder::recordRange(const Value &value, float min, float max) {
  if (!std::isfinite(min) || !std::isfinite(max) || min > max)
    return makeError("'", value.name, "' has the recorded range ", min, " to ",
                     max, ", expected a finite minimum and maximum");
  if (!value.isComputed() || value.type != rt::ElementType::F32)
    return {};
  // Reshapes and transposes come and go, so the range is kept before them.
  rt::TensorId id = value.id;
  const std::vector<rt::Layer> &layers = result.graph.layers;
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    if (layer->outputs[0] != id)
      continue;
    if ((!layer->op.info().rearranges) ||
        result.graph.tensors[layer->inputs[0]].isConstant())
      break;
    id = layer->inputs[0];
  }
  if (std::optional<quantization::Interval> &range = result.sources[id].range;
      !range)
    range = {min, max};
  return {};
}

} // namespace tune::importer
