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
    if (op && (isa<SizesOp>(op) || isRewritable(op)) && found.insert(op).second)
      pending.append(op->operand_begin(), op->operand_end());
  }
  return found;
}

} // namespace

bool fusion::shareMasks(Block &block) {
  const DenseSet<Operation *> shareable = findShareable(block);
  // The layers of each open block, the function's first.
  SmallVector<SmallVector<Operation *>> scopes(1);
  bool changed = false;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (isa<BeginOp>(op))
      scopes.emplace_back();
    else if (isa<EndOp>(op) && scopes.size() > 1)
      scopes.pop_back();
    if (!shareable.contains(&op))
      continue;
    Operation *earlier = nullptr;
    for (ArrayRef<Operation *> scope : scopes)
      for (Operation *other : scope)
        if (!earlier && llvm::equal(other->getOperands(), op.getOperands()) &&
            isSameOp(other, &op))
          earlier = other;
    if (!earlier) {
      scopes.back().push_back(&op);
      continue;
    }
    if (auto heir = dyn_cast<LayerOpInterface>(earlier))
      absorbNames(heir, &op);
    op.replaceAllUsesWith(earlier);
    op.erase();
    changed = true;
  }
  return changed;
}
