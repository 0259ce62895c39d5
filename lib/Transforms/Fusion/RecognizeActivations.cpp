//===- RecognizeActivations.cpp - Spelled-out activations -----------------===//
//
// Exporters write hard-sigmoid as clamp(x + 3, 0, 6) / 6 or as
// clamp(x / 6 + 0.5, 0, 1), and hard-swish as x times that, with the factors in
// any order. Tracking scale and shift through the ops covers all of these.
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"

#include <cmath>

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

/// Loose enough for 1/6 written with six digits.
static bool isNear(double value, double expected) {
  return std::abs(value - expected) <= 5e-6 * std::abs(expected);
}

namespace {

/// `ops` compute `input` * scale + shift.
struct Line {
  Value input;
  double scale = 1, shift = 0;
  SmallVector<Operation *> ops;
};

/// `ops` compute height * hard_sigmoid(scale, shift) of `input`.
struct Gate : Line {
  double height = 1;
};

std::optional<Line> matchLine(BinaryOp op) {
  std::optional<ScaleAndShift> map = op ? matchScaleAndShift(op) : std::nullopt;
  if (!map || hasActivation(op) || !llvm::all_equal(map->scale) ||
      !llvm::all_equal(map->shift))
    return std::nullopt;
  return Line{map->input, map->scale[0], map->shift[0], {op}};
}

/// The longest line that ends in `value` and that nothing else reads.
Line traceLine(Value value, bool allowShift) {
  Line line{value};
  while (std::optional<Line> step =
             matchLine(getAbsorbable<BinaryOp>(line.input))) {
    if (step->shift != 0 && !allowShift)
      break;
    line.input = step->input;
    line.shift += line.scale * step->shift;
    line.scale *= step->scale;
    line.ops.insert(line.ops.begin(), step->ops[0]);
  }
  return line;
}

std::optional<Gate> matchGate(UnaryOp op) {
  if (!op || !op.getActivationArgs())
    return std::nullopt;
  ArrayRef<float> args = *op.getActivationArgs();
  if (op.getActivation() == "hard_sigmoid")
    return Gate{{op.getInput(), args[0], args[1], {op}}};
  if (op.getActivation() != "clamp" || args[0] != 0 || !std::isnormal(args[1]))
    return std::nullopt;
  Gate gate{traceLine(op.getInput(), /*allowShift=*/true), args[1]};
  gate.scale /= gate.height;
  gate.shift /= gate.height;
  // Without a shift it is a plain clamp, whose scale belongs in weights.
  if (gate.shift == 0 || !std::isfinite(static_cast<float>(gate.scale)) ||
      !std::isfinite(static_cast<float>(gate.shift)))
    return std::nullopt;
  gate.ops.push_back(op);
  return gate;
}

LogicalResult replaceByHardSigmoid(PatternRewriter &rewriter,
                                   const Gate &gate) {
  std::vector<float> args = {static_cast<float>(gate.scale),
                             static_cast<float>(gate.shift)};
  replaceChain(rewriter, ArrayRef(gate.ops).drop_back(), gate.ops.back(),
               "unary", gate.input,
               {{"activation", "hard_sigmoid"}, {"activation_args", args}});
  return success();
}

struct RecognizeUnitGate : LayerPattern<UnaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(UnaryOp op,
                             PatternRewriter &rewriter) const override {
    std::optional<Gate> gate =
        op.getActivation() == "clamp" ? matchGate(op) : std::nullopt;
    if (!gate || gate->height != 1)
      return failure();
    return replaceByHardSigmoid(rewriter, *gate);
  }
};

struct RecognizeScaledGate : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    std::optional<Line> line = matchLine(op);
    if (!line || line->shift != 0)
      return failure();
    std::optional<Gate> gate = matchGate(getAbsorbable<UnaryOp>(line->input));
    if (!gate || !isNear(gate->height * line->scale, 1))
      return failure();
    gate->ops.push_back(op);
    return replaceByHardSigmoid(rewriter, *gate);
  }
};

struct RecognizeHardSwish : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    std::optional<Line> outer = matchLine(op);
    BinaryOp product = outer ? getAbsorbable<BinaryOp>(outer->input) : op;
    if ((outer && outer->shift != 0) || !product ||
        product.getKind() != "mul" || hasActivation(product))
      return failure();

    for (unsigned side : {0, 1}) {
      Line linear = traceLine(product.getOperand(side), /*allowShift=*/false);
      Line gated =
          traceLine(product.getOperand(1 - side), /*allowShift=*/false);
      std::optional<Gate> gate = matchGate(getAbsorbable<UnaryOp>(gated.input));
      if (!gate || gate->input != linear.input ||
          !isNear(gate->scale, 1.0 / 6) || !isNear(gate->shift, 0.5) ||
          !isNear((outer ? outer->scale : 1) * linear.scale * gated.scale *
                      gate->height,
                  1))
        continue;
      SmallVector<Operation *> earlier = gate->ops;
      earlier.append(gated.ops);
      earlier.append(linear.ops);
      if (outer)
        earlier.push_back(product);
      replaceChain(rewriter, earlier, op, "unary", linear.input,
                   {{"activation", "hard_swish"}});
      return success();
    }
    return failure();
  }
};

} // namespace

void fusion::addActivationPatterns(RewritePatternSet &patterns) {
  patterns.add<RecognizeUnitGate, RecognizeScaledGate, RecognizeHardSwish>(
      patterns.getContext());
}
