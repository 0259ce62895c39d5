//===- RestoreLayer.cpp - A layer with its source's integers --------------===//

#include "tune/Quant/RestoreLayer.h"

#include "tune/Quant/QuantizeLayer.h"
#include "tune/Runtime/Ops.h"

#include <algorithm>
#include <cmath>

namespace tune::quantization {
namespace {

struct Operands {
  /// By operand number: the weights and the constant activations.
  std::map<size_t, rt::Tensor> integers;
  std::optional<size_t> weights;
  std::optional<size_t> bias;
};

std::optional<rt::Tensor> recover(const rt::Tensor &real, OperandRole role,
                                  const SourceConstants &source) {
  if (role == OperandRole::Weights)
    return recoverIntegers(real, rt::ElementType::I8, source.weights);
  for (const rt::Quantization &parameters : source.others)
    if (auto stored = recoverIntegers(real, rt::ElementType::U8, parameters))
      return stored;
  return std::nullopt;
}

std::optional<Operands> recoverOperands(const rt::Graph &graph,
                                        const rt::Layer &layer,
                                        const SourceConstants &source) {
  Operands operands;
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    OperandRole role = layer.op.info().operandAt(i).role;
    if (layer.inputs[i] == rt::noTensor || role == OperandRole::Plain)
      continue;
    const rt::Tensor &real = graph.tensors[layer.inputs[i]];
    if (role == OperandRole::Activation && !real.isConstant())
      continue;
    if (role == OperandRole::Bias) {
      if (!std::ranges::all_of(real.values<float>(),
                               [](float x) { return std::isfinite(x); }))
        return std::nullopt;
      operands.bias = i;
      continue;
    }
    std::optional<rt::Tensor> stored = recover(real, role, source);
    if (!stored)
      return std::nullopt;
    operands.integers[i] = std::move(*stored);
    if (role == OperandRole::Weights)
      operands.weights = i;
  }
  return operands;
}

/// The bias in units of input scale times weight scale, at any magnitude.
std::vector<double> restoreBias(const rt::Tensor &bias, float inputScale,
                                const SourceConstants &source) {
  std::vector<double> stored;
  for (int64_t c = 0; c < bias.size(); ++c) {
    double steps = bias.values<float>()[c] /
                   (double{inputScale} * source.weights.scale(c));
    // A shift that was folded in since would have left the integers stale.
    bool isCurrent =
        std::ssize(source.bias) == bias.size() &&
        std::abs(steps - source.bias[c]) <= 0x1p-21 * std::abs(steps);
    stored.push_back(isCurrent ? source.bias[c] : std::nearbyint(steps));
  }
  return stored;
}

/// Widens the channels whose sums could overflow. There the bias dwarfs the
/// products, so the weights' lost bits hardly count.
void fitSums(rt::Tensor &weights, std::vector<double> &bias) {
  const int64_t channels = weights.shape[0];
  const int64_t depth = weights.size() / channels;
  rt::Quantization &parameters = weights.quantization;
  std::vector<int8_t> stored(weights.values<int8_t>().begin(),
                             weights.values<int8_t>().end());
  for (int64_t c = 0; c < channels; ++c) {
    const int8_t *row = weights.values<int8_t>().data() + c * depth;
    double factor = 1;
    for (;; factor *= 2) {
      double magnitude = 0;
      for (int64_t i = 0; i < depth; ++i) {
        double steps = std::nearbyint((row[i] - parameters.zeroPoint) / factor);
        stored[c * depth + i] =
            static_cast<int8_t>(steps + parameters.zeroPoint);
        magnitude += std::abs(steps);
      }
      if (std::ceil(std::abs(bias[c]) / factor) + 255 * magnitude <= INT32_MAX)
        break;
    }
    if (factor == 1)
      continue;
    bias[c] = std::nearbyint(bias[c] / factor);
    parameters.scales.resize(channels, parameters.scales[0]);
    parameters.scales[c] = static_cast<float>(parameters.scales[c] * factor);
  }
  weights.data = rt::ownData(std::move(stored));
}

} // namespace

bool canRestoreLayer(const rt::Graph &graph, const rt::Layer &layer,
                     const SourceConstants &source) {
  return recoverOperands(graph, layer, source).has_value();
}

Status restoreLayer(rt::Graph &graph, rt::Layer &layer, rt::Precision precision,
                    const SourceConstants &source, Granularity granularity,
                    int weightBits, float leastScale) {
  std::optional<Operands> operands = recoverOperands(graph, layer, source);
  if (!operands || operands->integers.empty() ||
      infoOf(precision).factors == rt::ElementType::I16 ||
      !rt::supportsPrecision(graph, layer, precision) ||
      (infoOf(precision).scalesRows() && !operands->weights))
    return quantizeLayer(graph, layer, precision, granularity, weightBits, {},
                         leastScale);
  auto &[integers, weights, bias] = *operands;
  if (rt::activationType(precision) == rt::ElementType::F32) {
    std::erase_if(integers, [&](const auto &entry) {
      return entry.first != operands->weights;
    });
    bias.reset();
  }

  if (weights) {
    std::vector<double> stored(integers[*weights].shape[0]);
    if (bias) {
      const rt::Tensor &input =
          integers.contains(0) ? integers[0] : graph.tensors[layer.inputs[0]];
      integers[*bias] = graph.tensors[layer.inputs[*bias]];
      stored = restoreBias(integers[*bias], input.quantization.scale(), source);
    }
    fitSums(integers[*weights], stored);
    if (bias) {
      integers[*bias].type = rt::ElementType::I32;
      integers[*bias].data =
          rt::ownData(std::vector<int32_t>(stored.begin(), stored.end()));
    }
  }
  for (auto &[operand, tensor] : integers)
    layer.inputs[operand] = graph.addTensor(std::move(tensor));
  layer.precision = precision;
  return {};
}

} // namespace tune::quantization
