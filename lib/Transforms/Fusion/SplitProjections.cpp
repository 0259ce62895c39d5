//===- SplitProjections.cpp - Query, key and value from one matmul --------===//
//
// A matmul for each saves copying the slices, and gives each its own range.
//
//===----------------------------------------------------------------------===//

#include "Algebra.h"
#include "Patterns.h"

#include "tune/Dialect/Tune/Layout.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/Source.h"

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

namespace {

bool feedsAttention(Operation *op) {
  return llvm::any_of(op->getUsers(), [](Operation *user) {
    return isa<AttentionOp, CachedAttentionOp>(user) ||
           (isa<ReshapeOp, TransposeOp>(user) && feedsAttention(user));
  });
}

Size firstColumnOf(SliceOp slice) {
  return SizeList(slice.getOp().as<op::Slice>().starts).back();
}

bool takesColumns(SliceOp slice) {
  SizeList whole = getShape(slice.getInput());
  whole.back() = getShape(slice).back();
  return isRewritable(slice) &&
         llvm::all_of(slice.getSteps(),
                      [](int64_t step) { return step == 1; }) &&
         getShape(slice) == whole && whole.back().getFixed() &&
         firstColumnOf(slice).getFixed();
}

struct SplitProjection : LayerPattern<MatMulOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(MatMulOp op,
                             PatternRewriter &rewriter) const override {
    SmallVector<SliceOp> slices;
    int64_t columns = 0;
    for (Operation *user : op->getUsers()) {
      auto slice = dyn_cast<SliceOp>(user);
      if (!slice || !takesColumns(slice) || !feedsAttention(slice))
        return failure();
      columns += slice.getType().getShape().back();
      slices.push_back(slice);
    }
    std::optional<rt::Tensor> weights = getFloatConstant(op.getWeights());
    std::optional<rt::Tensor> bias =
        op.getBias() ? getFloatConstant(op.getBias()) : std::nullopt;
    // What a quantized source says of the weights holds for them as a whole,
    // unless they are in blocks.
    const auto source = annotation::sourceWeights.get(op.getOperation());
    const bool isInBlocks = source && source->blockBits != 0;
    if (columns != getShape(op).back() || !weights || (op.getBias() && !bias) ||
        op.getResidual() ||
        op->getDiscardableAttrDictionary().size() > (isInBlocks ? 1 : 0))
      return failure();

    llvm::sort(slices, [](SliceOp a, SliceOp b) {
      return firstColumnOf(a).getFixed() < firstColumnOf(b).getFixed();
    });
    for (SliceOp slice : slices) {
      auto takeRows = [&](const rt::Tensor &whole) -> Value {
        rt::Shape shape = whole.shape;
        shape[0] = slice.getType().getShape().back();
        std::vector<int64_t> strides = rowMajorStrides(shape);
        return createConstant(
            rewriter, op.getLoc(),
            copyStrided(whole, shape, strides,
                        *firstColumnOf(slice).getFixed() * strides[0]));
      };
      LayerOpInterface part =
          createSuccessor(rewriter, slice, op.getOp(),
                          {op.getInput(), takeRows(*weights),
                           bias ? takeRows(*bias) : Value()});
      copySource(op, part);
      if (slice == slices.front())
        absorbNames(part, op.getOperation());
      rewriter.replaceOp(slice, part);
    }
    rewriter.eraseOp(op);
    return success();
  }
};

} // namespace

void fusion::addProjectionPatterns(RewritePatternSet &patterns) {
  patterns.add<SplitProjection>(patterns.getContext());
}
