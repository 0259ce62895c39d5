//===- Recurrent.cpp - RNN, GRU and LSTM, a block of items at a time ------===//

#include "Memory.h"
#include "Routines/Packing.h"
#include "Routines/Requantize.h"
#include "Routines/Variants.h"

#include <algorithm>

namespace tune::rt {
namespace {

/// The panels of the first `tile` channels, and then those of the others, which
/// wait for a GRU's reset.
class GatePacking final : public Packing {
public:
  using Packing::Packing;

  int64_t bytesOf(int64_t count) const {
    return roundUp(count, kernels->lanes) * groupInputs * wordBytes;
  }

private:
  size_t weightBytes() const override {
    return bytesOf(tile) + bytesOf(channels - tile);
  }

  void packWeights(const Tensor &source, char *to) const override {
    for (Range part : {Range{0, tile}, Range{tile, channels}})
      for (int64_t first = part.begin; first < part.end; first += panelWidth())
        to = packPanel(source, first * groupInputs,
                       std::min(panelWidth(), part.end - first), groupInputs,
                       to);
  }
};

Format describeGates(const Site &site, const Parameters &) {
  const KernelTable &kernels = kernelsFor(site.target.isa);
  const Shape &shape = site.operand(1).shape;
  return {.create = [](const Format &own,
                       const Tensor &weights) -> std::unique_ptr<Packing> {
            return std::make_unique<GatePacking>(own, weights);
          },
          .kernels = &kernels,
          .dot = &kernels.floats,
          .vectors = kernels.floats.gemmVectors,
          .tile = static_cast<int>(isOp<RecurrentKind::GruResetFirst>(site)
                                       ? 2 * shape[1]
                                       : shape[0]),
          .precision = Precision::F32,
          .channels = shape[0],
          .groups = 1,
          .groupInputs = shape[1],
          .tapRows = 1,
          .tapColumns = 1};
}

OutputStage makeStage(Activation activation) {
  return outputStageOf(op::Unary{activation}, Tensor());
}

class RecurrentStep final : public Step {
public:
  explicit RecurrentStep(const Site &site)
      : Step(site), op(site.layer().op.as<op::Recurrent>()),
        packing(*static_cast<const GatePacking *>(site.packings[0])),
        steps(site.operand(0).shape[0]), batch(site.operand(0).shape[1]),
        width(packing.channels), units(packing.groupInputs),
        sigmoid(makeStage({ActivationKind::Sigmoid})),
        squash(op.kind == RecurrentKind::RnnRelu
                   ? makeStage({ActivationKind::Clamp, {0, INFINITY}})
                   : makeStage({ActivationKind::Tanh})),
        area(
            roundUp(std::min(batch, mostRows) * width + readSlack, cacheLine)) {
    for (int64_t row = 0; row < mostRows; ++row)
      rowOffsets[row] = row * units * wordBytes;
    scratchBytes = 3 * area * wordBytes;
  }

  Work work() const override { return {batch}; }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    auto *scratch = reinterpret_cast<float *>(workspace.scratch(tile.thread));
    for (int64_t first = tile.rows.begin; first < tile.rows.end;
         first += mostRows)
      runSequence(workspace, {first, std::min(mostRows, tile.rows.end - first),
                              scratch, scratch + area, scratch + 2 * area});
  }

private:
  static constexpr int64_t mostRows = 48;

  /// Some items of the batch, at one step.
  struct Items {
    int64_t first, rows;
    float *sums, *open, *fresh;
    const float *given = nullptr, *hidden = nullptr;
    float *result = nullptr;
  };

  struct Rows {
    const float *data;
    int64_t stride;
  };

  void multiply(const Items &items, const float *left, const char *weights,
                int64_t columns) const {
    packing.dot->gemm(
        {.input = reinterpret_cast<const char *>(left),
         .pixelOffsets = rowOffsets.data(),
         .runOffsets = rowOffsets.data(),
         .pixels = items.rows,
         .runs = 1,
         .runWords = units,
         .weights = weights,
         .vectors = packing.vectors,
         .channels = columns,
         .epilogue = {.stage = plainFloats,
                      .bias = packing.bias,
                      .multipliers = packing.multipliers,
                      .output = reinterpret_cast<char *>(items.sums),
                      .channels = columns}});
  }

  /// to = stage(a + b), or stage(a) if `b` is null.
  void add(const Items &items, int64_t columns, Rows a, Rows b,
           const OutputStage &stage, float *to) const {
    auto operand = [](Rows rows) {
      return ElementwiseOperand{.data =
                                    reinterpret_cast<const char *>(rows.data),
                                .rowStride = rows.stride,
                                .multiplier = 1};
    };
    kernels.elementwise(
        {.kind = b.data ? ElementwiseArgs::Add : ElementwiseArgs::Scale,
         .reads = Element::F32,
         .a = operand(a),
         .b = operand(b),
         .rows = items.rows,
         .columns = columns,
         .stage = stage,
         .output = reinterpret_cast<char *>(to),
         .outputStride = columns});
  }

  void runSequence(const Workspace &workspace, Items items) const {
    const int64_t offset = items.first * units;
    const int32_t *lengths = workspace.tensor<int32_t>(inputs[5]);
    float *results = workspace.tensor<float>(output) + offset;
    float *cell = op.kind == RecurrentKind::Lstm
                      ? results + steps * batch * units
                      : nullptr;
    if (cell)
      std::copy_n(workspace.tensor<float>(inputs[3]) + offset,
                  items.rows * units, cell);
    items.hidden = workspace.tensor<float>(inputs[2]) + offset;
    for (int64_t count = 0; count < steps; ++count) {
      const int64_t step = op.reverse ? steps - 1 - count : count;
      auto moves = [&](int64_t row) {
        return !lengths || step < lengths[items.first + row];
      };
      items.given = workspace.tensor<float>(inputs[0]) +
                    (step * batch + items.first) * width;
      items.result = results + step * batch * units;
      multiply(items, items.hidden, packing.weights, packing.tile);
      if (cell)
        stepLstm(items, cell, moves);
      else if (width > units)
        stepGru(items);
      else
        add(items, units, {items.given, width}, {items.sums, width}, squash,
            items.result);
      for (int64_t row = 0; lengths && row < items.rows; ++row)
        if (!moves(row))
          std::copy_n(items.hidden + row * units, units,
                      items.result + row * units);
      items.hidden = items.result;
    }
  }

  void stepLstm(const Items &items, float *cells, const auto &moves) const {
    add(items, 3 * units, {items.given, width}, {items.sums, width}, sigmoid,
        items.open);
    add(items, units, {items.given + 3 * units, width},
        {items.sums + 3 * units, width}, squash, items.fresh);
    const float bound = op.cellClip > 0 ? op.cellClip : INFINITY;
    for (int64_t row = 0; row < items.rows; ++row) {
      const float *open = items.open + row * 3 * units,
                  *fresh = items.fresh + row * units;
      float *__restrict cell = cells + row * units;
      for (int64_t i = 0, end = moves(row) ? units : 0; i < end; ++i)
        cell[i] = std::min(
            std::max(open[2 * units + i] * cell[i] + open[i] * fresh[i],
                     -bound),
            bound);
    }
    add(items, units, {cells, units}, {}, squash, items.result);
    for (int64_t row = 0; row < items.rows; ++row)
      for (int64_t i = 0; i < units; ++i)
        items.result[row * units + i] *= items.open[(row * 3 + 1) * units + i];
  }

  void stepGru(const Items &items) const {
    const bool resetsFirst = packing.tile < width;
    add(items, 2 * units, {items.given, width}, {items.sums, packing.tile},
        sigmoid, items.open);
    for (int64_t row = 0; row < items.rows; ++row) {
      const float *from = resetsFirst ? items.hidden + row * units
                                      : items.sums + row * width + 2 * units;
      for (int64_t i = 0; i < units; ++i)
        items.fresh[row * units + i] =
            from[i] * items.open[(row * 2 + 1) * units + i];
    }
    if (resetsFirst)
      multiply(items, items.fresh,
               packing.weights + packing.bytesOf(packing.tile), units);
    add(items, units, {items.given + 2 * units, width},
        {resetsFirst ? items.sums : items.fresh, units}, squash, items.result);
    for (int64_t row = 0; row < items.rows; ++row)
      for (int64_t i = 0; i < units; ++i) {
        float &fresh = items.result[row * units + i];
        fresh += items.open[row * 2 * units + i] *
                 (items.hidden[row * units + i] - fresh);
      }
  }

  op::Recurrent op;
  const GatePacking &packing;
  int64_t steps, batch, width, units;
  OutputStage sigmoid, squash;
  /// The floats of each buffer in scratch memory.
  int64_t area;
  std::array<int64_t, mostRows> rowOffsets = {};
};

bool hasConstantGates(const Site &site) {
  return isOp<OpKind::Recurrent>(site) && site.operand(1).isConstant() &&
         (!site.optionalOperand(4) || site.operand(4).isConstant());
}

} // namespace

const Variant recurrentVariant = {.name = "steps",
                                  .applies = hasConstantGates,
                                  .bind = bindAs<RecurrentStep>,
                                  .format = describeGates};

} // namespace tune::rt
