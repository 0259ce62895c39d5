//===- Quantized.cpp - Quantized tensors of the source --------------------===//

#include "tune/Target/Import/Quantized.h"

#include <algorithm>
#include <cmath>

namespace tune::importer {

struct Rounding {
  rt::TensorId stored;
  Value real;
  SourceParameters parameters;
};

namespace {

using rt::ElementType;

/// From here on, an f32 product no longer tells which integer it came from.
constexpr int64_t maxRecoverable = int64_t{1} << 21;

/// Checked parameters, laid out for one shape.
struct Grid {
  const SourceParameters &parameters;
  int64_t lowest = 0;
  int64_t highest = 0;
  /// Of the parameters, for broadcasting.
  Shape shape;
  /// How many elements in a row share their parameters.
  int64_t run = 1;

  float scale(int64_t element) const {
    return parameters.scales[element / run % parameters.scales.size()];
  }
  int64_t zeroPoint(int64_t element) const {
    return parameters.zeroPoints[element / run % parameters.zeroPoints.size()];
  }
  Value scales() const { return makeFloats(shape, parameters.scales); }
  Value zeroPoints() const {
    std::vector<float> values;
    values.reserve(parameters.scales.size());
    for (size_t i = 0; i < parameters.scales.size(); ++i)
      values.push_back(static_cast<float>(zeroPoint(i * run)));
    return makeFloats(shape, std::move(values));
  }

  /// The same grid for u8; empty if int8 layers have none like it.
  rt::Quantization asU8() const {
    if (highest - lowest != 255 ||
        std::ranges::min(parameters.zeroPoints) !=
            std::ranges::max(parameters.zeroPoints) ||
        !std::ranges::all_of(parameters.scales, [](float scale) {
          return std::isnormal(scale) && scale > 0;
        }))
      return {};
    return {parameters.scales, static_cast<int32_t>(zeroPoint(0) - lowest)};
  }
};

Result<Grid> layOut(const Value &value, const SourceParameters &parameters) {
  const auto &[type, scales, zeroPoints, axis] = parameters;
  if (type != ElementType::U8 && type != ElementType::I8 &&
      type != ElementType::I16 && value.isComputed())
    return makeError("'", value.name, "' is quantized to ", toString(type),
                     ", expected u8, i8 or i16");
  if (rt::isReal(type) || type == ElementType::Bool)
    return makeError("'", value.name, "' is quantized to ", toString(type),
                     ", expected integers");
  Grid grid{parameters, 0, 255, Shape(value.shape.size(), 1)};
  if (type != ElementType::U8) {
    grid.highest = INT64_MAX >> (64 - 8 * rt::elementSize(type));
    grid.lowest = -grid.highest - 1;
  }
  if (scales.empty() ||
      (zeroPoints.size() != 1 && zeroPoints.size() != scales.size()))
    return makeError("'", value.name, "' has ", scales.size(), " scales and ",
                     zeroPoints.size(), " zero points, expected one of each, ",
                     "or one of each for every channel");
  for (float scale : scales)
    if (!std::isfinite(scale) || (scale == 0 && value.isComputed()))
      return makeError("'", value.name, "' has the scale ", scale,
                       ", expected a finite one that is not 0");
  for (int64_t zeroPoint : zeroPoints)
    if (zeroPoint < grid.lowest || zeroPoint > grid.highest)
      return makeError("'", value.name, "' has the zero point ", zeroPoint,
                       ", expected ", grid.lowest, " to ", grid.highest);
  if (scales.size() == 1)
    return grid;

  Result<int64_t> along = normalizeAxis(axis, value.shape.size());
  TUNE_TRY(along);
  if (value.shape[*along] != std::ssize(scales))
    return makeError("'", value.name, "' has ", scales.size(),
                     " scales, expected 1 or the ", value.shape[*along],
                     " of axis ", *along);
  grid.shape[*along] = value.shape[*along];
  grid.run = std::max<int64_t>(
      countElements(value.shape, *along + 1, std::ssize(value.shape)).peek(),
      1);
  return grid;
}

Status expectType(const Value &value, ElementType type) {
  if (value.type != type)
    return makeError("'", value.name, "' has type ", toString(value.type),
                     ", expected ", toString(type));
  return {};
}

Value dequantizeConstant(const Value &stored, const Grid &grid) {
  Ints integers = toInts(stored);
  std::vector<float> values(integers.size());
  bool recoverable = true;
  for (size_t i = 0; i < values.size(); ++i) {
    double steps = static_cast<double>(integers[i]) -
                   static_cast<double>(grid.zeroPoint(i));
    values[i] = static_cast<float>(steps) * grid.scale(i);
    recoverable = recoverable && std::abs(steps) < maxRecoverable;
  }
  Value real = makeFloats(stored.shape, std::move(values));
  real.name = stored.name;
  real.quantization = grid.asU8();
  if (!recoverable && stored.type == ElementType::I32)
    real.storedBias.assign(integers.begin(), integers.end());
  return real;
}

Result<Value> quantizeConstant(const Value &real, const Grid &grid) {
  Ints integers(real.size());
  for (size_t i = 0; i < integers.size(); ++i) {
    double steps = std::nearbyint(real.values<float>()[i] / grid.scale(i));
    if (std::isnan(steps))
      return makeError("'", real.name, "' gives NaN when it is quantized");
    integers[i] = static_cast<int64_t>(
        std::clamp(steps + static_cast<double>(grid.zeroPoint(i)),
                   std::max<double>(grid.lowest, INT32_MIN),
                   std::min<double>(grid.highest, INT32_MAX)));
  }
  Value stored = makeInts(grid.parameters.type, real.shape, integers);
  stored.name = real.name;
  return stored;
}

Result<Value> combine(GraphBuilder &builder, const Result<Value> &lhs,
                      BinaryKind kind, const Value &rhs) {
  TUNE_TRY(lhs);
  return builder.helper(op::Binary{kind}, {&*lhs, &rhs});
}

Result<Value> cast(GraphBuilder &builder, const Result<Value> &value,
                   ElementType type) {
  TUNE_TRY(value);
  return builder.helper(op::Cast{type}, {&*value});
}

Result<Value> clamp(GraphBuilder &builder, const Result<Value> &value,
                    float low, float high) {
  TUNE_TRY(value);
  return builder.helper(op::Unary{{ActivationKind::Clamp, {low, high}}},
                        {&*value});
}

/// The stored integers as f32, not yet saturated.
Result<Value> toSteps(GraphBuilder &builder, const Value &real,
                      const Grid &grid) {
  Result<Value> scaled = combine(builder, real, BinaryKind::Div, grid.scales());
  TUNE_TRY(scaled);
  return combine(builder, builder.helper(op::Math{MathKind::Round}, {&*scaled}),
                 BinaryKind::Add, grid.zeroPoints());
}

Result<Value> fromSteps(GraphBuilder &builder, const Result<Value> &steps,
                        const Grid &grid) {
  return combine(builder,
                 combine(builder, steps, BinaryKind::Sub, grid.zeroPoints()),
                 BinaryKind::Mul, grid.scales());
}

/// Only if a quantized port could have these parameters.
void noteIntegers(GraphBuilder &builder, const Value &stored, const Value &real,
                  const SourceParameters &parameters) {
  const auto &[type, scales, zeroPoints, axis] = parameters;
  if (scales.size() == 1 && std::isnormal(scales[0]) && scales[0] > 0 &&
      (type != ElementType::I16 || zeroPoints[0] == 0))
    builder.noteIntegers(stored, real,
                         {scales, static_cast<int32_t>(zeroPoints[0])});
}

/// `known`, bounded by the integer `bound` from below or above.
Result<Value> clip(GraphBuilder &builder, const Rounding &known, int64_t bound,
                   bool isLower) {
  TUNE_ASSIGN(grid, layOut(known.real, known.parameters));
  if (bound == (isLower ? grid.lowest : grid.highest))
    return known.real;
  auto real = [&](int64_t stored) {
    return static_cast<float>(stored - grid.zeroPoint(0)) * grid.scale(0);
  };
  TUNE_ASSIGN(clamped,
              clamp(builder, known.real, real(isLower ? bound : grid.lowest),
                    real(isLower ? grid.highest : bound)));
  builder.setParameters(clamped, grid.asU8());
  return clamped;
}

} // namespace

Result<Value> dequantize(GraphBuilder &builder, const Value &stored,
                         const SourceParameters &parameters) {
  TUNE_TRY(expectType(stored, parameters.type));
  Result<Grid> grid = layOut(stored, parameters);
  TUNE_TRY(grid);
  if (!stored.isComputed())
    return dequantizeConstant(stored, *grid);
  if (const Rounding *known = stored.rounding.get();
      known && known->stored == stored.id && known->parameters == parameters)
    return known->real;
  Result<Value> real =
      fromSteps(builder, cast(builder, stored, ElementType::F32), *grid);
  if (real && grid->asU8().scales.size() == 1)
    real = markQuantized(builder, *real, parameters);
  if (real)
    noteIntegers(builder, stored, *real, parameters);
  return real;
}

Result<Value> quantize(GraphBuilder &builder, const Value &real,
                       const SourceParameters &parameters) {
  TUNE_TRY(expectType(real, ElementType::F32));
  Result<Grid> grid = layOut(real, parameters);
  TUNE_TRY(grid);
  if (!real.isComputed())
    return quantizeConstant(real, *grid);
  Result<Value> stored =
      cast(builder, toSteps(builder, real, *grid), parameters.type);
  if (stored)
    noteIntegers(builder, *stored, real, parameters);
  return stored;
}

Result<Value> markQuantized(GraphBuilder &builder, const Value &real,
                            const SourceParameters &parameters) {
  TUNE_TRY(expectType(real, ElementType::F32));
  Result<Grid> grid = layOut(real, parameters);
  TUNE_TRY(grid);
  if (!real.isComputed()) {
    Result<Value> stored = quantizeConstant(real, *grid);
    TUNE_TRY(stored);
    return dequantizeConstant(*stored, *grid);
  }
  rt::Quantization asU8 = grid->asU8();
  if (asU8.scales.size() != 1)
    return fromSteps(builder,
                     clamp(builder, toSteps(builder, real, *grid),
                           static_cast<float>(grid->lowest),
                           static_cast<float>(grid->highest)),
                     *grid);
  quantization::Interval range = quantization::representableRange(asU8);
  Result<Value> clamped = clamp(builder, real, range.min, range.max);
  TUNE_TRY(clamped);
  builder.setParameters(*clamped, asU8);
  return clamped;
}

Result<Value> store(GraphBuilder &builder, const Value &real,
                    const SourceParameters &parameters) {
  if (!real.isComputed())
    return quantize(builder, real, parameters);
  TUNE_ASSIGN(marked, markQuantized(builder, real, parameters));
  TUNE_ASSIGN(stored, quantize(builder, marked, parameters));
  stored.rounding =
      std::make_shared<Rounding>(Rounding{stored.id, marked, parameters});
  return stored;
}

Result<Value>
blendIntegers(GraphBuilder &builder, const Value &stored,
              const std::function<Result<Value>(const Value &)> &function) {
  if (const Rounding *known = stored.rounding.get();
      known && known->stored == stored.id &&
      known->real.shape.is(stored.shape) &&
      known->parameters.scales.size() == 1) {
    TUNE_ASSIGN(real, function(known->real));
    return store(builder, real, known->parameters);
  }
  TUNE_ASSIGN(values, cast(builder, stored, ElementType::F32));
  TUNE_ASSIGN(blended, function(values));
  return cast(builder, builder.helper(op::Math{MathKind::Round}, {&blended}),
              stored.type);
}

Status carryRounding(GraphBuilder &builder, const rt::Layer &layer,
                     const Operands &operands, Value &result) {
  const Rounding *known = operands[0]->rounding.get();
  if (!known || known->stored != operands[0]->id ||
      !known->real.shape.is(operands[0]->shape))
    return {};
  TUNE_ASSIGN(grid, layOut(known->real, known->parameters));
  if (grid.asU8().scales.size() != 1)
    return {};

  Result<Value> real = known->real;
  if (layer.op.is(BinaryKind::Max, BinaryKind::Min) &&
      !operands[1]->isComputed() && operands[1]->size() == 1) {
    real = clip(builder, *known, toInts(*operands[1])[0],
                layer.op.is(BinaryKind::Max));
  } else if (layer.op.is(OpKind::Reshape)) {
    real = builder.reshape(known->real, result.shape);
  } else if (layer.op.is(OpKind::Transpose, OpKind::Slice, OpKind::Gather)) {
    Operands reals = operands;
    reals[0] = &known->real;
    real = builder.helper(layer.op, reals);
  } else {
    return {};
  }
  TUNE_TRY(real);
  result.rounding =
      std::make_shared<Rounding>(Rounding{result.id, *real, known->parameters});
  noteIntegers(builder, result, *real, known->parameters);
  return {};
}

} // namespace tune::importer
