//===- Arithmetic.cpp - Elementwise arithmetic ----------------------------===//

#include "OpTable.h"
#include "tune/Target/Import/Elementwise.h"

#include <algorithm>
#include <cmath>

namespace tune::importer {
namespace {

OpHandler mathOp(const std::string &kind, int64_t sinceOpset = oldestOpset) {
  return {1,
          [=](Node &node, GraphBuilder &builder) {
            return buildMath(builder, kind, node.input(0));
          },
          sinceOpset};
}

OpHandler binaryOp(const std::string &kind) {
  return {2, [=](Node &node, GraphBuilder &builder) {
            return buildBinary(builder, kind, node.input(0), node.input(1));
          }};
}

Result<Value> combineAll(Node &node, GraphBuilder &builder,
                         const std::string &kind) {
  TUNE_ASSIGN(inputs, node.allInputs());
  Value value = inputs[0];
  for (const Value &input : std::span(inputs).subspan(1)) {
    TUNE_ASSIGN(combined, buildBinary(builder, kind, value, input));
    value = combined;
  }
  return value;
}

OpHandler variadicOp(const std::string &kind) {
  return {1, [=](Node &node, GraphBuilder &builder) {
            return combineAll(node, builder, kind);
          }};
}

Result<Value> importMean(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(sum, combineAll(node, builder, "add"));
  return buildBinary(builder, "div", sum,
                     makeFloats({}, {static_cast<float>(node.inputCount())}));
}

Result<Value> importMod(Node &node, GraphBuilder &builder) {
  int64_t truncates = node.integer("fmod", 0);
  if (truncates != 0 && truncates != 1)
    return makeError("'fmod' is ", truncates, ", expected 0 or 1");
  return buildBinary(builder, truncates ? "fmod" : "mod", node.input(0),
                     node.input(1));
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
  return buildBinary(builder, "pow", base, exponent);
}

Result<Value> importReciprocal(Node &node, GraphBuilder &builder) {
  return buildBinary(builder, "div", makeFloats({}, {1}), node.input(0));
}

/// Takes `small` where `input` is near 0, and `large` elsewhere.
Result<Value> selectBySize(GraphBuilder &builder, const Value &input,
                           const Value &small, const Value &large) {
  TUNE_ASSIGN(size, buildMath(builder, "abs", input));
  TUNE_ASSIGN(isSmall,
              buildCompare(builder, "less", size, makeFloats({}, {0.5F})));
  return buildSelect(builder, isSmall, small, large);
}

/// Near 0, where subtracting 1 loses digits, it is 2 sinh(x/2) exp(x/2).
Result<Value> importExpm1(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_ASSIGN(half, buildBinary(builder, "mul", input, 0.5));
  TUNE_ASSIGN(sinh, buildMath(builder, "sinh", half));
  TUNE_ASSIGN(root, buildMath(builder, "exp", half));
  TUNE_ASSIGN(product, buildBinary(builder, "mul", sinh, root));
  TUNE_ASSIGN(small, buildBinary(builder, "mul", product, 2));
  TUNE_ASSIGN(power, buildMath(builder, "exp", input));
  TUNE_ASSIGN(large, buildBinary(builder, "sub", power, 1));
  return selectBySize(builder, input, small, large);
}

/// Near 0, where adding 1 loses digits, it is 2 atanh(x / (x + 2)).
Result<Value> importLog1p(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_ASSIGN(divisor, buildBinary(builder, "add", input, 2));
  TUNE_ASSIGN(ratio, buildBinary(builder, "div", input, divisor));
  TUNE_ASSIGN(half, buildMath(builder, "atanh", ratio));
  TUNE_ASSIGN(small, buildBinary(builder, "mul", half, 2));
  TUNE_ASSIGN(sum, buildBinary(builder, "add", input, 1));
  TUNE_ASSIGN(large, buildMath(builder, "log", sum));
  return selectBySize(builder, input, small, large);
}

} // namespace

void addArithmeticOps(OpTable &table) {
  table["Abs"] = mathOp("abs");
  table["Acos"] = mathOp("acos");
  table["Acosh"] = mathOp("acosh", 9);
  table["Add"] = binaryOp("add");
  table["Asin"] = mathOp("asin");
  table["Asinh"] = mathOp("asinh", 9);
  table["Atan"] = mathOp("atan");
  table["Atanh"] = mathOp("atanh", 9);
  table["Ceil"] = mathOp("ceil");
  table["Cos"] = mathOp("cos");
  table["Cosh"] = mathOp("cosh", 9);
  table["Div"] = binaryOp("div");
  table["Erf"] = mathOp("erf", 9);
  table["Exp"] = mathOp("exp");
  table["Expm1"] = {1, importExpm1, 29};
  table["Floor"] = mathOp("floor");
  table["Log"] = mathOp("log");
  table["Log1p"] = {1, importLog1p, 29};
  table["Max"] = variadicOp("max");
  table["Mean"] = {1, importMean};
  table["Min"] = variadicOp("min");
  table["Mod"] = {2, importMod, 10};
  table["Mul"] = binaryOp("mul");
  table["Neg"] = mathOp("neg");
  table["Pow"] = {
      2, importPow, oldestOpset,
      "With an integer base, a float exponent is constant and whole"};
  table["Reciprocal"] = {1, importReciprocal};
  table["Round"] = mathOp("round", 11);
  table["Sign"] = mathOp("sign", 9);
  table["Sin"] = mathOp("sin");
  table["Sinh"] = mathOp("sinh", 9);
  table["Softplus"] = mathOp("softplus");
  table["Sqrt"] = mathOp("sqrt");
  table["Sub"] = binaryOp("sub");
  table["Sum"] = variadicOp("add");
  table["Tan"] = mathOp("tan");
}

} // namespace tune::importer
