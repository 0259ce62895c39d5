//===- BatchMatmul.cpp - Products of computed matrices --------------------===//

#include "Memory.h"
#include "Routines/Product.h"
#include "Routines/Requantize.h"
#include "Routines/Split.h"

namespace tune::rt {
namespace {

class BatchMatmulStep final : public Step {
public:
  BatchMatmulStep(const Site &site, const Parameters &parameters)
      : lhs(site.operand(0)), rhs(site.operand(1)), shape(site.result().shape),
        layer(site.layer()), rows(shape.end()[-2]), columns(shape.back()),
        depth(lhs.shape.back()), inputBytes(elementSize(lhs.type)),
        outputBytes(elementSize(site.result().type)),
        threads(threadsFor(site, parameters)),
        product(site, Product::exactDot(site), columns, depth,
                multiplierFor(stepOf(lhs) * stepOf(rhs), site.result()),
                outputStageOf(site), lhs.quantization.zeroPoint) {}

  size_t scratchBytes() const override {
    return product.rightBytes() + product.leftBytes();
  }

  void run(const Workspace &workspace) const override {
    workspace.pool.run(threads, [&](int part) {
      auto *right = reinterpret_cast<char *>(workspace.scratch(part));
      char *left = right + product.rightBytes();
      Share share(elementCount(shape) / columns, part, threads);
      const char *packed = nullptr;
      for (int64_t row = share.begin, count = 0; row < share.end;
           row += count) {
        count =
            std::min({Product::blockRows, rows - row % rows, share.end - row});
        const char *source = matrixOf(workspace, 1, row / rows);
        if (std::exchange(packed, source) != source)
          product.packLines(source, depth, rhs.quantization.zeroPoint, right);
        product.stageLeft(matrixOf(workspace, 0, row / rows) +
                              row % rows * depth * inputBytes,
                          count, depth, left);
        product.multiply(left, count, right,
                         workspace.tensor<char>(layer.outputs[0]) +
                             row * columns * outputBytes);
      }
    });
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
    return workspace.tensor<char>(layer.inputs[operand]) + offset;
  }

  Tensor lhs, rhs;
  Shape shape;
  Layer layer;
  int64_t rows, columns, depth, inputBytes, outputBytes;
  int threads;
  Product product;
};

} // namespace

const Variant batchMatmulVariant = {.name = "packing",
                                    .applies =
                                        [](const Site &site) {
                                          return site.layer().op.is(
                                              OpKind::BatchMatMul);
                                        },
                                    .create = createAs<BatchMatmulStep>,
                                    .candidates = splitsAlone};

} // namespace tune::rt
