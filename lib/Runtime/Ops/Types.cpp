//===- Types.cpp - The element type of each op's result -------------------===//

#include "Ops/Rules.h"
#include "tune/Runtime/ShortFloat.h"

#include <algorithm>

namespace tune::rt {
namespace {

Result<ElementType> allFloat(OperandTypes types) {
  for (std::optional<ElementType> type : types)
    if (type && type != ElementType::F32)
      return makeError("an operand has type ", toString(*type),
                       ", expected f32");
  return ElementType::F32;
}

/// All f32, or all f64.
Result<ElementType> allReal(OperandTypes types) {
  if (std::ranges::all_of(types, [](std::optional<ElementType> type) {
        return !type || type == ElementType::F64;
      }))
    return ElementType::F64;
  return allFloat(types);
}

Result<ElementType> allAlike(OperandTypes types) {
  for (std::optional<ElementType> type : types)
    if (type != types[0])
      return makeError("the operands have types ", toString(*types[0]), " and ",
                       toString(*type), ", expected one type");
  return *types[0];
}

/// `result`, if the operand has the type `expected`.
Result<ElementType> ifOfType(std::optional<ElementType> type,
                             ElementType expected, Result<ElementType> result) {
  if (type && type != expected)
    return makeError("an operand has type ", toString(*type), ", expected ",
                     toString(expected));
  return result;
}

Result<ElementType> allWhole(OperandTypes types) {
  if (isReal(*types[0]))
    return makeError("an operand has type ", toString(*types[0]),
                     ", expected integers");
  return allAlike(types);
}

Result<ElementType> castType(ElementType from, ElementType to) {
  if ((isShortFloat(from) && to != ElementType::F32) ||
      (isShortFloat(to) && from != ElementType::F32))
    return makeError("found a cast from ", toString(from), " to ", toString(to),
                     ", but 16-bit floats go to and from f32 alone");
  return to;
}

} // namespace

Result<ElementType> inferType(const Op &op, OperandTypes types, size_t result) {
  TUNE_TRY(checkPresence(op.info(), types));
  for (std::optional<ElementType> type : types)
    if (type && isShortFloat(*type) && !op.is(OpKind::Cast))
      return makeError("an operand has type ", toString(*type),
                       ", which only a cast takes");
  using enum OpKind;
  switch (op.kind()) {
  case Conv:
  case MatMul:
  case Attention:
  case Pool:
    return allFloat(types);
  case BatchMatMul:
  case Softmax:
  case Norm:
  case Unary:
    return allReal(types);
  case Reduce:
  case Binary:
    if (op.is(BinaryKind::And, BinaryKind::Or, BinaryKind::Xor))
      TUNE_TRY(allWhole(types));
    return op.is(ReduceKind::Mean) || op.activation() ? allReal(types)
                                                      : allAlike(types);
  case Math:
    return op.is(MathKind::Abs, MathKind::Neg, MathKind::Sign) ? allAlike(types)
                                                               : allReal(types);
  case TopK:
    return result == 0 ? ElementType::I64 : *types[0];
  case Interpolate:
    if (types[1] != ElementType::I32)
      return makeError("the indices have type ", toString(*types[1]),
                       ", expected i32");
    return allFloat({{types[0], types[2]}});
  case Compare:
    TUNE_TRY(allAlike(types));
    return ElementType::Bool;
  case Select:
    if (types[0] != ElementType::Bool)
      return makeError("the condition has type ", toString(*types[0]),
                       ", expected bool");
    return allAlike(types.subspan(1));
  case Cast:
    return castType(*types[0], op.as<op::Cast>().to);
  case Gather:
  case GatherElements:
  case Scatter:
    if (types[1] != ElementType::I32 && types[1] != ElementType::I64)
      return makeError("the indices have type ", toString(*types[1]),
                       ", expected i32 or i64");
    return op.is(Scatter) ? allAlike({{types[0], types[2]}}) : *types[0];
  case CachedAttention:
    return allFloat(types);
  case Recurrent:
    return ifOfType(types[5], ElementType::I32, allFloat(types.first(5)));
  case NonZero:
    return ifOfType(types[0], ElementType::Bool, ElementType::I64);
  case Nms:
    TUNE_TRY(allFloat(types));
    return ElementType::I64;
  case Random:
    return ifOfType(types[0], ElementType::I64, ElementType::F32);
  case ReadSize:
    return allWhole(types);
  case Begin:
  case End:
    for (size_t i = 0; i + 1 < types.size(); i += 2)
      TUNE_TRY(allAlike(types.subspan(i, 2)));
    return ifOfType(types[0], ElementType::Bool, ElementType::Bool);
  case Merge:
    return ifOfType(types[0], ElementType::Bool, allAlike(types.subspan(1)));
  case Carry:
  case Concat:
  case CumSum:
  case Dequantize:
  case Pad:
  case Quantize:
  case Requantize:
  case Reshape:
  case Slice:
  case Transpose:
    break;
  }
  return allAlike(types);
}

} // namespace tune::rt
