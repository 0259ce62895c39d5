//===- Requantize.cpp - The constants that all routines share -------------===//

#include "Routines/Requantize.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

namespace tune::rt {

Element elementOf(const Tensor &tensor) {
  return tensor.type == ElementType::F32   ? Element::F32
         : tensor.type == ElementType::I16 ? Element::I16
         : tensor.type == ElementType::I8  ? Element::I8
                                           : Element::U8;
}

bool sumsFit(const Site &site, int64_t count) {
  // For bytes, verify() has seen to it.
  return !site.isWide() || count <= 1 << 16;
}

double stepOf(const Tensor &tensor, int64_t channel) {
  return tensor.quantization.empty() ? 1 : tensor.quantization.scale(channel);
}

float multiplierFor(double step, const Tensor &result) {
  return static_cast<float>(step / stepOf(result));
}

OutputStage outputStageOf(const Op &op, const Tensor &result) {
  const Activation activation = op.activation();
  OutputStage stage = {.curve = OutputStage::Straight,
                       .writes = elementOf(result),
                       .step = static_cast<float>(stepOf(result)),
                       .inverseStep = multiplierFor(1, result),
                       .low = -INFINITY,
                       .high = INFINITY,
                       .zeroPoint = result.quantization.zeroPoint};
  if (activation.kind == ActivationKind::Clamp) {
    stage.low = multiplierFor(activation.args[0], result);
    stage.high = multiplierFor(activation.args[1], result);
  } else if (activation.kind == ActivationKind::HardSwish) {
    stage.curve = OutputStage::HardSwish;
    stage.slope = static_cast<float>(stepOf(result) / 6);
  } else if (activation.kind == ActivationKind::HardSigmoid) {
    stage.curve = OutputStage::HardSigmoid;
    stage.slope = activation.args[0];
    stage.offset = multiplierFor(activation.args[1], result);
    stage.low = 0;
    stage.high = multiplierFor(1, result);
  } else if (activation.kind != ActivationKind::None) {
    constexpr int distance =
        static_cast<int>(ActivationKind::LeakyRelu) - OutputStage::LeakyRelu;
    static_assert(static_cast<int>(ActivationKind::GeluTanh) -
                      OutputStage::GeluTanh ==
                  distance);
    stage.curve = static_cast<OutputStage::Curve>(
        static_cast<int>(activation.kind) - distance);
    stage.slope = activation.args[0];
  }
  if (!op.outputFactors().empty()) {
    stage.innerLow = std::exchange(stage.low, -INFINITY);
    stage.innerHigh = std::exchange(stage.high, INFINITY);
  }
  if (!result.quantization.empty()) {
    auto least = static_cast<float>(truncateTo(result.type, -INFINITY) -
                                    stage.zeroPoint);
    auto most =
        static_cast<float>(truncateTo(result.type, INFINITY) - stage.zeroPoint);
    stage.low = std::clamp(stage.low, least, most);
    stage.high = std::clamp(stage.high, least, most);
    stage.lowestByte = std::lrint(stage.low) + stage.zeroPoint;
  }
  return stage;
}

float lineScaleFor(std::span<const float> values) {
  float peak = 0;
  for (float value : values)
    peak = std::isfinite(value) ? std::max(peak, std::abs(value)) : peak;
  return std::max(peak / lineLevels, FLT_MIN);
}

float attentionLevels(int64_t keys) {
  return static_cast<float>(std::min<int64_t>(INT32_MAX / 255 / keys, 32766));
}

int64_t truncateTo(ElementType type, double value) {
  if (type == ElementType::Bool)
    return value != 0;
  int64_t most =
      type == ElementType::U8 ? 255 : INT64_MAX >> (64 - 8 * elementSize(type));
  int64_t least = type == ElementType::U8 ? 0 : -most - 1;
  if (std::isnan(value))
    return 0;
  return value >= static_cast<double>(most)    ? most
         : value <= static_cast<double>(least) ? least
                                               : static_cast<int64_t>(value);
}

int64_t storedBits(float value, const Tensor &tensor) {
  if (tensor.type == ElementType::F32)
    return std::bit_cast<uint32_t>(value);
  if (tensor.type == ElementType::F64)
    return std::bit_cast<int64_t>(double{value});
  return truncateTo(tensor.type, value) + tensor.quantization.zeroPoint;
}

} // namespace tune::rt
