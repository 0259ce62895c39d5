//===- VerifyLayer.cpp - Types and scales of one layer --------------------===//

#include "tune/Runtime/Ops.h"

#include <cfloat>
#include <cmath>

namespace tune::rt {
namespace {

std::string nameResult(size_t index) {
  return index == 0 ? "the result" : concat("result ", index);
}

Status expectType(const Tensor &tensor, ElementType type,
                  std::string_view what) {
  if (tensor.type != type)
    return makeError(what, " has type ", toString(tensor.type), ", expected ",
                     toString(type));
  return {};
}

Status expectPlain(const Tensor &tensor, std::string_view what) {
  if (tensor.quantization != Quantization())
    return makeError(what, " is quantized, expected a plain type");
  return {};
}

Status expectFloat(const Tensor &tensor, std::string_view what) {
  TUNE_TRY(expectType(tensor, ElementType::F32, what));
  return expectPlain(tensor, what);
}

Status checkScales(const Tensor &tensor, std::string_view what) {
  for (float scale : tensor.quantization.scales)
    if (!std::isnormal(scale) || scale < 0)
      return makeError(what, " has a scale that is not a normal, positive f32");
  return {};
}

/// 16-bit precisions are symmetric throughout.
Status checkZeroPoint(const Tensor &tensor, bool isSymmetric,
                      std::string_view what) {
  int32_t zeroPoint = tensor.quantization.zeroPoint;
  int32_t least = tensor.type == ElementType::U8 ? 0 : -128;
  if (isSymmetric && zeroPoint != 0)
    return makeError(what, " has zero point ", zeroPoint, ", expected 0");
  if (zeroPoint < least || zeroPoint > least + 255)
    return makeError(what, " has zero point ", zeroPoint, ", expected ", least,
                     " to ", least + 255);
  return {};
}

Status expectQuantizedActivation(const Tensor &tensor, ElementType type,
                                 std::string_view what) {
  TUNE_TRY(expectType(tensor, type, what));
  if (size_t count = tensor.quantization.scales.size(); count != 1)
    return makeError(what, " has ", count, " scales, expected 1");
  TUNE_TRY(checkZeroPoint(tensor, type == ElementType::I16, what));
  return checkScales(tensor, what);
}

Status expectQuantizedWeights(const Tensor &tensor, Precision precision,
                              std::string_view what) {
  TUNE_TRY(expectType(tensor, infoOf(precision).weights, what));
  if (infoOf(precision).blockBits > 0)
    return expectPlain(tensor, what);
  int64_t count = std::ssize(tensor.quantization.scales);
  if (count != 1 && count != tensor.shape[0])
    return makeError(what, " has ", count, " scales, expected 1 or ",
                     tensor.shape[0]);
  TUNE_TRY(checkZeroPoint(tensor, infoOf(precision).factors == ElementType::I16,
                          what));
  return checkScales(tensor, what);
}

/// Gives the type that the operand would have at `cpu`.
Result<ElementType> checkOperand(const Tensor &tensor, const OperandInfo &info,
                                 Precision precision) {
  std::string what = concat("operand '", info.name, "'");
  if (precision == Precision::F32 || info.role == OperandRole::Plain) {
    TUNE_TRY(expectPlain(tensor, what));
    return tensor.type;
  }
  if (info.role == OperandRole::Weights)
    TUNE_TRY(expectQuantizedWeights(tensor, precision, what));
  else if (infoOf(precision).scalesRows())
    TUNE_TRY(expectFloat(tensor, what));
  else if (info.role == OperandRole::Bias)
    TUNE_TRY(expectType(tensor, infoOf(precision).bias, what));
  else
    TUNE_TRY(
        expectQuantizedActivation(tensor, activationType(precision), what));
  return ElementType::F32;
}

/// Requantization multiplies by an operand's scale, or by the product of the
/// first two, over the result's.
Status checkMultipliers(const Graph &graph, const Layer &layer,
                        const OpInfo &op) {
  const Quantization &result = graph.tensors[layer.outputs[0]].quantization;
  double limit = double{FLT_MAX} * (result.empty() ? 1 : result.scale());
  double first = graph.tensors[layer.inputs[0]].quantization.scale();
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    OperandRole role = op.operandAt(i).role;
    if (layer.inputs[i] == noTensor || role == OperandRole::Bias)
      continue;
    for (double scale : graph.tensors[layer.inputs[i]].quantization.scales)
      if ((role == OperandRole::Activation && scale > limit) ||
          (i == 1 && first * scale > limit))
        return makeError("the scale of operand '", op.operandAt(i).name,
                         "' is too large for the result's");
  }
  return {};
}

Status checkConversion(const Graph &graph, const Layer &layer,
                       const OpInfo &op) {
  auto expect = [](const Tensor &tensor, bool isFloat, std::string_view what) {
    bool isSigned =
        tensor.type == ElementType::I8 || tensor.type == ElementType::I16;
    return isFloat
               ? expectFloat(tensor, what)
               : expectQuantizedActivation(
                     tensor, isSigned ? tensor.type : ElementType::U8, what);
  };
  const Tensor &input = graph.tensors[layer.inputs[0]];
  const Tensor &result = graph.tensors[layer.outputs[0]];
  TUNE_TRY(expect(input, op.kind == OpKind::Quantize, "operand 'input'"));
  TUNE_TRY(expect(result, op.kind == OpKind::Dequantize, "the result"));
  if (Precision right = conversionPrecision(input.type, result.type);
      layer.precision != right)
    return makeError("the precision is ", toString(layer.precision),
                     ", expected ", toString(right));
  return op.kind == OpKind::Requantize ? checkMultipliers(graph, layer, op)
                                       : Status();
}

Status checkTypes(const Graph &graph, const Layer &layer, const OpInfo &op) {
  const Tensor &input = graph.tensors[layer.inputs[0]];
  const Tensor &result = graph.tensors[layer.outputs[0]];
  if (op.integerResult == IntegerResult::Conversion)
    return checkConversion(graph, layer, op);

  std::vector<std::optional<ElementType>> types(layer.inputs.size());
  for (size_t i = 0; i < types.size(); ++i) {
    if (layer.inputs[i] == noTensor)
      continue;
    auto type = checkOperand(
        graph.tensors[layer.inputs[i]],
        {op.operandAt(i).name, roleAt(layer.op, i, layer.precision)},
        layer.precision);
    TUNE_TRY(type);
    types[i] = *type;
  }
  const bool writesPlain = activationType(layer.precision) == ElementType::F32;
  for (size_t i = 0; i < layer.outputs.size(); ++i) {
    auto type = inferType(layer.op, types, i);
    TUNE_TRY(type);
    if (i == 0 && !writesPlain)
      continue;
    TUNE_TRY(expectType(graph.tensors[layer.outputs[i]], *type, nameResult(i)));
    TUNE_TRY(expectPlain(graph.tensors[layer.outputs[i]], nameResult(i)));
  }
  if (writesPlain)
    return {};
  if (integerResultOf(layer.op) == IntegerResult::SameAsInput) {
    if (result.type != input.type || result.quantization != input.quantization)
      return makeError("the result must keep its input's type, scale and zero "
                       "point");
    return {};
  }
  TUNE_TRY(result.type == ElementType::F32
               ? expectFloat(result, "the result")
               : expectQuantizedActivation(result, input.type, "the result"));
  return checkMultipliers(graph, layer, op);
}

} // namespace

Status verifyLayer(const Graph &graph, const Layer &layer) {
  if (size_t most = layer.op.info().maxResults;
      layer.outputs.empty() || layer.outputs.size() > most)
    return makeError("found ", layer.outputs.size(), " results, expected 1",
                     most > 1 ? concat(" to ", most) : "");

  auto exists = [&](TensorId id) {
    return id >= 0 && id < std::ssize(graph.tensors);
  };
  std::vector<const Shape *> shapes;
  for (TensorId id : layer.inputs) {
    if (id != noTensor && !exists(id))
      return makeError("operand tensor ", id, " does not exist");
    shapes.push_back(id == noTensor ? nullptr : &graph.tensors[id].shape);
  }

  auto shape = inferShape(layer.op, shapes);
  TUNE_TRY(shape);
  for (size_t i = 0; i < layer.outputs.size(); ++i) {
    if (!exists(layer.outputs[i]))
      return makeError("result tensor ", layer.outputs[i], " does not exist");
    if (const Shape &own = graph.tensors[layer.outputs[i]].shape; own != *shape)
      return makeError(nameResult(i), " has shape ", formatShape(own),
                       ", expected ", formatShape(*shape));
  }
  if (infoOf(layer.precision).scaling != Scaling::PerRow &&
      layer.op.inputTransform())
    return makeError("it has an input transform, which ",
                     toString(layer.precision), " does not take");
  if (layer.op.weightBits() != infoOf(layer.precision).blockBits)
    return makeError("'weight_bits' is ", layer.op.weightBits(), ", which ",
                     toString(layer.precision), " does not take");
  if (!supportsPrecision(graph, layer, layer.precision))
    return makeError("this ", layer.op.name(), " has no ",
                     toString(layer.precision), " form");
  return checkTypes(graph, layer, layer.op.info());
}

} // namespace tune::rt
