//===- Reduce.cpp - Reductions over neighbouring axes ---------------------===//

#include "Routines/Requantize.h"
#include "Routines/Variants.h"

namespace tune::rt {
namespace {

/// The input as outer x count x inner, where `count` is reduced.
struct Extents {
  int64_t outer = 1, count = 1, inner = 1;
};

std::optional<Extents> extentsOf(const Site &site) {
  const Shape &from = site.operand(0).shape, &to = site.result().shape;
  Extents extents;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == to[axis])
      (extents.count == 1 ? extents.outer : extents.inner) *= from[axis];
    else if (extents.inner == 1)
      extents.count *= from[axis];
    else
      return std::nullopt;
  }
  return extents;
}

/// Where the window kernel, which sums across channels, does not serve.
std::optional<FoldArgs::Kind> foldKindOf(const Site &site) {
  const Op &op = site.layer().op;
  if (op.is(ReduceKind::Max, ReduceKind::Min))
    return op.is(ReduceKind::Max) ? FoldArgs::Max : FoldArgs::Min;
  if (site.isFloat() && extentsOf(site)->inner == 1)
    return FoldArgs::Sum;
  return std::nullopt;
}

class ReduceStep final : public Step {
public:
  explicit ReduceStep(const Site &site)
      : Step(site), extents(*extentsOf(site)), foldKind(foldKindOf(site)),
        shape{
            .reads = elementOf(site.operand(0)),
            .rows = 1,
            .columns = extents.count,
            .channels = extents.inner,
            .zeroPoint = site.operand(0).quantization.zeroPoint,
            .multiplier = multiplierFor(
                stepOf(site.operand(0)) /
                    (site.layer().op.is(ReduceKind::Mean) ? extents.count : 1),
                site.result()),
            .stage = outputStageOf(site)} {}

  Work work() const override { return {extents.outer}; }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    if (const int64_t first = tile.rows.begin * extents.inner; foldKind)
      return kernels.fold(
          {*foldKind, shape.multiplier,
           workspace.tensor<float>(inputs[0]) + first * extents.count,
           workspace.tensor<float>(output) + first, tile.rows.size(),
           extents.count, extents.inner});
    WindowArgs args = shape;
    for (int64_t i = tile.rows.begin; i < tile.rows.end; ++i) {
      args.input = workspace.tensor<char>(inputs[0]) +
                   i * extents.count * extents.inner * inputBytes;
      args.output =
          workspace.tensor<char>(output) + i * extents.inner * outputBytes;
      kernels.windowSum(args);
    }
  }

private:
  Extents extents;
  std::optional<FoldArgs::Kind> foldKind;
  WindowArgs shape;
};

bool reduceApplies(const Site &site) {
  const Layer &layer = site.layer();
  if (!layer.op.is(OpKind::Reduce) || layer.op.is(ReduceKind::Product) ||
      (site.isFloat() && site.result().type != ElementType::F32))
    return false;
  std::optional<Extents> extents = extentsOf(site);
  return extents && sumsFit(site, extents->count);
}

} // namespace

const Variant reduceVariant = {
    .name = "sum", .applies = reduceApplies, .bind = bindAs<ReduceStep>};

} // namespace tune::rt
