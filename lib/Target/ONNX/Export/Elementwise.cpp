//===- Elementwise.cpp - Ops that go element by element -------------------===//

#include "Exporter.h"

#include "tune/Quant/Source.h"
#include "tune/Runtime/ShortFloat.h"

#include <cctype>
#include <cmath>
#include <numbers>

namespace tune::exporter {
namespace {

using rt::ElementType;

/// "sqrt" is ONNX's "Sqrt".
std::string capitalize(std::string kind) {
  kind[0] = static_cast<char>(std::toupper(kind[0]));
  return kind;
}

ValueId clip(OnnxGraph &out, ValueId value, double low, double high) {
  if (low == 0 && high == INFINITY)
    return out.add("Relu", {value});
  return out.add("Clip", {value, out.scalar(low), out.scalar(high)});
}

/// Whether quantizing to `tensor` saturates at least as tightly.
bool isImplied(float low, float high, const rt::Tensor &tensor) {
  const rt::Quantization &parameters = tensor.quantization;
  if (parameters.empty())
    return false;
  auto steps = [&](float real) {
    return std::nearbyint(real / parameters.scale());
  };
  auto [least, most] =
      quantization::representableRange(parameters, tensor.type);
  return steps(low) <= steps(least) && steps(high) >= steps(most);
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

Placed unary(Exporter &e) {
  Permutation layout = e.layoutOf(0);
  return {activate(e, e.read(0, layout)), layout};
}

Placed math(Exporter &e) {
  Permutation layout = e.layoutOf(0);
  return {e.narrow(e.out.add(capitalize(e.kind()), {e.readWide(0, layout)})),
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

ValueId combine(Exporter &e, ValueId lhs, ValueId rhs) {
  std::string kind = e.kind();
  ElementType type = e.operand(0).type;
  bool isReal = rt::isReal(type) || !e.operand(0).quantization.empty();
  if (kind == "mod" && isReal)
    return flooredRemainder(e, lhs, rhs);
  if (kind == "fmod")
    return e.out.add("Mod", {lhs, rhs}, {{"fmod", int64_t{1}}});
  if (kind != "prelu")
    return e.out.add(capitalize(kind), {lhs, rhs});
  // PRelu broadcasts only its slope.
  if (isReal && e.operand(0).shape == e.result().shape)
    return e.out.add("PRelu", {lhs, rhs});
  return e.out.add("Where",
                   {isNegative(e, lhs), e.out.add("Mul", {lhs, rhs}), lhs});
}

Placed binary(Exporter &e) {
  Permutation layout = e.commonLayout();
  ValueId lhs = e.readWide(0, layout);
  ValueId value = e.narrow(combine(e, lhs, e.readWide(1, layout)));
  if (activationCommutesWithRounding(e)) {
    e.out.suggestName(value, e.layer().name);
    value = e.round(value, e.result());
  }
  return {activate(e, value), layout};
}

Placed compare(Exporter &e) {
  Permutation layout = e.commonLayout();
  std::string kind = e.kind();
  const char *op = kind == "less"         ? "Less"
                   : kind == "less_equal" ? "LessOrEqual"
                                          : "Equal";
  ValueId value = e.out.add(op, {e.readWide(0, layout), e.readWide(1, layout)});
  return {kind == "not_equal" ? e.out.add("Not", {value}) : value, layout};
}

Placed select(Exporter &e) {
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

Placed cast(Exporter &e) {
  Permutation layout = e.layoutOf(0);
  ValueId value = e.read(0, layout);
  ElementType to = e.result().type;
  if (rt::isReal(e.operand(0).type) && !rt::isReal(to) &&
      to != ElementType::Bool && !rt::isShortFloat(to))
    return {saturate(e.out, value, to), layout};
  return {e.out.cast(value, to), layout};
}

Placed quantize(Exporter &e) {
  Permutation layout = e.layoutOf(0);
  return {e.read(0, layout), layout};
}

/// The Clip changes no value. Without it, ONNX Runtime takes a float layer
/// between DequantizeLinear and QuantizeLinear for int8, and rounds its
/// weights.
Placed dequantize(Exporter &e) {
  Permutation layout = e.layoutOf(0);
  quantization::Interval range = quantization::representableRange(
      e.operand(0).quantization, e.operand(0).type);
  return {clip(e.out, e.read(0, layout), range.min, range.max), layout};
}

} // namespace

bool activationCommutesWithRounding(const Exporter &e) {
  auto name = e.attribute<std::string>("activation", "none");
  return name == "none" || name == "clamp";
}

ValueId activate(Exporter &e, ValueId value) {
  auto name = e.attribute<std::string>("activation", "none");
  auto arguments = e.attribute<std::vector<float>>("activation_args");
  if (name == "none")
    return value;
  if (name == "clamp")
    return isImplied(arguments[0], arguments[1], e.result())
               ? value
               : clip(e.out, value, arguments[0], arguments[1]);
  if (name == "hard_swish")
    return e.out.add("HardSwish", {value});
  if (name == "hard_sigmoid")
    return e.out.add("HardSigmoid", {value},
                     {{"alpha", arguments[0]}, {"beta", arguments[1]}});
  if (name == "leaky_relu")
    return e.out.add("LeakyRelu", {value}, {{"alpha", arguments[0]}});
  if (name == "silu")
    return e.out.add("Mul", {value, e.out.add("Sigmoid", {value})});
  if (name == "gelu" || name == "gelu_tanh")
    return gelu(e.out, value, name == "gelu_tanh");
  return e.out.add(capitalize(name), {value});
}

void addElementwiseOps(Translators &translators) {
  translators.insert({{"unary", unary},
                      {"math", math},
                      {"binary", binary},
                      {"compare", compare},
                      {"select", select},
                      {"cast", cast},
                      {"quantize", quantize},
                      {"dequantize", dequantize},
                      {"requantize", quantize}});
}

} // namespace tune::exporter
