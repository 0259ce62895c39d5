//===- RowOps.cpp - Softmax and norms, row by row -------------------------===//

#include "Routines/ImageStep.h"

namespace tune::rt {
namespace {

class RowStep final : public RangeStep {
public:
  explicit RowStep(const Site &site)
      : RangeStep(site), length(site.result().shape.back()),
        rows(site.result().size() / length) {
    if (const auto *own = site.layer().op.getIf<op::Norm>())
      norm = *own;
  }

  Work work() const override { return {rows}; }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    computeRange(workspace, tile.rows.begin * length, tile.rows.size() * length,
                 nullptr,
                 workspace.tensor<char>(output) +
                     tile.rows.begin * length * outputBytes);
  }

  void computeRange(const Workspace &workspace, int64_t begin, int64_t count,
                    char *, char *results) const override {
    const float *from = workspace.tensor<float>(inputs[0]) + begin;
    auto *to = reinterpret_cast<float *>(results);
    if (!norm)
      return kernels.softmax(from, to, count / length, length);
    kernels.normalize({from, to, count / length, length,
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

std::unique_ptr<RangeStep> bindRows(const Site &site) {
  return std::make_unique<RowStep>(site);
}

const Variant rowVariant = {.name = "rows",
                            .applies = isOp<OpKind::Softmax, OpKind::Norm>,
                            .bind = bindAs<RowStep>};

} // namespace tune::rt
