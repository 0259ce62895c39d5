//===- Canonicalize.cpp - Getting rid of data movement --------------------===//
//
// Importers wrap each conv and pool in transposes. These patterns move
// transposes and reshapes towards the outputs, where they meet and cancel.
//
//===----------------------------------------------------------------------===//

#include "tune/Dialect/Tune/Layout.h"
#include "tune/Dialect/Tune/Rewriting.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "llvm/ADT/SetVector.h"

#include <cmath>

using namespace mlir;
using namespace tune;

/// Erases a layer that only moves data, if nothing reads it any more. The layer
/// before it holds the same values, and inherits its names.
static void eraseIfUnread(PatternRewriter &rewriter, Operation *op) {
  if (!op->use_empty())
    return;
  if (auto heir = getRewritableProducer<LayerOpInterface>(op->getOperand(0)))
    rewriter.modifyOpInPlace(heir, [&] { absorbNames(heir, op); });
  rewriter.eraseOp(op);
}

static LogicalResult removeIdentity(PatternRewriter &rewriter, Operation *op) {
  rewriter.replaceAllOpUsesWith(op, op->getOperand(0));
  eraseIfUnread(rewriter, op);
  return success();
}

/// Builds a layer for a tensor that the source model lacks, named after `near`.
static Value createGenerated(PatternRewriter &rewriter, Operation *near,
                             StringRef op, Value input,
                             const rt::Attributes &attributes) {
  std::string name =
      uniqueLayerName(*near->getBlock(),
                      cast<LayerOpInterface>(near).getLayerName() + ":" + op);
  Result<LayerOpInterface> layer =
      createLayer(rewriter, near->getLoc(), op, name, input, attributes);
  assert(layer && "a pattern built an invalid layer");
  markNameGenerated(*layer);
  return (*layer)->getResult(0);
}

/// Replaces `op` by itself on `operands`, followed by the op `movement`.
static LogicalResult sink(PatternRewriter &rewriter, LayerOpInterface op,
                          ArrayRef<Value> operands,
                          const rt::Attributes &attributes, StringRef movement,
                          const rt::Attributes &movementAttributes) {
  llvm::SmallSetVector<Operation *, 2> passed;
  for (Value operand : op->getOperands())
    if (auto producer = getRewritableProducer<LayerOpInterface>(operand))
      if (isa<TransposeOp, ReshapeOp>(producer))
        passed.insert(producer);
  Value early =
      createSuccessor(rewriter, op, op.getOpInfo().name, operands, attributes)
          ->getResult(0);
  rewriter.replaceOp(
      op, createGenerated(rewriter, op, movement, early, movementAttributes));
  for (Operation *producer : passed)
    eraseIfUnread(rewriter, producer);
  return success();
}

static rt::Shape withoutUnitAxes(rt::Shape shape) {
  std::erase(shape, 1);
  return shape;
}

namespace {

struct SimplifyReshape : LayerPattern<ReshapeOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(ReshapeOp op,
                             PatternRewriter &rewriter) const override {
    if (op.getInput().getType() == op.getType())
      return removeIdentity(rewriter, op);
    if (std::optional<rt::Tensor> constant = getFloatConstant(op.getInput())) {
      constant->shape = getShape(op);
      rewriter.replaceOp(op, createConstant(rewriter, op.getLoc(), *constant));
      return success();
    }
    auto inner = getRewritableProducer<ReshapeOp>(op.getInput());
    if (!inner)
      return failure();
    rewriter.modifyOpInPlace(
        op, [&] { op.getInputMutable().assign(inner.getInput()); });
    eraseIfUnread(rewriter, inner);
    return success();
  }
};

struct SimplifyTranspose : LayerPattern<TransposeOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(TransposeOp op,
                             PatternRewriter &rewriter) const override {
    Permutation permutation = op.getPermutation().vec();
    if (llvm::is_sorted(permutation))
      return removeIdentity(rewriter, op);
    if (std::optional<rt::Tensor> constant = getFloatConstant(op.getInput())) {
      rewriter.replaceOp(
          op, createConstant(rewriter, op.getLoc(),
                             transposeConstant(*constant, permutation)));
      return success();
    }
    if (auto inner = getRewritableProducer<TransposeOp>(op.getInput())) {
      rewriter.modifyOpInPlace(op, [&] {
        op.getInputMutable().assign(inner.getInput());
        op.setPermutation(permute(inner.getPermutation(), permutation));
      });
      eraseIfUnread(rewriter, inner);
      return success();
    }
    if (!movesOnlyUnitAxes(getShape(op.getInput()), permutation))
      return failure();
    rewriter.replaceOp(op,
                       createSuccessor(rewriter, op, "reshape", op.getInput(),
                                       {{"shape", getShape(op)}}));
    return success();
  }
};

struct SimplifyUnary : LayerPattern<UnaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(UnaryOp op,
                             PatternRewriter &rewriter) const override {
    StringRef activation = op.getActivation().value_or("none");
    if (activation == "none" ||
        (activation == "clamp" &&
         *op.getActivationArgs() == ArrayRef<float>{-INFINITY, INFINITY}))
      return removeIdentity(rewriter, op);
    auto movement = getRewritableProducer<LayerOpInterface>(op.getInput());
    if (!movement || !isa<TransposeOp, ReshapeOp>(movement))
      return failure();
    return sink(rewriter, op, movement->getOperand(0), op.getLayerAttributes(),
                movement.getOpInfo().name, movement.getLayerAttributes());
  }
};

struct SimplifyReduce : LayerPattern<ReduceOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(ReduceOp op,
                             PatternRewriter &rewriter) const override {
    if (op.getInput().getType() == op.getType())
      return removeIdentity(rewriter, op);
    auto transpose = getRewritableProducer<TransposeOp>(op.getInput());
    if (!transpose)
      return failure();
    std::vector<int64_t> axes =
        permute(transpose.getPermutation(), op.getAxes());
    llvm::sort(axes);
    rt::Attributes attributes = op.getLayerAttributes();
    attributes["axes"] = axes;
    return sink(rewriter, op, transpose.getInput(), attributes, "transpose",
                transpose.getLayerAttributes());
  }
};

/// Sinks an operand's transpose if that moves no data of the other operand.
struct SinkTransposeThroughBinary : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  /// `value` as it was before `permutation`, or null if that would cost a copy.
  static Value untranspose(PatternRewriter &rewriter, BinaryOp op, Value value,
                           const Permutation &permutation) {
    if (auto transpose = getRewritableProducer<TransposeOp>(value))
      if (transpose.getPermutation().equals(permutation))
        return transpose.getInput();
    Permutation inverse = invert(permutation);
    if (std::optional<rt::Tensor> constant = getFloatConstant(value))
      return createConstant(rewriter, op.getLoc(),
                            transposeConstant(*constant, inverse));
    if (movesOnlyUnitAxes(getShape(value), inverse))
      return createGenerated(rewriter, op, "reshape", value,
                             {{"shape", permute(getShape(value), inverse)}});
    // A residual that is the model's input has a channels-last copy already.
    // Taking copies in one direction only keeps the op from flipping for ever.
    if (inverse != toChannelsLast)
      return nullptr;
    for (Operation &earlier : *op->getBlock()) {
      if (&earlier == op)
        break;
      auto copy = dyn_cast<TransposeOp>(earlier);
      if (copy && copy.getInput() == value &&
          copy.getPermutation().equals(inverse))
        return copy;
    }
    return nullptr;
  }

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    for (unsigned side : {0, 1}) {
      auto transpose = getRewritableProducer<TransposeOp>(op.getOperand(side));
      if (!transpose || movesOnlyUnitAxes(getShape(transpose.getInput()),
                                          transpose.getPermutation()))
        continue;
      Value operands[2];
      operands[side] = transpose.getInput();
      operands[1 - side] = untranspose(rewriter, op, op.getOperand(1 - side),
                                       transpose.getPermutation().vec());
      if (operands[1 - side])
        return sink(rewriter, op, operands, op.getLayerAttributes(),
                    "transpose", transpose.getLayerAttributes());
    }
    return failure();
  }
};

/// Sinks a reshape that only moves unit axes, as a transpose of a 1x1 image
/// becomes, if the other operand is constant or reshaped too.
struct SinkReshapeThroughBinary : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    rt::Shape after = getShape(op);
    for (unsigned side : {0, 1}) {
      auto reshape = getRewritableProducer<ReshapeOp>(op.getOperand(side));
      if (!reshape || reshape.getType() != op.getType() ||
          withoutUnitAxes(getShape(reshape.getInput())) !=
              withoutUnitAxes(after))
        continue;
      Value other = op.getOperand(1 - side);
      auto otherReshape = getRewritableProducer<ReshapeOp>(other);
      if (!otherReshape && !other.getDefiningOp<ConstantOp>())
        continue;

      rt::Shape otherAfter = getShape(other);
      rt::Shape otherBefore = getShape(reshape.getInput());
      size_t axis = 0;
      for (int64_t &size : otherBefore) {
        if (size == 1)
          continue;
        while (after[axis] == 1)
          ++axis;
        size = otherAfter[axis++];
      }
      Value operands[2];
      operands[side] = reshape.getInput();
      operands[1 - side] =
          createGenerated(rewriter, op, "reshape",
                          otherReshape ? otherReshape.getInput() : other,
                          {{"shape", otherBefore}});
      return sink(rewriter, op, operands, op.getLayerAttributes(), "reshape",
                  {{"shape", after}});
    }
    return failure();
  }
};

} // namespace

void TuneDialect::getCanonicalizationPatterns(
    RewritePatternSet &patterns) const {
  patterns
      .add<SimplifyReshape, SimplifyTranspose, SimplifyUnary, SimplifyReduce,
           SinkTransposeThroughBinary, SinkReshapeThroughBinary>(getContext());
}
