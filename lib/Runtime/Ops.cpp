//===- Ops.cpp - The table of ops and their shape rules -------------------===//

#include "tune/Runtime/Ops.h"

#include "OpAttributes.h"

#include <algorithm>

namespace tune::rt {
namespace {

Status checkFusedActivation(const Attributes &attributes) {
  auto activation = readActivation(attributes);
  TUNE_TRY(activation);
  if (activation->kind == Activation::Sigmoid)
    return makeError("sigmoid cannot be fused; it needs a unary op");
  return {};
}

/// Checks what follows the products in a conv or matmul.
Result<Shape> checkTail(Shape result, OperandShapes operands,
                        const Attributes &attributes) {
  const Shape *bias = operands[2], *residual = operands[3];
  if (bias && *bias != Shape{result.back()})
    return makeError("the bias has shape ", formatShape(*bias), ", expected ",
                     result.back());
  if (residual && *residual != result)
    return makeError("the residual has shape ", formatShape(*residual),
                     ", expected ", formatShape(result));
  TUNE_TRY(checkFusedActivation(attributes));
  return result;
}

Result<Shape> convShape(OperandShapes operands, const Attributes &attributes) {
  auto window = readConvWindow(*operands[0], *operands[1], attributes);
  TUNE_TRY(window);
  return checkTail(window->outputShape(), operands, attributes);
}

Result<Shape> matmulShape(OperandShapes operands,
                          const Attributes &attributes) {
  Shape result = *operands[0];
  const Shape &weights = *operands[1];
  if (weights.size() != 2)
    return makeError("the weight tensor has rank ", weights.size(),
                     ", expected 2");
  if (result.empty() || result.back() != weights[1])
    return makeError("the input has shape ", formatShape(result),
                     ", but the weights expect a last dimension of ",
                     weights[1]);
  result.back() = weights[0];
  return checkTail(std::move(result), operands, attributes);
}

Result<Shape> poolShape(OperandShapes operands, const Attributes &attributes) {
  auto pool = readPool(*operands[0], attributes);
  TUNE_TRY(pool);
  return pool->window.outputShape();
}

Result<Shape> reduceShape(OperandShapes operands,
                          const Attributes &attributes) {
  TUNE_TRY(readKind(attributes, {"mean"}));
  auto axes = readIntegers(attributes, "axes");
  TUNE_TRY(axes);
  if (axes->empty())
    return makeError("'axes' is empty");
  Shape result = *operands[0];
  int64_t previous = -1;
  for (int64_t axis : *axes) {
    if (axis <= previous || axis >= std::ssize(result))
      return makeError("'axes' must ascend from 0 and stay below the rank, ",
                       result.size());
    result[previous = axis] = 1;
  }
  return result;
}

Result<Shape> unaryShape(OperandShapes operands, const Attributes &attributes) {
  TUNE_TRY(readActivation(attributes));
  return *operands[0];
}

Result<Shape> binaryShape(OperandShapes operands,
                          const Attributes &attributes) {
  TUNE_TRY(readBinaryKind(attributes));
  TUNE_TRY(checkFusedActivation(attributes));
  const Shape &lhs = *operands[0], &rhs = *operands[1];
  Shape result = lhs;
  bool broadcasts = lhs.size() == rhs.size();
  for (size_t i = 0; broadcasts && i < lhs.size(); ++i) {
    broadcasts = lhs[i] == rhs[i] || lhs[i] == 1 || rhs[i] == 1;
    result[i] = std::max(lhs[i], rhs[i]);
  }
  if (!broadcasts)
    return makeError("shapes ", formatShape(lhs), " and ", formatShape(rhs),
                     " do not broadcast at equal rank");
  return result;
}

Result<Shape> softmaxShape(OperandShapes operands, const Attributes &) {
  if (operands[0]->empty())
    return makeError("the input is a scalar, expected at least one axis");
  return *operands[0];
}

Result<Shape> reshapeShape(OperandShapes operands,
                           const Attributes &attributes) {
  auto shape = readIntegers(attributes, "shape");
  TUNE_TRY(shape);
  if (!isValidShape(*shape) ||
      elementCount(*shape) != elementCount(*operands[0]))
    return makeError("cannot reshape ", formatShape(*operands[0]), " to ",
                     formatShape(*shape));
  return shape;
}

Result<Shape> transposeShape(OperandShapes operands,
                             const Attributes &attributes) {
  auto permutation = readIntegers(attributes, "permutation");
  TUNE_TRY(permutation);
  const Shape &input = *operands[0];
  bool valid = permutation->size() == input.size();
  for (int64_t axis = 0; axis < std::ssize(input); ++axis)
    valid &= std::count(permutation->begin(), permutation->end(), axis) == 1;
  if (!valid)
    return makeError("'permutation' must hold each of the input's ",
                     input.size(), " axes once");
  Shape result;
  for (int64_t axis : *permutation)
    result.push_back(input[axis]);
  return result;
}

Result<Shape> sameShape(OperandShapes operands, const Attributes &) {
  return *operands[0];
}

std::vector<OpInfo> makeOps() {
  using enum IntegerResult;
  const std::vector<OperandInfo> single = {{"input"}};
  const std::vector<OperandInfo> weighted = {
      {"input"},
      {"weights", OperandRole::Weights},
      {"bias", OperandRole::Bias, true},
      {"residual", OperandRole::Activation, true}};
  return {
      {"conv",
       weighted,
       {"strides", "dilations", "pads", "groups", "activation",
        "activation_args"},
       Requantized,
       convShape},
      {"matmul",
       weighted,
       {"activation", "activation_args"},
       Requantized,
       matmulShape},
      {"pool",
       single,
       {"kind", "window", "strides", "pads", "counted_pads"},
       SameAsInput,
       poolShape},
      {"reduce", single, {"kind", "axes"}, Requantized, reduceShape},
      {"unary",
       single,
       {"activation", "activation_args"},
       Requantized,
       unaryShape},
      {"binary",
       {{"lhs"}, {"rhs"}},
       {"kind", "activation", "activation_args"},
       Requantized,
       binaryShape},
      {"softmax", single, {}, Unsupported, softmaxShape},
      {"reshape", single, {"shape"}, SameAsInput, reshapeShape},
      {"transpose", single, {"permutation"}, SameAsInput, transposeShape},
      {"quantize", single, {}, Conversion, sameShape},
      {"dequantize", single, {}, Conversion, sameShape},
  };
}

Status checkShape(const Shape &shape, std::string_view what) {
  if (isValidShape(shape))
    return {};
  return makeError(what, " has shape ", formatShape(shape), ", expected 1 to ",
                   maxElements, " elements in at most ", maxRank, " axes");
}

} // namespace

const OpInfo *findOp(std::string_view name) {
  static const std::vector<OpInfo> ops = makeOps();
  for (const OpInfo &op : ops)
    if (op.name == name)
      return &op;
  return nullptr;
}

Result<Shape> inferShape(const OpInfo &op, OperandShapes operands,
                         const Attributes &attributes) {
  if (operands.size() != op.operands.size())
    return makeError("found ", operands.size(), " operands, expected ",
                     op.operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    std::string what = concat("operand '", op.operands[i].name, "'");
    if (operands[i])
      TUNE_TRY(checkShape(*operands[i], what));
    else if (!op.operands[i].optional)
      return makeError(what, " is missing");
  }
  for (const auto &entry : attributes)
    if (!std::count(op.attributes.begin(), op.attributes.end(), entry.first))
      return makeError("unknown attribute '", entry.first, "'");

  auto shape = op.shapeRule(operands, attributes);
  TUNE_TRY(shape);
  TUNE_TRY(checkShape(*shape, "the result"));
  return shape;
}

bool supportsPrecision(const OpInfo &op, const Attributes &attributes,
                       Precision precision) {
  if (precision == Precision::F32)
    return op.integerResult != IntegerResult::Conversion;
  if (op.name == "binary") {
    // A divisor that rounds to 0 would ruin the result.
    auto kind = readBinaryKind(attributes);
    return kind && *kind != BinaryKind::Div;
  }
  return op.integerResult != IntegerResult::Unsupported;
}

int64_t countMacs(const Graph &graph, const Layer &layer) {
  const OpInfo &op = *findOp(layer.op);
  for (size_t i = 0; i < op.operands.size(); ++i) {
    if (op.operands[i].role != OperandRole::Weights)
      continue;
    const Tensor &weights = graph.tensors[layer.inputs[i]];
    return graph.tensors[layer.outputs[0]].size() *
           (weights.size() / weights.shape[0]);
  }
  return 0;
}

} // namespace tune::rt
