//===- OutputStage.cpp - Activations and requantization -------------------===//
//
// The sequence is that of tune/Runtime/OutputStage.h. Smooth curves are
// left to the math dialect, so they agree with the kernels' within one step.
//
//===----------------------------------------------------------------------===//

#include "Layer.h"

#include "tune/Runtime/Rounding.h"

#include <numbers>

namespace tune::lowering {
namespace {

using Stage = rt::OutputStage;

Scalar activate(const Stage &stage, Scalar v) {
  auto logistic = [](Scalar top, Scalar angle) {
    return top / (call("math.exp", {-angle}) + 1);
  };
  auto smooth = [&](auto curve) {
    return times(curve(times(v, stage.step)), stage.inverseStep);
  };
  switch (stage.curve) {
  case Stage::Straight:
    return v;
  case Stage::HardSwish:
    return v * clamp(v * stage.slope + 0.5F, 0, 1);
  case Stage::HardSigmoid:
    return v * stage.slope + stage.offset;
  case Stage::LeakyRelu: {
    Scalar isNegative = less(v, 0);
    return choose(isNegative, v * stage.slope, v);
  }
  case Stage::Sigmoid:
    return smooth([&](Scalar x) { return logistic(1, x); });
  case Stage::Tanh:
    return smooth([](Scalar x) { return call("math.tanh", {x}); });
  case Stage::Silu:
    return smooth([&](Scalar x) { return logistic(x, x); });
  case Stage::Gelu:
    return smooth([](Scalar x) {
      return (call("math.erf", {x / std::numbers::sqrt2}) + 1) / 2 * x;
    });
  case Stage::GeluTanh:
    // (1 + tanh(a)) / 2 is the logistic function of 2a.
    return smooth([&](Scalar x) {
      return logistic(x, x * (x * x * 0.044715 + 1) *
                             std::sqrt(8 / std::numbers::pi));
    });
  }
  llvm_unreachable("an unknown curve");
}

} // namespace

Scalar Layer::finish(Scalar value, Scalar outputFactor) const {
  Stage stage = rt::outputStageOf(layer().op, result());
  value = activate(stage, value);
  if (outputFactor.isValue())
    value = clamp(value, stage.innerLow, stage.innerHigh) * outputFactor;
  if (result().type == Type::F32) {
    value = stage.low == -INFINITY ? value : max(value, stage.low);
    return stage.high == INFINITY ? value : min(value, stage.high);
  }
  // A NaN becomes `low`.
  value = call("arith.minnumf",
               {call("arith.maxnumf", {value, stage.low}), stage.high});
  Scalar whole = convert(call("math.roundeven", {value}), Type::I32);
  return convert(stage.zeroPoint == 0 ? whole : whole + stage.zeroPoint,
                 signless(result().type));
}

} // namespace tune::lowering
