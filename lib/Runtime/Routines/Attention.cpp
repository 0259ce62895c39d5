//===- Attention.cpp - Attention, one head and a few queries at a time ----===//
//
// Scores never leave the cache, and heads are read where they lie, with no
// transposes. The weights are divided by their sum after the second product.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "OpAttributes.h"
#include "Routines/Product.h"
#include "Routines/Requantize.h"
#include "Routines/Split.h"

#include <algorithm>
#include <cmath>

namespace tune::rt {
namespace {

class AttentionStep final : public Step {
public:
  AttentionStep(const Site &site, const Parameters &parameters)
      : kernels(kernelsFor(site.target.isa)), layer(site.layer()),
        sizes(attentionOf(site.graph, layer)), isFloat(site.isFloat()),
        inputBytes(elementSize(site.operand(0).type)),
        outputBytes(elementSize(site.result().type)),
        threads(threadsFor(site, parameters)),
        valueMultiplier(multiplierFor(stepOf(site.operand(2)), site.result())),
        stage(outputStageOf(site)),
        scoring(site, sizes.keys, sizes.keySize,
                static_cast<float>(stepOf(site.operand(0)) *
                                   stepOf(site.operand(1)) * sizes.scale),
                plainFloats),
        mixing(site, sizes.valueSize, sizes.keys, 1, plainFloats) {
    for (int i = 0; i < 3; ++i)
      zeroPoints[i] = site.operand(i).quantization.zeroPoint;
    if (const Tensor *mask = site.optionalOperand(3))
      for (int64_t axis = 3, stride = 1; axis >= 0;
           stride *= mask->shape[axis--])
        maskStrides[axis] = mask->shape[axis] == 1 ? 0 : stride;
  }

  size_t scratchBytes() const override {
    return scoring.rightBytes() + scoring.leftBytes() + mixing.rightBytes() +
           mixing.leftBytes() +
           Product::blockRows * std::max(sizes.keys, sizes.valueSize) *
               sizeof(float);
  }

  void run(const Workspace &workspace) const override {
    workspace.pool.run(threads, [&](int part) {
      Scratch scratch;
      scratch.keys = reinterpret_cast<char *>(workspace.scratch(part));
      scratch.queries = scratch.keys + scoring.rightBytes();
      scratch.values = scratch.queries + scoring.leftBytes();
      scratch.weights = scratch.values + mixing.rightBytes();
      scratch.sums = scratch.weights + mixing.leftBytes();

      Share share(sizes.batch * sizes.heads * sizes.queries, part, threads);
      for (int64_t row = share.begin; row < share.end;) {
        Block block = {row / sizes.queries / sizes.heads,
                       row / sizes.queries % sizes.heads, row % sizes.queries};
        block.count = std::min(
            {Product::blockRows, sizes.queries - block.first, share.end - row});
        if (row == share.begin || block.first == 0)
          packHead(workspace, block, scratch);
        attend(workspace, block, scratch);
        row += block.count;
      }
    });
  }

private:
  /// Some queries of one head.
  struct Block {
    int64_t batch, head, first, count = 0;
  };

  struct Scratch {
    char *keys, *queries, *values, *weights, *sums;
  };

  void packHead(const Workspace &workspace, const Block &block,
                const Scratch &scratch) const {
    int64_t head =
        (block.batch * sizes.keys * sizes.heads + block.head) * inputBytes;
    scoring.packRight(
        workspace.tensor<char>(layer.inputs[1]) + head * sizes.keySize,
        sizes.heads * sizes.keySize, 1, zeroPoints[1], scratch.keys);
    mixing.packRight(
        workspace.tensor<char>(layer.inputs[2]) + head * sizes.valueSize, 1,
        sizes.heads * sizes.valueSize, zeroPoints[2], scratch.values);
  }

  /// Scales float scores, and adds the mask.
  void adjustScores(const Workspace &workspace, const Block &block,
                    char *scores) const {
    ElementwiseArgs args = scaleRow(scores, scores, sizes.keys,
                                    isFloat ? sizes.scale : 1, plainFloats);
    args.rows = block.count;
    args.a.rowStride = args.outputStride = sizes.keys;
    if (const auto *mask = workspace.tensor<float>(layer.inputs[3])) {
      mask += block.batch * maskStrides[0] + block.head * maskStrides[1] +
              block.first * maskStrides[2];
      args.kind = ElementwiseArgs::Add;
      args.b = {reinterpret_cast<const char *>(mask), maskStrides[2],
                maskStrides[3] == 0, 0, 1};
    }
    if (isFloat || args.kind == ElementwiseArgs::Add)
      kernels.elementwise(args);
  }

  void attend(const Workspace &workspace, const Block &block,
              const Scratch &scratch) const {
    int64_t head =
        (block.batch * sizes.queries + block.first) * sizes.heads + block.head;
    scoring.stageLeft(workspace.tensor<char>(layer.inputs[0]) +
                          head * sizes.keySize * inputBytes,
                      block.count, sizes.heads * sizes.keySize, zeroPoints[0],
                      scratch.queries);
    scoring.multiply(scratch.queries, block.count, scratch.keys, scratch.sums);
    adjustScores(workspace, block, scratch.sums);

    auto *sums = reinterpret_cast<float *>(scratch.sums);
    float totals[Product::blockRows], levels = attentionLevels(sizes.keys);
    for (int64_t row = 0; row < block.count; ++row) {
      float *scores = sums + row * sizes.keys;
      char *weights = scratch.weights + row * mixing.leftStride;
      // A query that may see no key gives zeros.
      if (std::all_of(scores, scores + sizes.keys,
                      [](float score) { return score == -INFINITY; })) {
        std::fill_n(weights, sizes.keys * (isFloat ? 4 : 2), 0);
        totals[row] = 1;
        continue;
      }
      totals[row] = kernels.exponentials(
          scores, isFloat ? reinterpret_cast<float *>(weights) : scores,
          sizes.keys);
      if (!isFloat)
        totals[row] = static_cast<float>(kernels.roundWeights(
            scores, reinterpret_cast<int16_t *>(weights), sizes.keys, levels));
    }

    mixing.multiply(scratch.weights, block.count, scratch.values, scratch.sums);
    for (int64_t row = 0; row < block.count; ++row, head += sizes.heads)
      kernels.elementwise(scaleRow(sums + row * sizes.valueSize,
                                   workspace.tensor<char>(layer.outputs[0]) +
                                       head * sizes.valueSize * outputBytes,
                                   sizes.valueSize,
                                   valueMultiplier / totals[row], stage));
  }

  const KernelTable &kernels;
  Layer layer;
  Attention sizes;
  bool isFloat;
  int64_t inputBytes, outputBytes;
  int threads;
  float valueMultiplier;
  OutputStage stage;
  Product scoring, mixing;
  int32_t zeroPoints[3];
  /// In elements; 0 where the mask broadcasts.
  int64_t maskStrides[4] = {};
};

} // namespace

const Variant attentionVariant = {
    .name = "heads",
    .applies = [](const Site &site) { return site.layer().op == "attention"; },
    .create = createAs<AttentionStep>,
    .candidates = splitsAlone};

} // namespace tune::rt
