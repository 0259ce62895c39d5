//===- RowOps.cpp - Softmax and norms, row by row -------------------------===//

#include "Routines/Variants.h"
#include "tune/Runtime/Geometry.h"

namespace tune::rt {
namespace {

class RowStep final : public Step {
public:
  explicit RowStep(const Site &site)
      : Step(site), length(site.result().shape.back()),
        rows(site.result().size() / length) {
    if (const auto *own = site.layer().op.getIf<op::Norm>())
      norm = *own;
  }

  Work work() const override { return {rows}; }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    const float *from =
        workspace.tensor<float>(inputs[0]) + tile.rows.begin * length;
    float *to = workspace.tensor<float>(output) + tile.rows.begin * length;
    if (!norm)
      return kernels.softmax(from, to, tile.rows.size(), length);
    kernels.normalize({from, to, tile.rows.size(), length,
                       workspace.tensor<float>(inputs[1]),
                       workspace.tensor<float>(inputs[2]),
                       norm->kind == NormKind::Layer, norm->epsilon});
  }

private:
  int64_t length, rows;
  /// None for softmax.
  std::optional<op::Norm> norm;
};

} // namespace

const Variant rowVariant = {.name = "rows",
                            .applies = isOp<OpKind::Softmax, OpKind::Norm>,
                            .bind = bindAs<RowStep>};

} // namespace tune::rt
