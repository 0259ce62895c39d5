//===- Quantization.cpp - QuantizeLinear, DequantizeLinear and QLinear ----===//

#include "OpTable.h"

#include "TensorReader.h"
#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Products.h"
#include "tune/Target/Import/Quantized.h"
#include "tune/Target/Import/Reductions.h"

namespace tune::importer {
namespace {

using rt::ElementType;

/// A scale and a zero point as a node gives them.
struct Linear {
  Value scale;
  /// Null for 0.
  const Value *zeroPoint = nullptr;
  ElementType type = ElementType::U8;
  int64_t axis = 1;
  int64_t blockSize = 0;
};

/// The inputs `first` and `first` + 1, for integers that are by default `type`.
Result<Linear> readLinear(Node &node, size_t first, ElementType type,
                          int64_t axis) {
  Linear linear{node.input(first), node.optionalInput(first + 1), type, axis};
  if (linear.scale.type != ElementType::F32)
    return makeError("the scale has type ", toString(linear.scale.type),
                     ", expected a float");
  if (!linear.zeroPoint)
    return linear;
  linear.type = linear.zeroPoint->type;
  if (linear.zeroPoint->size() != linear.scale.size() &&
      linear.zeroPoint->size() != 1)
    return makeError("found ", linear.scale.size(), " scales and ",
                     linear.zeroPoint->size(),
                     " zero points, expected as many");
  return linear;
}

/// Nothing for parameters that are computed, or in blocks or matrices.
std::optional<SourceParameters> asParameters(const Linear &linear) {
  const Value &scale = linear.scale;
  if (scale.isComputed() || linear.blockSize != 0 ||
      (scale.shape.size() > 1 && scale.size() != 1) ||
      (linear.zeroPoint &&
       (linear.zeroPoint->isComputed() || rt::isReal(linear.type))))
    return std::nullopt;
  return SourceParameters{
      linear.type,
      {scale.values<float>().begin(), scale.values<float>().end()},
      linear.zeroPoint ? toInts(*linear.zeroPoint) : Ints{0},
      scale.size() == 1 ? 0 : linear.axis};
}

/// A scale or zero point as f32 values that broadcast to `shape`.
Result<Value> spread(GraphBuilder &builder, const Value &parameter,
                     const Linear &linear, const Shape &shape) {
  TUNE_ASSIGN(real, buildCast(builder, parameter, ElementType::F32));
  if (real.size() == 1 && linear.blockSize == 0)
    return builder.reshape(real, {});
  TUNE_ASSIGN(axis, normalizeAxis(linear.axis, shape.size()));
  Shape expected = {shape[axis]};
  if (linear.blockSize != 0) {
    expected = shape;
    expected[axis] = (shape[axis] - 1) / linear.blockSize + 1;
  }
  if (real.shape != expected)
    return makeError("'", parameter.name, "' has shape ",
                     formatShape(real.shape), ", expected ",
                     formatShape(expected));
  if (linear.blockSize == 0) {
    expected.resize(shape.size() - axis, 1);
    return builder.reshape(real, expected);
  }
  TUNE_TRY(checkFoldedShape({shape[axis]}));
  Ints blocks(shape[axis]);
  for (int64_t i = 0; i < shape[axis]; ++i)
    blocks[i] = i / linear.blockSize;
  Value indices = makeInts(ElementType::I64, {shape[axis]}, blocks);
  return builder.helper(op::Gather{axis}, {&real, &indices});
}

Status checkStorage(ElementType type, bool allowI32) {
  if (type == ElementType::U8 || type == ElementType::I8 ||
      type == ElementType::I16 || (allowI32 && type == ElementType::I32))
    return {};
  return makeError("values are quantized to ", toString(type),
                   allowI32 ? ", expected u8, i8, i16 or i32"
                            : ", expected u8, i8 or i16");
}

Result<Value> toIntegers(GraphBuilder &builder, const Value &real,
                         const Linear &linear) {
  TUNE_TRY(checkStorage(linear.type, /*allowI32=*/false));
  if (std::optional<SourceParameters> parameters = asParameters(linear))
    return store(builder, real, *parameters);
  TUNE_ASSIGN(scale, spread(builder, linear.scale, linear, real.shape));
  TUNE_ASSIGN(scaled, buildBinary(builder, BinaryKind::Div, real, scale));
  TUNE_ASSIGN(steps, buildMath(builder, MathKind::Round, scaled));
  if (!linear.zeroPoint)
    return buildCast(builder, steps, linear.type);
  TUNE_ASSIGN(offset, spread(builder, *linear.zeroPoint, linear, real.shape));
  TUNE_ASSIGN(shifted, buildBinary(builder, BinaryKind::Add, steps, offset));
  return buildCast(builder, shifted, linear.type);
}

Result<Value> toReals(GraphBuilder &builder, const Value &stored,
                      const Linear &linear) {
  TUNE_TRY(checkStorage(stored.type, /*allowI32=*/true));
  if (linear.type != stored.type)
    return makeError("the zero point has type ", toString(linear.type),
                     ", expected the ", toString(stored.type), " of '",
                     stored.name, "'");
  if (std::optional<SourceParameters> parameters = asParameters(linear);
      parameters && (stored.type != ElementType::I32 || !stored.isComputed()))
    return dequantize(builder, stored, *parameters);
  TUNE_ASSIGN(scale, spread(builder, linear.scale, linear, stored.shape));
  TUNE_ASSIGN(steps, buildCast(builder, stored, ElementType::F32));
  if (!linear.zeroPoint)
    return buildBinary(builder, BinaryKind::Mul, steps, scale);
  TUNE_ASSIGN(offset, spread(builder, *linear.zeroPoint, linear, stored.shape));
  TUNE_ASSIGN(centred, buildBinary(builder, BinaryKind::Sub, steps, offset));
  return buildBinary(builder, BinaryKind::Mul, centred, scale);
}

Result<Linear> readNodeLinear(Node &node, ElementType type) {
  Result<Linear> linear = readLinear(node, 1, type, node.integer("axis", 1));
  TUNE_TRY(linear);
  if (node.opset >= 21)
    linear->blockSize = node.integer("block_size", 0);
  if (linear->blockSize < 0)
    return makeError("block_size is ", linear->blockSize,
                     ", expected 0 or more");
  return linear;
}

/// Checks an attribute that names the float type to compute in. All are f32.
Status checkFloatType(Node &node, std::string_view name) {
  int64_t dataType = node.integer(name, 0);
  if (dataType == 0)
    return {};
  TUNE_ASSIGN(type, toElementType(dataType));
  if (type != ElementType::F32)
    return makeError(name, " is ", toString(type), ", expected a float type");
  return {};
}

Result<Value> importQuantizeLinear(Node &node, GraphBuilder &builder) {
  // It applies to 8-bit floats alone.
  node.ignore("saturate");
  TUNE_TRY(checkFloatType(node, "precision"));
  int64_t dataType = node.integer("output_dtype", 0);
  TUNE_ASSIGN(type, dataType == 0 ? ElementType::U8 : toElementType(dataType));
  TUNE_ASSIGN(linear, readNodeLinear(node, type));
  if (dataType != 0 && linear.type != type)
    return makeError("output_dtype is ", toString(type),
                     ", but the zero point has type ", toString(linear.type));
  TUNE_ASSIGN(real, buildCast(builder, node.input(0), ElementType::F32));
  return toIntegers(builder, real, linear);
}

Result<Value> importDequantizeLinear(Node &node, GraphBuilder &builder) {
  TUNE_TRY(checkFloatType(node, "output_dtype"));
  TUNE_ASSIGN(linear, readNodeLinear(node, node.input(0).type));
  return toReals(builder, node.input(0), linear);
}

/// The real values of input `first`, whose scale and zero point follow it.
Result<Value> readQuantized(Node &node, GraphBuilder &builder, size_t first,
                            int64_t axis) {
  const Value &stored = node.input(first);
  TUNE_ASSIGN(linear, readLinear(node, first + 1, stored.type, axis));
  return toReals(builder, stored, linear);
}

Result<Value> importQLinearMatMul(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(lhs, readQuantized(node, builder, 0, /*axis=*/-2));
  TUNE_ASSIGN(rhs, readQuantized(node, builder, 3, /*axis=*/-1));
  TUNE_ASSIGN(linear, readLinear(node, 6, ElementType::U8, /*axis=*/-2));
  TUNE_ASSIGN(product, buildMatMul(builder, lhs, rhs));
  builder.claim(product);
  return toIntegers(builder, product, linear);
}

Result<Value> importQLinearConv(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(input, readQuantized(node, builder, 0, /*axis=*/1));
  TUNE_ASSIGN(weights, readQuantized(node, builder, 3, /*axis=*/0));
  TUNE_ASSIGN(linear, readLinear(node, 6, ElementType::U8, /*axis=*/1));
  std::optional<Value> bias;
  if (const Value *stored = node.optionalInput(8)) {
    TUNE_ASSIGN(unit, buildBinary(builder, BinaryKind::Mul, node.input(1),
                                  node.input(4)));
    TUNE_ASSIGN(real, toReals(builder, *stored,
                              {unit, nullptr, ElementType::I32, /*axis=*/0}));
    bias = real;
  }
  node.replaceInputs({&input, &weights, bias ? &*bias : nullptr});
  TUNE_ASSIGN(sums, findHandler("", "Conv")->import(node, builder));
  builder.claim(sums);
  return toIntegers(builder, sums, linear);
}

/// Rounds `real` with the scale at `first` and the zero point after it.
Term storeResult(Node &node, GraphBuilder &builder, const Term &real,
                 size_t first, ElementType type) {
  TUNE_TRY(real);
  TUNE_ASSIGN(linear, readLinear(node, first, type, /*axis=*/1));
  builder.claim(*real);
  return toIntegers(builder, *real, linear);
}

template <BinaryKind Kind>
Term importQLinearBinary(Node &node, GraphBuilder &builder) {
  for (size_t index : {3, 4, 6})
    if (!node.optionalInput(index))
      return makeError("input ", index, " is missing");
  TUNE_ASSIGN(lhs, readQuantized(node, builder, 0, /*axis=*/1));
  TUNE_ASSIGN(rhs, readQuantized(node, builder, 3, /*axis=*/1));
  return storeResult(node, builder, buildBinary(builder, Kind, lhs, rhs), 6,
                     node.input(0).type);
}

/// The op of this name between a dequantization and a quantization.
OpHandler wrapUnary(std::string_view op) {
  auto import = [op](Node &node, GraphBuilder &builder) -> Term {
    if (!node.optionalInput(3))
      return makeError("input 3 is missing");
    TUNE_ASSIGN(linear, readLinear(node, 3, node.input(0).type, /*axis=*/1));
    TUNE_ASSIGN(given, readQuantized(node, builder, 0, /*axis=*/1));
    const int64_t last = std::ssize(given.shape) - 1;
    const bool moves =
        op.ends_with("Pool") && node.flag("channels_last") && last > 1;
    TUNE_ASSIGN(input, moves ? moveAxis(builder, given, last, 1) : given);
    node.replaceInputs({&input});
    Term real = input;
    if (op != "Softmax") {
      real = findHandler("", op)->import(node, builder);
    } else {
      // It follows the rules of the opset that it names.
      Node own(node.integer("opset", 13), {&node.input(0)},
               {{"axis", node.integer("axis", -1)}}, {builder.currentTarget()});
      real = findHandler("", op)->import(own, builder);
    }
    if (real && moves)
      real = moveAxis(builder, *real, 1, last);
    TUNE_TRY(real);
    builder.claim(*real);
    return toIntegers(builder, *real, linear);
  };
  return {2, import};
}

Term importQLinearConcat(Node &node, GraphBuilder &builder) {
  if (node.inputCount() % 3 != 2)
    return makeError("it has ", node.inputCount(),
                     " inputs, expected 2 and then 3 for each part");
  TUNE_TRY(node.allInputs());
  std::vector<Value> parts;
  for (size_t first = 2; first < node.inputCount(); first += 3) {
    TUNE_ASSIGN(part, readQuantized(node, builder, first, /*axis=*/1));
    parts.push_back(part);
  }
  return storeResult(node, builder,
                     importAs("Concat", builder, operandsOf(parts),
                              {{"axis", node.integer("axis", 0)}}),
                     0, ElementType::U8);
}

Term importQGemm(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(lhs, readQuantized(node, builder, 0, /*axis=*/1));
  TUNE_ASSIGN(rhs,
              readQuantized(node, builder, 3, node.flag("transB") ? 0 : 1));
  const float alpha = node.real("alpha", 1);
  std::optional<Value> bias;
  if (const Value *stored = node.optionalInput(6)) {
    TUNE_ASSIGN(unit, buildBinary(builder, BinaryKind::Mul, node.input(1),
                                  node.input(4)));
    TUNE_ASSIGN(real, toReals(builder, *stored,
                              {unit, nullptr, ElementType::I32, /*axis=*/-1}));
    bias = real;
  }
  Term sums = importAs("Gemm", builder, {&lhs, &rhs, bias ? &*bias : nullptr},
                       {{"transA", node.integer("transA", 0)},
                        {"transB", node.integer("transB", 0)},
                        {"alpha", alpha},
                        {"beta", alpha}});
  return node.optionalInput(7)
             ? storeResult(node, builder, sums, 7, ElementType::U8)
             : sums;
}

Term importDynamicQuantizeLinear(Node &node, GraphBuilder &builder) {
  Composer c(builder);
  const Value &input = node.input(0), zero = makeScalar(0);
  auto extreme = [&](ReduceKind over, BinaryKind with) {
    return c.binary(
        with,
        c.reshape(c.reduce(over, input, countUp(std::ssize(input.shape))), {}),
        zero);
  };
  const Term least = extreme(ReduceKind::Min, BinaryKind::Min),
             span = c.sub(extreme(ReduceKind::Max, BinaryKind::Max), least);
  TUNE_ASSIGN(scale,
              c.select(c.less(zero, span), c.div(span, makeScalar(UINT8_MAX)),
                       makeScalar(1)));
  TUNE_ASSIGN(zeroPoint,
              c.cast(c.math(MathKind::Round, c.sub(zero, c.div(least, scale))),
                     ElementType::U8));
  node.setOutput(1, scale);
  node.setOutput(2, zeroPoint);
  return toIntegers(builder, input, {scale, &zeroPoint});
}

/// Input `index` less its zero point, which is two further on, as `type`. One
/// for each channel lies before `after` axes.
Term centre(Node &node, Composer &c, size_t index, size_t after,
            ElementType type) {
  Term values = c.cast(node.input(index), type);
  const Value *zeroPoint = node.optionalInput(index + 2);
  if (!zeroPoint)
    return values;
  Shape shape = zeroPoint->shape;
  if (shape.size() == 1 && !shape[0].is(1))
    shape.resize(1 + after, 1);
  return c.sub(values, c.reshape(c.cast(*zeroPoint, type), shape));
}

Term importMatMulInteger(Node &node, GraphBuilder &builder) {
  // Sums of so many products of bytes are exact in f32.
  constexpr int64_t mostInFloat = 256;
  const Shape &shape = node.input(0).shape;
  const ElementType type =
      !shape.empty() && !shape.back().isOpen() && shape.back() <= mostInFloat
          ? ElementType::F32
          : ElementType::F64;
  Composer c(builder);
  TUNE_ASSIGN(lhs, centre(node, c, 0, 1, type));
  TUNE_ASSIGN(rhs, centre(node, c, 1, 0, type));
  return c.cast(buildMatMul(builder, lhs, rhs), ElementType::I32);
}

Term importConvInteger(Node &node, GraphBuilder &builder) {
  Composer c(builder);
  TUNE_ASSIGN(input, centre(node, c, 0, 0, ElementType::F32));
  TUNE_ASSIGN(weights,
              centre(node, c, 1,
                     std::max<size_t>(node.input(1).shape.size(), 1) - 1,
                     ElementType::F32));
  node.replaceInputs({&input, &weights});
  return c.cast(
      c.math(MathKind::Round, findHandler("", "Conv")->import(node, builder)),
      ElementType::I32);
}

/// `lhs` times the quantized input 1, plus the input `bias`.
Term multiplyQuantized(Node &node, GraphBuilder &builder, const Value &lhs,
                       size_t scale, size_t zeroPoint, size_t bias) {
  const Value &stored = node.input(1);
  TUNE_ASSIGN(weights,
              toReals(builder, stored,
                      {node.input(scale), node.optionalInput(zeroPoint),
                       stored.type, /*axis=*/-1}));
  const Term product = buildMatMul(builder, lhs, weights);
  return node.optionalInput(bias)
             ? Composer(builder).add(product, node.input(bias))
             : product;
}

/// Its three tables, gamma and beta are quantized. Their scales follow the
/// mask, and their zero points those.
Term importQEmbedLayerNorm(Node &node, GraphBuilder &builder) {
  constexpr size_t first = 2, count = 5, mask = first + count;
  std::array<Value, count> reals;
  Operands operands = {&node.input(0), node.optionalInput(1)};
  for (size_t i = 0; i < count; ++i) {
    const Value *stored = node.optionalInput(first + i),
                *scale = node.optionalInput(mask + 1 + i);
    operands.push_back(stored ? &reals[i] : nullptr);
    if (!stored)
      continue;
    if (!scale || scale->size() != 1)
      return makeError("input ", mask + 1 + i, " must be one scale");
    TUNE_ASSIGN(real, toReals(builder, *stored,
                              {*scale, node.optionalInput(mask + 1 + count + i),
                               stored->type}));
    reals[i] = real;
  }
  operands.push_back(node.optionalInput(mask));
  node.replaceInputs(operands);
  return findHandler(microsoftDomain, "EmbedLayerNormalization")
      ->import(node, builder);
}

Term importMatMulIntegerToFloat(Node &node, GraphBuilder &builder) {
  const Value &stored = node.input(0);
  TUNE_ASSIGN(lhs, toReals(builder, stored,
                           {node.input(2), node.optionalInput(4), stored.type,
                            /*axis=*/-2}));
  return multiplyQuantized(node, builder, lhs, 3, 5, 6);
}

} // namespace

void addQuantizationOps(OpTable &table) {
  table["com.microsoft.QEmbedLayerNormalization"] = {1, importQEmbedLayerNorm};
  table["QuantizeLinear"] = {2, importQuantizeLinear, 10, "To u8, i8 or i16"};
  table["DequantizeLinear"] = {2, importDequantizeLinear, 10,
                               "From u8, i8, i16 or i32"};
  table["QLinearMatMul"] = {8, importQLinearMatMul, 10,
                            "Scales are scalars or vectors"};
  table["QLinearConv"] = {8, importQLinearConv, 10, "As Conv"};
  table["DynamicQuantizeLinear"] = {1, importDynamicQuantizeLinear, 11};
  table["MatMulInteger"] = {2, importMatMulInteger, 10};
  table["ConvInteger"] = {2, importConvInteger, 10,
                          "As Conv, with sums in f32"};
  for (auto [own, standard] :
       {std::pair{"com.microsoft.QuantizeLinear", "QuantizeLinear"},
        {"com.microsoft.DequantizeLinear", "DequantizeLinear"}})
    table[own] = table[standard];
  table["com.microsoft.QLinearAdd"] = {2, importQLinearBinary<BinaryKind::Add>};
  table["com.microsoft.QLinearMul"] = {2, importQLinearBinary<BinaryKind::Mul>};
  table["com.microsoft.QLinearSigmoid"] = wrapUnary("Sigmoid");
  table["com.microsoft.QLinearLeakyRelu"] = wrapUnary("LeakyRelu");
  table["com.microsoft.QLinearSoftmax"] = wrapUnary("Softmax");
  table["com.microsoft.QLinearAveragePool"] = wrapUnary("AveragePool");
  table["com.microsoft.QLinearGlobalAveragePool"] =
      wrapUnary("GlobalAveragePool");
  table["com.microsoft.QLinearConcat"] = {5, importQLinearConcat};
  table["com.microsoft.QGemm"] = {5, importQGemm};
  table["com.microsoft.MatMulIntegerToFloat"] = {4, importMatMulIntegerToFloat};
  table["com.microsoft.DynamicQuantizeMatMul"] = {
      3, [](Node &node, GraphBuilder &builder) {
        return multiplyQuantized(node, builder, node.input(0), 2, 3, 4);
      }};
  table["com.microsoft.QAttention"] = {
      1,
      [](Node &, GraphBuilder &) -> Term {
        return makeError("its input is not that of a DynamicQuantizeLinear");
      },
      oldestOpset, "After DynamicQuantizeLinear; as Attention"};
}

} // namespace tune::importer
