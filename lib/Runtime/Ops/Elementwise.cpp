//===- Elementwise.cpp - The rules of ops that go element by element ------===//

#include "Ops/Rules.h"
#include "tune/Runtime/ShortFloat.h"

namespace tune::rt {
namespace {

Result<Shape> broadcastAll(OperandShapes operands, const Attributes &) {
  Result<Shape> result = *operands[0];
  for (size_t i = 1; result && i < operands.size(); ++i)
    result = broadcast(*result, *operands[i]);
  return result;
}

/// The shape that `Next` gives, if `Read` accepts the attributes.
template <auto Read, auto Next = broadcastAll>
Result<Shape> after(OperandShapes operands, const Attributes &attributes) {
  TUNE_TRY(Read(attributes));
  return Next(operands, attributes);
}

Result<ElementType> mathType(OperandTypes types, const Attributes &attributes) {
  auto kind = readMathKind(attributes);
  TUNE_TRY(kind);
  return (*kind <= MathKind::Sign ? allAlike : allReal)(types, attributes);
}

Result<ElementType> binaryType(OperandTypes types,
                               const Attributes &attributes) {
  auto activation = readActivation(attributes);
  TUNE_TRY(activation);
  return (activation->kind == Activation::None ? allAlike
                                               : allReal)(types, attributes);
}

/// The others have poles or steps, where rounding would ruin the result.
bool binaryHasIntegerForm(const Attributes &attributes) {
  auto kind = readBinaryKind(attributes);
  return kind && *kind != BinaryKind::Div && *kind != BinaryKind::Pow &&
         *kind != BinaryKind::Mod && *kind != BinaryKind::FMod;
}

Result<ElementType> compareType(OperandTypes types,
                                const Attributes &attributes) {
  TUNE_TRY(allAlike(types, attributes));
  return ElementType::Bool;
}

Result<ElementType> selectType(OperandTypes types,
                               const Attributes &attributes) {
  if (types[0] != ElementType::Bool)
    return makeError("the condition has type ", toString(*types[0]),
                     ", expected bool");
  return allAlike(types.subspan(1), attributes);
}

Result<ElementType> castType(OperandTypes types, const Attributes &attributes) {
  auto to = readCastType(attributes);
  TUNE_TRY(to);
  ElementType from = *types[0];
  if ((isShortFloat(from) && *to != ElementType::F32) ||
      (isShortFloat(*to) && from != ElementType::F32))
    return makeError("found a cast from ", toString(from), " to ",
                     toString(*to),
                     ", but 16-bit floats go to and from f32 alone");
  return to;
}

} // namespace

void addElementwiseOps(std::vector<OpInfo> &ops) {
  using enum IntegerResult;
  const std::vector<OperandInfo> single = {{"input"}}, two = {{"lhs"}, {"rhs"}};
  ops.push_back({"unary",
                 single,
                 {"activation", "activation_args"},
                 Requantized,
                 after<readActivation>,
                 allReal});
  ops.push_back(
      {"math", single, {"kind"}, Unsupported, after<readMathKind>, mathType});
  ops.push_back({"binary",
                 two,
                 {"kind", "activation", "activation_args"},
                 Requantized,
                 after<readBinaryKind, after<readActivation>>,
                 binaryType,
                 binaryHasIntegerForm});
  ops.push_back({"compare",
                 two,
                 {"kind"},
                 Unsupported,
                 after<readCompareKind>,
                 compareType});
  ops.push_back({"select",
                 {{"condition", OperandRole::Plain}, {"lhs"}, {"rhs"}},
                 {},
                 Unsupported,
                 broadcastAll,
                 selectType});
  ops.push_back(
      {"cast", single, {"to"}, Unsupported, after<readCastType>, castType});
  ops.push_back({"quantize", single, {}, Conversion, sameShape, allAlike});
  ops.push_back({"dequantize", single, {}, Conversion, sameShape, allAlike});
  ops.push_back({"requantize", single, {}, Conversion, sameShape, allAlike});
}

} // namespace tune::rt
