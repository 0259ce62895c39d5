//===- Transpose.cpp - Swapping two runs of axes --------------------------===//

#include "Routines/Variants.h"
#include "tune/Runtime/Geometry.h"

namespace tune::rt {
namespace {

/// The input as `count` matrices, each of which is transposed.
struct Matrices {
  int64_t count = 1, rows = 1, columns = 1;
};

/// Covers the moves between channels first and channels last.
std::optional<Matrices> matricesOf(const Site &site) {
  auto permutation = site.layer().op.as<op::Transpose>().permutation;
  const Shape &shape = site.operand(0).shape;
  int64_t rank = std::ssize(shape), kept = 0;
  Matrices matrices;
  for (; kept < rank && permutation[kept] == kept; ++kept)
    matrices.count *= shape[kept];
  for (int64_t axis = kept; axis < rank; ++axis) {
    int64_t turn = permutation[kept] - kept;
    if (permutation[axis] != kept + (axis - kept + turn) % (rank - kept))
      return std::nullopt;
    (axis < permutation[kept] ? matrices.rows : matrices.columns) *=
        shape[axis];
  }
  return matrices;
}

class TransposeStep final : public Step {
public:
  explicit TransposeStep(const Site &site)
      : Step(site), matrices(*matricesOf(site)) {}

  /// One band a block, since few columns would leave the kernel's vectors idle.
  Work work() const override {
    return {matrices.columns, matrices.count, matrices.columns};
  }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    int64_t bytes = matrices.rows * matrices.columns * outputBytes;
    for (int64_t i = tile.columns.begin; i < tile.columns.end; ++i)
      kernels.transpose(workspace.tensor<char>(inputs[0]) + i * bytes,
                        workspace.tensor<char>(output) + i * bytes,
                        matrices.rows, matrices.columns, tile.rows.begin,
                        tile.rows.end, outputBytes);
  }

private:
  Matrices matrices;
};

} // namespace

const Variant transposeVariant = {
    .name = "blocked",
    .applies =
        [](const Site &site) {
          size_t bytes = elementSize(site.result().type);
          return site.layer().op.is(OpKind::Transpose) && bytes <= 4 &&
                 matricesOf(site);
        },
    .bind = bindAs<TransposeStep>};

} // namespace tune::rt
