//===- Elementwise.cpp - Ops that go element by element -------------------===//

#include "Exporter.h"

#include "tune/Quant/Source.h"
#include "tune/Runtime/ShortFloat.h"

#include <cmath>
#include <numbers>

namespace tune::exporter {
namespace {

using rt::ElementType;

ValueId clip(OnnxGraph &out, ValueId value, double low, double high) {
  if (low == 0 && high == INFINITY)
    return out.add("Relu", {value});
  return out.add("Clip", {value, out.scalar(low), out.scalar(high)});
}

/// Spelled out in the order that runtimes recognise.
ValueId gelu(OnnxGraph &out, ValueId x, bool byTanh) {
  auto with = [&](const char *op, ValueId lhs, double rhs) {
    return out.add(op, {lhs, out.scalar(rhs)});
  };
  ValueId curve = 0;
  if (byTanh) {
    ValueId cubic =
        out.add("Add", {x, with("Mul", with("Pow", x, 3), 0.044715)});
    curve =
        out.add("Tanh", {with("Mul", cubic, std::sqrt(2 / std::numbers::pi))});
  } else {
    curve = out.add("Erf", {with("Div", x, std::numbers::sqrt2)});
  }
  return with("Mul", out.add("Mul", {x, with("Add", curve, 1)}), 0.5);
}

Placed translate(Exporter &e, const op::Unary &) {
  Permutation layout = e.layoutOf(0);
  return {activate(e, e.read(0, layout)), layout};
}

Placed translate(Exporter &e, const op::Math &op) {
  Permutation layout = e.layoutOf(0);
  return {e.narrow(e.out.add(capitalize(toString(op.kind)),
                             {e.readWide(0, layout)})),
          layout};
}

ValueId isNegative(Exporter &e, ValueId value) {
  ElementType type = e.operand(0).type;
  bool isReal = rt::isReal(type) || !e.operand(0).quantization.empty();
  ValueId zero =
      isReal ? e.out.scalar(0)
             : e.out.integers(
                   type == ElementType::I64 ? type : ElementType::I32, {}, {0});
  return e.out.add("Less", {value, zero});
}

/// ONNX has the remainder with the divisor's sign for integers alone.
ValueId flooredRemainder(Exporter &e, ValueId lhs, ValueId rhs) {
  ValueId rest = e.out.add("Mod", {lhs, rhs}, {{"fmod", int64_t{1}}});
  ValueId signs =
      e.out.add("Mul", {e.out.add("Sign", {rest}), e.out.add("Sign", {rhs})});
  return e.out.add("Where",
                   {isNegative(e, signs), e.out.add("Add", {rest, rhs}), rest});
}

ValueId combine(Exporter &e, BinaryKind kind, ValueId lhs, ValueId rhs) {
  ElementType type = e.operand(0).type;
  bool isReal = rt::isReal(type) || !e.operand(0).quantization.empty();
  if (kind == BinaryKind::Mod && isReal)
    return flooredRemainder(e, lhs, rhs);
  if (kind == BinaryKind::Fmod)
    return e.out.add("Mod", {lhs, rhs}, {{"fmod", int64_t{1}}});
  if (kind == BinaryKind::And || kind == BinaryKind::Or ||
      kind == BinaryKind::Xor)
    return e.out.add("Bitwise" + capitalize(toString(kind)), {lhs, rhs});
  if (kind != BinaryKind::Prelu)
    return e.out.add(capitalize(toString(kind)), {lhs, rhs});
  // PRelu broadcasts only its slope.
  if (isReal && e.operand(0).shape == e.result().shape)
    return e.out.add("PRelu", {lhs, rhs});
  return e.out.add("Where",
                   {isNegative(e, lhs), e.out.add("Mul", {lhs, rhs}), lhs});
}

Placed translate(Exporter &e, const op::Binary &op) {
  Permutation layout = e.commonLayout();
  ValueId lhs = e.readWide(0, layout);
  ValueId value = e.narrow(combine(e, op.kind, lhs, e.readWide(1, layout)));
  if (activationCommutesWithRounding(e)) {
    e.out.suggestName(value, e.layer().name);
    value = e.round(value, e.result());
  }
  return {activate(e, value), layout};
}

Placed translate(Exporter &e, const op::Compare &op) {
  Permutation layout = e.commonLayout();
  const char *name = op.kind == CompareKind::Less        ? "Less"
                     : op.kind == CompareKind::LessEqual ? "LessOrEqual"
                                                         : "Equal";
  ValueId value =
      e.out.add(name, {e.readWide(0, layout), e.readWide(1, layout)});
  return {op.kind == CompareKind::NotEqual ? e.out.add("Not", {value}) : value,
          layout};
}

Placed translate(Exporter &e, const op::Select &) {
  Permutation layout = e.commonLayout();
  ValueId value = e.out.add("Where", {e.read(0, layout), e.readWide(1, layout),
                                      e.readWide(2, layout)});
  return {e.narrow(value), layout};
}

/// ONNX's Cast is undefined for a float that its type cannot hold.
ValueId saturate(OnnxGraph &out, ValueId value, ElementType type) {
  size_t size = rt::elementSize(type);
  int64_t highest =
      type == ElementType::U8 ? 255 : INT64_MAX >> (64 - 8 * size);
  auto low = static_cast<double>(type == ElementType::U8 ? 0 : -highest - 1);
  auto high = static_cast<double>(highest);
  if (size < (out.usesDoubles ? sizeof(double) : sizeof(float)))
    return out.cast(clip(out, value, low, high), type);
  // No float equals the highest integer, and `high` rounds to one more.
  double most = out.usesDoubles
                    ? std::nextafter(high, 0.0)
                    : std::nextafter(static_cast<float>(high), 0.0F);
  ValueId below = out.cast(clip(out, value, low, most), type);
  return out.add("Where", {out.add("Less", {value, out.scalar(high)}), below,
                           out.integers(type, {}, {highest})});
}

Placed translate(Exporter &e, const op::Cast &) {
  Permutation layout = e.layoutOf(0);
  ValueId value = e.read(0, layout);
  ElementType to = e.result().type;
  if (rt::isReal(e.operand(0).type) && !rt::isReal(to) &&
      to != ElementType::Bool && !rt::isShortFloat(to))
    return {saturate(e.out, value, to), layout};
  return {e.out.cast(value, to), layout};
}

Placed translate(Exporter &e,
                 const rt::OneOf<op::Quantize, op::Requantize> auto &) {
  Permutation layout = e.layoutOf(0);
  return {e.read(0, layout), layout};
}

/// The Clip changes no value. Without it, ONNX Runtime takes a float layer
/// between DequantizeLinear and QuantizeLinear for int8, and rounds its
/// weights.
Placed translate(Exporter &e, const op::Dequantize &) {
  Permutation layout = e.layoutOf(0);
  quantization::Interval range = quantization::representableRange(
      e.operand(0).quantization, e.operand(0).type);
  return {clip(e.out, e.read(0, layout), range.min, range.max), layout};
}

} // namespace

bool activationCommutesWithRounding(const Exporter &e) {
  return e.layer().op.is(ActivationKind::None, ActivationKind::Clamp) &&
         e.layer().op.outputFactors().empty();
}

ValueId activate(Exporter &e, ValueId value) {
  const auto [kind, args] = e.layer().op.activation();
  switch (kind) {
  case ActivationKind::None:
    return value;
  case ActivationKind::Clamp:
    return activationCommutesWithRounding(e) &&
                   quantization::impliesClamp(e.result(), {args[0], args[1]})
               ? value
               : clip(e.out, value, args[0], args[1]);
  case ActivationKind::HardSwish:
    return e.out.add("HardSwish", {value});
  case ActivationKind::HardSigmoid:
    return e.out.add("HardSigmoid", {value},
                     {{"alpha", args[0]}, {"beta", args[1]}});
  case ActivationKind::LeakyRelu:
    return e.out.add("LeakyRelu", {value}, {{"alpha", args[0]}});
  case ActivationKind::Silu:
    return e.out.add("Mul", {value, e.out.add("Sigmoid", {value})});
  case ActivationKind::Gelu:
  case ActivationKind::GeluTanh:
    return gelu(e.out, value, kind == ActivationKind::GeluTanh);
  case ActivationKind::Sigmoid:
  case ActivationKind::Tanh:
    break;
  }
  return e.out.add(capitalize(toString(kind)), {value});
}

Placed translateElementwise(Exporter &e) {
  return e.layer().op.visitIn<OpFamily::Elementwise, Placed>(
      [&](const auto &op) { return translate(e, op); });
}

} // namespace tune::exporter
