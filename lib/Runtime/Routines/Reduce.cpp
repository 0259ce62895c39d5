//===- Reduce.cpp - A mean over neighbouring axes -------------------------===//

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

class ReduceStep final : public Step {
public:
  explicit ReduceStep(const Site &site)
      : Step(site), extents(*extentsOf(site)),

        shape{.reads = elementOf(site.operand(0)),
              .rows = 1,
              .columns = extents.count,
              .channels = extents.inner,
              .zeroPoint = site.operand(0).quantization.zeroPoint,
              .multiplier = multiplierFor(
                  stepOf(site.operand(0)) / extents.count, site.result()),
              .stage = outputStageOf(site)} {}

  Work work() const override { return {extents.outer}; }

  void compute(const Workspace &workspace, const Tile &tile) const override {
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

  WindowArgs shape;
};

bool reduceApplies(const Site &site) {
  const Layer &layer = site.layer();
  if (!layer.op.is(ReduceKind::Mean))
    return false;
  std::optional<Extents> extents = extentsOf(site);
  return extents && sumsFit(site, extents->count);
}

} // namespace

const Variant reduceVariant = {
    .name = "sum", .applies = reduceApplies, .bind = bindAs<ReduceStep>};

} // namespace tune::rt
