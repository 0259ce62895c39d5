//===- Constants.cpp - Ops whose result follows from shapes ---------------===//

#include "OpTable.h"

#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/SizeValues.h"

#include <cmath>

namespace tune::tflite {
namespace {

using namespace importer;

Term makeSizes(Operation &op, const Shape &shape, const Shape &sizes) {
  rt::ElementType type = op.outputType();
  if (type != rt::ElementType::I32 && type != rt::ElementType::I64)
    return makeError("the output has type ", toString(type),
                     ", expected i32 or i64");
  return op.cast(op.builder.addSizes(shape, sizes), type);
}

Term importShape(Operation &op) {
  return makeSizes(op, {std::ssize(op.input(0).shape)}, op.input(0).shape);
}

Term importRank(Operation &op) {
  return makeSizes(op, {}, {std::ssize(op.input(0).shape)});
}

Term importBroadcastArgs(Operation &op) {
  TUNE_ASSIGN(lhs, op.sizesInput(0));
  TUNE_ASSIGN(rhs, op.sizesInput(1));
  TUNE_ASSIGN(shape, broadcastShapes(lhs, rhs));
  return makeSizes(op, {std::ssize(shape)}, shape);
}

Term importFill(Operation &op) {
  TUNE_ASSIGN(shape, op.readSizesInput(0, usualGuess));
  TUNE_TRY(checkOneElement(op.input(1)));
  TUNE_ASSIGN(scalar, op.reshape(op.input(1), {}));
  return buildExpand(op.builder, scalar, shape);
}

Term importZerosLike(Operation &op) {
  return buildExpand(op.builder, makeScalar(op.input(0).type, 0),
                     op.input(0).shape);
}

/// `T` is double for integers. LiteRT adds the step up, rounding as it goes.
template <typename T>
Result<std::vector<T>> countThrough(T start, T limit, T step) {
  T count = std::ceil((limit - start) / step);
  if (!(count >= 0 && count <= static_cast<T>(rt::maxElements)))
    return makeError("cannot count from ", start, " to ", limit, " by ", step);
  TUNE_TRY(checkFoldedShape({static_cast<int64_t>(count)}));
  std::vector<T> values(static_cast<size_t>(count));
  for (T &value : values) {
    value = start;
    start += step;
  }
  return values;
}

/// LiteRT counts the steps of floats in their own type, which can give one
/// fewer than an exact division does.
Term readRange(Operation &op) {
  using enum rt::ElementType;
  const Value &start = op.input(0), &limit = op.input(1), &step = op.input(2);
  if (!rt::isReal(start.type))
    return buildReadRange(op.builder, start, limit, step);
  for (const Value *value : {&start, &limit, &step})
    TUNE_TRY(checkOneElement(*value));
  TUNE_ASSIGN(count, op.cast(op.math(MathKind::Ceil,
                                     op.div(op.sub(limit, start), step)),
                             I64));
  const Term steps =
      buildReadRange(op.builder, makeScalar(I64, 0), count, makeScalar(I64, 1));
  return op.add(op.mul(op.cast(steps, start.type), op.reshape(step, {})),
                op.reshape(start, {}));
}

Term importRange(Operation &op) {
  if (op.isData(0) || op.isData(1) || op.isData(2))
    return readRange(op);
  if (auto open =
          buildOpenRange(op.builder, op.input(0), op.input(1), op.input(2)))
    return *open;
  rt::ElementType type = op.input(0).type;
  if (type == rt::ElementType::F64)
    return makeError("the bounds have type f64, expected f32 or integers");
  std::vector<double> bounds;
  for (size_t i = 0; i < 3; ++i) {
    TUNE_ASSIGN(bound, op.constantInput(i));
    TUNE_TRY(checkOneElement(bound));
    TUNE_TRY(checkSameType(op.input(0), bound));
    bounds.push_back(type == rt::ElementType::F32
                         ? bound.values<float>()[0]
                         : static_cast<double>(toInts(bound)[0]));
    if (type != rt::ElementType::F32 && std::abs(bounds.back()) > 0x1p52)
      return makeError("input ", i, " is too large, expected at most 2^52");
  }
  if (type == rt::ElementType::F32) {
    TUNE_ASSIGN(reals, countThrough<float>(bounds[0], bounds[1], bounds[2]));
    return makeFloats({std::ssize(reals)}, reals);
  }
  TUNE_ASSIGN(values, countThrough(bounds[0], bounds[1], bounds[2]));
  return makeInts(type, {std::ssize(values)}, {values.begin(), values.end()});
}

} // namespace

void addConstantOps(OpTable &table) {
  table[Opcode::BROADCAST_ARGS] = {2, importBroadcastArgs, "Constant inputs"};
  table[Opcode::FILL] = {2, importFill};
  table[Opcode::RANGE] = {3, importRange};
  table[Opcode::RANK] = {1, importRank};
  table[Opcode::SHAPE] = {1, importShape};
  table[Opcode::ZEROS_LIKE] = {1, importZerosLike};
}

} // namespace tune::tflite
