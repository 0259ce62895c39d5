//===- Elementwise.cpp - Unary and binary ops, and conversions ------------===//

#include "Memory.h"
#include "Routines/Broadcast.h"
#include "Routines/ImageStep.h"
#include "Routines/Requantize.h"
#include "tune/Runtime/Geometry.h"

#include <numeric>

namespace tune::rt {
namespace {

std::optional<ElementwiseArgs::Kind> kernelKindOf(BinaryKind kind) {
  switch (kind) {
  case BinaryKind::Add:
  case BinaryKind::Sub:
    return ElementwiseArgs::Add;
  case BinaryKind::Mul:
    return ElementwiseArgs::Multiply;
  case BinaryKind::Div:
    return ElementwiseArgs::Divide;
  case BinaryKind::Min:
    return ElementwiseArgs::Min;
  case BinaryKind::Max:
    return ElementwiseArgs::Max;
  case BinaryKind::Prelu:
    return ElementwiseArgs::PRelu;
  default:
    return std::nullopt;
  }
}

ElementwiseArgs argumentsOf(const Site &site) {
  const Tensor &result = site.result();
  auto operand = [&](size_t index) -> ElementwiseOperand {
    const Tensor &tensor = site.operand(index);
    return {.zeroPoint = tensor.quantization.zeroPoint,
            .multiplier = multiplierFor(stepOf(tensor), result)};
  };
  ElementwiseArgs args = {.kind = ElementwiseArgs::Scale,
                          .reads = elementOf(site.operand(0)),
                          .a = operand(0),
                          .stage = outputStageOf(site)};
  if (site.layer().op.is(OpKind::Quantize))
    args.kind = ElementwiseArgs::Divide;
  if (!site.layer().op.is(OpKind::Binary))
    return args;

  args.b = operand(1);
  args.productMultiplier =
      multiplierFor(stepOf(site.operand(0)) * stepOf(site.operand(1)), result);
  BinaryKind kind = site.layer().op.as<op::Binary>().kind;
  args.kind = *kernelKindOf(kind);
  if (kind == BinaryKind::Sub)
    args.b.multiplier = -args.b.multiplier;
  return args;
}

class ElementwiseStep final : public RangeStep {
public:
  explicit ElementwiseStep(const Site &site)
      : RangeStep(site), shape(argumentsOf(site)), count(site.result().size()),
        resultScale(static_cast<float>(stepOf(site.result()))) {

    axes = mergeAxes(site);
    for (int i : {0, 1}) {
      ElementwiseOperand &operand = i == 0 ? shape.a : shape.b;
      operand.isSplat = axes[0].strides[i] == 0;
      operand.rowStride = axes[1].strides[i];
    }
    planRepeats(4 * kernels.lanes);
    scratchBytes = repeats * axes[0].size * inputBytes;
    unit = count == axes[0].size ? cacheLine : axes[0].size;
  }

  Work work() const override { return {divideUp(count, unit)}; }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    int64_t begin = tile.rows.begin * unit;
    computeRange(workspace, begin,
                 std::min(tile.rows.end * unit, count) - begin,
                 workspace.scratch(tile.thread),
                 workspace.tensor<char>(output) + begin * outputBytes);
  }

  void computeRange(const Workspace &workspace, int64_t begin, int64_t length,
                    char *scratch, char *to) const override {
    for (int64_t done = 0; done < length;)
      done += computeFrom(workspace, begin + done, length - done, scratch,
                          to + done * outputBytes);
  }

private:
  bool isBinary() const { return inputs.size() == 2; }

  /// Where one row meets every row of the other operand, as a value for each
  /// channel does, short rows are joined into runs of whole tiles.
  void planRepeats(int64_t tile) {
    int64_t length = axes[0].size;
    if (shape.a.isSplat || shape.b.isSplat || length >= 4 * tile ||
        (shape.a.rowStride == 0) == (shape.b.rowStride == 0))
      return;
    int64_t rows = tile / std::gcd(length, tile);
    rows *= divideUp(4 * tile, rows * length);
    repeats = 4 * rows <= axes[1].size ? rows : 0;
  }

  void joinRows(ElementwiseArgs &args, char *scratch) const {
    bool repeatsFirst = args.a.rowStride == 0;
    ElementwiseOperand &repeated = repeatsFirst ? args.a : args.b;
    int64_t bytes = args.columns * inputBytes;
    kernels.copyLines({repeated.data, scratch, repeats, bytes, 0, bytes});
    repeated.data = scratch;
    (repeatsFirst ? args.b : args.a).rowStride *= repeats;
    args.rows /= repeats;
    args.columns *= repeats;
  }

  /// Computes as many elements as one call can, and gives their number.
  int64_t computeFrom(const Workspace &workspace, int64_t at, int64_t most,
                      char *scratch, char *to) const {
    const PerOperand offsets = findOperands(axes, at);
    ElementwiseArgs args = shape;
    args.columns = std::min(axes[0].size, most);
    args.rows = std::min(axes[1].size - at / axes[0].size % axes[1].size,
                         most / args.columns);
    args.a.data = workspace.tensor<char>(inputs[0]) + offsets[0] * inputBytes;
    args.b.data = !isBinary() ? reinterpret_cast<const char *>(&resultScale)
                              : workspace.tensor<char>(inputs[1]) +
                                    offsets[1] * inputBytes;
    if (repeats > 0 && args.rows >= repeats)
      joinRows(args, scratch);
    args.outputStride = args.columns;
    args.output = to;
    if (kernels.elementwise(args) && !isBinary())
      workspace.metNan = true;
    return args.rows * args.columns;
  }

  /// The arguments that are the same for every call.
  ElementwiseArgs shape;
  std::vector<MergedAxis> axes;
  int64_t count;
  /// Threads take whole rows, or whole cache lines of the only row.
  int64_t unit;
  /// What quantize divides by.
  float resultScale;
  /// The rows that are joined, or 0.
  int64_t repeats = 0;
};

bool elementwiseApplies(const Site &site) {
  return hasRangeStep(site) || hasMapStep(site);
}

std::unique_ptr<Step> bindElementwise(const Site &site, const Parameters &) {
  if (hasMapStep(site))
    return bindMap(site);
  return bindRange(site);
}

} // namespace

bool hasRangeStep(const Site &site) {
  const Layer &layer = site.layer();
  if (layer.op.is(OpKind::Binary))
    return (!site.isFloat() || site.result().type == ElementType::F32) &&
           kernelKindOf(layer.op.as<op::Binary>().kind);
  return layer.op.is(OpKind::Unary, OpKind::Quantize, OpKind::Dequantize,
                     OpKind::Requantize);
}

std::unique_ptr<RangeStep> bindRange(const Site &site) {
  return std::make_unique<ElementwiseStep>(site);
}

const Variant elementwiseVariant = {
    .name = "vector", .applies = elementwiseApplies, .bind = bindElementwise};

} // namespace tune::rt
