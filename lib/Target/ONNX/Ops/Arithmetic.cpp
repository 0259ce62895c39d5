//===- Arithmetic.cpp - Elementwise arithmetic ----------------------------===//

#include "OpTable.h"
#include "tune/Target/Import/Elementwise.h"

#include <algorithm>
#include <cmath>

namespace tune::importer {
namespace {

OpHandler mathOp(MathKind kind, int64_t sinceOpset = oldestOpset) {
  return {1,
          [=](Node &node, GraphBuilder &builder) {
            return buildMath(builder, kind, node.input(0));
          },
          sinceOpset};
}

OpHandler binaryOp(BinaryKind kind) {
  return {2, [=](Node &node, GraphBuilder &builder) {
            return buildBinary(builder, kind, node.input(0), node.input(1));
          }};
}

Result<Value> combineAll(Node &node, GraphBuilder &builder, BinaryKind kind) {
  TUNE_ASSIGN(inputs, node.allInputs());
  Value value = inputs[0];
  for (const Value &input : std::span(inputs).subspan(1)) {
    TUNE_ASSIGN(combined, buildBinary(builder, kind, value, input));
    value = combined;
  }
  return value;
}

OpHandler variadicOp(BinaryKind kind) {
  return {1, [=](Node &node, GraphBuilder &builder) {
            return combineAll(node, builder, kind);
          }};
}

Result<Value> importMean(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(sum, combineAll(node, builder, BinaryKind::Add));
  return buildBinary(builder, BinaryKind::Div, sum,
                     makeFloats({}, {static_cast<float>(node.inputCount())}));
}

Result<Value> importMod(Node &node, GraphBuilder &builder) {
  int64_t truncates = node.integer("fmod", 0);
  if (truncates != 0 && truncates != 1)
    return makeError("'fmod' is ", truncates, ", expected 0 or 1");
  return buildBinary(builder, truncates ? BinaryKind::Fmod : BinaryKind::Mod,
                     node.input(0), node.input(1));
}

Result<Value> importPow(Node &node, GraphBuilder &builder) {
  const Value &base = node.input(0), &given = node.input(1);
  auto isWhole = [](double number) { return number == std::trunc(number); };
  if (!rt::isReal(base.type) && rt::isReal(given.type) &&
      (given.isComputed() || !std::ranges::all_of(toReals(given), isWhole)))
    return makeError("an integer is raised to '", given.name, "' of type ",
                     rt::toString(given.type),
                     ", expected integers or whole constants");
  TUNE_ASSIGN(exponent, buildCast(builder, given, base.type));
  return buildBinary(builder, BinaryKind::Pow, base, exponent);
}

Result<Value> importReciprocal(Node &node, GraphBuilder &builder) {
  return buildBinary(builder, BinaryKind::Div, makeFloats({}, {1}),
                     node.input(0));
}

/// Takes `small` where `input` is near 0, and `large` elsewhere.
Result<Value> selectBySize(GraphBuilder &builder, const Value &input,
                           const Value &small, const Value &large) {
  TUNE_ASSIGN(size, buildMath(builder, MathKind::Abs, input));
  TUNE_ASSIGN(isSmall, buildCompare(builder, CompareKind::Less, size,
                                    makeFloats({}, {0.5F})));
  return buildSelect(builder, isSmall, small, large);
}

/// Near 0, where subtracting 1 loses digits, it is 2 sinh(x/2) exp(x/2).
Result<Value> importExpm1(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_ASSIGN(half, buildBinary(builder, BinaryKind::Mul, input, 0.5));
  TUNE_ASSIGN(sinh, buildMath(builder, MathKind::Sinh, half));
  TUNE_ASSIGN(root, buildMath(builder, MathKind::Exp, half));
  TUNE_ASSIGN(product, buildBinary(builder, BinaryKind::Mul, sinh, root));
  TUNE_ASSIGN(small, buildBinary(builder, BinaryKind::Mul, product, 2));
  TUNE_ASSIGN(power, buildMath(builder, MathKind::Exp, input));
  TUNE_ASSIGN(large, buildBinary(builder, BinaryKind::Sub, power, 1));
  return selectBySize(builder, input, small, large);
}

/// Near 0, where adding 1 loses digits, it is 2 atanh(x / (x + 2)).
Result<Value> importLog1p(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_ASSIGN(divisor, buildBinary(builder, BinaryKind::Add, input, 2));
  TUNE_ASSIGN(ratio, buildBinary(builder, BinaryKind::Div, input, divisor));
  TUNE_ASSIGN(half, buildMath(builder, MathKind::Atanh, ratio));
  TUNE_ASSIGN(small, buildBinary(builder, BinaryKind::Mul, half, 2));
  TUNE_ASSIGN(sum, buildBinary(builder, BinaryKind::Add, input, 1));
  TUNE_ASSIGN(large, buildMath(builder, MathKind::Log, sum));
  return selectBySize(builder, input, small, large);
}

} // namespace

void addArithmeticOps(OpTable &table) {
  table["Abs"] = mathOp(MathKind::Abs);
  table["Acos"] = mathOp(MathKind::Acos);
  table["Acosh"] = mathOp(MathKind::Acosh, 9);
  table["Add"] = binaryOp(BinaryKind::Add);
  table["Asin"] = mathOp(MathKind::Asin);
  table["Asinh"] = mathOp(MathKind::Asinh, 9);
  table["Atan"] = mathOp(MathKind::Atan);
  table["Atanh"] = mathOp(MathKind::Atanh, 9);
  table["Ceil"] = mathOp(MathKind::Ceil);
  table["Cos"] = mathOp(MathKind::Cos);
  table["Cosh"] = mathOp(MathKind::Cosh, 9);
  table["Div"] = binaryOp(BinaryKind::Div);
  table["Erf"] = mathOp(MathKind::Erf, 9);
  table["Exp"] = mathOp(MathKind::Exp);
  table["Expm1"] = {1, importExpm1, 29};
  table["Floor"] = mathOp(MathKind::Floor);
  table["Log"] = mathOp(MathKind::Log);
  table["Log1p"] = {1, importLog1p, 29};
  table["Max"] = variadicOp(BinaryKind::Max);
  table["Mean"] = {1, importMean};
  table["Min"] = variadicOp(BinaryKind::Min);
  table["Mod"] = {2, importMod, 10};
  table["Mul"] = binaryOp(BinaryKind::Mul);
  table["Neg"] = mathOp(MathKind::Neg);
  table["Pow"] = {
      2, importPow, oldestOpset,
      "With an integer base, a float exponent is constant and whole"};
  table["Reciprocal"] = {1, importReciprocal};
  table["Round"] = mathOp(MathKind::Round, 11);
  table["Sign"] = mathOp(MathKind::Sign, 9);
  table["Sin"] = mathOp(MathKind::Sin);
  table["Sinh"] = mathOp(MathKind::Sinh, 9);
  table["Softplus"] = mathOp(MathKind::Softplus);
  table["Sqrt"] = mathOp(MathKind::Sqrt);
  table["Sub"] = binaryOp(BinaryKind::Sub);
  table["Sum"] = variadicOp(BinaryKind::Add);
  table["Tan"] = mathOp(MathKind::Tan);
}

} // namespace tune::importer
