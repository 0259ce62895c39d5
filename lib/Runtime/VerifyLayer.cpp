//===- VerifyLayer.cpp - Types and scales of one layer --------------------===//

#include "tune/Runtime/Ops.h"

#include <cfloat>
#include <cmath>

namespace tune::rt {
namespace {

Status expectType(const Tensor &tensor, ElementType type,
                  std::string_view what) {
  if (tensor.type != type)
    return makeError(what, " has type ", toString(tensor.type), ", expected ",
                     toString(type));
  return {};
}

Status expectFloat(const Tensor &tensor, std::string_view what) {
  TUNE_TRY(expectType(tensor, ElementType::F32, what));
  if (!tensor.quantization.empty())
    return makeError(what, " is f32 but has a scale");
  return {};
}

Status checkScales(const Tensor &tensor, std::string_view what) {
  for (float scale : tensor.quantization.scales)
    if (!std::isnormal(scale) || scale < 0)
      return makeError(what, " has a scale that is not a normal, positive f32");
  return {};
}

Status expectQuantizedActivation(const Tensor &tensor, std::string_view what) {
  TUNE_TRY(expectType(tensor, ElementType::U8, what));
  const Quantization &quantization = tensor.quantization;
  if (quantization.scales.size() != 1)
    return makeError(what, " has ", quantization.scales.size(),
                     " scales, expected 1");
  if (quantization.zeroPoint < 0 || quantization.zeroPoint > 255)
    return makeError(what, " has zero point ", quantization.zeroPoint,
                     ", expected 0 to 255");
  return checkScales(tensor, what);
}

Status expectQuantizedWeights(const Tensor &tensor, std::string_view what) {
  TUNE_TRY(expectType(tensor, ElementType::I8, what));
  int64_t count = std::ssize(tensor.quantization.scales);
  if (count != 1 && count != tensor.shape[0])
    return makeError(what, " has ", count, " scales, expected 1 or ",
                     tensor.shape[0]);
  if (tensor.quantization.zeroPoint != 0)
    return makeError(what, " has zero point ", tensor.quantization.zeroPoint,
                     ", expected 0");
  return checkScales(tensor, what);
}

Status checkIntegerOperand(const Tensor &tensor, OperandRole role,
                           std::string_view what) {
  if (role == OperandRole::Activation)
    return expectQuantizedActivation(tensor, what);
  if (role == OperandRole::Weights)
    return expectQuantizedWeights(tensor, what);
  return expectType(tensor, ElementType::I32, what);
}

/// Requantization multiplies by an operand's scale, or by the product of the
/// first two, over the result's.
Status checkMultipliers(const Graph &graph, const Layer &layer,
                        const OpInfo &op) {
  const Quantization &result = graph.tensors[layer.outputs[0]].quantization;
  double limit = double{FLT_MAX} * (result.empty() ? 1 : result.scale());
  double first = graph.tensors[layer.inputs[0]].quantization.scale();
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    OperandRole role = op.operands[i].role;
    if (layer.inputs[i] == noTensor || role == OperandRole::Bias)
      continue;
    for (double scale : graph.tensors[layer.inputs[i]].quantization.scales)
      if ((role == OperandRole::Activation && scale > limit) ||
          (i == 1 && first * scale > limit))
        return makeError("the scale of operand '", op.operands[i].name,
                         "' is too large for the result's");
  }
  return {};
}

Status checkTypes(const Graph &graph, const Layer &layer, const OpInfo &op) {
  const Tensor &input = graph.tensors[layer.inputs[0]];
  const Tensor &result = graph.tensors[layer.outputs[0]];
  if (op.name == "quantize") {
    TUNE_TRY(expectFloat(input, "operand 'input'"));
    return expectQuantizedActivation(result, "the result");
  }

  bool isFloat = layer.precision == Precision::F32;
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    if (layer.inputs[i] == noTensor)
      continue;
    const Tensor &operand = graph.tensors[layer.inputs[i]];
    std::string what = concat("operand '", op.operands[i].name, "'");
    TUNE_TRY(isFloat ? expectFloat(operand, what)
                     : checkIntegerOperand(operand, op.operands[i].role, what));
  }
  if (isFloat || op.integerResult == IntegerResult::Conversion)
    return expectFloat(result, "the result");
  if (op.integerResult == IntegerResult::SameAsInput) {
    if (result.type != input.type || result.quantization != input.quantization)
      return makeError("the result must keep its input's type, scale and zero "
                       "point");
    return {};
  }
  TUNE_TRY(result.type == ElementType::F32
               ? expectFloat(result, "the result")
               : expectQuantizedActivation(result, "the result"));
  return checkMultipliers(graph, layer, op);
}

} // namespace

Status verifyLayer(const Graph &graph, const Layer &layer) {
  const OpInfo *op = findOp(layer.op);
  if (!op)
    return makeError("unknown op '", layer.op, "'");
  if (layer.outputs.size() != 1)
    return makeError("found ", layer.outputs.size(), " results, expected 1");

  auto exists = [&](TensorId id) {
    return id >= 0 && id < std::ssize(graph.tensors);
  };
  std::vector<const Shape *> shapes;
  for (TensorId id : layer.inputs) {
    if (id != noTensor && !exists(id))
      return makeError("operand tensor ", id, " does not exist");
    shapes.push_back(id == noTensor ? nullptr : &graph.tensors[id].shape);
  }
  if (!exists(layer.outputs[0]))
    return makeError("result tensor ", layer.outputs[0], " does not exist");

  auto shape = inferShape(*op, shapes, layer.attributes);
  TUNE_TRY(shape);
  const Tensor &result = graph.tensors[layer.outputs[0]];
  if (result.shape != *shape)
    return makeError("the result has shape ", formatShape(result.shape),
                     ", expected ", formatShape(*shape));
  if (!supportsPrecision(*op, layer.attributes, layer.precision))
    return makeError("this ", op->name, " has no ", toString(layer.precision),
                     " form");
  return checkTypes(graph, layer, *op);
}

} // namespace tune::rt
