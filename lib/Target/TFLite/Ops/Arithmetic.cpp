//===- Arithmetic.cpp - Ops on several operands, and casts ----------------===//

#include "OpTable.h"

#include "tune/Target/Import/Elementwise.h"

namespace tune::tflite {
namespace {

using namespace importer;

OpHandler binary(BinaryKind kind) {
  return {2, [=](Operation &op) {
            return op.binary(kind, op.input(0), op.input(1));
          }};
}

template <typename Options>
OpHandler fusedBinary(BinaryKind kind) {
  return {2, [=](Operation &op) {
            return activate(op, op.binary(kind, op.input(0), op.input(1)),
                            op.options<Options>().fused_activation_function());
          }};
}

OpHandler comparison(Comparison kind) {
  return {2, [=](Operation &op) {
            return buildCompare(op.builder, kind, op.input(0), op.input(1));
          }};
}

Term importAddN(Operation &op) {
  Term sum = op.input(0);
  for (size_t i = 1; i < op.inputCount(); ++i)
    sum = op.add(sum, op.input(i));
  return sum;
}

Term importFloorDiv(Operation &op) {
  const Value &lhs = op.input(0), &rhs = op.input(1);
  if (rt::isReal(lhs.type))
    return op.math(MathKind::Floor, op.div(lhs, rhs));
  return op.div(op.sub(lhs, op.binary(BinaryKind::Mod, lhs, rhs)), rhs);
}

/// A division that rounds down. LiteRT clamps the shift to the type's bits.
Term importRightShift(Operation &op) {
  using enum rt::ElementType;
  const rt::ElementType type = op.input(0).type;
  TUNE_TRY(checkSameType(op.input(0), op.input(1)));
  if (rt::isReal(type) || type == Bool || type == I64)
    return makeError("the input has type ", toString(type),
                     ", expected integers of at most 32 bits");
  Ints powers = {1};
  while (powers.size() < 8 * rt::elementSize(type))
    powers.push_back(2 * powers.back());
  const Term shift = op.binary(
      BinaryKind::Min,
      op.binary(BinaryKind::Max, op.cast(op.input(1), I64), op.size(0)),
      op.size(std::ssize(powers) - 1));
  const Term divisor = op.apply(
      op::Gather{0}, {makeInts(I64, {std::ssize(powers)}, powers), shift});
  const Term wide = op.cast(op.input(0), I64);
  return op.cast(
      op.div(op.sub(wide, op.binary(BinaryKind::Mod, wide, divisor)), divisor),
      type);
}

Term importSquaredDifference(Operation &op) {
  Term difference = op.sub(op.input(0), op.input(1));
  return op.mul(difference, difference);
}

Term importLogicalNot(Operation &op) {
  return buildCompare(op.builder, CompareKind::Equal, op.input(0),
                      makeScalar(rt::ElementType::Bool, 0));
}

Term importSelectV2(Operation &op) {
  return op.select(op.input(0), op.input(1), op.input(2));
}

/// Unlike SELECT_V2, this lays a vector of conditions along the first axis.
Term importSelect(Operation &op) {
  Shape shape = op.input(0).shape;
  if (shape.size() == 1 && !op.input(1).shape.empty())
    shape.resize(op.input(1).shape.size(), 1);
  return op.select(op.reshape(op.input(0), shape), op.input(1), op.input(2));
}

/// A cast works on the stored integers, not on what they stand for.
Term importCast(Operation &op) {
  auto from = op.inputParameters(0), to = op.outputParameters();
  TUNE_ASSIGN(stored,
              from ? quantize(op.builder, op.input(0), *from) : op.input(0));
  TUNE_ASSIGN(cast, buildCast(op.builder, stored, op.outputType()));
  if (auto type = op.shortOutputType())
    return buildShortRounding(op.builder, cast, *type);
  return to ? dequantize(op.builder, cast, *to) : cast;
}

/// Handlers see real values, so only the output's parameters remain to apply.
Term importConversion(Operation &op) { return op.input(0); }

} // namespace

void addArithmeticOps(OpTable &table) {
  table[Opcode::ADD] = fusedBinary<schema::AddOptions>(BinaryKind::Add);
  table[Opcode::ADD_N] = {1, importAddN, {}, variadic};
  table[Opcode::BITWISE_XOR] = binary(BinaryKind::Xor);
  table[Opcode::CAST] = {1, importCast};
  table[Opcode::DEQUANTIZE] = {1, importConversion};
  table[Opcode::DIV] = fusedBinary<schema::DivOptions>(BinaryKind::Div);
  table[Opcode::EQUAL] = comparison(CompareKind::Equal);
  table[Opcode::FLOOR_DIV] = {2, importFloorDiv};
  table[Opcode::FLOOR_MOD] = binary(BinaryKind::Mod);
  table[Opcode::GREATER] = comparison(greater);
  table[Opcode::GREATER_EQUAL] = comparison(greaterEqual);
  table[Opcode::LESS] = comparison(CompareKind::Less);
  table[Opcode::LESS_EQUAL] = comparison(CompareKind::LessEqual);
  table[Opcode::LOGICAL_AND] = binary(BinaryKind::Min);
  table[Opcode::LOGICAL_NOT] = {1, importLogicalNot};
  table[Opcode::LOGICAL_OR] = binary(BinaryKind::Max);
  table[Opcode::MAXIMUM] = binary(BinaryKind::Max);
  table[Opcode::MINIMUM] = binary(BinaryKind::Min);
  table[Opcode::MUL] = fusedBinary<schema::MulOptions>(BinaryKind::Mul);
  table[Opcode::NOT_EQUAL] = comparison(CompareKind::NotEqual);
  table[Opcode::POW] = binary(BinaryKind::Pow);
  table[Opcode::PRELU] = binary(BinaryKind::Prelu);
  table[Opcode::QUANTIZE] = {1, importConversion};
  table[Opcode::RIGHT_SHIFT] = {2, importRightShift};
  table[Opcode::SELECT] = {3, importSelect};
  table[Opcode::SELECT_V2] = {3, importSelectV2};
  table[Opcode::SQUARED_DIFFERENCE] = {2, importSquaredDifference};
  table[Opcode::SUB] = fusedBinary<schema::SubOptions>(BinaryKind::Sub);
}

} // namespace tune::tflite
