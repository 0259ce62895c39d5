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
    return op.unary("clamp", value, {low, high});
  if (rt::elementSize(value->type) < 4)
    return makeError("cannot clamp unscaled values of type ",
                     toString(value->type));
  Term raised = op.binary("max", value, makeScalar(value->type, low));
  return std::isinf(high)
             ? raised
             : op.binary("min", raised, makeScalar(value->type, high));
}

OpHandler clamping(float low, float high) {
  return {1, [=](Operation &op) { return clamp(op, op.input(0), low, high); }};
}

OpHandler unary(const std::string &activation) {
  return {1, [=](Operation &op) { return op.unary(activation, op.input(0)); }};
}

OpHandler math(const std::string &kind) {
  return {1, [=](Operation &op) { return op.math(kind, op.input(0)); }};
}

Term importElu(Operation &op) { return buildElu(op.builder, op.input(0)); }

Term importGelu(Operation &op) {
  bool approximate = op.options<schema::GeluOptions>().approximate();
  return op.unary(approximate ? "gelu_tanh" : "gelu", op.input(0));
}

Term importLeakyRelu(Operation &op) {
  return op.unary("leaky_relu", op.input(0),
                  {op.options<schema::LeakyReluOptions>().alpha()});
}

Term importRsqrt(Operation &op) {
  return op.div(makeFloats({}, {1}), op.math("sqrt", op.input(0)));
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
  table[Opcode::ABS] = math("abs");
  table[Opcode::CEIL] = math("ceil");
  table[Opcode::COS] = math("cos");
  table[Opcode::ELU] = {1, importElu};
  table[Opcode::EXP] = math("exp");
  table[Opcode::FLOOR] = math("floor");
  table[Opcode::GELU] = {1, importGelu};
  table[Opcode::HARD_SWISH] = unary("hard_swish");
  table[Opcode::LEAKY_RELU] = {1, importLeakyRelu};
  table[Opcode::LOG] = math("log");
  table[Opcode::LOGISTIC] = unary("sigmoid");
  table[Opcode::NEG] = math("neg");
  table[Opcode::RELU] = clamping(0, INFINITY);
  table[Opcode::RELU6] = clamping(0, 6);
  table[Opcode::RELU_0_TO_1] = clamping(0, 1);
  table[Opcode::RELU_N1_TO_1] = clamping(-1, 1);
  table[Opcode::ROUND] = math("round");
  table[Opcode::RSQRT] = {1, importRsqrt};
  table[Opcode::SIGN] = math("sign");
  table[Opcode::SIN] = math("sin");
  table[Opcode::SQRT] = math("sqrt");
  table[Opcode::SQUARE] = {1, importSquare};
  table[Opcode::TANH] = unary("tanh");
}

} // namespace tune::tflite
