//===- Elementwise.cpp - Ops that go element by element -------------------===//

#include "Layer.h"

#include "tune/Runtime/Geometry.h"
#include "tune/Runtime/Rounding.h"

namespace tune::lowering {
namespace {

Scalar
compute(const Layer &layer,
        const rt::OneOf<op::Unary, op::Dequantize, op::Requantize> auto &,
        Elements x) {
  return layer.finish(times(layer.real(0, x[0]), layer.multiplier(0)));
}

Scalar compute(const Layer &layer, const op::Quantize &, Elements x) {
  return layer.finish(x[0] / layer.result().quantization.scale());
}

Scalar floatMath(MathKind kind, Scalar x) {
  switch (kind) {
  case MathKind::Abs:
    return call("math.absf", {x});
  case MathKind::Neg:
    return -x;
  case MathKind::Sign: {
    Scalar unlessPositive = choose(less(x, 0), -1, x);
    return choose(less(0, x), 1, unlessPositive);
  }
  case MathKind::Round:
    return call("math.roundeven", {x});
  case MathKind::Softplus: {
    Scalar bend =
        call("math.log1p", {call("math.exp", {-call("math.absf", {x})})});
    return max(x, 0) + bend;
  }
  default:
    return call(concat("math.", toString(kind)), {x});
  }
}

Scalar compute(const Layer &layer, const op::Math &op, Elements x) {
  MathKind kind = op.kind;
  if (!layer.isIntegral())
    return floatMath(kind, x[0]);
  Scalar value = layer.steps(0, x[0]);
  return layer.wrap(kind == MathKind::Sign  ? clamp(value, -1, 1)
                    : kind == MathKind::Neg ? -value
                                            : max(value, -value));
}

/// Gives a remainder the divisor's sign.
Scalar floored(Scalar remainder, Scalar divisor) {
  Scalar isNegative = less(remainder, 0);
  Scalar opposes = isNegative ^ less(divisor, 0);
  Scalar moves = opposes & differ(remainder, 0);
  return choose(moves, remainder + divisor, remainder);
}

Scalar integerPower(Scalar base, Scalar exponent) {
  // Below 0, only the powers of 1 and -1 are whole, and they repeat.
  Scalar isNegative = less(exponent, 0);
  Scalar power =
      call("math.ipowi", {base, choose(isNegative, exponent & 1, exponent)});
  Scalar vanishes = isNegative & differ(max(base, -base), 1);
  return choose(vanishes, 0, power);
}

Scalar integerBinary(const Layer &layer, BinaryKind kind, Scalar a, Scalar b) {
  switch (kind) {
  case BinaryKind::Add:
    return a + b;
  case BinaryKind::Sub:
    return a - b;
  case BinaryKind::Mul:
    return a * b;
  case BinaryKind::Min:
    return min(a, b);
  case BinaryKind::Max:
    return max(a, b);
  case BinaryKind::Pow:
    return integerPower(a, b);
  case BinaryKind::Prelu:
    return a * choose(less(a, 0), b, 1);
  case BinaryKind::And:
    return a & b;
  case BinaryKind::Or:
    return a | b;
  case BinaryKind::Xor:
    return a ^ b;
  case BinaryKind::Div:
  case BinaryKind::Mod:
  case BinaryKind::Fmod:
    break;
  }
  layer.require(differ(b, 0), "an integer is divided by 0");
  // The lowest integer over -1 would trap.
  Scalar negates = equal(b, -1), divisor = choose(negates, 1, b);
  if (kind == BinaryKind::Div)
    return choose(negates, -a, a) / divisor;
  return kind == BinaryKind::Mod ? floored(a % divisor, b) : a % divisor;
}

Scalar realBinary(const Layer &layer, BinaryKind kind, Scalar a, Scalar b) {
  float productMultiplier = rt::multiplierFor(rt::stepOf(layer.operand(0)) *
                                                  rt::stepOf(layer.operand(1)),
                                              layer.result());
  switch (kind) {
  case BinaryKind::Mul:
    return times(a * b, productMultiplier);
  case BinaryKind::Div:
    return a / b;
  case BinaryKind::Pow:
    return call("math.powf", {a, b});
  case BinaryKind::Mod:
    return floored(a % b, b);
  case BinaryKind::Fmod:
    return a % b;
  case BinaryKind::Add:
  case BinaryKind::Sub:
  case BinaryKind::Min:
  case BinaryKind::Max:
  case BinaryKind::Prelu:
  case BinaryKind::And:
  case BinaryKind::Or:
  case BinaryKind::Xor:
    break;
  }
  Scalar x = times(a, layer.multiplier(0));
  if (kind == BinaryKind::Prelu) {
    Scalar isNegative = less(a, 0);
    return choose(isNegative, times(a * b, productMultiplier), x);
  }
  Scalar y = times(b, layer.multiplier(1));
  return kind == BinaryKind::Add   ? x + y
         : kind == BinaryKind::Sub ? x - y
         : kind == BinaryKind::Min ? min(x, y)
                                   : max(x, y);
}

Scalar compute(const Layer &layer, const op::Binary &op, Elements x) {
  BinaryKind kind = op.kind;
  if (layer.isIntegral()) {
    Scalar a = layer.steps(0, x[0]);
    return layer.wrap(integerBinary(layer, kind, a, layer.steps(1, x[1])));
  }
  Scalar a = layer.real(0, x[0]);
  return layer.finish(realBinary(layer, kind, a, layer.real(1, x[1])));
}

Scalar compute(const Layer &layer, const op::Compare &op, Elements x) {
  using Kind = CompareKind;
  Kind kind = op.kind;
  Scalar a = layer.steps(0, x[0]), b = layer.steps(1, x[1]);
  return kind == Kind::Equal      ? equal(a, b)
         : kind == Kind::NotEqual ? differ(a, b)
         : kind == Kind::Less     ? less(a, b)
                                  : lessOrEqual(a, b);
}

Scalar compute(const Layer &, const op::Select &, Elements x) {
  return choose(x[0], x[1], x[2]);
}

Scalar compute(const Layer &layer, const op::Cast &, Elements x) {
  auto isReal = [](Type type) {
    return type == Type::F32 || type == Type::F16 || type == Type::BF16;
  };
  Type to = layer.result().type;
  if (!isReal(x[0].type)) {
    Scalar value = layer.steps(0, x[0]);
    return to == Type::F32 ? convert(value, to) : layer.wrap(value);
  }
  if (isReal(to))
    return convert(x[0], to);
  if (to == Type::Bool)
    return differ(x[0], 0);
  // As f32, the greatest integer rounds up, if at all. `select` does not pass
  // on the poison of a conversion that it does not choose.
  int64_t least = rt::truncateTo(to, -INFINITY);
  int64_t most = rt::truncateTo(to, INFINITY);
  Scalar value = convert(x[0], Type::I64);
  value = choose(lessOrEqual(x[0], least), least, value);
  value = choose(lessOrEqual(most, x[0]), most, value);
  return layer.wrap(choose(differ(x[0], x[0]), 0, value));
}

} // namespace

Array lowerElementwise(const Layer &layer) {
  return layer.emitter.map(layer.operands, [&](Elements x) {
    return layer.layer().op.visitIn<OpFamily::Elementwise, Scalar>(
        [&](const auto &op) { return compute(layer, op, x); });
  });
}

} // namespace tune::lowering
