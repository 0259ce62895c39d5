//===- RecognizePiecewise.cpp - Spelled-out activations with corners ------===//
//
// Exporters write hard-sigmoid as clamp(x + 3, 0, 6) / 6 or as
// clamp(x / 6 + 0.5, 0, 1), and hard-swish as x times that, with the factors in
// any order. Tracking scale and shift through the ops covers all of these.
//
//===----------------------------------------------------------------------===//

#include "Algebra.h"
#include "Patterns.h"
#include "Replacement.h"

#include <cmath>

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

namespace {

/// height * hard_sigmoid(scale, shift) of `input`.
struct Gate : Line {
  double height = 1;
};

struct Clamp {
  Value input;
  float low, high;
};

std::optional<Clamp> matchClamp(Value value) {
  auto op = getUnrounded<UnaryOp>(value);
  if (!op || op.getActivation() != ActivationKind::Clamp)
    return std::nullopt;
  ArrayRef<float> args = *op.getActivationArgs();
  return Clamp{op.getInput(), args[0], args[1]};
}

/// `op` is a unary op, or a line with a fused clamp, as TFLite has it.
std::optional<Gate> matchGate(Operation *op) {
  if (!op || !isRewritable(op))
    return std::nullopt;
  const auto [activation, args] =
      cast<LayerOpInterface>(op).getOp().activation();
  if (isa<UnaryOp>(op) && activation == ActivationKind::HardSigmoid)
    return Gate{{op->getOperand(0), args[0], args[1]}};
  std::optional<Line> own = isa<UnaryOp>(op)
                                ? Line{op->getOperand(0)}
                                : matchLine(dyn_cast<BinaryOp>(op));
  if (!own || activation != ActivationKind::Clamp || args[0] != 0 ||
      !std::isnormal(args[1]) || isOpenAbove(args[1]))
    return std::nullopt;
  Line before = traceLine(own->input);
  Gate gate{{before.input, own->scale * before.scale / args[1],
             (own->scale * before.shift + own->shift) / args[1]},
            args[1]};
  // Without a shift it is a plain clamp, whose scale belongs in weights.
  if (gate.shift == 0 || !std::isfinite(static_cast<float>(gate.scale)) ||
      !std::isfinite(static_cast<float>(gate.shift)))
    return std::nullopt;
  return gate;
}

std::optional<Gate> matchPrivateGate(Value value) {
  return matchGate(getAbsorbable<LayerOpInterface>(value));
}

LogicalResult replaceByActivation(PatternRewriter &rewriter, Operation *last,
                                  Value input, ActivationKind activation,
                                  std::array<float, 2> args) {
  return replaceByLayer(rewriter, last, op::Unary{{activation, args}}, input);
}

LogicalResult replaceByHardSigmoid(PatternRewriter &rewriter, Operation *last,
                                   const Gate &gate) {
  return replaceByActivation(
      rewriter, last, gate.input, ActivationKind::HardSigmoid,
      {static_cast<float>(gate.scale), static_cast<float>(gate.shift)});
}

LogicalResult replaceByLeakyRelu(PatternRewriter &rewriter, Operation *last,
                                 Value input, double slope) {
  auto alpha = static_cast<float>(slope);
  if (!std::isfinite(alpha) || input.getType() != last->getResult(0).getType())
    return failure();
  return replaceByActivation(rewriter, last, input, ActivationKind::LeakyRelu,
                             {alpha});
}

/// The factor by which `value` is `input`.
std::optional<double> matchSlope(Value value, Value input) {
  Line line = traceLine(value, /*allowShift=*/false);
  return line.input == input ? std::optional(line.scale) : std::nullopt;
}

/// min or max with one number.
struct RecognizeClamp : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    if (!getBinary(op, BinaryKind::Min) && !getBinary(op, BinaryKind::Max))
      return failure();
    for (unsigned side : {0, 1}) {
      Value input = op.getOperand(side);
      std::optional<float> bound = getScalar(op.getOperand(1 - side));
      if (!bound || std::isnan(*bound) || input.getType() != op.getType())
        continue;
      std::array<float, 2> bounds = {-INFINITY, INFINITY};
      bounds[op.getKind() == BinaryKind::Min ? 1 : 0] = *bound;
      return replaceByActivation(rewriter, op, input, ActivationKind::Clamp,
                                 bounds);
    }
    return failure();
  }
};

struct MergeClamps : LayerPattern<UnaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(UnaryOp op,
                             PatternRewriter &rewriter) const override {
    std::optional<Clamp> outer = matchClamp(op);
    std::optional<Clamp> inner = matchClamp(op.getInput());
    if (!outer || !inner || !op.getInput().hasOneUse())
      return failure();
    return replaceByActivation(
        rewriter, op, inner->input, ActivationKind::Clamp,
        {std::clamp(inner->low, outer->low, outer->high),
         std::clamp(inner->high, outer->low, outer->high)});
  }
};

template <typename OpT>
struct RecognizeUnitGate : LayerPattern<OpT> {
  using LayerPattern<OpT>::LayerPattern;

  LogicalResult rewriteLayer(OpT op, PatternRewriter &rewriter) const override {
    std::optional<Gate> gate = op.getActivation() == ActivationKind::Clamp
                                   ? matchGate(op)
                                   : std::nullopt;
    if (!gate || gate->height != 1)
      return failure();
    return replaceByHardSigmoid(rewriter, op, *gate);
  }
};

struct RecognizeScaledGate : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    std::optional<Line> line = matchLine(op);
    if (!line || line->shift != 0 || hasActivation(op))
      return failure();
    std::optional<Gate> gate = matchPrivateGate(line->input);
    if (!gate || !isNear(gate->height * line->scale, 1))
      return failure();
    return replaceByHardSigmoid(rewriter, op, *gate);
  }
};

struct RecognizeHardSwish : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    Product product = expandProduct(op);
    for (const Factor &factor : product.factors) {
      std::optional<Gate> gate = matchPrivateGate(factor.base);
      Product rest = product;
      if (gate && rest.take(factor.base) &&
          rest.getSoleBase(1) == gate->input &&
          gate->input.getType() == op.getType() &&
          isNear(gate->scale, 1.0 / 6) && isNear(gate->shift, 0.5) &&
          isNear(rest.scale * gate->height, 1))
        return replaceByLayer(
            rewriter, op, op::Unary{{ActivationKind::HardSwish}}, gate->input);
    }
    return failure();
  }
};

/// prelu with one slope, and max(x, slope * x).
struct RecognizeLeakyBinary : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    if (getBinary(op, BinaryKind::Prelu))
      if (std::optional<float> slope = getScalar(op.getRhs()))
        return replaceByLeakyRelu(rewriter, op, op.getLhs(), *slope);
    if (!getBinary(op, BinaryKind::Max))
      return failure();
    for (unsigned side : {0, 1}) {
      Value input = op.getOperand(side);
      std::optional<double> slope = matchSlope(op.getOperand(1 - side), input);
      if (slope && *slope <= 1)
        return replaceByLeakyRelu(rewriter, op, input, *slope);
    }
    return failure();
  }
};

/// relu(x) - slope * relu(-x), and relu(x) + slope * min(x, 0).
struct RecognizeLeakySum : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  /// `slope` times the part of `input` that is above 0, or else below it.
  struct Half {
    Value input;
    double slope;
    bool above;
  };

  static std::optional<Half> matchHalf(const Product &term) {
    Value base = term.getSoleBase(1);
    std::optional<Clamp> clamp =
        base && base.hasOneUse() ? matchClamp(base) : std::nullopt;
    if (!clamp)
      return std::nullopt;
    bool above = clamp->low == 0 && isOpenAbove(clamp->high);
    if (!above && (!isOpenBelow(clamp->low) || clamp->high != 0))
      return std::nullopt;
    Line line = traceLine(clamp->input, /*allowShift=*/false);
    return Half{line.input, term.scale * line.scale, above == (line.scale > 0)};
  }

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    SmallVector<Product> terms = expandSum(op);
    if (terms.size() != 2)
      return failure();
    std::optional<Half> upper = matchHalf(terms[0]);
    std::optional<Half> lower = matchHalf(terms[1]);
    if (!upper || !lower || upper->input != lower->input ||
        upper->above == lower->above)
      return failure();
    if (lower->above)
      std::swap(upper, lower);
    if (upper->slope != 1)
      return failure();
    return replaceByLeakyRelu(rewriter, op, upper->input, lower->slope);
  }
};

/// x > 0 ? x : slope * x, with the comparison either way round.
struct RecognizeLeakySelect : LayerPattern<SelectOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(SelectOp op,
                             PatternRewriter &rewriter) const override {
    auto compare = getUnrounded<CompareOp>(op.getOperand(0));
    if (!compare ||
        !compare.getOp().is(CompareKind::Less, CompareKind::LessEqual))
      return failure();
    for (unsigned side : {0, 1}) {
      // With the input on the left, the condition holds below 0.
      Value input = compare.getOperand(side);
      if (getScalar(compare.getOperand(1 - side)) != 0.0F ||
          op.getOperand(2 - side) != input)
        continue;
      if (auto slope = matchSlope(op.getOperand(1 + side), input))
        return replaceByLeakyRelu(rewriter, op, input, *slope);
    }
    return failure();
  }
};

} // namespace

void fusion::addPiecewisePatterns(RewritePatternSet &patterns) {
  patterns
      .add<RecognizeClamp, MergeClamps, RecognizeUnitGate<UnaryOp>,
           RecognizeUnitGate<BinaryOp>, RecognizeScaledGate, RecognizeHardSwish,
           RecognizeLeakyBinary, RecognizeLeakySum, RecognizeLeakySelect>(
          patterns.getContext());
}
