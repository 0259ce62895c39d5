//===- Patterns.cpp - What the patterns share -----------------------------===//

#include "Patterns.h"

#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace tune;
using namespace tune::canonical;

void canonical::eraseIfUnread(PatternRewriter &rewriter, Operation *op) {
  if (!op->use_empty())
    return;
  if (auto heir = getRewritableProducer<LayerOpInterface>(op->getOperand(0)))
    rewriter.modifyOpInPlace(heir, [&] { absorbNames(heir, op); });
  rewriter.eraseOp(op);
}

Value canonical::createGenerated(PatternRewriter &rewriter, Operation *near,
                                 const rt::Op &op, Value input) {
  std::string name = uniqueLayerName(
      *near->getBlock(),
      cast<LayerOpInterface>(near).getLayerName() + ":" + op.name());
  Result<LayerOpInterface> layer =
      createLayer(rewriter, near->getLoc(), op, name, input);
  assert(layer && "a pattern built an invalid layer");
  markNameGenerated(*layer);
  return (*layer)->getResult(0);
}

LogicalResult canonical::sink(PatternRewriter &rewriter, LayerOpInterface op,
                              ArrayRef<Value> operands, const rt::Op &early,
                              const rt::Op &movement) {
  llvm::SmallSetVector<Operation *, 2> passed;
  for (Value operand : op->getOperands())
    if (auto producer = getRewritableProducer<LayerOpInterface>(operand))
      if (isa<TransposeOp, ReshapeOp, SliceOp>(producer))
        passed.insert(producer);
  Value moved = createSuccessor(rewriter, op, early, operands)->getResult(0);
  rewriter.replaceOp(op, createGenerated(rewriter, op, movement, moved));
  for (Operation *producer : passed)
    eraseIfUnread(rewriter, producer);
  return success();
}

std::optional<rt::Tensor> canonical::getConstant(Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  if (!constant)
    return std::nullopt;
  Result<rt::Tensor> tensor = readConstant(constant);
  return tensor ? std::optional(std::move(*tensor)) : std::nullopt;
}

bool canonical::changesOnlyUnitAxes(ReshapeOp op) {
  SizeList before = getShape(op.getInput()), after = getShape(op);
  std::erase(before, 1);
  std::erase(after, 1);
  return before == after;
}

SizeList canonical::carryAxes(const SizeList &values, const SizeList &from,
                              const SizeList &to, int64_t filler) {
  SizeList carried(to.size(), filler);
  size_t source = 0;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis] == 1)
      continue;
    while (from[source] == 1)
      ++source;
    carried[axis] = values[source++];
  }
  return carried;
}

void TuneDialect::getCanonicalizationPatterns(
    RewritePatternSet &patterns) const {
  addSimplifyPatterns(patterns);
  addTransposePatterns(patterns);
  addElementwisePatterns(patterns);
  addPadPatterns(patterns);
  addRampPatterns(patterns);
}
