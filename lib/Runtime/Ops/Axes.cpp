//===- Axes.cpp - The rules of ops that combine values along axes ---------===//

#include "Ops/Rules.h"

namespace tune::rt {
namespace {

Result<Shape> poolShape(OperandShapes operands, const Attributes &attributes) {
  auto pool = readPool(*operands[0], attributes);
  TUNE_TRY(pool);
  return pool->window.outputShape();
}

Result<Shape> reduceShape(OperandShapes operands,
                          const Attributes &attributes) {
  TUNE_TRY(readReduceKind(attributes));
  auto axes = readIntegers(attributes, "axes");
  TUNE_TRY(axes);
  if (axes->empty())
    return makeError("'axes' is empty");
  Shape result = *operands[0];
  int64_t previous = -1;
  for (int64_t axis : *axes) {
    if (axis <= previous || axis >= std::ssize(result))
      return makeError("'axes' must ascend from 0 and stay below the rank, ",
                       result.size());
    result[previous = axis] = 1;
  }
  return result;
}

bool isMean(const Attributes &attributes) {
  auto kind = readReduceKind(attributes);
  return kind && *kind == ReduceKind::Mean;
}

Result<ElementType> reduceType(OperandTypes types,
                               const Attributes &attributes) {
  return (isMean(attributes) ? allReal : allAlike)(types, attributes);
}

Result<Shape> cumsumShape(OperandShapes operands,
                          const Attributes &attributes) {
  TUNE_TRY(readAxis(attributes, *operands[0]));
  return *operands[0];
}

Result<Shape> lastAxisShape(OperandShapes operands, const Attributes &) {
  if (operands[0]->empty())
    return makeError("the input is a scalar, expected at least one axis");
  return *operands[0];
}

Result<Shape> normShape(OperandShapes operands, const Attributes &attributes) {
  TUNE_TRY(lastAxisShape(operands, attributes));
  TUNE_TRY(readNorm(attributes));
  for (const Shape *parameter : operands.subspan(1))
    if (parameter && *parameter != Shape{operands[0]->back()})
      return makeError("a scale or shift has shape ", formatShape(*parameter),
                       ", expected ", operands[0]->back());
  return *operands[0];
}

Result<Shape> topKShape(OperandShapes operands, const Attributes &attributes) {
  auto result = lastAxisShape(operands, attributes);
  TUNE_TRY(result);
  auto count = readInteger(attributes, "k", 1, result->back());
  TUNE_TRY(count);
  TUNE_TRY(readInteger(attributes, "largest", 0, 1, 1));
  result->back() = *count;
  return result;
}

Result<Shape> interpolateShape(OperandShapes operands,
                               const Attributes &attributes) {
  Shape result = *operands[0];
  auto axis = readAxis(attributes, result);
  TUNE_TRY(axis);
  if (operands[1]->size() != 2 || *operands[1] != *operands[2])
    return makeError("indices and coefficients have shapes ",
                     formatShape(*operands[1]), " and ",
                     formatShape(*operands[2]), ", expected one of rank 2");
  result[*axis] = operands[1]->front();
  return result;
}

Result<ElementType> interpolateType(OperandTypes types,
                                    const Attributes &attributes) {
  if (types[1] != ElementType::I32)
    return makeError("the indices have type ", toString(*types[1]),
                     ", expected i32");
  return allFloat({{types[0], types[2]}}, attributes);
}

} // namespace

void addAxisOps(std::vector<OpInfo> &ops) {
  using enum IntegerResult;
  const std::vector<OperandInfo> single = {{"input"}};
  ops.push_back({"pool",
                 single,
                 {"kind", "window", "strides", "pads", "counted_pads"},
                 SameAsInput,
                 poolShape,
                 allFloat});
  ops.push_back({"reduce",
                 single,
                 {"kind", "axes"},
                 Requantized,
                 reduceShape,
                 reduceType,
                 isMean});
  ops.push_back(
      {"cumsum", single, {"axis"}, Unsupported, cumsumShape, allAlike});
  ops.push_back({"softmax", single, {}, Unsupported, lastAxisShape, allReal});
  ops.push_back({"norm",
                 {{"input"},
                  {"scale", OperandRole::Plain, true},
                  {"shift", OperandRole::Plain, true}},
                 {"kind", "epsilon"},
                 Unsupported,
                 normShape,
                 allReal});
  ops.push_back({"top_k",
                 single,
                 {"k", "largest"},
                 Unsupported,
                 topKShape,
                 [](OperandTypes, const Attributes &) -> Result<ElementType> {
                   return ElementType::I64;
                 }});
  ops.push_back({"interpolate",
                 {{"input"},
                  {"indices", OperandRole::Plain},
                  {"coefficients", OperandRole::Plain}},
                 {"axis"},
                 Unsupported,
                 interpolateShape,
                 interpolateType});
}

} // namespace tune::rt
