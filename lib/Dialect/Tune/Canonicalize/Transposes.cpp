//===- Transposes.cpp - Moving transposes until they cancel ---------------===//

#include "Patterns.h"

#include "tune/Dialect/Tune/RuntimeBridge.h"

#include <numeric>

using namespace mlir;
using namespace tune;
using namespace tune::canonical;

/// The transpose that produces `value`, unless it is about to become a reshape.
static TransposeOp getMovingTranspose(Value value) {
  auto op = getRewritableProducer<TransposeOp>(value);
  return op && !movesOnlyUnitAxes(getShape(op.getInput()), op.getPermutation())
             ? op
             : TransposeOp();
}

/// What does the same as `layer` before `permutation`.
static rt::Op untranspose(LayerOpInterface layer,
                          ArrayRef<int64_t> permutation) {
  rt::Op early = layer.getOp();
  auto reorder = [&](auto &...lists) {
    ((lists = rt::Sizes(permute(SizeList(lists), invert(permutation)))), ...);
  };
  early.visit([&]<typename T>(T &op) {
    if constexpr (requires { op.axis; }) {
      op.axis = permutation[op.axis];
    } else if constexpr (requires { op.axes; }) {
      op.axes = permute(permutation, op.axes);
      llvm::sort(op.axes);
    } else if constexpr (std::is_same_v<T, op::Slice>) {
      reorder(op.starts, op.sizes, op.steps);
    } else if constexpr (std::is_same_v<T, op::Pad>) {
      reorder(op.before, op.after);
    }
  });
  return early;
}

namespace {

/// A reshape to `shape`, and then a transpose.
struct ReshapeFirst {
  SizeList shape;
  Permutation permutation;
};

} // namespace

/// What does the same as transposing `source` and reshaping that to `target`.
/// Nothing if the reshape merges axes that are not neighbours in `source`.
static std::optional<ReshapeFirst> reshapeFirst(const SizeList &source,
                                                ArrayRef<int64_t> permutation,
                                                const SizeList &target) {
  SizeList sizes = permute(source, permutation);
  SizeList strides = permute(rowMajorStrides(source), permutation);
  // The stride in `source` of each axis of the target. Unit axes go in front.
  SizeList targetStrides(target.size(), source.product());
  size_t next = sizes.size();
  Size run = 1, stride = 0;
  for (size_t axis = target.size(); axis-- > 0;) {
    if (target[axis] == 1)
      continue;
    // What is left of `run` evenly spaced elements must hold the axis.
    while (!run.isMultipleOf(target[axis])) {
      if (next == 0)
        return std::nullopt;
      if (sizes[--next] == 1)
        continue;
      if (run == 1)
        stride = strides[next];
      else if (strides[next] != stride * run)
        return std::nullopt;
      run *= sizes[next];
    }
    targetStrides[axis] = stride;
    stride *= target[axis];
    run = run / target[axis];
  }
  Permutation order(target.size());
  std::iota(order.begin(), order.end(), 0);
  llvm::sort(order, [&](int64_t a, int64_t b) {
    return std::pair(targetStrides[a].estimate(), b) >
           std::pair(targetStrides[b].estimate(), a);
  });
  for (auto [axis, dense] :
       llvm::zip(order, rowMajorStrides(permute(target, order))))
    if (target[axis] != 1 && targetStrides[axis] != dense)
      return std::nullopt;
  return ReshapeFirst{permute(target, order), invert(order)};
}

namespace {

/// For ops whose first operand alone has the axes of the result.
template <typename OpT>
struct SinkThroughSingle : LayerPattern<OpT> {
  using LayerPattern<OpT>::LayerPattern;

  LogicalResult rewriteLayer(OpT op, PatternRewriter &rewriter) const override {
    auto transpose = getRewritableProducer<TransposeOp>(op.getInput());
    // No transpose takes the 16-bit floats that a cast may give.
    Type element = op.getType().getElementType();
    if (!transpose || element.isF16() || element.isBF16())
      return failure();
    SmallVector<Value> operands(op->getOperands());
    operands[0] = transpose.getInput();
    return sink(rewriter, op, operands,
                untranspose(op, transpose.getPermutation()), transpose.getOp());
  }
};

struct SinkThroughGather : LayerPattern<GatherOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(GatherOp op,
                             PatternRewriter &rewriter) const override {
    TransposeOp transpose = getMovingTranspose(op.getInput());
    if (!transpose)
      return failure();
    ArrayRef<int64_t> before = transpose.getPermutation();
    int64_t gathered = before[op.getAxis()];
    int64_t indexRank = std::ssize(getShape(op.getIndices()));
    Permutation after;
    for (int64_t axis : before) {
      if (axis != gathered)
        after.push_back(axis < gathered ? axis : axis + indexRank - 1);
      else
        llvm::append_range(after, llvm::seq(axis, axis + indexRank));
    }
    return sink(rewriter, op, {transpose.getInput(), op.getIndices()},
                untranspose(op, before), op::Transpose{after});
  }
};

struct SinkThroughReshape : LayerPattern<ReshapeOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(ReshapeOp op,
                             PatternRewriter &rewriter) const override {
    TransposeOp transpose = getMovingTranspose(op.getInput());
    if (!transpose)
      return failure();
    auto swapped = reshapeFirst(getShape(transpose.getInput()),
                                transpose.getPermutation(), getShape(op));
    if (!swapped)
      return failure();
    return sink(rewriter, op, transpose.getInput(), op::Reshape{swapped->shape},
                op::Transpose{swapped->permutation});
  }
};

/// Makes one transpose of two with a reshape between them, as in a pixel
/// shuffle, where the first cannot sink.
struct MergeAcrossReshape : LayerPattern<TransposeOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(TransposeOp op,
                             PatternRewriter &rewriter) const override {
    auto reshape = getRewritableProducer<ReshapeOp>(op.getInput());
    TransposeOp first =
        reshape ? getMovingTranspose(reshape.getInput()) : TransposeOp();
    if (!first || !reshape->hasOneUse())
      return failure();
    // Read backwards, the last two layers are a transpose and then a reshape.
    auto undone = reshapeFirst(getShape(op), invert(op.getPermutation()),
                               getShape(first));
    if (!undone)
      return failure();
    Value merged =
        createGenerated(rewriter, op,
                        op::Transpose{permute(first.getPermutation(),
                                              invert(undone->permutation))},
                        first.getInput());
    rewriter.replaceOp(
        op, createSuccessor(rewriter, op, op::Reshape{getShape(op)}, merged));
    eraseIfUnread(rewriter, reshape);
    eraseIfUnread(rewriter, first);
    return success();
  }
};

/// Gives the operands of a layer as they were before a transpose.
class Untransposer {
public:
  Untransposer(Operation *op, ArrayRef<int64_t> permutation)
      : op(op), inverse(invert(permutation)) {}

  /// Whether that moves no data at run time.
  bool isFree(Value value) const {
    return value.getDefiningOp<ConstantOp>() || findSameOrder(value);
  }

  Value build(PatternRewriter &rewriter, Value value) const {
    if (std::optional<rt::Tensor> constant = getConstant(value))
      return createConstant(rewriter, op->getLoc(),
                            transposeConstant(*constant, inverse));
    Value same = findSameOrder(value);
    if (!same)
      return createGenerated(rewriter, op, op::Transpose{inverse}, value);
    SizeList shape = permute(getShape(value), inverse);
    return getShape(same) == shape
               ? same
               : createGenerated(rewriter, op, op::Reshape{shape}, same);
  }

  /// Whether a copy is worth making. Copying in one direction only keeps a
  /// layer from flipping for ever.
  bool leadsToChannelsLast() const { return inverse == toChannelsLast; }

private:
  /// A tensor that has the elements of `value` in the order that is wanted.
  Value findSameOrder(Value value) const {
    if (auto transpose = getRewritableProducer<TransposeOp>(value))
      if (movesOnlyUnitAxes(getShape(transpose.getInput()),
                            permute(transpose.getPermutation(), inverse)))
        return transpose.getInput();
    if (movesOnlyUnitAxes(getShape(value), inverse))
      return value;
    if (!leadsToChannelsLast())
      return nullptr;
    // A residual that is the model's input has a channels-last copy already.
    for (Operation &earlier : *op->getBlock()) {
      if (&earlier == op)
        break;
      auto copy = dyn_cast<TransposeOp>(earlier);
      if (copy && copy.getInput() == value &&
          copy.getPermutation().equals(inverse))
        return copy;
    }
    return nullptr;
  }

  Operation *op;
  Permutation inverse;
};

/// For ops whose operands all have the axes of the result. Sinks an operand's
/// transpose if that moves no data of the others, or for a concat of images,
/// less than it saves.
template <typename OpT>
struct SinkThroughSeveral : LayerPattern<OpT> {
  using LayerPattern<OpT>::LayerPattern;

  LogicalResult rewriteLayer(OpT op, PatternRewriter &rewriter) const override {
    for (Value leader : op->getOperands()) {
      TransposeOp transpose = getMovingTranspose(leader);
      if (!transpose)
        continue;
      Untransposer untransposer(op, transpose.getPermutation());
      double copied = 0, allowed = 0;
      for (Value operand : op->getOperands())
        if (!untransposer.isFree(operand))
          copied += getShape(operand).product().estimate();
      if (isa<ConcatOp>(op.getOperation()) &&
          untransposer.leadsToChannelsLast())
        allowed = (getShape(op).product().estimate() - 1) / 2;
      if (copied > allowed)
        continue;
      SmallVector<Value> operands;
      for (Value operand : op->getOperands())
        operands.push_back(untransposer.build(rewriter, operand));
      return sink(rewriter, op, operands,
                  untranspose(op, transpose.getPermutation()),
                  transpose.getOp());
    }
    return failure();
  }
};

} // namespace

void canonical::addTransposePatterns(RewritePatternSet &patterns) {
  patterns.add<SinkThroughSingle<CastOp>, SinkThroughSingle<CumSumOp>,
               SinkThroughSingle<InterpolateOp>, SinkThroughSingle<MathOp>,
               SinkThroughSingle<PadOp>, SinkThroughSingle<ReduceOp>,
               SinkThroughSingle<SliceOp>, SinkThroughSingle<UnaryOp>,
               SinkThroughSeveral<BinaryOp>, SinkThroughSeveral<CompareOp>,
               SinkThroughSeveral<ConcatOp>, SinkThroughSeveral<SelectOp>,
               SinkThroughGather, SinkThroughReshape, MergeAcrossReshape>(
      patterns.getContext());
}
