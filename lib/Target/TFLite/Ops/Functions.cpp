//===- Functions.cpp - Activations and other functions of one element -----===//

#include "OpTable.h"

#include "tune/Target/Import/Elementwise.h"

#include <cmath>

namespace tune::tflite {
namespace {

using namespace importer;

Term clamp(Operation &op, const Term &value, float low, float high) {
  TUNE_TRY(value);
  if (value->type == rt::ElementType::F32)
    return op.unary(ActivationKind::Clamp, value, {low, high});
  if (rt::elementSize(value->type) < 4)
    return makeError("cannot clamp unscaled values of type ",
                     toString(value->type));
  Term raised = op.binary(BinaryKind::Max, value, makeScalar(value->type, low));
  return std::isinf(high) ? raised
                          : op.binary(BinaryKind::Min, raised,
                                      makeScalar(value->type, high));
}

OpHandler clamping(float low, float high) {
  return {1, [=](Operation &op) { return clamp(op, op.input(0), low, high); }};
}

OpHandler unary(ActivationKind activation) {
  return {1, [=](Operation &op) { return op.unary(activation, op.input(0)); }};
}

OpHandler math(MathKind kind) {
  return {1, [=](Operation &op) { return op.math(kind, op.input(0)); }};
}

Term importElu(Operation &op) { return buildElu(op.builder, op.input(0)); }

Term importGelu(Operation &op) {
  bool approximate = op.options<schema::GeluOptions>().approximate();
  return op.unary(approximate ? ActivationKind::GeluTanh : ActivationKind::Gelu,
                  op.input(0));
}

Term importLeakyRelu(Operation &op) {
  return op.unary(ActivationKind::LeakyRelu, op.input(0),
                  {op.options<schema::LeakyReluOptions>().alpha()});
}

Term importRsqrt(Operation &op) {
  return op.div(makeFloats({}, {1}), op.math(MathKind::Sqrt, op.input(0)));
}

Term importSquare(Operation &op) { return op.mul(op.input(0), op.input(0)); }

} // namespace

Term activate(Operation &op, const Term &value,
              schema::ActivationFunctionType activation) {
  switch (activation) {
  case schema::ActivationFunctionType::NONE:
    return value;
  case schema::ActivationFunctionType::RELU:
    return clamp(op, value, 0, INFINITY);
  case schema::ActivationFunctionType::RELU_N1_TO_1:
    return clamp(op, value, -1, 1);
  case schema::ActivationFunctionType::RELU6:
    return clamp(op, value, 0, 6);
  default:
    // LiteRT's kernels ignore TANH or reject it, so it has no agreed meaning.
    return makeError("the fused activation is ",
                     spell(activation, schema::EnumNameActivationFunctionType),
                     ", expected NONE, RELU, RELU_N1_TO_1 or RELU6");
  }
}

Status expectNoActivation(schema::ActivationFunctionType activation) {
  if (activation != schema::ActivationFunctionType::NONE)
    return makeError("the fused activation is ",
                     spell(activation, schema::EnumNameActivationFunctionType),
                     ", expected NONE");
  return {};
}

void addFunctionOps(OpTable &table) {
  table[Opcode::ABS] = math(MathKind::Abs);
  table[Opcode::CEIL] = math(MathKind::Ceil);
  table[Opcode::COS] = math(MathKind::Cos);
  table[Opcode::ELU] = {1, importElu};
  table[Opcode::EXP] = math(MathKind::Exp);
  table[Opcode::FLOOR] = math(MathKind::Floor);
  table[Opcode::GELU] = {1, importGelu};
  table[Opcode::HARD_SWISH] = unary(ActivationKind::HardSwish);
  table[Opcode::LEAKY_RELU] = {1, importLeakyRelu};
  table[Opcode::LOG] = math(MathKind::Log);
  table[Opcode::LOGISTIC] = unary(ActivationKind::Sigmoid);
  table[Opcode::NEG] = math(MathKind::Neg);
  table[Opcode::RELU] = clamping(0, INFINITY);
  table[Opcode::RELU6] = clamping(0, 6);
  table[Opcode::RELU_0_TO_1] = clamping(0, 1);
  table[Opcode::RELU_N1_TO_1] = clamping(-1, 1);
  table[Opcode::ROUND] = math(MathKind::Round);
  table[Opcode::RSQRT] = {1, importRsqrt};
  table[Opcode::SIGN] = math(MathKind::Sign);
  table[Opcode::SIN] = math(MathKind::Sin);
  table[Opcode::SQRT] = math(MathKind::Sqrt);
  table[Opcode::SQUARE] = {1, importSquare};
  table[Opcode::TANH] = unary(ActivationKind::Tanh);
}

} // namespace tune::tflite
