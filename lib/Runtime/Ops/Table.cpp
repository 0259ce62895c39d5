//===- Table.cpp - The table of ops, and the rules that all follow --------===//

#include "Ops/Rules.h"
#include "tune/Runtime/ShortFloat.h"

#include <algorithm>

namespace tune::rt {
namespace {

std::vector<OpInfo> makeOps() {
  std::vector<OpInfo> ops;
  addProductOps(ops);
  addAxisOps(ops);
  addElementwiseOps(ops);
  addMovementOps(ops);
  return ops;
}

Status checkShape(const Shape &shape, std::string_view what) {
  if (isValidShape(shape))
    return {};
  return makeError(what, " has shape ", formatShape(shape), ", expected 1 to ",
                   maxElements, " elements in at most ", maxRank, " axes");
}

/// Each operand is a pointer or an optional.
template <typename Operands>
Status checkPresence(const OpInfo &op, const Operands &operands) {
  if (op.isVariadic ? operands.size() < op.operands.size()
                    : operands.size() != op.operands.size())
    return makeError("found ", operands.size(), " operands, expected ",
                     op.operands.size());
  for (size_t i = 0; i < operands.size(); ++i)
    if (!operands[i] && !op.operandAt(i).optional)
      return makeError("operand '", op.operandAt(i).name, "' is missing");
  return {};
}

} // namespace

Result<Shape> sameShape(OperandShapes operands, const Attributes &) {
  return *operands[0];
}

Result<Shape> broadcast(const Shape &lhs, const Shape &rhs) {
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

Result<ElementType> allFloat(OperandTypes types, const Attributes &) {
  for (std::optional<ElementType> type : types)
    if (type && type != ElementType::F32)
      return makeError("an operand has type ", toString(*type),
                       ", expected f32");
  return ElementType::F32;
}

Result<ElementType> allReal(OperandTypes types, const Attributes &attributes) {
  if (std::ranges::all_of(types, [](std::optional<ElementType> type) {
        return !type || type == ElementType::F64;
      }))
    return ElementType::F64;
  return allFloat(types, attributes);
}

Result<ElementType> allAlike(OperandTypes types, const Attributes &) {
  for (std::optional<ElementType> type : types)
    if (type != types[0])
      return makeError("the operands have types ", toString(*types[0]), " and ",
                       toString(*type), ", expected one type");
  return *types[0];
}

const OpInfo *findOp(std::string_view name) {
  static const std::vector<OpInfo> ops = makeOps();
  for (const OpInfo &op : ops)
    if (op.name == name)
      return &op;
  return nullptr;
}

Result<Shape> inferShape(const OpInfo &op, OperandShapes operands,
                         const Attributes &attributes) {
  TUNE_TRY(checkPresence(op, operands));
  for (size_t i = 0; i < operands.size(); ++i)
    if (operands[i] && !isValidShape(*operands[i]))
      TUNE_TRY(checkShape(*operands[i],
                          concat("operand '", op.operandAt(i).name, "'")));
  for (const auto &entry : attributes)
    if (!std::count(op.attributes.begin(), op.attributes.end(), entry.first))
      return makeError("unknown attribute '", entry.first, "'");

  auto shape = op.shapeRule(operands, attributes);
  TUNE_TRY(shape);
  TUNE_TRY(checkShape(*shape, "the result"));
  return shape;
}

Result<ElementType> inferType(const OpInfo &op, OperandTypes types,
                              const Attributes &attributes) {
  TUNE_TRY(checkPresence(op, types));
  for (std::optional<ElementType> type : types)
    if (type && isShortFloat(*type) && op.name != "cast")
      return makeError("an operand has type ", toString(*type),
                       ", which only a cast takes");
  return op.typeRule(types, attributes);
}

bool supportsPrecision(const OpInfo &op, const Attributes &attributes,
                       Precision precision) {
  if (precision == Precision::F32)
    return op.integerResult != IntegerResult::Conversion;
  if (precision == Precision::QInt8Dyn)
    return op.name == "matmul";
  // Two i16 activations have a product that leaves no room for a 32-bit sum.
  if (precision != Precision::QInt8 &&
      (op.name == "attention" || op.name == "batch_matmul"))
    return false;
  return op.integerResult != IntegerResult::Unsupported &&
         (!op.hasIntegerForm || op.hasIntegerForm(attributes));
}

IntegerResult integerResultOf(const OpInfo &op, const Attributes &attributes) {
  // An average has a narrower range than its input, so it gets its own scale.
  auto kind = attributes.find("kind");
  if (op.name == "pool" && kind != attributes.end() &&
      kind->second == Attribute("average"))
    return IntegerResult::Requantized;
  return op.integerResult;
}

Precision conversionPrecision(ElementType from, ElementType to) {
  return (from == ElementType::F32 ? to : from) == ElementType::I16
             ? Precision::QInt16x8
             : Precision::QInt8;
}

int64_t countMacs(const Graph &graph, const Layer &layer) {
  const OpInfo &op = *findOp(layer.op);
  if (!op.macRule)
    return 0;
  return op.macRule(graph.tensors[layer.inputs[0]].shape,
                    graph.tensors[layer.inputs[1]].shape,
                    graph.tensors[layer.outputs[0]].shape);
}

} // namespace tune::rt
