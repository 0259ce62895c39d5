//===- ExportTarget.cpp - What another runtime can express ----------------===//

#include "tune/Tuning/Plan/ExportTarget.h"

#include "tune/Tuning/Plan/Plan.h"

#include <cmath>

namespace tune::tuning {
namespace {

/// Why TFLite and circle have no one integer op for a layer; empty if they do.
std::string_view findMissingForm(const rt::Graph &graph,
                                 const rt::Layer &layer) {
  using enum ActivationKind;
  constexpr size_t residual = 3, mostPreluAxes = 4;
  const rt::Op &op = layer.op;
  if (op.is(OpKind::Unary) ? op.is(HardSigmoid, Silu)
                           : op.activation() && !op.is(Clamp))
    return "its activation";
  if (hasWeights(layer) && layer.inputs[residual] != rt::noTensor)
    return "its residual";
  if (!op.outputFactors().empty())
    return "its output factors";
  if (op.is(OpKind::Attention))
    return "attention";
  if (op.is(OpKind::Pool) &&
      classifyPadding(graph, layer) == PoolPadding::Corrected)
    return "its padding";
  const rt::Shape &shape = graph.tensors[layer.outputs[0]].shape;
  if (op.is(BinaryKind::Prelu) &&
      (graph.tensors[layer.inputs[0]].shape != shape ||
       shape.size() > mostPreluAxes))
    return "its broadcast";
  return "";
}

/// The same for the parameters that a quantized source has given a layer.
std::string_view findMissingParameters(ExportTarget target,
                                       const rt::Graph &graph,
                                       const rt::Layer &layer,
                                       rt::Precision precision,
                                       const Sources &sources) {
  const quantization::SourceTensor &result = sources[layer.outputs[0]];
  // Only its u8 kernels take a zero point, and they have one static scale.
  if (const rt::Quantization &weights = result.constants.weights;
      target == ExportTarget::LiteRt && weights.zeroPoint != 0 &&
      (weights.scales.size() > 1 || !isStatic(precision)))
    return "its weights' zero point";
  const rt::Quantization wanted =
      sharesParameters(target, graph, layer)
          ? sources[layer.inputs[0]].parameters
          : findFixedParameters(target, layer.op, rt::ElementType::U8);
  return wanted.empty() || result.parameters.empty() ||
                 wanted == result.parameters
             ? ""
             : "the source's scale";
}

solver::Range widenToScale(solver::Range range, rt::ElementType type,
                           float leastScale) {
  // The margin outlasts the rounding of both ends.
  const float wanted = leastScale * (1 + 1e-6F);
  const float scale =
      quantization::activationParameters(range.min, range.max, type).scale();
  if (scale >= leastScale)
    return range;
  if (type == rt::ElementType::I16)
    return {range.min, wanted * INT16_MAX};
  return {range.min, std::min(range.min, 0.0F) + wanted * UINT8_MAX};
}

} // namespace

Result<ExportTarget> parseExportTarget(std::string_view name) {
  if (std::optional<ExportTarget> target = parseEnum<ExportTarget>(name))
    return *target;
  return makeError("target is '", name,
                   "', expected litert, onnxruntime or one");
}

std::string_view describe(ExportTarget target) {
  return makeNames("our runtime", "LiteRT", "ONNX Runtime",
                   "ONE")[static_cast<size_t>(target)];
}

PrecisionSet keepExpressible(ExportTarget target, PrecisionSet precisions) {
  using enum rt::Precision;
  for (rt::Precision precision : precisions.members())
    if (target == ExportTarget::OnnxRuntime
            ? infoOf(precision).blockBits > 0
            : hasTFLiteOps(target) && precision != F32 && precision != QInt8 &&
                  precision !=
                      (target == ExportTarget::One ? QInt16 : QInt8Dyn))
      precisions.erase(precision);
  return precisions;
}

std::string findTargetObstacle(ExportTarget target, const rt::Graph &graph,
                               const rt::Layer &layer, rt::Precision precision,
                               const PlanInputs &inputs) {
  if (keepExpressible(target, {precision}).empty())
    return concat(describe(target), " has no ", describe(precision));
  if (!hasTFLiteOps(target))
    return "";
  // It would scale a whole image, where we scale each pixel.
  std::string_view missing = isStatic(precision) ? findMissingForm(graph, layer)
                             : layer.op.is(OpKind::Conv) ? "a conv"
                                                         : "";
  if (missing.empty() && !inputs.sources.empty())
    missing =
        findMissingParameters(target, graph, layer, precision, inputs.sources);
  return missing.empty() ? ""
                         : concat(describe(target), " has no ",
                                  describe(precision), " for ", missing);
}

bool sharesParameters(ExportTarget target, const rt::Graph &graph,
                      const rt::Layer &layer) {
  return hasTFLiteOps(target) && layer.op.is(PoolKind::Average) &&
         !isGlobalPool(graph, layer);
}

rt::Quantization findFixedParameters(ExportTarget target, const rt::Op &op,
                                     rt::ElementType type) {
  if (!hasTFLiteOps(target))
    return {};
  const bool isWide = type == rt::ElementType::I16;
  if (op.is(OpKind::Softmax) && target == ExportTarget::One)
    return {{1.0F / (isWide ? INT16_MAX : UINT8_MAX)}};
  const bool isUnary = op.is(OpKind::Unary);
  if (op.is(OpKind::Softmax) || (isUnary && op.is(ActivationKind::Sigmoid)))
    return {{isWide ? 0x1p-15F : 0x1p-8F}};
  if (isUnary && op.is(ActivationKind::Tanh))
    return {{isWide ? 0x1p-15F : 0x1p-7F}, isWide ? 0 : 128};
  return {};
}

float findLeastScale(ExportTarget target, rt::ElementType type) {
  if (target != ExportTarget::One)
    return quantization::minScale;
  return type == rt::ElementType::I16 ? 1e-8F : 1e-5F;
}

void fitRangesToTarget(const rt::Graph &graph, PlanInputs &inputs) {
  if (!hasTFLiteOps(inputs.target) || isQuantizedSource(inputs.sources))
    return;
  const Dataflow flow = analyzeDataflow(graph);
  inputs.wideRanges.resize(inputs.ranges.size());
  for (size_t id = 0; id < inputs.ranges.size(); ++id) {
    if (!inputs.ranges[id])
      continue;
    const rt::Layer *writer = writerOf(graph, flow, id);
    auto fit = [&](solver::Range range, rt::ElementType type) -> solver::Range {
      const rt::Quantization fixed =
          writer ? findFixedParameters(inputs.target, writer->op, type)
                 : rt::Quantization();
      if (fixed.empty())
        return widenToScale(range, type, findLeastScale(inputs.target, type));
      const auto [min, max] = quantization::representableRange(fixed, type);
      return {type == rt::ElementType::I16 ? -max : min, max};
    };
    inputs.wideRanges[id] =
        fit(inputs.wideRanges[id].value_or(*inputs.ranges[id]),
            rt::ElementType::I16);
    inputs.ranges[id] = fit(*inputs.ranges[id], rt::ElementType::U8);
  }
}

bool isGlobalPool(const rt::Graph &graph, const rt::Layer &layer) {
  const auto &pool = layer.op.as<op::Pool>();
  const rt::Shape &image = graph.tensors[layer.inputs[0]].shape;
  return pool.window[0] == image[1] && pool.window[1] == image[2] &&
         std::ranges::count(pool.pads, 0) == 4;
}

std::vector<int64_t> findSamePads(const rt::Shape &image,
                                  std::span<const int64_t> extents,
                                  std::span<const int64_t> strides) {
  std::vector<int64_t> pads(4);
  for (size_t axis : {0, 1}) {
    const int64_t size = image[axis + 1];
    const int64_t total = std::max<int64_t>(
        (size - 1) / strides[axis] * strides[axis] + extents[axis] - size, 0);
    pads[axis] = total / 2;
    pads[axis + 2] = total - total / 2;
  }
  return pads;
}

std::vector<int64_t> findReachedPads(const rt::Shape &image,
                                     const rt::Shape &result,
                                     std::span<const int64_t> extents,
                                     std::span<const int64_t> strides,
                                     std::span<const int64_t> pads) {
  std::vector<int64_t> reached(pads.begin(), pads.end());
  for (size_t axis : {0, 1})
    reached[axis + 2] =
        std::clamp<int64_t>((result[axis + 1] - 1) * strides[axis] +
                                extents[axis] - pads[axis] - image[axis + 1],
                            0, pads[axis + 2]);
  return reached;
}

PoolPadding classifyPadding(const rt::Graph &graph, const rt::Layer &pool) {
  const auto &op = pool.op.as<op::Pool>();
  const rt::Shape &image = graph.tensors[pool.inputs[0]].shape;
  const std::vector<int64_t> pads =
      findReachedPads(image, graph.tensors[pool.outputs[0]].shape, op.window,
                      op.strides, op.pads);
  const bool isMax = op.kind == PoolKind::Max;
  bool countsAll = true, countsNone = true;
  for (size_t side = 0; side < pads.size(); ++side) {
    countsAll &= op.countedPads[side] >= pads[side];
    countsNone &= op.countedPads[side] == 0 || pads[side] == 0;
  }
  if ((isMax || countsNone) &&
      pads == findSamePads(image, op.window, op.strides))
    return PoolPadding::Same;
  return isMax || countsAll ? PoolPadding::Explicit : PoolPadding::Corrected;
}

} // namespace tune::tuning
