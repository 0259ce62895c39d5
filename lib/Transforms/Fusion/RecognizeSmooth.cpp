//===- RecognizeSmooth.cpp - Spelled-out GELU and SiLU --------------------===//
//
// Each is x times a gate that depends on x alone.
//
//===----------------------------------------------------------------------===//

#include "Algebra.h"
#include "Patterns.h"
#include "Replacement.h"

#include <numbers>

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

namespace {

/// Admits GELU's constants as float16 holds them, which moves no result by more
/// than 1e-4.
constexpr double geluTolerance = 3e-4;

/// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

std::optional<Cubic> multiply(const Cubic &a, const Cubic &b) {
  Cubic product{};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (i + j < product.size())
        product[i + j] += a[i] * b[j];
      else if (a[i] * b[j] != 0)
        return std::nullopt;
    }
  }
  return product;
}

std::optional<Cubic> matchCubic(Value value, Value x, int depth = 0) {
  if (value == x)
    return Cubic{0, 1, 0, 0};
  // Also ends the descent at a tensor that is no arithmetic, which expands to
  // itself.
  if (depth == 4)
    return std::nullopt;
  Cubic sum{};
  for (const Product &term : expandSum(value)) {
    std::optional<Cubic> product = Cubic{term.scale, 0, 0, 0};
    for (auto [base, power] : term.factors) {
      std::optional<Cubic> factor = matchCubic(base, x, depth + 1);
      if (!factor || (power != 1 && power != 2 && power != 3))
        return std::nullopt;
      for (int i = 0; product && i < power; ++i)
        product = multiply(*product, *factor);
    }
    if (!product)
      return std::nullopt;
    llvm::transform(llvm::zip(sum, *product), sum.begin(), [](auto pair) {
      return std::get<0>(pair) + std::get<1>(pair);
    });
  }
  return sum;
}

/// Whether `value` is linear * x + cubic * x^3.
bool isOddCubic(Value value, Value x, double linear, double cubic = 0) {
  std::optional<Cubic> found = matchCubic(value, x);
  return found && (*found)[0] == 0 && (*found)[2] == 0 &&
         isNear((*found)[1], linear, geluTolerance) &&
         isNear((*found)[3], cubic, geluTolerance);
}

Value getActivationInput(Value value, ActivationKind activation) {
  auto op = getAbsorbable<UnaryOp>(value);
  return op && op.getActivation() == activation ? op.getInput() : Value();
}

/// The activation that scale * x * gate is, if any.
ActivationKind findActivation(double scale, Value x, Factor gate) {
  using enum ActivationKind;
  Line line = traceLine(gate.base);
  if (!line.input.hasOneUse())
    return None;
  if (gate.power == -1) {
    MathOp exp = getMath(line.input, MathKind::Exp);
    return exp && isNear(line.scale, scale) && isNear(line.shift, scale) &&
                   isOddCubic(exp.getInput(), x, -1)
               ? Silu
               : None;
  }
  if (gate.power != 1)
    return None;
  double height = scale * line.scale, offset = scale * line.shift;
  if (offset == 0 && isNear(height, 1) &&
      getActivationInput(line.input, ActivationKind::Sigmoid) == x)
    return Silu;

  // erf and tanh are odd, so erfc(-u), which is 1 - erf(-u), is 1 + erf(u).
  double sign = height < 0 ? -1 : 1;
  if (!isNear(offset, 0.5) || !isNear(sign * height, 0.5))
    return None;
  if (MathOp erf = getMath(line.input, MathKind::Erf))
    return isOddCubic(erf.getInput(), x, sign / std::numbers::sqrt2) ? Gelu
                                                                     : None;
  double linear = sign * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  Value inner = getActivationInput(line.input, ActivationKind::Tanh);
  return inner && isOddCubic(inner, x, linear, 0.044715 * linear) ? GeluTanh
                                                                  : None;
}

struct RecognizeSelfGate : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    Product product = expandProduct(op);
    if (product.factors.size() != 2)
      return failure();
    for (unsigned side : {0, 1}) {
      auto [x, power] = product.factors[side];
      if (power != 1 || x.getType() != op.getType())
        continue;
      if (Activation activation{
              findActivation(product.scale, x, product.factors[1 - side])})
        return replaceByLayer(rewriter, op, op::Unary{activation}, x);
    }
    return failure();
  }
};

} // namespace

void fusion::addSmoothPatterns(RewritePatternSet &patterns) {
  patterns.add<RecognizeSelfGate>(patterns.getContext());
}
