//===- Masks.cpp - Tensors that hold huge values by design ----------------===//

#include "tune/Tuning/Analysis/Masks.h"

#include "tune/Runtime/Ops.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace tune::tuning {
namespace {

/// No model computes with values of this size; they stand for infinity.
constexpr float nearlyInfinite = 1e30F;

bool reaches(std::span<const float> values, float magnitude) {
  return std::ranges::any_of(
      values, [&](float value) { return std::abs(value) >= magnitude; });
}

/// Whether a huge element of this operand stays huge in the result.
bool passesOn(const rt::Layer &layer, size_t operand) {
  if (layer.inputs[operand] == rt::noTensor)
    return false;
  if (hasWeights(layer))
    return operand > 0 && roleOf(layer, operand) == OperandRole::Activation;
  if (layer.op.is(OpKind::Unary))
    return layer.op.is(ActivationKind::Clamp);
  // Ranked values may be masked ones.
  return layer.outputs.size() > 1 ||
         layer.op.is(OpFamily::Movement, OpKind::Binary, OpKind::Select,
                     OpKind::Cast, MathKind::Neg);
}

/// Whether this operand is masked scores, or a mask for them.
bool takesScores(const rt::Layer &layer, size_t operand) {
  return layer.inputs[operand] != rt::noTensor &&
         (layer.op.is(OpKind::Softmax) ||
          (layer.op.is(OpKind::Attention, OpKind::CachedAttention) &&
           layer.op.info().operandAt(operand).name == "mask"));
}

struct ScoreUse {
  /// Some path of layers that pass huge elements on leads to a softmax.
  bool towardsScores = false;
  bool elsewhere = false;
};

std::vector<ScoreUse> findScoreUses(const rt::Graph &graph) {
  std::vector<ScoreUse> uses(graph.tensors.size());
  for (const rt::Layer &layer : std::views::reverse(graph.layers)) {
    for (size_t i = 0; i < layer.inputs.size(); ++i) {
      if (layer.inputs[i] == rt::noTensor)
        continue;
      bool towards =
          takesScores(layer, i) ||
          (passesOn(layer, i) && uses[layer.outputs[0]].towardsScores);
      ScoreUse &use = uses[layer.inputs[i]];
      (towards ? use.towardsScores : use.elsewhere) = true;
    }
  }
  return uses;
}

bool padsWith(const rt::Layer &layer, float magnitude) {
  const auto *pad = layer.op.getIf<op::Pad>();
  return pad && std::abs(pad->value) >= magnitude;
}

} // namespace

std::vector<bool> findMasks(const rt::Graph &graph) {
  auto isFloat = [&](rt::TensorId id) {
    return graph.tensors[id].type == rt::ElementType::F32;
  };
  std::vector<ScoreUse> uses = findScoreUses(graph);
  std::vector<bool> masks(graph.tensors.size());
  for (const rt::Port &port : graph.inputs)
    masks[port.tensor] = isFloat(port.tensor) &&
                         uses[port.tensor].towardsScores &&
                         !uses[port.tensor].elsewhere;

  for (const rt::Layer &layer : graph.layers) {
    rt::TensorId result = layer.outputs[0];
    float magnitude =
        uses[result].towardsScores ? -maskedScore : nearlyInfinite;
    bool masked = padsWith(layer, magnitude);
    for (size_t i = 0; i < layer.inputs.size(); ++i) {
      if (!passesOn(layer, i) || !isFloat(layer.inputs[i]))
        continue;
      rt::TensorId id = layer.inputs[i];
      const rt::Tensor &operand = graph.tensors[id];
      if (operand.isConstant() && reaches(operand.values<float>(), magnitude))
        masks[id] = true;
      // A huge bound of a minimum or maximum only stands for no bound.
      bool isBound =
          operand.isConstant() && layer.op.is(BinaryKind::Min, BinaryKind::Max);
      masked = masked || (masks[id] && !isBound);
    }
    for (rt::TensorId id : layer.outputs)
      masks[id] = masked && isFloat(id);
  }
  return masks;
}

} // namespace tune::tuning
