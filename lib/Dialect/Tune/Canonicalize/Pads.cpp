//===- Pads.cpp - Merging zeros into the window that reads them -----------===//

#include "Patterns.h"

#include "tune/Dialect/Tune/RuntimeBridge.h"

using namespace mlir;
using namespace tune;
using namespace tune::canonical;

namespace {

/// Zeros around the height and width of an image, which may have been added
/// before the image took its channels-last shape.
class ImagePad {
public:
  static std::optional<ImagePad> match(Value image) {
    ImagePad found;
    while (!(found.pad = getRewritableProducer<PadOp>(image))) {
      auto reshape = getRewritableProducer<ReshapeOp>(image);
      if (reshape ? !changesOnlyUnitAxes(reshape)
                  : !getRewritableProducer<TransposeOp>(image))
        return std::nullopt;
      found.movements.insert(found.movements.begin(), image.getDefiningOp());
      image = image.getDefiningOp()->getOperand(0);
    }
    if (found.pad.getKind() != PadKind::Constant ||
        found.pad.getValue().value_or(0) != 0)
      return std::nullopt;

    const op::Pad pad = found.pad.getOp().as<op::Pad>();
    SizeList before = pad.before, after = pad.after;
    for (Operation *movement : found.movements) {
      before = follow(movement, before, 0);
      after = follow(movement, after, 0);
    }
    if (before[0] != 0 || after[0] != 0 || before[3] != 0 || after[3] != 0)
      return std::nullopt;
    found.sides = {before[1], before[2], after[1], after[2]};
    return found;
  }

  /// These pads plus others. Both are top, left, bottom, right.
  SizeList plus(SizeList sum) const {
    for (auto [total, side] : llvm::zip(sum, sides))
      total += side;
    return sum;
  }

  /// Makes `reader` read the image without these pads.
  void bypass(PatternRewriter &rewriter, LayerOpInterface reader) {
    Value image = pad.getInput();
    for (Operation *movement : movements) {
      if (auto transpose = dyn_cast<TransposeOp>(movement))
        image = createGenerated(rewriter, reader, transpose.getOp(), image);
      else
        image = createGenerated(
            rewriter, reader, op::Reshape{follow(movement, getShape(image), 1)},
            image);
    }
    rewriter.modifyOpInPlace(reader, [&] { reader->setOperand(0, image); });
    for (Operation *movement : llvm::reverse(movements))
      eraseIfUnread(rewriter, movement);
    if (!pad->use_empty())
      return;
    rewriter.modifyOpInPlace(reader,
                             [&] { absorbNames(reader, pad.getOperation()); });
    rewriter.eraseOp(pad);
  }

private:
  /// Takes a value for each axis from the input of `movement` to its result.
  static SizeList follow(Operation *movement, const SizeList &values,
                         int64_t filler) {
    if (auto transpose = dyn_cast<TransposeOp>(movement))
      return permute(values, transpose.getPermutation());
    return carryAxes(values, getShape(movement->getOperand(0)),
                     getShape(movement->getResult(0)), filler);
  }

  PadOp pad;
  /// From the pad to the image.
  SmallVector<Operation *> movements;
  SizeList sides;
};

struct FoldIntoConv : LayerPattern<ConvOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(ConvOp op,
                             PatternRewriter &rewriter) const override {
    std::optional<ImagePad> pad = ImagePad::match(op.getInput());
    if (!pad)
      return failure();
    const SizeList pads = pad->plus(op.getOp().as<op::Conv>().pads);
    rewriter.modifyOpInPlace(
        op, [&] { op.setPadsAttr(toSizesAttribute(getContext(), pads)); });
    pad->bypass(rewriter, op);
    return success();
  }
};

struct FoldIntoAverage : LayerPattern<PoolOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(PoolOp op,
                             PatternRewriter &rewriter) const override {
    std::optional<ImagePad> pad = ImagePad::match(op.getInput());
    if (!pad || op.getKind() != PoolKind::Average)
      return failure();
    const op::Pool pool = op.getOp().as<op::Pool>();
    const SizeList window = pool.window, pads = pad->plus(pool.pads),
                   counted = pad->plus(pool.countedPads);
    // No window of a pool may lie wholly in the padding.
    for (size_t side = 0; side < pads.size(); ++side)
      if (!window[side % 2].isAtLeast(pads[side] + 1))
        return failure();
    rewriter.modifyOpInPlace(op, [&] {
      op.setPadsAttr(toSizesAttribute(getContext(), pads));
      op.setCountedPadsAttr(toSizesAttribute(getContext(), counted));
    });
    pad->bypass(rewriter, op);
    return success();
  }
};

} // namespace

void canonical::addPadPatterns(RewritePatternSet &patterns) {
  patterns.add<FoldIntoConv, FoldIntoAverage>(patterns.getContext());
}
