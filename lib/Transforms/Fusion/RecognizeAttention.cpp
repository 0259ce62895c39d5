//===- RecognizeAttention.cpp - Spelled-out attention ---------------------===//
//
// The leading axes of the two products count groups, each one head of one
// sample. Any split of them into batch and heads computes the same; the right
// one lets the layer read its operands as the projections wrote them.
//
//===----------------------------------------------------------------------===//

#include "Algebra.h"
#include "Patterns.h"
#include "Scores.h"
#include "View.h"
#include "tune/Dialect/Tune/Layout.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

namespace {

Size countGroups(const SizeList &shape) { return shape.product(0, 2); }

/// `value` as batch x heads x rows x columns. Its leading axes are broadcast to
/// those of `product`.
std::optional<View> viewByHead(Value value, SizeList product, int64_t heads) {
  SizeList shape = getShape(value);
  std::copy(shape.end() - 2, shape.end(), product.end() - 2);
  Runs runs = getBroadcastRuns(shape, product);
  Runs batch = joinRuns(ArrayRef(runs).drop_back(2)), head;
  while (heads > 1) {
    Run &outer = batch.back();
    int64_t size = std::min(heads, outer.size.getFixed().value_or(heads));
    if (heads % size != 0 || !outer.size.isMultipleOf(size))
      return std::nullopt;
    head.insert(head.begin(), {size, outer.stride});
    outer = {outer.size / size, outer.stride * size};
    batch = joinRuns(batch);
    heads /= size;
  }
  return View{value, {batch, head, {runs.end()[-2]}, {runs.back()}}};
}

/// How many heads lie side by side in each row of the query's source.
int64_t countHeads(const Scores &scores) {
  if (scores.shape.size() > 3)
    return scores.shape.end()[-3].getFixed().value_or(1);
  View view = *viewByHead(scores.query, scores.shape, 1);
  std::swap(view.axes[0], view.axes[2]);
  Runs runs = view.trace(/*allowScale=*/true).flatten();
  const Size width = getShape(scores.query).back();
  if (runs.empty() || !runs.back().size.isMultipleOf(width))
    return 1;
  return std::gcd((runs.back().size / width).getContent(),
                  countGroups(scores.shape).getContent());
}

/// Query, key or value as batch x positions x heads x features.
std::optional<View> viewOperand(Value value, const SizeList &product,
                                int64_t heads, bool isValue) {
  std::optional<View> view = viewByHead(value, product, heads);
  if (!view)
    return std::nullopt;
  if (isValue)
    std::swap(view->axes[2], view->axes[3]);
  std::swap(view->axes[1], view->axes[2]);
  view = view->trace(/*allowScale=*/!isValue);
  return view->canBuild() ? view : std::nullopt;
}

/// Leaves it to the layer to broadcast where it can.
View dropRepeats(View view) {
  for (Runs &runs : view.axes)
    if (llvm::all_of(runs, [](Run run) { return run.stride == 0; }))
      runs.clear();
  return view;
}

std::optional<View> viewMask(const MaskStep &step, int64_t heads) {
  std::optional<View> view = viewByHead(step.operand, step.shape, heads);
  if (!view)
    return std::nullopt;
  // Layers share their mask, so a copy that exists is better than one each.
  View traced = dropRepeats(view->trace(/*allowScale=*/false));
  view = dropRepeats(*view);
  if (traced.isReshape() && traced.getShape() != view->getShape())
    return traced;
  return view->canBuild() ? view : std::nullopt;
}

Value buildOperand(Replacement &replacement, const View &view) {
  SizeList shape = view.getShape();
  return view.build(replacement, {shape[0], shape[1], shape[2] * shape[3]});
}

struct RecognizeAttention : LayerPattern<BatchMatMulOp> {
  using LayerPattern::LayerPattern;

  /// The probabilities are operand `side`; as the second, they give a
  /// transposed result.
  static LogicalResult rewriteSide(BatchMatMulOp op, unsigned side,
                                   PatternRewriter &rewriter) {
    std::optional<Scores> scores = matchScores(op.getOperand(side));
    SizeList shape = getShape(op);
    if (!scores || countGroups(scores->shape) != countGroups(shape))
      return failure();
    int64_t heads = countHeads(*scores);
    auto query = viewOperand(scores->query, scores->shape, heads, false);
    auto key = viewOperand(scores->key, scores->shape, heads, false);
    auto value = viewOperand(op.getOperand(1 - side), shape, heads, true);
    if (!query || !key || !value)
      return failure();
    auto scale = static_cast<float>(scores->scale * query->scale * key->scale);
    if (!std::isnormal(scale) || scale < 0)
      return failure();
    std::vector<std::optional<View>> masks;
    for (const MaskStep &step : scores->steps) {
      masks.push_back(step.operand ? viewMask(step, heads) : std::nullopt);
      if (step.operand && !masks.back())
        return failure();
    }

    Replacement replacement(rewriter, op);
    Value mask;
    for (auto [step, view] : llvm::zip(scores->steps, masks))
      mask = applyMaskStep(replacement, step, mask,
                           view ? view->build(replacement, view->getShape())
                                : Value());
    Value result = replacement.layer(op::Attention{heads, scale},
                                     {buildOperand(replacement, *query),
                                      buildOperand(replacement, *key),
                                      buildOperand(replacement, *value), mask});
    SizeList split = query->getShape();
    split.back() = value->getShape().back();
    result = replacement.transpose(replacement.reshape(result, split),
                                   side == 0 ? Permutation{0, 2, 1, 3}
                                             : Permutation{0, 2, 3, 1});
    return replacement.finish(replacement.reshape(result, shape));
  }

  LogicalResult rewriteLayer(BatchMatMulOp op,
                             PatternRewriter &rewriter) const override {
    return success(succeeded(rewriteSide(op, 0, rewriter)) ||
                   succeeded(rewriteSide(op, 1, rewriter)));
  }
};

/// Cancels the transpose after an attention layer against the one with which
/// the model merges heads, whatever reshapes lie between them.
struct CancelHeadMerge : LayerPattern<TransposeOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(TransposeOp op,
                             PatternRewriter &rewriter) const override {
    int transposes = 1;
    std::optional<View> view = View::whole(op).stepBack(/*allowScale=*/false);
    while (view && (getAbsorbable<ReshapeOp>(view->source) ||
                    getAbsorbable<TransposeOp>(view->source))) {
      transposes += view->source.getDefiningOp<TransposeOp>() ? 1 : 0;
      view = view->stepBack(/*allowScale=*/false);
    }
    auto attention = view ? getUnrounded<LayerOpInterface>(view->source)
                          : LayerOpInterface();
    if (!isa_and_present<AttentionOp, CachedAttentionOp>(
            attention.getOperation()) ||
        transposes < 2 || !view->canBuild())
      return failure();
    Replacement replacement(rewriter, op);
    return replacement.finish(view->build(replacement, getShape(op)),
                              attention);
  }
};

} // namespace

void fusion::addAttentionPatterns(RewritePatternSet &patterns) {
  patterns.add<RecognizeAttention, CancelHeadMerge>(patterns.getContext());
}
