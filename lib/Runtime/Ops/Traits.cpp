//===- Traits.cpp - What passes ask of an op ------------------------------===//

#include "Ops/Rules.h"
#include "tune/Runtime/Blocks.h"
#include "tune/Runtime/Geometry.h"
#include "tune/Runtime/ShortFloat.h"

#include <cmath>

namespace tune::rt {

bool supportsPrecision(const Op &op, Precision precision) {
  const OpInfo &info = op.info();
  if (infoOf(precision).isNarrow || infoOf(precision).scalesLines())
    return info.hasWeights();
  if (infoOf(precision).blockBits > 0)
    return op.is(OpKind::MatMul, OpKind::Gather);
  if (!infoOf(precision).isStatic())
    return infoOf(precision).scalesRows()
               ? info.scalesRows
               : info.integerResult != IntegerResult::Conversion;
  // Two i16 activations have a product that leaves no room for a 32-bit sum.
  if (op.is(OpFamily::Products) &&
      info.integerResult != IntegerResult::Unsupported)
    return info.hasWeights() || !infoOf(precision).isWide();
  // Every range holds 0, but maybe no other value.
  if (const auto *pad = op.getIf<op::Pad>())
    return pad->value == 0;
  if (op.is(OpKind::Reduce))
    return op.is(ReduceKind::Mean);
  // These have poles or steps, where rounding would ruin the result.
  return info.integerResult != IntegerResult::Unsupported &&
         !op.is(BinaryKind::Div, BinaryKind::Pow, BinaryKind::Mod,
                BinaryKind::Fmod);
}

bool supportsPrecision(const Graph &graph, const Layer &layer,
                       Precision precision) {
  if (!supportsPrecision(layer.op, precision))
    return false;
  const PrecisionInfo &info = infoOf(precision);
  if (info.blockBits > 0 && layer.op.weightBits() == 0 &&
      graph.tensors[layer.inputs[0]].shape.back() % blockLength != 0)
    return false;
  if (info.scalesRows() && layer.op.is(OpKind::Gather))
    return layer.op.axis() == 0 &&
           graph.tensors[layer.inputs[0]].shape.size() == 2;
  // Longer sums would leave its weights no more bits than int8 has.
  constexpr int64_t mostLineTerms = 8192;
  if (info.scalesLines() &&
      elementCount(std::span(graph.tensors[layer.inputs[1]].shape).subspan(1)) >
          mostLineTerms)
    return false;
  const auto *conv = layer.op.getIf<op::Conv>();
  if (!conv)
    return true;
  const Shape &weights = graph.tensors[layer.inputs[1]].shape;
  if (info.scaling != Scaling::PerRow)
    return (!info.isNarrow && !info.scalesLines()) || conv->groups == 1 ||
           weights[3] > 1;
  // Each window is scaled by itself, which takes as long as its products with
  // this many channels.
  constexpr int64_t leastOutputs = 64, leastInputs = 16;
  return isPointwise(layer.op, weights) ||
         (conv->groups == 1 && weights[0] >= leastOutputs &&
          weights[3] >= leastInputs);
}

bool isPointwise(const Op &op, const Shape &weights) {
  const auto *conv = op.getIf<op::Conv>();
  return !conv ||
         (weights[1] * weights[2] == 1 && conv->groups == 1 &&
          conv->strides == op::Conv().strides && conv->pads == op::Conv().pads);
}

OperandRole roleAt(const Op &op, size_t operand, Precision precision) {
  return operand == 0 && op.is(OpKind::Gather) && infoOf(precision).scalesRows()
             ? OperandRole::Weights
             : op.info().operandAt(operand).role;
}

Precision precisionInCall(const Graph &graph, const Layer &layer,
                          Precision call, size_t count) {
  return count > 1 && infoOf(call).scalesRows() &&
                 !supportsPrecision(graph, layer, call)
             ? Precision::F32
             : call;
}

Precision precisionOfCall(std::span<const Layer> layers) {
  for (const Layer &layer : layers)
    if (infoOf(layer.precision).scalesRows())
      return layer.precision;
  return layers.front().precision;
}

IntegerResult integerResultOf(const Op &op) {
  // An average has a narrower range than its input, so it gets its own scale.
  return op.is(PoolKind::Average) ? IntegerResult::Requantized
                                  : op.info().integerResult;
}

bool mixesAxis(const Graph &graph, const Layer &layer, size_t operand,
               size_t axis) {
  const bool isLast =
      axis + 1 == graph.tensors[layer.inputs[operand]].shape.size();
  return layer.op.visit([&]<typename T>(const T &op) {
    constexpr OpKind kind = T::info.kind;
    using enum OpKind;
    if constexpr (kind == Conv || kind == Pool)
      return operand < 2 && axis > 0;
    else if constexpr (kind == Attention)
      return operand < 3 ? isLast || (operand > 0 && axis == 1) : axis % 2 == 1;
    else if constexpr (kind == CachedAttention)
      return operand < 3    ? isLast || (operand > 0 && axis == 1)
             : operand == 3 ? axis % 2 == 1
                            : isLast || (operand < 6 && axis > 0);
    else if constexpr (kind == Reduce)
      return graph.tensors[layer.outputs[0]].shape[axis] == 1;
    else if constexpr (kind == CumSum || kind == Interpolate || kind == Scatter)
      return axis == op.axis;
    else if constexpr (kind == Recurrent)
      return operand == 0 ? axis != 1 : operand < 5 && isLast;
    else if constexpr (T::info.family == OpFamily::Dynamic)
      return false;
    else if constexpr (kind == MatMul || kind == BatchMatMul ||
                       kind == Softmax || kind == Norm || kind == TopK)
      return isLast && operand < 2;
    else {
      static_assert(T::info.family == OpFamily::Elementwise ||
                        T::info.family == OpFamily::Movement,
                    "which axes does it mix?");
      return false;
    }
  });
}

Op conversionOp(ElementType from, ElementType to) {
  return isShortFloat(from) || isShortFloat(to) ? Op(op::Cast{to})
         : from == ElementType::F32             ? Op(op::Quantize())
         : to == ElementType::F32               ? Op(op::Dequantize())
                                                : Op(op::Requantize());
}

Precision conversionPrecision(ElementType from, ElementType to) {
  const bool isWide =
      (from == ElementType::F32 ? to : from) == ElementType::I16;
  return *findPrecision([&](const PrecisionInfo &info) {
    return info.isStatic() && info.isWide() == isWide;
  });
}

std::optional<double> resultOfNothing(const Op &op) {
  if (const auto *pad = op.getIf<op::Pad>();
      pad && pad->kind == PadKind::Constant)
    return pad->value;
  if (op.is(ReduceKind::Sum, ReduceKind::Mean, OpKind::BatchMatMul,
            OpKind::NonZero, OpKind::Attention, OpKind::Recurrent))
    return 0;
  if (op.is(ReduceKind::Max, ReduceKind::Min))
    return op.is(ReduceKind::Max) ? -INFINITY : INFINITY;
  if (op.is(ReduceKind::Product, OpKind::Nms))
    return op.is(OpKind::Nms) ? -1 : 1;
  return std::nullopt;
}

int64_t countMacs(const Graph &graph, const Layer &layer) {
  if (!layer.op.is(OpFamily::Products))
    return 0;
  const Tensor &first = graph.tensors[layer.inputs[0]];
  const Tensor &second = graph.tensors[layer.inputs[1]];
  const int64_t results = graph.tensors[layer.outputs[0]].size();
  if (layer.op.info().hasWeights())
    return results *
           countWeights(second.size() / second.shape[0], layer.op.weightBits());
  if (layer.op.is(OpKind::Recurrent))
    return first.size() * second.shape[1];
  return layer.op.is(OpKind::Attention, OpKind::CachedAttention)
             ? (first.size() + results) * attentionOf(graph, layer).keys
             : results * first.shape.back();
}

} // namespace tune::rt
