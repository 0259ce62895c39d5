//===- Replacement.cpp - Putting few layers in the place of many ----------===//

#include "Replacement.h"

#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

Replacement::Replacement(PatternRewriter &rewriter, Operation *last)
    : rewriter(rewriter), last(cast<LayerOpInterface>(last)) {
  rewriter.setInsertionPoint(last);
}

Value Replacement::layer(const rt::Op &op, ArrayRef<Value> operands) {
  successor = createSuccessor(rewriter, last, op, operands);
  return successor->getResult(0);
}

Value Replacement::helper(const rt::Op &op, ArrayRef<Value> operands) {
  std::string name =
      uniqueLayerName(*last->getBlock(), last.getLayerName() + ":" + op.name());
  Result<LayerOpInterface> built =
      createLayer(rewriter, last.getLoc(), op, name, operands);
  assert(built && "a pattern built an invalid layer");
  markNameGenerated(*built);
  return (*built)->getResult(0);
}

Value Replacement::reshape(Value value, const SizeList &shape) {
  return getShape(value) == shape ? value : helper(op::Reshape{shape}, value);
}

Value Replacement::transpose(Value value,
                             const std::vector<int64_t> &permutation) {
  return llvm::is_sorted(permutation)
             ? value
             : helper(op::Transpose{permutation}, value);
}

Value Replacement::scalar(float value, size_t rank) {
  return createFloatConstant(rewriter, last.getLoc(), rt::Shape(rank, 1),
                             value);
}

/// `last` and the layers that nothing else needs, in the order in which they
/// run.
static SmallVector<Operation *> findUnneeded(Operation *last) {
  llvm::SetVector<Operation *> unneeded;
  unneeded.insert(last);
  for (size_t next = 0; next < unneeded.size(); ++next)
    for (Value operand : unneeded[next]->getOperands())
      if (auto producer = operand.getDefiningOp<LayerOpInterface>())
        if (llvm::all_of(producer->getUsers(), [&](Operation *user) {
              return unneeded.contains(user);
            }))
          unneeded.insert(producer);
  SmallVector<Operation *> ordered(unneeded.begin(), unneeded.end());
  llvm::sort(ordered, [](Operation *a, Operation *b) {
    return a->getBlock() == b->getBlock() && a->isBeforeInBlock(b);
  });
  return ordered;
}

LogicalResult Replacement::finish(Value result, LayerOpInterface heir) {
  // An open size may have come out with another formula.
  rewriter.replaceAllOpUsesWith(last,
                                reshape(result, getShape(last->getResult(0))));
  SmallVector<Operation *> unneeded = findUnneeded(last);
  if (!heir)
    heir = successor;
  rewriter.modifyOpInPlace(heir, [&] {
    absorbNames(heir, ArrayRef(unneeded).drop_back(successor ? 1 : 0));
  });
  for (Operation *op : llvm::reverse(unneeded))
    rewriter.eraseOp(op);
  return success();
}

LogicalResult fusion::replaceByLayer(PatternRewriter &rewriter, Operation *last,
                                     const rt::Op &op,
                                     ArrayRef<Value> operands) {
  Replacement replacement(rewriter, last);
  return replacement.finish(replacement.layer(op, operands));
}
