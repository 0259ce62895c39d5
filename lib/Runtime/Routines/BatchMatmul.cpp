//===- BatchMatmul.cpp - Products of computed matrices --------------------===//

#include "Memory.h"
#include "Routines/Product.h"
#include "Routines/Requantize.h"

namespace tune::rt {
namespace {

class BatchMatmulStep final : public Step {
public:
  explicit BatchMatmulStep(const Site &site)
      : Step(site), lhs(site.operand(0)), rhs(site.operand(1)),
        shape(site.result().shape), rows(shape.end()[-2]),
        columns(shape.back()), depth(lhs.shape.back()),
        product(site, exactDot(site), columns, depth,
                multiplierFor(stepOf(lhs) * stepOf(rhs), site.result()),
                outputStageOf(site), lhs.quantization.zeroPoint) {
    scratchBytes = product.rightBytes() + product.leftBytes();
  }

  Work work() const override { return {elementCount(shape) / columns}; }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    char *right = workspace.scratch(tile.thread);
    char *left = right + product.rightBytes();
    for (int64_t row = tile.rows.begin, count = 0; row < tile.rows.end;
         row += count) {
      count = std::min(
          {Product::blockRows, rows - row % rows, tile.rows.end - row});
      const char *source = matrixOf(workspace, 1, row / rows);
      if (tile.startsAnewAt(row) ||
          source != matrixOf(workspace, 1, (row - 1) / rows))
        product.packLines(source, depth, rhs.quantization.zeroPoint, right);
      product.stageLeft(matrixOf(workspace, 0, row / rows) +
                            row % rows * depth * inputBytes,
                        count, depth, left);
      product.multiply(left, count, right,
                       workspace.tensor<char>(output) +
                           row * columns * outputBytes);
    }
  }

private:
  /// The matrix of an operand that goes into the result's `index`-th.
  const char *matrixOf(const Workspace &workspace, int operand,
                       int64_t index) const {
    const Shape &from = (operand == 0 ? lhs : rhs).shape;
    int64_t offset = 0, stride = from.end()[-2] * depth * inputBytes;
    for (size_t axis = shape.size() - 2; axis-- > 0; index /= shape[axis]) {
      offset += index % shape[axis] % from[axis] * stride;
      stride *= from[axis];
    }
    return workspace.tensor<char>(inputs[operand]) + offset;
  }

  Tensor lhs, rhs;
  Shape shape;
  int64_t rows, columns, depth;
  Product product;
};

} // namespace

const Variant batchMatmulVariant = {.name = "packing",
                                    .applies = isOp<OpKind::BatchMatMul>,
                                    .bind = bindAs<BatchMatmulStep>};

} // namespace tune::rt
