//===- RecognizeSoftmax.cpp - Softmax that is spelled out -----------------===//

#include "Algebra.h"
#include "Patterns.h"
#include "Replacement.h"

#include "tune/Dialect/Tune/Layout.h"

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

namespace {

/// The axis, if `value` reduces `input` along just one.
std::optional<int64_t> matchReduction(Value value, ReduceKind kind,
                                      Value input) {
  auto op = getUnrounded<ReduceOp>(value);
  if (!op || op.getKind() != kind || op.getInput() != input ||
      op.getAxes().size() != 1)
    return std::nullopt;
  return op.getAxes().front();
}

/// e / sum(e), where e is exp(x - max(x)). TOSA has no other form.
struct RecognizeSoftmax : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    Product product = expandProduct(op);
    if (product.scale != 1 || product.factors.size() != 2)
      return failure();
    Value powers = product.factors[product.factors[0].power != 1].base;
    MathOp exp = getMath(powers, MathKind::Exp);
    Value total = product.take(powers) ? product.getSoleBase(-1) : Value();
    BinaryOp shifted =
        exp ? getBinary(exp.getInput(), BinaryKind::Sub) : BinaryOp();
    if (!total || !shifted || !powers.hasNUses(2))
      return failure();
    Value input = shifted.getLhs();
    std::optional<int64_t> axis =
        matchReduction(total, ReduceKind::Sum, powers);
    if (!axis ||
        axis != matchReduction(shifted.getRhs(), ReduceKind::Max, input) ||
        input.getType() != op.getType())
      return failure();

    Permutation order;
    for (int64_t other : llvm::seq<int64_t>(getShape(input).size()))
      if (other != *axis)
        order.push_back(other);
    order.push_back(*axis);
    Replacement replacement(rewriter, op);
    Value rows =
        replacement.layer(op::Softmax(), replacement.transpose(input, order));
    return replacement.finish(replacement.transpose(rows, invert(order)));
  }
};

} // namespace

void fusion::addSoftmaxPatterns(RewritePatternSet &patterns) {
  patterns.add<RecognizeSoftmax>(patterns.getContext());
}
