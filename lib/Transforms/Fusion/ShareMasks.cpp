//===- ShareMasks.cpp - One mask for all blocks of a decoder --------------===//
//
// Exports repeat in each block the last steps that make its mask and its rotary
// angles. This is common subexpression elimination for those layers. MLIR's own
// would take two names for a difference, and would not see flat blocks.
//
//===----------------------------------------------------------------------===//

#include "Algebra.h"
#include "Patterns.h"

using namespace mlir;
using namespace tune;

namespace {

/// The layers that masks and angles are made by.
DenseSet<Operation *> findShareable(Block &block) {
  SmallVector<Value> pending;
  for (CachedAttentionOp op : block.getOps<CachedAttentionOp>())
    pending.append({op.getMask(), op.getCos(), op.getSin()});
  DenseSet<Operation *> found;
  while (!pending.empty()) {
    const Value value = pending.pop_back_val();
    Operation *op = value ? value.getDefiningOp() : nullptr;
    if (op && isRewritable(op) && found.insert(op).second)
      pending.append(op->operand_begin(), op->operand_end());
  }
  return found;
}

bool computeSame(LayerOpInterface first, LayerOpInterface second) {
  return llvm::equal(first->getOperands(), second->getOperands()) &&
         first.getLayerOperands() == second.getLayerOperands() &&
         fusion::isSameOp(first, second);
}

} // namespace

bool fusion::shareMasks(Block &block) {
  const DenseSet<Operation *> shareable = findShareable(block);
  // The layers of each open block, the function's first.
  SmallVector<SmallVector<LayerOpInterface>> scopes(1);
  bool changed = false;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (isa<BeginOp>(op))
      scopes.emplace_back();
    else if (isa<EndOp>(op) && scopes.size() > 1)
      scopes.pop_back();
    if (!shareable.contains(&op))
      continue;
    auto layer = cast<LayerOpInterface>(op);
    LayerOpInterface earlier;
    for (ArrayRef<LayerOpInterface> scope : scopes)
      for (LayerOpInterface other : scope)
        if (!earlier && computeSame(other, layer))
          earlier = other;
    if (!earlier) {
      scopes.back().push_back(layer);
      continue;
    }
    absorbNames(earlier, &op);
    op.replaceAllUsesWith(earlier);
    op.erase();
    changed = true;
  }
  return changed;
}
