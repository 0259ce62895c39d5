//===- HoistSlices.cpp - Computing only the position that is read ---------===//
//
// A classifier reads one token of its last block. The slice that takes it moves
// up through the layers that treat each position by itself, and through the
// queries of attention, so most of that block's work goes.
//
//===----------------------------------------------------------------------===//

#include "Algebra.h"
#include "Patterns.h"

using namespace mlir;
using namespace tune;

namespace {

/// One index along an axis, and all of the others.
struct Position {
  /// From the last axis, which is 1.
  size_t axis;
  Size index;

  bool operator==(const Position &) const = default;
};

std::optional<Position> findPosition(Operation *reader) {
  auto slice = dyn_cast<SliceOp>(reader);
  if (!slice || !isRewritable(slice))
    return std::nullopt;
  const rt::Op op = slice.getOp();
  const auto &[starts, sizes, steps] = op.as<op::Slice>();
  const SizeList shape = getShape(slice.getInput()), first(starts),
                 taken(sizes);
  std::optional<Position> found;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (first[axis] == 0 && taken[axis] == shape[axis] && steps[axis] == 1)
      continue;
    if (found || taken[axis] != 1)
      return std::nullopt;
    found = {shape.size() - axis, first[axis]};
  }
  return found;
}

/// Whether the one layer that reads `slice` would be fused into its writer.
/// Files that were made with the two apart would then fit the model no more.
bool holdsOffFusion(Operation *slice) {
  Operation *last = slice;
  while (last->hasOneUse() && isa<ReshapeOp>(*last->user_begin()))
    last = *last->user_begin();
  return last->hasOneUse() && isa<UnaryOp, BinaryOp>(*last->user_begin());
}

/// Projections of one input share its smoothing and its rounding.
bool hasSiblings(LayerOpInterface layer) {
  return isa<MatMulOp>(layer) && llvm::count_if(layer->getOperand(0).getUsers(),
                                                llvm::IsaPred<MatMulOp>) > 1;
}

/// The position that all readers of `layer` take, if it can compute that alone.
std::optional<Position> findOnlyPosition(LayerOpInterface layer) {
  // A quantized source's notes are about the whole tensor.
  if (!isa<MatMulOp, NormOp, AttentionOp, UnaryOp, BinaryOp, SelectOp>(layer) ||
      !isRewritable(layer) || !layer->getDiscardableAttrs().empty() ||
      layer->use_empty() || hasSiblings(layer))
    return std::nullopt;
  std::optional<Position> position = findPosition(*layer->user_begin());
  if (!position || position->axis == 1 ||
      (isa<AttentionOp>(layer) && position->axis != 2))
    return std::nullopt;
  for (Operation *reader : layer->getUsers())
    if (findPosition(reader) != position ||
        !reader->getDiscardableAttrs().empty())
      return std::nullopt;
  return position;
}

/// `value` at that position, for `reader`. What it broadcasts stays as it is.
Value takePosition(OpBuilder &builder, LayerOpInterface reader, Value value,
                   const Position &position) {
  SizeList sizes = getShape(value), starts(sizes.size(), Size(0));
  if (position.axis > sizes.size() || sizes.end()[-position.axis] == 1)
    return value;
  for (Operation *other : value.getUsers()) {
    if (findPosition(other) == position &&
        cast<LayerOpInterface>(other).hasGeneratedName()) {
      if (reader->isBeforeInBlock(other))
        other->moveBefore(reader);
      return other->getResult(0);
    }
  }
  sizes.end()[-position.axis] = 1;
  starts.end()[-position.axis] = position.index;
  Result<LayerOpInterface> slice = createLayer(
      builder, reader.getLoc(),
      op::Slice{starts, sizes, std::vector<int64_t>(sizes.size(), 1)},
      uniqueLayerName(*reader->getBlock(), reader.getLayerName() + ":slice"),
      value);
  assert(slice && "the position lies within the operand");
  markNameGenerated(*slice);
  return (*slice)->getResult(0);
}

void hoist(LayerOpInterface layer, const Position &position) {
  OpBuilder builder(layer);
  SmallVector<Value> operands = layer.getLayerOperands();
  for (auto [index, operand] : llvm::enumerate(operands)) {
    // Weights, keys and values have no such position.
    const bool isShared =
        isa<MatMulOp, AttentionOp>(layer) && (index == 1 || index == 2);
    if (operand && !isShared)
      operand = takePosition(builder, layer, operand, position);
  }
  LayerOpInterface heir =
      createSuccessor(builder, layer, layer.getOp(), operands);
  for (Operation *slice : llvm::to_vector(layer->getUsers())) {
    absorbNames(heir, slice);
    if (auto source = cast<LayerOpInterface>(slice);
        !source.hasGeneratedName()) {
      // Says that the precision which a file gives that name was a slice's.
      SmallVector<StringRef> names = heir.getAbsorbedNames();
      const std::string mark = (source.getLayerName() + ":slice").str();
      names.push_back(mark);
      heir->setAttr("absorbed", builder.getStrArrayAttr(names));
    }
    slice->replaceAllUsesWith(heir);
    slice->erase();
  }
  layer->erase();
}

} // namespace

bool fusion::hoistSlices(Block &block) {
  // A slice could leave the branch or the stage that knows its sizes, and a
  // decoder's session does the same for itself.
  const auto layers = llvm::to_vector(block.getOps<LayerOpInterface>());
  for (LayerOpInterface layer : layers)
    if (layer.getOpInfo().family == OpFamily::Dynamic ||
        layer.getOpInfo().steers || isa<CachedAttentionOp>(layer))
      return false;
  DenseSet<Operation *> staying;
  for (SliceOp slice : block.getOps<SliceOp>())
    if (holdsOffFusion(slice))
      staying.insert(slice);
  bool changed = false;
  // A slice comes after its operand's writer, so each is erased after its turn.
  for (LayerOpInterface layer : llvm::reverse(layers)) {
    if (const std::optional<Position> position = findOnlyPosition(layer);
        position && llvm::none_of(layer->getUsers(), [&](Operation *slice) {
          return staying.contains(slice);
        })) {
      hoist(layer, *position);
      changed = true;
    }
  }
  return changed;
}
