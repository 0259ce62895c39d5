//===- Elementwise.cpp - Moving elementwise layers up ---------------------===//

#include "Patterns.h"

using namespace mlir;
using namespace tune;
using namespace tune::canonical;

/// Whether `op` is the only reader of its input, and keeps most of it.
static bool isCrop(SliceOp op) {
  const double before = getShape(op.getInput()).product().estimate();
  return op.getInput().hasOneUse() && op->hasOneUse() &&
         llvm::all_of(op.getSteps(), [](int64_t step) { return step == 1; }) &&
         2 * getShape(op).product().estimate() > before;
}

namespace {

/// Brings an activation to the layer that can take it in.
struct HoistUnary : LayerPattern<UnaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(UnaryOp op,
                             PatternRewriter &rewriter) const override {
    auto movement = getRewritableProducer<LayerOpInterface>(op.getInput());
    auto slice = getRewritableProducer<SliceOp>(op.getInput());
    if (!isa_and_present<ReshapeOp>(movement) && !(slice && isCrop(slice)))
      return failure();
    return sink(rewriter, op, movement->getOperand(0), op.getOp(),
                movement.getOp());
  }
};

/// Keeps a formula together whose binary ops HoistBinary moves.
struct HoistMath : LayerPattern<MathOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(MathOp op,
                             PatternRewriter &rewriter) const override {
    auto reshape = getRewritableProducer<ReshapeOp>(op.getInput());
    if (!reshape || !changesOnlyUnitAxes(reshape))
      return failure();
    return sink(rewriter, op, reshape.getInput(), op.getOp(), reshape.getOp());
  }
};

/// Sinks a reshape that only moves unit axes, as a transpose of a 1x1 image
/// becomes, if the other operand is constant or reshaped too.
struct HoistBinary : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    SizeList after = getShape(op);
    for (unsigned side : {0, 1}) {
      auto reshape = getRewritableProducer<ReshapeOp>(op.getOperand(side));
      if (!reshape || reshape.getType() != op.getType() ||
          !changesOnlyUnitAxes(reshape))
        continue;
      Value other = op.getOperand(1 - side);
      auto otherReshape = getRewritableProducer<ReshapeOp>(other);
      if (!otherReshape && !other.getDefiningOp<ConstantOp>())
        continue;

      Value operands[2];
      operands[side] = reshape.getInput();
      operands[1 - side] = createGenerated(
          rewriter, op,
          op::Reshape{carryAxes(getShape(other), after,
                                getShape(reshape.getInput()), 1)},
          otherReshape ? otherReshape.getInput() : other);
      return sink(rewriter, op, operands, op.getOp(), op::Reshape{after});
    }
    return failure();
  }
};

} // namespace

void canonical::addElementwisePatterns(RewritePatternSet &patterns) {
  patterns.add<HoistUnary, HoistMath, HoistBinary>(patterns.getContext());
}
