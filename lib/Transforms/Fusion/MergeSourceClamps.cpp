//===- MergeSourceClamps.cpp - The clamps of a quantized source -----------===//
//
// Each quantized tensor arrives as a clamp that carries its parameters. Both
// move onto the layer that computes the tensor, where that changes no value.
//
//===----------------------------------------------------------------------===//

#include "Algebra.h"
#include "Patterns.h"

#include "tune/Dialect/Tune/Source.h"

#include <cmath>

using namespace mlir;
using namespace tune;
using namespace tune::fusion;
using quantization::Interval;

static constexpr Interval unbounded = {-INFINITY, INFINITY};

/// The ends of the layer's clamp; nothing if it cannot be given one.
static std::optional<Interval> getClamp(LayerOpInterface layer) {
  rt::Op op = layer.getOp();
  const auto [kind, ends] = op.activation();
  if (kind == ActivationKind::Clamp)
    return Interval{ends[0], ends[1]};
  return kind == ActivationKind::None && op.setActivation({})
             ? std::optional(unbounded)
             : std::nullopt;
}

/// The range of the layer's operands, as far as their parameters tell.
static Interval boundOperands(Operation *op) {
  Interval hull;
  for (Value operand : op->getOperands()) {
    rt::Quantization parameters = getSource(operand).parameters;
    if (parameters.empty())
      return unbounded;
    Interval range = quantization::representableRange(parameters);
    hull = {std::min(hull.min, range.min), std::max(hull.max, range.max)};
  }
  return hull;
}

/// An interval that holds every result of a layer that takes no clamp.
static Interval boundResult(LayerOpInterface layer) {
  const rt::Op op = layer.getOp();
  if (op.is(OpKind::Softmax, ActivationKind::Sigmoid,
            ActivationKind::HardSigmoid))
    return {0, 1};
  if (op.is(ActivationKind::Tanh))
    return {-1, 1};
  if (op.is(OpKind::Pool, OpKind::Concat, ReduceKind::Mean))
    return boundOperands(layer);
  if (op.is(OpKind::Unary) && op.is(ActivationKind::HardSwish))
    return {-0.375F, boundOperands(layer).max};
  if (op.is(OpKind::Unary) && op.is(ActivationKind::Silu))
    return {-0.2785F, boundOperands(layer).max};
  return unbounded;
}

/// Some quantizers round a tensor once for each of its readers.
static UnaryOp findEarlierTwin(UnaryOp op) {
  for (Operation *user : op.getInput().getUsers())
    if (auto twin = dyn_cast<UnaryOp>(user);
        twin && isRewritable(twin) && twin->getBlock() == op->getBlock() &&
        twin->isBeforeInBlock(op) &&
        twin.getOp().activation() == op.getOp().activation() &&
        annotation::find(twin.getResult(), annotation::sourceQParams) ==
            annotation::find(op.getResult(), annotation::sourceQParams))
      return twin;
  return nullptr;
}

namespace {

struct MergeSourceClamp : LayerPattern<UnaryOp> {
  /// Ahead of FuseActivation, so that the layer keeps its name.
  explicit MergeSourceClamp(MLIRContext *context)
      : LayerPattern(context, /*benefit=*/2) {}

  LogicalResult rewriteLayer(UnaryOp op,
                             PatternRewriter &rewriter) const override {
    if (!op->hasAttr(annotation::sourceQParams) ||
        op.getActivation() != ActivationKind::Clamp)
      return failure();
    Interval ends = *getClamp(op);
    rt::Quantization parameters = getSource(op).parameters;
    rt::Quantization before = getSource(op.getInput()).parameters;
    if (!before.empty() && before != parameters)
      return failure();
    if (UnaryOp twin = findEarlierTwin(op)) {
      rewriter.modifyOpInPlace(twin,
                               [&] { absorbNames(twin, op.getOperation()); });
      rewriter.replaceOp(op, twin);
      return success();
    }
    auto producer = getRewritableProducer<LayerOpInterface>(op.getInput());
    if (!producer)
      return failure();

    Interval all = quantization::representableRange(parameters);
    if (before.empty() || ends.min > all.min || ends.max < all.max) {
      if (!op.getInput().hasOneUse() || onlyMovesData(producer) ||
          failed(clampResult(rewriter, producer, ends, parameters.scale())))
        return failure();
    }
    rewriter.modifyOpInPlace(producer, [&] {
      if (!onlyMovesData(producer))
        setSource(op.getInput(), {.parameters = parameters});
      absorbNames(producer, op.getOperation());
    });
    rewriter.replaceOp(op, op.getInput());
    return success();
  }

  static LogicalResult clampResult(PatternRewriter &rewriter,
                                   LayerOpInterface layer, Interval ends,
                                   float step) {
    std::optional<Interval> own = getClamp(layer);
    if (!own) {
      // A probability's grid usually ends one step short of 1.
      Interval bound = boundResult(layer);
      float slack = 1.001F * step;
      return success(bound.min >= ends.min - slack &&
                     bound.max <= ends.max + slack);
    }
    rewriter.modifyOpInPlace(layer, [&] {
      layer->setAttr("activation",
                     rewriter.getStringAttr(toString(ActivationKind::Clamp)));
      layer->setAttr("activation_args",
                     rewriter.getDenseF32ArrayAttr(
                         {std::clamp(own->min, ends.min, ends.max),
                          std::clamp(own->max, ends.min, ends.max)}));
    });
    return success();
  }
};

} // namespace

void fusion::addSourceClampPatterns(RewritePatternSet &patterns) {
  patterns.add<MergeSourceClamp>(patterns.getContext());
}
