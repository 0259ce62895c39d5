//===- Activations.cpp - Activations and Softmax --------------------------===//

#include "OpTable.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Reductions.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace tune::importer {
namespace {

Result<Value> importRelu(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  if (!rt::isReal(input.type))
    return buildBinary(builder, BinaryKind::Max, input, 0);
  return buildUnary(builder, ActivationKind::Clamp, input, {0, INFINITY});
}

/// With a type other than f32, or with a bound that is computed.
Result<Value> buildMaxThenMin(Node &node, GraphBuilder &builder) {
  Value value = node.input(0);
  double most = value.type == rt::ElementType::F64 ? DBL_MAX : FLT_MAX;
  for (size_t index : {1, 2}) {
    const Value *given = node.optionalInput(index);
    if (!given && !rt::isReal(value.type))
      continue;
    Value bound =
        given ? *given : makeScalar(value.type, index == 1 ? -most : most);
    TUNE_TRY(checkOneElement(bound));
    TUNE_ASSIGN(scalar, builder.reshape(bound, {}));
    TUNE_ASSIGN(bounded,
                buildBinary(builder,
                            index == 1 ? BinaryKind::Max : BinaryKind::Min,
                            value, scalar));
    value = bounded;
  }
  return value;
}

/// A bound that is left out is the last finite value, which an infinity
/// becomes.
Result<Value> importClip(Node &node, GraphBuilder &builder) {
  auto isComputed = [&](size_t index) {
    const Value *bound = node.optionalInput(index);
    return bound && bound->isComputed();
  };
  if (node.opset >= 11 && (node.input(0).type != rt::ElementType::F32 ||
                           isComputed(1) || isComputed(2)))
    return buildMaxThenMin(node, builder);

  auto bound = [&](std::string_view name, size_t index, float fallback) {
    return node.opset < 11 ? double{node.real(name, fallback)}
                           : node.realInput(index, fallback);
  };
  TUNE_ASSIGN(low, bound("min", 1, -FLT_MAX));
  TUNE_ASSIGN(high, bound("max", 2, FLT_MAX));
  // Where the bounds cross, the upper one wins.
  return buildUnary(
      builder, ActivationKind::Clamp, node.input(0),
      {static_cast<float>(std::min(low, high)), static_cast<float>(high)});
}

Result<Value> importHardSigmoid(Node &node, GraphBuilder &builder) {
  return buildUnary(builder, ActivationKind::HardSigmoid, node.input(0),
                    {node.real("alpha", 0.2F), node.real("beta", 0.5F)});
}

Result<Value> importLeakyRelu(Node &node, GraphBuilder &builder) {
  return buildUnary(builder, ActivationKind::LeakyRelu, node.input(0),
                    {node.real("alpha", 0.01F)});
}

Result<Value> importPRelu(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0), &slope = node.input(1);
  TUNE_ASSIGN(result, buildBinary(builder, BinaryKind::Prelu, input, slope));
  if (result.shape != input.shape)
    return makeError("the slope has shape ", formatShape(slope.shape),
                     ", which does not broadcast to ",
                     formatShape(input.shape));
  return result;
}

Result<Value> importGelu(Node &node, GraphBuilder &builder) {
  std::string form =
      node.attribute<std::string>("approximate").value_or("none");
  if (form != "none" && form != "tanh")
    return makeError("'approximate' is '", form, "', expected none or tanh");
  return buildUnary(
      builder, form == "none" ? ActivationKind::Gelu : ActivationKind::GeluTanh,
      node.input(0));
}

Result<Value> importSwish(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  float alpha = node.real("alpha", 1);
  if (alpha == 1)
    return buildUnary(builder, ActivationKind::Silu, input);
  TUNE_ASSIGN(scaled, buildBinary(builder, BinaryKind::Mul, input,
                                  makeFloats({}, {alpha})));
  TUNE_ASSIGN(gate, buildUnary(builder, ActivationKind::Sigmoid, scaled));
  return buildBinary(builder, BinaryKind::Mul, input, gate);
}

template <auto ImportGate>
Result<Value> importGated(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(gate, ImportGate(node, builder));
  if (gate.shape != node.input(1).shape)
    return makeError("the inputs have shapes ", formatShape(gate.shape),
                     " and ", formatShape(node.input(1).shape),
                     ", expected the same");
  return buildBinary(builder, BinaryKind::Mul, gate, node.input(1));
}

Result<Value> importElu(Node &node, GraphBuilder &builder) {
  return buildElu(builder, node.input(0), node.real("alpha", 1));
}

Result<Value> importCelu(Node &node, GraphBuilder &builder) {
  float alpha = node.real("alpha", 1);
  if (alpha == 0)
    return makeError("'alpha' is 0, expected a divisor");
  return buildElu(builder, node.input(0), alpha, 1 / alpha);
}

Result<Value> importSelu(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(
      elu, buildElu(builder, node.input(0), node.real("alpha", 1.67326319F)));
  return buildBinary(builder, BinaryKind::Mul, elu,
                     node.real("gamma", 1.05070102F));
}

Result<Value> importMish(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(softplus, buildMath(builder, MathKind::Softplus, node.input(0)));
  TUNE_ASSIGN(gate, buildUnary(builder, ActivationKind::Tanh, softplus));
  return buildBinary(builder, BinaryKind::Mul, node.input(0), gate);
}

Result<Value> importSoftsign(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(size, buildMath(builder, MathKind::Abs, node.input(0)));
  TUNE_ASSIGN(divisor, buildBinary(builder, BinaryKind::Add, size, 1));
  return buildBinary(builder, BinaryKind::Div, node.input(0), divisor);
}

Result<Value> importThresholdedRelu(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_ASSIGN(above, buildCompare(builder, greater, input,
                                  makeFloats({}, {node.real("alpha", 1)})));
  return buildSelect(builder, above, input, makeFloats({}, {0}));
}

Result<Value> importShrink(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  float threshold = node.real("lambd", 0.5F);
  Value bias = makeFloats({}, {node.real("bias", 0)});
  TUNE_ASSIGN(above, buildCompare(builder, greater, input,
                                  makeFloats({}, {threshold})));
  TUNE_ASSIGN(below, buildCompare(builder, CompareKind::Less, input,
                                  makeFloats({}, {-threshold})));
  TUNE_ASSIGN(lowered, buildBinary(builder, BinaryKind::Sub, input, bias));
  TUNE_ASSIGN(raised, buildBinary(builder, BinaryKind::Add, input, bias));
  TUNE_ASSIGN(upper, buildSelect(builder, above, lowered, makeFloats({}, {0})));
  return buildSelect(builder, below, raised, upper);
}

Result<Value> buildHardmax(GraphBuilder &builder, const Value &input,
                           int64_t axis) {
  TUNE_ASSIGN(best, buildTopIndices(builder, input, axis, 1, /*largest=*/true));
  TUNE_ASSIGN(indices, dropAxes(builder, best, {axis}));
  TUNE_ASSIGN(marks, buildOneHot(builder, indices, input.shape[axis], axis));
  return buildCast(builder, marks, input.type);
}

/// Before opset 13, these ops take all axes from `axis` on as one.
template <auto Build>
Result<Value> importAlongAxis(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_ASSIGN(axis, node.axis(node.opset < 13 ? 1 : -1, input.shape.size()));
  if (node.opset >= 13)
    return Build(builder, input, axis);
  Shape flat(input.shape.begin(), input.shape.begin() + axis);
  flat.push_back(countElements(input.shape, axis, std::ssize(input.shape)));
  TUNE_ASSIGN(rows, builder.reshape(input, flat));
  TUNE_ASSIGN(result, Build(builder, rows, axis));
  return builder.reshape(result, input.shape);
}

OpHandler unaryOp(ActivationKind activation, int64_t sinceOpset = oldestOpset) {
  return {1,
          [=](Node &node, GraphBuilder &builder) {
            return buildUnary(builder, activation, node.input(0));
          },
          sinceOpset};
}

} // namespace

void addActivationOps(OpTable &table) {
  table["Celu"] = {1, importCelu, 12};
  table["Clip"] = {1, importClip};
  table["Elu"] = {1, importElu};
  table["GeGLU"] = {2, importGated<importGelu>, 29};
  table["Gelu"] = {1, importGelu, 20};
  table["HardSigmoid"] = {1, importHardSigmoid};
  table["HardSwish"] = unaryOp(ActivationKind::HardSwish, 14);
  table["Hardmax"] = {1, importAlongAxis<buildHardmax>};
  table["LeakyRelu"] = {1, importLeakyRelu};
  table["LogSoftmax"] = {1, importAlongAxis<buildLogSoftmax>};
  table["Mish"] = {1, importMish, 18};
  table["PRelu"] = {2, importPRelu};
  table["Relu"] = {1, importRelu};
  table["Selu"] = {1, importSelu};
  table["Shrink"] = {1, importShrink, 9, "Floats"};
  table["Sigmoid"] = unaryOp(ActivationKind::Sigmoid);
  table["Softmax"] = {1, importAlongAxis<buildSoftmax>};
  table["Softsign"] = {1, importSoftsign};
  table["SwiGLU"] = {2, importGated<importSwish>, 28};
  table["Swish"] = {1, importSwish, 24};
  table["Tanh"] = unaryOp(ActivationKind::Tanh);
  table["ThresholdedRelu"] = {1, importThresholdedRelu, 10};
}

} // namespace tune::importer
