//===- Elementwise.cpp - Ops that go element by element -------------------===//

#include "Exporter.h"

#include "tune/Quant/Source.h"
#include "tune/Runtime/ShortFloat.h"

#include <cmath>

namespace tune::tflite {
namespace {

/// Rounding keeps the order of values, so integers may be clamped after it.
Value clamp(Exporter &e, Value value, float low, float high) {
  if (low != -INFINITY &&
      !quantization::impliesClamp(e[value], {low, INFINITY}))
    value = low == 0 && e[value].type == rt::ElementType::F32
                ? e.unary(Code::RELU, value)
                : e.withScalar(Code::MAXIMUM, value, low);
  if (high != INFINITY &&
      !quantization::impliesClamp(e[value], {-INFINITY, high}))
    value = e.withScalar(Code::MINIMUM, value, high);
  return value;
}

Value translate(Exporter &e, const op::Unary &) {
  return activate(e, e.read(0));
}

Value magnitude(Exporter &e, Value x) {
  return e[x].type == rt::ElementType::F32
             ? e.unary(Code::ABS, x)
             : e.binary(Code::MAXIMUM, x, e.unary(Code::NEG, x));
}

Value sign(Exporter &e, Value x) {
  const Value zero = e.scalar(0, x);
  return e.select(
      e.compare(Code::LESS, x, zero), e.scalar(-1, x),
      e.select(e.compare(Code::GREATER, x, zero), e.scalar(1, x), x));
}

Value translate(Exporter &e, const op::Math &op) {
  using enum MathKind;
  static const std::map<MathKind, Code> direct = {
      {Neg, Code::NEG},     {Exp, Code::EXP},     {Log, Code::LOG},
      {Sqrt, Code::SQRT},   {Floor, Code::FLOOR}, {Ceil, Code::CEIL},
      {Round, Code::ROUND}, {Sin, Code::SIN},     {Cos, Code::COS}};
  const Value x = e.readWide(0);
  if (auto found = direct.find(op.kind); found != direct.end())
    return e.narrow(e.unary(found->second, x));
  if (op.kind == Abs || op.kind == Sign)
    return e.narrow((op.kind == Abs ? magnitude : sign)(e, x));
  if (op.kind == Tan) {
    const Value sine = e.unary(Code::SIN, x);
    return e.binary(Code::DIV, sine, e.unary(Code::COS, x));
  }
  if (op.kind != Softplus)
    return e.refuse();
  const Value small = e.unary(Code::EXP, e.unary(Code::NEG, magnitude(e, x)));
  // Where adding 1 loses digits, log(1 + s) is s (1 - s / 2).
  const Value isTiny = e.compare(Code::LESS, small, e.scalar(3e-3, small));
  const Value series = e.binary(
      Code::MUL, small,
      e.withScalar(Code::ADD, e.withScalar(Code::MUL, small, -0.5), 1));
  const Value bend = e.select(
      isTiny, series, e.unary(Code::LOG, e.withScalar(Code::ADD, small, 1)));
  return e.binary(Code::ADD, e.unary(Code::RELU, x), bend);
}

Value translateLogic(Exporter &e, BinaryKind kind) {
  if (e.result().type != rt::ElementType::Bool)
    return e.refuse("on integers");
  return e.binary(kind == BinaryKind::And  ? Code::LOGICAL_AND
                  : kind == BinaryKind::Or ? Code::LOGICAL_OR
                                           : Code::NOT_EQUAL,
                  e.read(0), e.read(1));
}

Value combine(Exporter &e, BinaryKind kind, Fused fused) {
  const Value lhs = e.readWide(0), rhs = e.readWide(1);
  const rt::Tensor format = e.isQuantized() ? e.result() : e[lhs];
  auto apply = [&](Code code) {
    return e.elementwise(code, {lhs, rhs}, format, fused);
  };
  switch (kind) {
  case BinaryKind::Add:
    return apply(Code::ADD);
  case BinaryKind::Sub:
    return apply(Code::SUB);
  case BinaryKind::Mul:
    return apply(Code::MUL);
  case BinaryKind::Div:
  case BinaryKind::Pow:
    return format.type == rt::ElementType::I64
               ? e.refuse("in i64")
               : apply(kind == BinaryKind::Div ? Code::DIV : Code::POW);
  case BinaryKind::Mod:
    return apply(Code::FLOOR_MOD);
  case BinaryKind::Fmod: {
    const Value dividend = magnitude(e, lhs);
    const Value rest = e.binary(Code::FLOOR_MOD, dividend, magnitude(e, rhs));
    return e.binary(Code::MUL, rest, sign(e, lhs));
  }
  case BinaryKind::Min:
  case BinaryKind::Max:
    return e.elementwise(
        kind == BinaryKind::Min ? Code::MINIMUM : Code::MAXIMUM,
        {e.convert(lhs, format), e.convert(rhs, format)}, format);
  case BinaryKind::Prelu: {
    // The op broadcasts only its slope.
    if ((e.isQuantized() || format.type == rt::ElementType::F32) &&
        e[lhs].shape == e.result().shape)
      return apply(Code::PRELU);
    const Value scaled = apply(Code::MUL);
    return e.select(e.compare(Code::LESS, lhs, e.scalar(0, lhs)), scaled, lhs);
  }
  case BinaryKind::And:
  case BinaryKind::Or:
  case BinaryKind::Xor:
    break;
  }
  return translateLogic(e, kind);
}

Value translate(Exporter &e, const op::Binary &op) {
  using enum BinaryKind;
  const Fused fused =
      e.layer().op.is(Add, Sub, Mul, Div) ? findFused(e) : Fused::NONE;
  return activate(e, e.narrow(combine(e, op.kind, fused)), fused);
}

Value translate(Exporter &e, const op::Compare &op) {
  // In the order of CompareKind.
  constexpr std::array codes = {Code::EQUAL, Code::NOT_EQUAL, Code::LESS,
                                Code::LESS_EQUAL};
  const Value lhs = e.readWide(0);
  return e.compare(codes[static_cast<size_t>(op.kind)], lhs, e.readWide(1));
}

Value translate(Exporter &e, const op::Select &) {
  const Value condition = e.read(0), lhs = e.read(1);
  return e.select(condition, lhs, e.read(2));
}

Value translate(Exporter &e, const op::Cast &op) {
  using enum rt::ElementType;
  const Value x = e.read(0);
  if (!rt::isReal(e[x].type) || rt::isReal(op.to) || op.to == Bool ||
      rt::isShortFloat(op.to))
    return e.cast(x, op.to);
  if (e[x].type == F64)
    return e.refuse("from f64 to integers");
  // CAST is undefined for a float that its type cannot hold.
  const int bits = static_cast<int>(8 * rt::elementSize(op.to)) - (op.to != U8);
  const float end = std::ldexp(1.0F, bits);
  const Value number =
      e.select(e.compare(Code::EQUAL, x, x), x, e.scalar(0, x));
  const Value whole = e.cast(
      clamp(e, number, op.to == U8 ? 0 : -end, std::nextafter(end, 0.0F)),
      op.to);
  if (bits <= std::numeric_limits<float>::digits)
    return whole;
  const Value isBeyond = e.compare(Code::GREATER_EQUAL, x, e.scalar(end, x));
  return e.select(isBeyond, e.scalar(end, whole), whole);
}

Value translate(Exporter &e,
                const rt::OneOf<op::Dequantize, op::Requantize> auto &) {
  return e.convert(e.read(0), e.result());
}

/// A softmax between two conversions is one integer op in the target.
Value translate(Exporter &e, const op::Quantize &) {
  const rt::Tensor result = e.result();
  const rt::Layer *softmax =
      tuning::writerOf(e.plan, e.flow, e.layer().inputs[0]);
  const rt::Layer *before =
      softmax && softmax->op.is(OpKind::Softmax)
          ? tuning::writerOf(e.plan, e.flow, softmax->inputs[0])
          : nullptr;
  if (before && before->op.is(OpKind::Dequantize) &&
      e.hasFixedParameters(softmax->op, result))
    if (const Value scores = e.valueOf(before->inputs[0]);
        e[scores].type == result.type)
      return e.add(Code::SOFTMAX, {scores}, result,
                   {schema::CreateSoftmaxOptions, 1});
  return e.convert(e.read(0), result);
}

} // namespace

Fused findFused(const Exporter &e) {
  const auto [kind, ends] = e.layer().op.activation();
  if (kind != ActivationKind::Clamp)
    return Fused::NONE;
  return ends == std::array{0.0F, INFINITY} ? Fused::RELU
         : ends == std::array{0.0F, 6.0F}   ? Fused::RELU6
         : ends == std::array{-1.0F, 1.0F}  ? Fused::RELU_N1_TO_1
                                            : Fused::NONE;
}

Value activate(Exporter &e, Value value, Fused fused) {
  if (fused != Fused::NONE)
    return value;
  const auto [kind, args] = e.layer().op.activation();
  auto apply = [&](Code code, Options options = {}) {
    return e.add(code, {value}, e.result(), std::move(options));
  };
  switch (kind) {
  case ActivationKind::None:
    break;
  case ActivationKind::Clamp:
    // It changes the scale too.
    if (findFused(e) == Fused::RELU && e.layer().op.is(OpKind::Unary))
      return apply(Code::RELU);
    return clamp(e, e.convert(value, e.result()), args[0], args[1]);
  case ActivationKind::HardSwish:
    return apply(Code::HARD_SWISH);
  case ActivationKind::HardSigmoid:
    return clamp(e,
                 e.withScalar(Code::ADD,
                              e.withScalar(Code::MUL, value, args[0]), args[1]),
                 0, 1);
  case ActivationKind::LeakyRelu:
    return apply(Code::LEAKY_RELU, {schema::CreateLeakyReluOptions, args[0]});
  case ActivationKind::Sigmoid:
    return apply(Code::LOGISTIC);
  case ActivationKind::Tanh:
    return apply(Code::TANH);
  case ActivationKind::Silu:
    return e.binary(Code::MUL, value, apply(Code::LOGISTIC));
  case ActivationKind::Gelu:
  case ActivationKind::GeluTanh:
    return apply(Code::GELU,
                 {schema::CreateGeluOptions, kind == ActivationKind::GeluTanh});
  }
  return e.convert(value, e.result());
}

Value translateElementwise(Exporter &e) {
  return e.layer().op.visitIn<OpFamily::Elementwise, Value>(
      [&](const auto &op) { return translate(e, op); });
}

} // namespace tune::tflite
