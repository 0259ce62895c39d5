//===- Logic.cpp - Comparisons, choices and casts -------------------------===//

#include "OpTable.h"
#include "TensorReader.h"
#include "tune/Target/Import/Elementwise.h"

#include <cmath>

namespace tune::importer {
namespace {

OpHandler comparisonOp(Comparison kind, int64_t sinceOpset = oldestOpset) {
  return {2,
          [=](Node &node, GraphBuilder &builder) {
            return buildCompare(builder, kind, node.input(0), node.input(1));
          },
          sinceOpset};
}

Status expectBool(const Value &value) {
  if (value.type != rt::ElementType::Bool)
    return makeError("'", value.name, "' has type ", rt::toString(value.type),
                     ", expected bool");
  return {};
}

OpHandler logicOp(BinaryKind kind) {
  return {2, [=](Node &node, GraphBuilder &builder) -> Result<Value> {
            TUNE_TRY(expectBool(node.input(0)));
            return buildBinary(builder, kind, node.input(0), node.input(1));
          }};
}

Result<Value> importXor(Node &node, GraphBuilder &builder) {
  TUNE_TRY(expectBool(node.input(0)));
  return buildCompare(builder, CompareKind::NotEqual, node.input(0),
                      node.input(1));
}

Result<Value> importNot(Node &node, GraphBuilder &builder) {
  TUNE_TRY(expectBool(node.input(0)));
  return buildCompare(builder, CompareKind::Equal, node.input(0),
                      makeScalar(rt::ElementType::Bool, 0));
}

Result<Value> importIsNaN(Node &node, GraphBuilder &builder) {
  return buildCompare(builder, CompareKind::NotEqual, node.input(0),
                      node.input(0));
}

Result<Value> importIsInf(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  bool negative = node.flag("detect_negative", true);
  bool positive = node.flag("detect_positive", true);
  TUNE_ASSIGN(tested, negative && positive
                          ? buildMath(builder, MathKind::Abs, input)
                          : input);
  // Nothing equals NaN.
  float sought = positive ? INFINITY : negative ? -INFINITY : NAN;
  return buildCompare(builder, CompareKind::Equal, tested,
                      makeFloats({}, {sought}));
}

Result<Value> importWhere(Node &node, GraphBuilder &builder) {
  return buildSelect(builder, node.input(0), node.input(1), node.input(2));
}

Result<Value> castTo(Node &node, GraphBuilder &builder, rt::ElementType type) {
  // These concern 8-bit floats only.
  node.ignore("saturate");
  node.ignore("round_mode");
  const Value &input = node.input(0);
  return type == input.type ? builder.rename(input, input.shape)
                            : buildCast(builder, input, type);
}

Result<Value> importCast(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(type, toElementType(node.integer("to", 0)));
  return castTo(node, builder, type);
}

Result<Value> importCastLike(Node &node, GraphBuilder &builder) {
  return castTo(node, builder, node.input(1).type);
}

} // namespace

void addLogicOps(OpTable &table) {
  table["And"] = logicOp(BinaryKind::Min);
  table["Cast"] = {1, importCast};
  table["CastLike"] = {.requiredInputs = 2,
                       .import = importCastLike,
                       .sinceOpset = 15,
                       .valueInputs = 1};
  table["Equal"] = comparisonOp(CompareKind::Equal);
  table["Greater"] = comparisonOp(greater);
  table["GreaterOrEqual"] = comparisonOp(greaterEqual, 12);

  table["IsInf"] = {1, importIsInf, 10};
  table["IsNaN"] = {1, importIsNaN, 9};
  table["Less"] = comparisonOp(CompareKind::Less);
  table["LessOrEqual"] = comparisonOp(CompareKind::LessEqual, 12);
  table["Not"] = {1, importNot};
  table["Or"] = logicOp(BinaryKind::Max);
  table["Where"] = {3, importWhere, 9};
  table["Xor"] = {2, importXor};
}

} // namespace tune::importer
