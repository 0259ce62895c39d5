//===- QuantizeLayer.cpp - A float layer to an integer one ----------------===//

#include "tune/Quant/QuantizeLayer.h"

#include "tune/Quant/Parameters.h"
#include "tune/Runtime/Ops.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tune::quantization {
namespace {

constexpr double maxSum = std::numeric_limits<int32_t>::max();
constexpr double maxFloat = std::numeric_limits<float>::max();

struct Channel {
  float scale;
  int32_t bias;
};

/// Fills `stored`. Fails if no float is a wide enough scale.
std::optional<Channel> quantizeChannel(std::span<const float> weights,
                                       double bias, double inputScale,
                                       std::span<int8_t> stored) {
  double largest = 0;
  double total = 0;
  for (double weight : weights) {
    largest = std::max(largest, std::abs(weight));
    total += std::abs(weight);
  }
  double fitting = (std::abs(bias) / inputScale + 255 * total) / maxSum;
  double wanted = std::max({largest / 127, fitting, double{minScale}});
  // Rounding can undo the fit; each further attempt leaves more room.
  while (wanted * std::max(inputScale, 1.0) <= maxFloat) {
    auto scale = static_cast<float>(wanted);
    int64_t magnitude = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      stored[i] = static_cast<int8_t>(
          std::clamp(std::nearbyint(weights[i] / scale), -127.0F, 127.0F));
      magnitude += std::abs(stored[i]);
    }
    double storedBias = std::nearbyint(bias / (inputScale * scale));
    if (std::abs(storedBias) + 255.0 * magnitude <= maxSum)
      return Channel{scale, static_cast<int32_t>(storedBias)};
    wanted *= 1.01;
  }
  return std::nullopt;
}

rt::Tensor quantizeActivation(const rt::Tensor &source) {
  rt::Quantization parameters = activationParameters(source.values<float>());
  std::vector<uint8_t> stored;
  stored.reserve(source.size());
  for (float value : source.values<float>())
    stored.push_back(static_cast<uint8_t>(std::clamp(
        std::nearbyint(value / parameters.scale()) + parameters.zeroPoint, 0.0F,
        255.0F)));
  return {source.name, rt::ElementType::U8, source.shape, parameters,
          rt::ownData(std::move(stored))};
}

/// Replaces `*weightsId`, and `*biasId` unless it is null.
Status quantizeWeights(rt::Graph &graph, float inputScale, float outputScale,
                       rt::TensorId *weightsId, rt::TensorId *biasId) {
  const rt::Tensor weights = graph.tensors[*weightsId];
  const int64_t channels = weights.shape.front();
  const int64_t depth = weights.size() / channels;
  std::vector<int8_t> stored(weights.size());
  std::vector<int32_t> storedBias;
  rt::Quantization parameters;
  for (int64_t c = 0; c < channels; ++c) {
    std::optional<Channel> channel = quantizeChannel(
        weights.values<float>().subspan(c * depth, depth),
        biasId ? graph.tensors[*biasId].values<float>()[c] : 0, inputScale,
        std::span(stored).subspan(c * depth, depth));
    if (!channel || !std::isfinite(inputScale * channel->scale / outputScale))
      return makeError("the values of output channel ", c,
                       " are too large to quantize");
    parameters.scales.push_back(channel->scale);
    storedBias.push_back(channel->bias);
  }
  *weightsId =
      graph.addTensor({weights.name, rt::ElementType::I8, weights.shape,
                       parameters, rt::ownData(std::move(stored))});
  if (biasId) {
    rt::Tensor bias = graph.tensors[*biasId];
    bias.type = rt::ElementType::I32;
    bias.data = rt::ownData(std::move(storedBias));
    *biasId = graph.addTensor(std::move(bias));
  }
  return {};
}

Status checkOperand(const rt::Tensor &tensor, const rt::OperandInfo &operand) {
  if (!tensor.isConstant()) {
    if (operand.role != rt::OperandRole::Activation)
      return makeError("operand '", operand.name, "' is not constant");
    if (tensor.quantization.empty())
      return makeError("operand '", operand.name, "' has no scale");
    return {};
  }
  if (tensor.type != rt::ElementType::F32)
    return makeError("operand '", operand.name, "' is ", toString(tensor.type),
                     ", expected f32");
  if (!std::ranges::all_of(tensor.values<float>(),
                           [](float value) { return std::isfinite(value); }))
    return makeError("operand '", operand.name,
                     "' holds NaN or infinity, which cannot be quantized");
  return {};
}

Status quantizeOperands(rt::Graph &graph, rt::Layer &layer,
                        rt::Precision precision) {
  const rt::OpInfo *op = rt::findOp(layer.op);
  if (!op || op->integerResult == rt::IntegerResult::Conversion ||
      !rt::supportsPrecision(*op, layer.attributes, precision))
    return makeError("this ", layer.op, " has no ", toString(precision),
                     " routine");

  bool weightsOnly = rt::activationType(precision) == rt::ElementType::F32;
  rt::TensorId *weights = nullptr;
  rt::TensorId *bias = nullptr;
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    rt::TensorId &id = layer.inputs[i];
    const rt::OperandInfo &operand = op->operandAt(i);
    if (id == rt::noTensor || operand.role == rt::OperandRole::Plain ||
        (weightsOnly && operand.role != rt::OperandRole::Weights))
      continue;
    TUNE_TRY(checkOperand(graph.tensors[id], operand));
    if (operand.role == rt::OperandRole::Weights)
      weights = &id;
    else if (operand.role == rt::OperandRole::Bias)
      bias = &id;
    else if (graph.tensors[id].isConstant())
      id = graph.addTensor(quantizeActivation(graph.tensors[id]));
  }
  layer.precision = precision;
  if (!weights)
    return {};
  if (weightsOnly)
    return quantizeWeights(graph, 1, 1, weights, nullptr);
  const rt::Quantization &output = graph.tensors[layer.outputs[0]].quantization;
  return quantizeWeights(graph,
                         graph.tensors[layer.inputs[0]].quantization.scale(),
                         output.empty() ? 1 : output.scale(), weights, bias);
}

} // namespace

Status quantizeLayer(rt::Graph &graph, rt::Layer &layer,
                     rt::Precision precision) {
  if (Status status = quantizeOperands(graph, layer, precision); !status)
    return makeError("layer '", layer.name, "': ", status.error().message);
  return {};
}

} // namespace tune::quantization
