//===- Ramps.cpp - Gathers that take every row in order -------------------===//
//
// Exported masks look each item's row up by the item's number. As a reshape,
// that lets a large batch run in parts.
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"

using namespace mlir;
using namespace tune;
using namespace tune::canonical;

namespace {

/// Each element is `start` plus its position times `steps`. An axis of size 1
/// has a step of 0.
struct Ramp {
  Size start;
  SizeList steps;

  bool isUniform() const { return llvm::count(steps, 0) == std::ssize(steps); }

  Ramp times(const Size &factor) const {
    Ramp product = {start * factor, steps};
    for (Size &step : product.steps)
      step *= factor;
    return product;
  }

  /// Whether it counts from 0 to `count` - 1, in row-major order.
  bool enumerates(const SizeList &shape, const Size &count,
                  bool mayRepeat) const {
    Size stride = 1;
    for (auto [size, step] : llvm::reverse(llvm::zip(shape, steps))) {
      if (size == 1 || (mayRepeat && step == 0))
        continue;
      if (step != stride)
        return false;
      stride *= size;
    }
    return start == 0 && stride == count;
  }
};

using MaybeRamp = std::optional<Ramp>;

class RampReader {
public:
  MaybeRamp read(Value value) {
    const SizeList shape = getShape(value);
    if (--budget < 0 || !getElementTypeOrSelf(value).isInteger(64))
      return std::nullopt;
    MaybeRamp ramp =
        shape.product() == 1 ? readSingle(value, shape.size()) : std::nullopt;
    if (auto layer = value.getDefiningOp<LayerOpInterface>())
      ramp = readLayer(layer.getOp(), layer);
    for (size_t axis = 0; ramp && axis < shape.size(); ++axis)
      ramp->steps[axis] = shape[axis] == 1 ? 0 : ramp->steps[axis];
    return ramp;
  }

private:
  static MaybeRamp readSingle(Value value, size_t rank) {
    if (const std::optional<rt::Tensor> constant = getConstant(value))
      return Ramp{constant->values<int64_t>()[0], SizeList(rank, 0)};
    if (auto sizes = value.getDefiningOp<SizesOp>())
      return Ramp{SizeList(*toRuntimeSizes(sizes.getElements()))[0],
                  SizeList(rank, 0)};
    return std::nullopt;
  }

  MaybeRamp readSlice(const op::Slice &slice, Value input) {
    SizeList starts = slice.starts;
    // One column of several.
    if (auto concat = input.getDefiningOp<ConcatOp>()) {
      const int64_t axis = concat.getAxis();
      const std::optional<int64_t> column =
          std::exchange(starts[axis], 0).getFixed();
      if (!column || SizeList(slice.sizes)[axis] != 1 ||
          llvm::any_of(concat.getInputs(),
                       [&](Value part) { return getShape(part)[axis] != 1; }))
        return std::nullopt;
      input = concat.getInputs()[*column];
    }
    MaybeRamp ramp = read(input);
    for (size_t axis = 0; ramp && axis < starts.size(); ++axis) {
      ramp->start += starts[axis] * ramp->steps[axis];
      ramp->steps[axis] *= slice.steps[axis];
    }
    return ramp;
  }

  MaybeRamp readLayer(const rt::Op &op, Operation *layer) {
    const Value input = layer->getOperand(0);
    if (const auto *slice = op.getIf<op::Slice>())
      return readSlice(*slice, input);
    MaybeRamp first =
        op.is(OpKind::Reshape, OpKind::CumSum, OpKind::Gather, OpKind::Binary)
            ? read(input)
            : std::nullopt;
    if (!first)
      return first;
    if (auto reshape = dyn_cast<ReshapeOp>(layer))
      return changesOnlyUnitAxes(reshape)
                 ? MaybeRamp(
                       {first->start, carryAxes(first->steps, getShape(input),
                                                getShape(reshape), 0)})
                 : std::nullopt;
    if (op.is(OpKind::CumSum)) {
      const bool isUniform = first->isUniform();
      first->steps[*op.axis()] = first->start;
      return isUniform ? first : std::nullopt;
    }
    MaybeRamp second = read(layer->getOperand(1));
    if (!second)
      return second;
    if (op.is(OpKind::Gather)) {
      if (first->steps.size() != 1 || first->start != 0 ||
          !second->enumerates(getShape(layer->getOperand(1)),
                              getShape(input)[0], /*mayRepeat=*/true))
        return std::nullopt;
      return second->times(first->steps[0]);
    }
    if (op.is(BinaryKind::Mul) && (first->isUniform() || second->isUniform()))
      return first->isUniform() ? second->times(first->start)
                                : first->times(second->start);
    if (!op.is(BinaryKind::Add, BinaryKind::Sub))
      return std::nullopt;
    const Ramp added = second->times(op.is(BinaryKind::Add) ? 1 : -1);
    first->start += added.start;
    for (auto [step, other] : llvm::zip(first->steps, added.steps))
      step += other;
    return first;
  }

  /// Values that are read twice could make the walk exponential.
  int budget = 200;
};

struct GatherInOrder : LayerPattern<GatherOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(GatherOp op,
                             PatternRewriter &rewriter) const override {
    const MaybeRamp ramp = op.getIndices().getType().hasStaticShape()
                               ? std::nullopt
                               : RampReader().read(op.getIndices());
    if (!ramp || !ramp->enumerates(getShape(op.getIndices()),
                                   getShape(op.getInput())[op.getAxis()],
                                   /*mayRepeat=*/false))
      return failure();
    rewriter.replaceOp(op,
                       createSuccessor(rewriter, op, op::Reshape{getShape(op)},
                                       op.getInput()));
    return success();
  }
};

} // namespace

void canonical::addRampPatterns(RewritePatternSet &patterns) {
  patterns.add<GatherInOrder>(patterns.getContext());
}
