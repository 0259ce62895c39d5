//===- Unflatten.cpp - Matmuls between two reshapes -----------------------===//
//
// ONNX's Gemm takes a matrix, so models such as GPT-2 flatten batch and
// sequence before each one, and restore them after it.
//
//===----------------------------------------------------------------------===//

#include "Algebra.h"
#include "Patterns.h"
#include "Replacement.h"

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

namespace {

struct UnflattenMatMul : LayerPattern<ReshapeOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(ReshapeOp op,
                             PatternRewriter &rewriter) const override {
    auto product = getAbsorbable<MatMulOp>(op.getInput());
    auto flat =
        product ? getUnrounded<ReshapeOp>(product.getInput()) : ReshapeOp();
    if (!flat || product.getResidual() || flat.getType().getRank() != 2)
      return failure();
    SizeList shape = getShape(flat.getInput());
    if (shape.size() <= 2 || shape.back() != getShape(flat).back())
      return failure();
    shape.back() = getShape(product).back();
    if (shape != getShape(op))
      return failure();
    return replaceByLayer(
        rewriter, op, product.getOp(),
        {flat.getInput(), product.getWeights(), product.getBias()});
  }
};

} // namespace

void fusion::addUnflattenPatterns(RewritePatternSet &patterns) {
  patterns.add<UnflattenMatMul>(patterns.getContext());
}
