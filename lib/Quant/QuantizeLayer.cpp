//===- QuantizeLayer.cpp - A float layer to an integer one ----------------===//

#include "tune/Quant/QuantizeLayer.h"

#include "tune/Quant/QuantizeBlocks.h"
#include "tune/Runtime/Ops.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace tune::quantization {
namespace {

constexpr double maxFloat = std::numeric_limits<float>::max();

template <typename T>
rt::Tensor quantizeActivation(const rt::Tensor &source, rt::ElementType type,
                              float leastScale) {
  rt::Quantization parameters =
      activationParameters(source.values<float>(), type);
  parameters.scales[0] = std::max(parameters.scale(), leastScale);
  std::vector<T> stored;
  stored.reserve(source.size());
  for (float value : source.values<float>())
    stored.push_back(static_cast<T>(std::clamp<float>(
        std::nearbyint(value / parameters.scale()) + parameters.zeroPoint,
        std::numeric_limits<T>::min(), std::numeric_limits<T>::max())));
  return {source.name, type, source.shape, parameters,
          rt::ownData(std::move(stored))};
}

template <typename Weight, typename Bias>
class WeightQuantizer {
public:
  WeightQuantizer(const rt::Tensor &weights, const rt::Tensor *bias,
                  double inputScale, int maxWeight, float lowestScale)
      : weights(weights.values<float>()), channels(weights.shape.front()),
        depth(weights.size() / channels), bias(channels),
        inputScale(inputScale), maxWeight(static_cast<float>(maxWeight)),
        lowestScale(lowestScale), storedWeights(weights.size()),
        storedBias(channels) {
    if (bias)
      std::ranges::copy(bias->values<float>(), this->bias.begin());
  }

  /// Gives the scales.
  Result<std::vector<float>> run(Granularity granularity, float outputScale) {
    std::vector<float> scales;
    int64_t count = granularity == Granularity::Tensor ? channels : 1;
    for (int64_t first = 0; first < channels; first += count) {
      std::optional<float> scale = quantizeChannels(first, count);
      if (!scale ||
          !std::isfinite(static_cast<float>(inputScale) * *scale / outputScale))
        return makeError("the values of output channel ", first,
                         count == 1 ? "" : " or a later one",
                         " are too large to quantize");
      scales.push_back(*scale);
    }
    return scales;
  }

  std::shared_ptr<const void> takeWeights() {
    return rt::ownData(std::move(storedWeights));
  }
  std::shared_ptr<const void> takeBias() {
    return rt::ownData(std::move(storedBias));
  }

private:
  static constexpr bool isWide = std::is_same_v<Bias, int64_t>;
  // Wide sums keep half their room for the way that kernels split i16 weights.
  static constexpr double maxSum = isWide ? rt::maxWideSum / 2 : INT32_MAX;
  static constexpr double maxInput = isWide                ? 32768
                                     : sizeof(Weight) == 2 ? rt::lineLevels
                                                           : 255;

  /// Gives them one scale. Fails if no float is wide enough.
  std::optional<float> quantizeChannels(int64_t first, int64_t count) {
    double wanted = lowestScale;
    for (int64_t c = first; c < first + count; ++c)
      wanted = std::max(wanted, leastScale(c));
    // Rounding can undo the fit; each further attempt leaves more room.
    while (wanted * std::max(inputScale, 1.0) <= maxFloat) {
      auto scale = static_cast<float>(wanted);
      int64_t c = first;
      while (c < first + count && store(c, scale))
        ++c;
      if (c == first + count)
        return scale;
      wanted *= 1.01;
    }
    return std::nullopt;
  }

  double leastScale(int64_t channel) const {
    // Separate sums, which the compiler can keep in vectors.
    constexpr int64_t lanes = 8;
    std::array<double, lanes> peaks = {}, sums = {};
    auto add = [&](int64_t lane, double weight) {
      peaks[lane] = std::max(peaks[lane], std::abs(weight));
      sums[lane] += std::abs(weight);
    };
    const float *row = &weights[channel * depth];
    int64_t done = 0;
    for (; done + lanes <= depth; done += lanes)
      for (int64_t lane = 0; lane < lanes; ++lane)
        add(lane, row[done + lane]);
    for (; done < depth; ++done)
      add(0, row[done]);
    const double largest = std::ranges::max(peaks);
    const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
    return std::max(largest / maxWeight,
                    (std::abs(bias[channel]) / inputScale + maxInput * total) /
                        maxSum);
  }

  /// Whether the channel's sums fit at this scale.
  bool store(int64_t channel, float scale) {
    // Adding this leaves no fraction. Unlike a call, it can be vectorized.
    constexpr float rounder = 0x1.8p23F;
    const float *from = &weights[channel * depth];
    Weight *to = &storedWeights[channel * depth];
    const float limit = maxWeight;
    int64_t magnitude = 0;
    for (int64_t i = 0, end = depth; i < end; ++i) {
      float steps = std::min(std::max(from[i] / scale, -limit), limit);
      auto whole = static_cast<int32_t>(steps + rounder - rounder);
      to[i] = static_cast<Weight>(whole);
      magnitude += std::abs(whole);
    }
    double steps = std::nearbyint(bias[channel] / (inputScale * scale));
    if (std::abs(steps) > maxSum - maxInput * static_cast<double>(magnitude))
      return false;
    storedBias[channel] = static_cast<Bias>(steps);
    return true;
  }

  std::span<const float> weights;
  int64_t channels, depth;
  std::vector<double> bias;
  double inputScale;
  float maxWeight, lowestScale;
  std::vector<Weight> storedWeights;
  std::vector<Bias> storedBias;
};

/// Replaces `*weightsId`, and `*biasId` unless it is null.
template <typename Weight, typename Bias>
Status quantizeWeights(rt::Graph &graph, const rt::Layer &layer,
                       Granularity granularity, int weightBits,
                       float leastScale, rt::TensorId *weightsId,
                       rt::TensorId *biasId) {
  auto stepOf = [&](rt::TensorId id) {
    const rt::Quantization &parameters = graph.tensors[id].quantization;
    return parameters.empty() ? 1 : parameters.scale();
  };
  rt::Tensor weights = graph.tensors[*weightsId];
  WeightQuantizer<Weight, Bias> quantizer(
      weights, biasId ? &graph.tensors[*biasId] : nullptr,
      stepOf(layer.inputs[0]),
      sizeof(Weight) == 1 ? largestWeight(graph, layer, weightBits) : INT16_MAX,
      leastScale);
  auto scales = quantizer.run(granularity, stepOf(layer.outputs[0]));
  TUNE_TRY(scales);
  *weightsId = graph.addTensor({weights.name,
                                infoOf(layer.precision).weights,
                                weights.shape,
                                {std::move(*scales)},
                                quantizer.takeWeights()});
  if (biasId) {
    rt::Tensor bias = graph.tensors[*biasId];
    bias.type = infoOf(layer.precision).bias;
    bias.data = quantizer.takeBias();
    *biasId = graph.addTensor(std::move(bias));
  }
  return {};
}

Status checkOperand(const rt::Tensor &tensor, const OperandInfo &operand) {
  if (!tensor.isConstant()) {
    if (operand.role != OperandRole::Activation)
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
                        rt::Precision precision, Granularity granularity,
                        int weightBits, std::span<const float> importance,
                        float leastScale) {
  if (layer.op.info().integerResult == IntegerResult::Conversion ||
      !rt::supportsPrecision(graph, layer, precision))
    return makeError("this ", layer.op.name(), " has no ", toString(precision),
                     " routine");

  rt::ElementType type = rt::activationType(precision);
  bool weightsOnly = type == rt::ElementType::F32;
  bool isWide = type == rt::ElementType::I16;
  rt::TensorId *weights = nullptr;
  rt::TensorId *bias = nullptr;
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    rt::TensorId &id = layer.inputs[i];
    const OperandInfo operand = {layer.op.info().operandAt(i).name,
                                 roleAt(layer.op, i, precision)};
    if (id == rt::noTensor || operand.role == OperandRole::Plain ||
        (weightsOnly && operand.role != OperandRole::Weights))
      continue;
    TUNE_TRY(checkOperand(graph.tensors[id], operand));
    if (operand.role == OperandRole::Weights)
      weights = &id;
    else if (operand.role == OperandRole::Bias)
      bias = &id;
    else if (graph.tensors[id].isConstant())
      id = graph.addTensor(
          (isWide ? quantizeActivation<int16_t>
                  : quantizeActivation<uint8_t>)(graph.tensors[id], type,
                                                 leastScale));
  }
  layer.precision = precision;
  if (!weights)
    return {};
  if (const int bits = infoOf(precision).blockBits) {
    *weights = graph.addTensor(
        quantizeBlocks(graph.tensors[*weights], bits, importance));
    layer.op.setWeightBits(bits);
    return {};
  }
  auto quantize = infoOf(precision).weights == rt::ElementType::I8
                      ? (isWide ? quantizeWeights<int8_t, int64_t>
                                : quantizeWeights<int8_t, int32_t>)
                      : (isWide ? quantizeWeights<int16_t, int64_t>
                                : quantizeWeights<int16_t, int32_t>);
  return quantize(graph, layer, granularity, weightBits, leastScale, weights,
                  bias);
}

} // namespace

bool canSaturate(const rt::Graph &graph, const rt::Layer &layer) {
  if (rt::activationType(layer.precision) != rt::ElementType::U8)
    return false;
  if (!layer.op.is(OpKind::Conv))
    return layer.op.is(OpKind::MatMul);
  constexpr size_t weights = 1, residual = 3;
  const rt::Shape &kernel = graph.tensors[layer.inputs[weights]].shape;
  const bool isDepthwise =
      kernel.back() == 1 &&
      kernel.front() == graph.tensors[layer.inputs[0]].shape.back();

  return !isDepthwise && layer.inputs[residual] == rt::noTensor &&
         layer.op.outputFactors().empty() &&
         layer.op.is(ActivationKind::None, ActivationKind::Clamp);
}

int largestWeight(const rt::Graph &graph, const rt::Layer &layer,
                  int weightBits) {
  if (infoOf(layer.precision).isNarrow)
    return INT8_MAX / 2;
  return canSaturate(graph, layer) ? (1 << (weightBits - 1)) - 1 : INT8_MAX;
}

Status quantizeLayer(rt::Graph &graph, rt::Layer &layer,
                     rt::Precision precision, Granularity granularity,
                     int weightBits, std::span<const float> importance,
                     float leastScale) {
  if (Status status = quantizeOperands(graph, layer, precision, granularity,
                                       weightBits, importance, leastScale);
      !status)
    return makeError("layer '", layer.name, "': ", status.error().message);
  return {};
}

} // namespace tune::quantization
