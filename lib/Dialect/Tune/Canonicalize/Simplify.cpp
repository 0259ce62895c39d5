//===- Simplify.cpp - Identities, constants and like layers ---------------===//

#include "Patterns.h"

#include "tune/Dialect/Tune/RuntimeBridge.h"

#include <cmath>

using namespace mlir;
using namespace tune;
using namespace tune::canonical;

static bool isIdentity(SliceOp op) {
  for (auto [size, step] : llvm::zip(getShape(op), op.getSteps()))
    if (size != 1 && step != 1)
      return false;
  return op.getInput().getType() == op.getType();
}

static bool isIdentity(UnaryOp op) {
  Activation activation = op.getOp().activation();
  return !activation ||
         activation == Activation{ActivationKind::Clamp, {-INFINITY, INFINITY}};
}

static bool isIdentity(TransposeOp op) {
  return llvm::is_sorted(op.getPermutation());
}

/// The other ops that RemoveIdentity takes do nothing if they keep the type.
static bool isIdentity(Operation *op) {
  return op->getOperand(0).getType() == op->getResult(0).getType();
}

namespace {

template <typename OpT>
struct RemoveIdentity : LayerPattern<OpT> {
  explicit RemoveIdentity(MLIRContext *context)
      : LayerPattern<OpT>(context, /*benefit=*/3) {}

  LogicalResult rewriteLayer(OpT op, PatternRewriter &rewriter) const override {
    if (!isIdentity(op))
      return failure();
    rewriter.replaceAllOpUsesWith(op, op->getOperand(0));
    eraseIfUnread(rewriter, op);
    return success();
  }
};

struct SimplifyReshape : LayerPattern<ReshapeOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(ReshapeOp op,
                             PatternRewriter &rewriter) const override {
    if (std::optional<rt::Tensor> constant = getConstant(op.getInput());
        constant && op.getType().hasStaticShape()) {
      constant->shape = op.getType().getShape();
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
    if (std::optional<rt::Tensor> constant = getConstant(op.getInput())) {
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
                       createSuccessor(rewriter, op, op::Reshape{getShape(op)},
                                       op.getInput()));
    return success();
  }
};

struct ComposeSlices : LayerPattern<SliceOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(SliceOp op,
                             PatternRewriter &rewriter) const override {
    auto inner = getRewritableProducer<SliceOp>(op.getInput());
    if (!inner)
      return failure();
    SizeList starts = op.getOp().as<op::Slice>().starts;
    const SizeList innerStarts = inner.getOp().as<op::Slice>().starts;
    std::vector<int64_t> steps = op.getSteps();
    for (size_t axis = 0; axis < starts.size(); ++axis) {
      int64_t innerStep = inner.getSteps()[axis];
      starts[axis] = innerStarts[axis] + starts[axis] * innerStep;
      steps[axis] =
          op.getType().getDimSize(axis) == 1 ? 1 : steps[axis] * innerStep;
    }
    rewriter.modifyOpInPlace(op, [&] {
      op.getInputMutable().assign(inner.getInput());
      op.setStartsAttr(toSizesAttribute(getContext(), starts));
      op.setSteps(steps);
      if (inner->use_empty())
        absorbNames(op, inner.getOperation());
    });
    if (inner->use_empty())
      rewriter.eraseOp(inner);
    return success();
  }
};

} // namespace

void canonical::addSimplifyPatterns(RewritePatternSet &patterns) {
  patterns.add<RemoveIdentity<CastOp>, RemoveIdentity<ConcatOp>,
               RemoveIdentity<PadOp>, RemoveIdentity<ReduceOp>,
               RemoveIdentity<ReshapeOp>, RemoveIdentity<SliceOp>,
               RemoveIdentity<TransposeOp>, RemoveIdentity<UnaryOp>>(
      patterns.getContext());
  patterns.add<SimplifyReshape, SimplifyTranspose, ComposeSlices>(
      patterns.getContext(), /*benefit=*/2);
}
