//===- Requantize.cpp - The constants that all routines share -------------===//

#include "Routines/Requantize.h"

#include "OpAttributes.h"

#include <algorithm>
#include <cmath>

namespace tune::rt {

double stepOf(const Tensor &tensor, int64_t channel) {
  return tensor.quantization.empty() ? 1 : tensor.quantization.scale(channel);
}

float multiplierFor(double step, const Tensor &result) {
  return static_cast<float>(step / stepOf(result));
}

OutputStage outputStageOf(const Site &site) {
  const Tensor &result = site.result();
  Activation activation = *readActivation(site.layer().attributes);
  OutputStage stage = {.curve = OutputStage::Straight,
                       .writesFloat = result.type == ElementType::F32,
                       .low = -INFINITY,
                       .high = INFINITY,
                       .zeroPoint = result.quantization.zeroPoint};
  if (activation.kind == Activation::Clamp) {
    stage.low = multiplierFor(activation.args[0], result);
    stage.high = multiplierFor(activation.args[1], result);
  } else if (activation.kind == Activation::HardSwish) {
    stage.curve = OutputStage::HardSwish;
    stage.slope = static_cast<float>(stepOf(result) / 6);
  } else if (activation.kind == Activation::HardSigmoid) {
    stage.curve = OutputStage::HardSigmoid;
    stage.slope = activation.args[0];
    stage.offset = multiplierFor(activation.args[1], result);
    stage.low = 0;
    stage.high = multiplierFor(1, result);
  }
  if (!stage.writesFloat) {
    auto least = static_cast<float>(-stage.zeroPoint);
    stage.low = std::clamp(stage.low, least, least + 255);
    stage.high = std::clamp(stage.high, least, least + 255);
    stage.lowestByte = std::lrint(stage.low) + stage.zeroPoint;
  }
  return stage;
}

} // namespace tune::rt
