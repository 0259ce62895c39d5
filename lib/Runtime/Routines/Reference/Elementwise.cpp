//===- Elementwise.cpp - Ops that go element by element, in plain loops ---===//

#include "Routines/Reference/Reference.h"
#include "tune/Runtime/ShortFloat.h"

#include <algorithm>
#include <cmath>

namespace tune::rt::reference {
namespace {

/// An operand that is read by the result's index.
struct Broadcast : Reader {
  Broadcast(const Site &site, size_t operand)
      : Reader(site, operand), result(site.result().shape),
        isWhole(shape == result), isSingle(elementCount(shape) == 1) {}

  int64_t source(int64_t index) const {
    return isWhole    ? index
           : isSingle ? 0
                      : indexOf(positionOf(index, result), shape);
  }
  double real(const Workspace &space, int64_t index) const {
    return (*this)(space, source(index));
  }
  int64_t whole(const Workspace &space, int64_t index) const {
    return integer(space, source(index));
  }

  Shape result;
  bool isWhole, isSingle;
};

/// Also dequantize and requantize.
Procedure make(const Site &site,
               const OneOf<op::Unary, op::Dequantize, op::Requantize> auto &) {
  return forEachElement(
      site, [input = Reader(site, 0), multiplier = multiplierOf(site, 0)](
                const Workspace &space, int64_t index) {
        return input(space, index) * multiplier;
      });
}

Procedure make(const Site &site, const op::Quantize &) {
  return forEachElement(site, [input = Reader(site, 0),
                               scale = site.result().quantization.scale()](
                                  const Workspace &space, int64_t index) {
    return static_cast<float>(input(space, index)) / scale;
  });
}

double compute(MathKind kind, double x) {
  using Function = double (*)(double);
  // In the order of MathKind.
  static constexpr Function functions[] = {
      [](double x) { return std::abs(x); },
      [](double x) { return -x; },
      [](double x) { return x > 0   ? 1
                            : x < 0 ? -1
                                    : x; },
      [](double x) { return std::exp(x); },
      [](double x) { return std::log(x); },
      [](double x) { return std::sqrt(x); },
      [](double x) { return std::erf(x); },
      [](double x) { return std::floor(x); },
      [](double x) { return std::ceil(x); },
      [](double x) { return std::nearbyint(x); },
      [](double x) { return std::sin(x); },
      [](double x) { return std::cos(x); },
      [](double x) { return std::tan(x); },
      [](double x) { return std::asin(x); },
      [](double x) { return std::acos(x); },
      [](double x) { return std::atan(x); },
      [](double x) { return std::sinh(x); },
      [](double x) { return std::cosh(x); },
      [](double x) { return std::asinh(x); },
      [](double x) { return std::acosh(x); },
      [](double x) { return std::atanh(x); },
      [](double x) {
        return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
      }};
  static_assert(std::size(functions) ==
                static_cast<size_t>(MathKind::Softplus) + 1);
  return functions[static_cast<size_t>(kind)](x);
}

Procedure make(const Site &site, const op::Math &op) {
  MathKind kind = op.kind;
  Reader input(site, 0);
  if (!isIntegral(site))
    return forEachElement(site, [=](const Workspace &space, int64_t index) {
      return compute(kind, input(space, index));
    });
  return forEachElement(
      site, [=](const Workspace &space, int64_t index) -> int64_t {
        int64_t x = input.integer(space, index);
        if (kind == MathKind::Sign)
          return std::clamp<int64_t>(x, -1, 1);
        return kind == MathKind::Neg || x < 0 ? -static_cast<uint64_t>(x) : x;
      });
}

int64_t power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1)
    return 0;
  uint64_t result = 1, factor = base;
  for (uint64_t rest = exponent; rest != 0; rest /= 2, factor *= factor)
    result *= rest % 2 ? factor : 1;
  return result;
}

/// Gives a remainder the divisor's sign.
template <typename T>
T floored(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0)
             ? remainder + divisor
             : remainder;
}

int64_t compute(const Workspace &space, BinaryKind kind, int64_t a, int64_t b) {
  uint64_t wrapping = a;
  switch (kind) {
  case BinaryKind::Add:
    return wrapping + b;
  case BinaryKind::Sub:
    return wrapping - b;
  case BinaryKind::Mul:
    return wrapping * b;
  case BinaryKind::Min:
    return std::min(a, b);
  case BinaryKind::Max:
    return std::max(a, b);
  case BinaryKind::Pow:
    return power(a, b);
  case BinaryKind::Prelu:
    return a < 0 ? wrapping * b : a;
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
  if (b == 0) {
    space.fail("an integer is divided by 0");
    return 0;
  }
  // The lowest integer over -1 would trap.
  if (kind == BinaryKind::Div)
    return b == -1 ? -wrapping : a / b;
  int64_t remainder = b == -1 ? 0 : a % b;
  return kind == BinaryKind::Mod ? floored(remainder, b) : remainder;
}

template <typename T>
Procedure realBinary(const Site &site, BinaryKind kind) {
  Broadcast lhs(site, 0), rhs(site, 1);
  float lhsMultiplier = multiplierOf(site, 0);
  float rhsMultiplier = multiplierOf(site, 1);
  float productMultiplier = multiplierFor(
      stepOf(site.operand(0)) * stepOf(site.operand(1)), site.result());
  return forEachElement(site, [=](const Workspace &space, int64_t index) {
    auto a = static_cast<T>(lhs.real(space, index));
    auto b = static_cast<T>(rhs.real(space, index));
    T x = a * lhsMultiplier, y = b * rhsMultiplier;
    switch (kind) {
    case BinaryKind::Add:
      return x + y;
    case BinaryKind::Sub:
      return x - y;
    case BinaryKind::Mul:
      return a * b * productMultiplier;
    case BinaryKind::Div:
      return a / b;
    case BinaryKind::Min:
      return x < y || std::isnan(x) ? x : y;
    case BinaryKind::Max:
      return x > y || std::isnan(x) ? x : y;
    case BinaryKind::Pow:
      return std::pow(a, b);
    case BinaryKind::Mod:
      return floored(std::fmod(a, b), b);
    case BinaryKind::Fmod:
      return std::fmod(a, b);
    case BinaryKind::Prelu:
    case BinaryKind::And:
    case BinaryKind::Or:
    case BinaryKind::Xor:
      break;
    }
    return a < 0 ? a * b * productMultiplier : x;
  });
}

Procedure make(const Site &site, const op::Binary &op) {
  BinaryKind kind = op.kind;
  Broadcast lhs(site, 0), rhs(site, 1);
  if (isIntegral(site))
    return forEachElement(site, [=](const Workspace &space, int64_t index) {
      return compute(space, kind, lhs.whole(space, index),
                     rhs.whole(space, index));
    });
  return lhs.isDouble() ? realBinary<double>(site, kind)
                        : realBinary<float>(site, kind);
}

template <typename T>
bool holds(CompareKind kind, T a, T b) {
  if (kind == CompareKind::Equal || kind == CompareKind::NotEqual)
    return (a == b) == (kind == CompareKind::Equal);
  return kind == CompareKind::Less ? a < b : a <= b;
}

Procedure make(const Site &site, const op::Compare &op) {
  CompareKind kind = op.kind;
  Broadcast lhs(site, 0), rhs(site, 1);
  return forEachElement(site, [=](const Workspace &space, int64_t index) {
    return lhs.isFloat()
               ? holds(kind, lhs.real(space, index), rhs.real(space, index))
               : holds(kind, lhs.whole(space, index), rhs.whole(space, index));
  });
}

Procedure make(const Site &site, const op::Select &) {
  Broadcast condition(site, 0), lhs(site, 1), rhs(site, 2);
  return forEachElement(site, [=](const Workspace &space, int64_t index) {
    const Broadcast &chosen = condition.whole(space, index) ? lhs : rhs;
    return chosen.address(space, chosen.source(index));
  });
}

Procedure castShortFloats(const Site &site) {
  return {[from = site.operand(0).type, to = site.result().type,
           input = site.layer().inputs[0], output = site.layer().outputs[0],
           count = static_cast<size_t>(site.result().size())](
              const Workspace &space) {
    if (isShortFloat(from))
      widenFloats(from, {space.tensor<const uint16_t>(input), count},
                  space.tensor<float>(output));
    else
      narrowFloats(to, {space.tensor<const float>(input), count},
                   space.tensor<uint16_t>(output));
  }};
}

Procedure make(const Site &site, const op::Cast &) {
  Reader input(site, 0);
  ElementType to = site.result().type;
  if (isShortFloat(site.operand(0).type) || isShortFloat(to))
    return castShortFloats(site);
  if (to == ElementType::F64)
    return forEachElement(site, input);
  if (to == ElementType::F32)
    return forEachElement(site, [=](const Workspace &space, int64_t index) {
      return input.isFloat() ? static_cast<float>(input(space, index))
                             : static_cast<float>(input.integer(space, index));
    });
  return forEachElement(site, [=](const Workspace &space, int64_t index) {
    return input.isFloat() ? truncateTo(to, input(space, index))
                           : input.integer(space, index);
  });
}

} // namespace

Procedure makeElementwise(const Site &site) {
  return site.layer().op.visitIn<OpFamily::Elementwise, Procedure>(
      [&](const auto &op) { return make(site, op); });
}

} // namespace tune::rt::reference
