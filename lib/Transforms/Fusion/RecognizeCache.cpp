//===- RecognizeCache.cpp - Attention over a KV cache ---------------------===//
//
// A decoder joins its new keys and values to those that it is given, returns
// both, and attends to them. `cached_attention` reads the two parts where they
// lie, so only the model's outputs need the joined tensors.
//
//===----------------------------------------------------------------------===//

#include "Algebra.h"
#include "Patterns.h"
#include "Rotary.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

#include <cmath>

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

namespace {

/// An operand of attention as batch x positions x heads x features.
std::optional<View> splitHeads(Value operand, int64_t heads) {
  const SizeList shape = getShape(operand);
  if (!shape[2].getFixed())
    return std::nullopt;
  const Size size = shape[2] / heads;
  return View{operand,
              {joinRuns({{shape[0], shape[1] * shape[2]}}),
               joinRuns({{shape[1], shape[2]}}), joinRuns({{heads, size}}),
               joinRuns({{size, 1}})}};
}

/// Keys or values that are an input of the model followed by new positions.
struct Cache {
  Value past;
  /// Batch x positions x key heads x features.
  View fresh;
  /// What attention's operand is times the joined tensor.
  double scale = 1;
};

std::optional<Cache> matchCache(AttentionOp op, Value operand,
                                bool allowScale) {
  const int64_t heads = op.getHeads();
  const View view = View::whole(operand).findSource(allowScale);
  auto concat = getUnrounded<ConcatOp>(view.source);
  if (!concat || concat->getNumOperands() != 2 || concat.getAxis() != 2 ||
      concat.getType().getRank() != 4)
    return std::nullopt;
  const auto past = dyn_cast<BlockArgument>(concat->getOperand(0));
  if (!past || !isa<FunctionOpInterface>(past.getOwner()->getParentOp()))
    return std::nullopt;

  const Value fresh = concat->getOperand(1);
  const SizeList query = getShape(op.getQuery()), shape = getShape(fresh);
  const Size &batch = query[0], &queries = query[1], &size = shape[3];
  const Size total = getShape(concat)[2];
  const int64_t groups = shape[1].getFixed().value_or(0);
  if (groups == 0 || heads % groups != 0 || shape[0] != batch ||
      shape[2] != queries || view.offset != 0 || !size.getFixed() ||
      getShape(operand) != SizeList{batch, total, size * heads} ||
      view.flatten() != joinRuns({{batch, total * size * groups},
                                  {total, size},
                                  {groups, total * size},
                                  {heads / groups, 0},
                                  {size, 1}}))
    return std::nullopt;
  // A mask that is the same for all keys is not one that the layer takes.
  if (op.getMask() && getShape(op.getMask()).back() == 1 && total != 1)
    return std::nullopt;
  return Cache{past,
               {fresh,
                {joinRuns({{batch, queries * size * groups}}),
                 joinRuns({{queries, size}}),
                 joinRuns({{groups, queries * size}}), joinRuns({{size, 1}})}},
               view.scale};
}

/// The earliest source that needs no copy, or else the earliest of all. So
/// attention and the model's outputs share the slices of a joint projection.
std::optional<View> findProjection(const View &view, bool allowScale) {
  std::optional<View> found;
  for (std::optional<View> step = view; step; step = step->stepBack(allowScale))
    if (step->isReshape() && step->offset == 0)
      found = step;
  if (!found)
    found = view.trace(allowScale);
  return found->canBuild() ? found : std::nullopt;
}

struct RecognizeCache : LayerPattern<AttentionOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(AttentionOp op,
                             PatternRewriter &rewriter) const override {
    const int64_t heads = op.getHeads();
    const auto queries = splitHeads(op.getQuery(), heads);
    const auto keys = matchCache(op, op.getKey(), /*allowScale=*/true),
               values = matchCache(op, op.getValue(), /*allowScale=*/false);
    if (!queries || !keys || !values ||
        op->hasAttr(annotation::sourceQParams) ||
        getShape(keys->past)[1] != getShape(values->past)[1] ||
        getShape(keys->past)[2] != getShape(values->past)[2])
      return failure();

    const std::optional<Rotary> ofQuery = matchRotary(*queries),
                                ofKey = matchRotary(keys->fresh);
    const bool rotates = ofQuery && ofKey && ofQuery->hasAnglesOf(*ofKey);
    // A factor of the new keys alone is not one of the scores.
    const auto query =
                   findProjection(rotates ? ofQuery->input : *queries, true),
               key =
                   findProjection(rotates ? ofKey->input : keys->fresh, false),
               value = findProjection(values->fresh, false);
    if (!query || !key || !value)
      return failure();
    const auto scale = static_cast<float>(op.getOp().as<op::Attention>().scale *
                                          query->scale * keys->scale);
    if (!std::isnormal(scale) || scale < 0)
      return failure();

    Replacement replacement(rewriter, op);
    auto build = [&](const View &view) {
      const SizeList shape = view.getShape();
      return view.build(replacement, {shape[0], shape[1], shape.product(2)});
    };
    return replacement.finish(replacement.layer(
        op::CachedAttention{heads, scale},
        {build(*query), build(*key), build(*value), op.getMask(), keys->past,
         values->past, rotates ? build(ofQuery->cos) : Value(),
         rotates ? build(ofQuery->sin) : Value()}));
  }
};

} // namespace

void fusion::addCachePatterns(RewritePatternSet &patterns) {
  patterns.add<RecognizeCache>(patterns.getContext());
}
