//===- Attention.cpp - Attention, one head and a few queries at a time ----===//
//
// Scores never leave the cache, and heads are read where they lie, with no
// transposes. The weights are divided by their sum after the second product.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Routines/Product.h"
#include "Routines/Requantize.h"
#include "tune/Runtime/Geometry.h"

#include <algorithm>
#include <cmath>

namespace tune::rt {
namespace {

class AttentionStep final : public Step {
public:
  explicit AttentionStep(const Site &site)
      : Step(site), sizes(attentionOf(site.graph, site.layer())),
        isFloat(site.isFloat()),
        scoreStride(roundUp(sizes.keys, kernels.lanes)),
        valueMultiplier(multiplierFor(stepOf(site.operand(2)), site.result())),
        valueZeroPoint(site.operand(2).quantization.zeroPoint),
        stage(outputStageOf(site)),
        scoring(site, dotKernelsFor(site.target.isa, site.layer().precision),
                sizes.keys, sizes.keySize,
                static_cast<float>(stepOf(site.operand(0)) *
                                   stepOf(site.operand(1)) * sizes.scale),
                plainFloats, site.operand(0).quantization.zeroPoint,
                scoreStride),
        mixing(site, exactDot(site), sizes.valueSize, sizes.keys, 1,
               plainFloats, 0) {
    if (const Tensor *mask = site.optionalOperand(3)) {
      for (int64_t axis = 3, stride = 1; axis >= 0;
           stride *= mask->shape[axis--])
        maskStrides[axis] = mask->shape[axis] == 1 ? 0 : stride;
      watchedMaskSize = isFloat || mask->isConstant() ? 0 : mask->size();
    }
    scratchBytes = scoring.rightBytes() + scoring.leftBytes() +
                   mixing.rightBytes() + mixing.leftBytes() + maskBytes() +
                   Product::blockRows * std::max(scoreStride, sizes.valueSize) *
                       sizeof(float);
  }

  Work work() const override {
    return {sizes.batch * sizes.heads * sizes.queries};
  }

  bool start(const Workspace &workspace) const override {
    const auto *mask = workspace.tensor<float>(inputs[3]);
    // Counting vectorizes, as searching would not.
    if (std::count_if(mask, mask + watchedMaskSize,
                      [](float x) { return std::isnan(x); }) != 0)
      workspace.metNan = true;
    return true;
  }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    Scratch scratch;
    scratch.keys = workspace.scratch(tile.thread);
    scratch.queries = scratch.keys + scoring.rightBytes();
    scratch.values = scratch.queries + scoring.leftBytes();
    scratch.weights = scratch.values + mixing.rightBytes();
    scratch.mask = scratch.weights + mixing.leftBytes();
    scratch.sums = scratch.mask + maskBytes();

    for (int64_t row = tile.rows.begin; row < tile.rows.end;) {
      Block block = {row / sizes.queries / sizes.heads,
                     row / sizes.queries % sizes.heads, row % sizes.queries};
      block.count = std::min({Product::blockRows, sizes.queries - block.first,
                              tile.rows.end - row});
      if (block.first == 0 || tile.startsAnewAt(row))
        packHead(workspace, block, scratch);
      attend(workspace, block, scratch);
      row += block.count;
    }
  }

private:
  /// Some queries of one head.
  struct Block {
    int64_t batch, head, first, count = 0;
  };

  struct Scratch {
    char *keys, *queries, *values, *weights, *mask, *sums;
  };

  int64_t maskBytes() const {
    int64_t rows = maskStrides[2] == 0 ? 1 : Product::blockRows;
    return roundUp(rows * scoreStride * sizeof(float), cacheLine);
  }

  void packHead(const Workspace &workspace, const Block &block,
                const Scratch &scratch) const {
    int64_t head =
        (block.batch * sizes.keys * sizes.heads + block.head) * inputBytes;
    scoring.packLines(workspace.tensor<char>(inputs[1]) + head * sizes.keySize,
                      sizes.heads * sizes.keySize, keyCentre, scratch.keys);
    mixing.packAcross(
        workspace.tensor<char>(inputs[2]) + head * sizes.valueSize,
        sizes.heads * sizes.valueSize, valueZeroPoint, scratch.values);
  }

  /// The block's mask, with a value for each key.
  void addMask(const Workspace &workspace, const Block &block, char *scratch,
               SoftmaxArgs &args) const {
    const auto *mask = workspace.tensor<float>(inputs[3]);
    if (!mask)
      return;
    args.mask = mask + block.batch * maskStrides[0] +
                block.head * maskStrides[1] + block.first * maskStrides[2];
    args.maskStride = maskStrides[2];
    if (maskStrides[3] != 0)
      return;
    auto *staged = reinterpret_cast<float *>(scratch);
    for (int64_t row = 0; row < (maskStrides[2] ? block.count : 1); ++row)
      std::fill_n(staged + row * scoreStride, sizes.keys,
                  args.mask[row * maskStrides[2]]);
    args.mask = staged;
    args.maskStride = maskStrides[2] ? scoreStride : 0;
  }

  void attend(const Workspace &workspace, const Block &block,
              const Scratch &scratch) const {
    int64_t head =
        (block.batch * sizes.queries + block.first) * sizes.heads + block.head;
    scoring.stageLeft(
        workspace.tensor<char>(inputs[0]) + head * sizes.keySize * inputBytes,
        block.count, sizes.heads * sizes.keySize, scratch.queries);
    scoring.multiply(scratch.queries, block.count, scratch.keys, scratch.sums);

    float factors[Product::blockRows];
    SoftmaxArgs args = {.scores = reinterpret_cast<float *>(scratch.sums),
                        .scoreStride = scoreStride,
                        .rows = block.count,
                        .length = sizes.keys,
                        .isPadded = true,
                        .scale = sizes.scale,
                        .levels = isFloat ? 0 : attentionLevels(sizes.keys),
                        .weights = scratch.weights,
                        .weightStride = mixing.leftStride,
                        .totals = factors};
    addMask(workspace, block, scratch.mask, args);
    kernels.weighRows(args);
    // A query that may see no key gives zeros.
    for (float &factor : std::span(factors, block.count))
      factor = factor == 0 ? 0 : valueMultiplier / factor;

    mixing.multiply(scratch.weights, block.count, scratch.values, scratch.sums);
    kernels.elementwise(
        {.kind = ElementwiseArgs::Multiply,
         .reads = Element::F32,
         .a = {.data = scratch.sums, .rowStride = sizes.valueSize},
         .b = {.data = reinterpret_cast<char *>(factors),
               .rowStride = 1,
               .isSplat = true},
         .productMultiplier = 1,
         .rows = block.count,
         .columns = sizes.valueSize,
         .stage = stage,
         .output = workspace.tensor<char>(output) +
                   head * sizes.valueSize * outputBytes,
         .outputStride = sizes.heads * sizes.valueSize});
  }

  Attention sizes;
  bool isFloat;
  int64_t scoreStride;
  float valueMultiplier;
  int32_t valueZeroPoint;
  OutputStage stage;
  Product scoring, mixing;
  /// In elements; 0 where the mask broadcasts.
  int64_t maskStrides[4] = {};
  /// The elements of a mask in which integer weights would lose a NaN.
  int64_t watchedMaskSize = 0;
};

} // namespace

const Variant attentionVariant = {.name = "heads",
                                  .applies = isOp<OpKind::Attention>,
                                  .bind = bindAs<AttentionStep>};

} // namespace tune::rt
