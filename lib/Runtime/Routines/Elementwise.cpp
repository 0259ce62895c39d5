//===- Elementwise.cpp - Unary and binary ops, and conversions ------------===//

#include "Memory.h"
#include "Routines/ImageStep.h"
#include "Routines/Requantize.h"
#include "tune/Runtime/Geometry.h"

#include <numeric>

namespace tune::rt {
namespace {

/// Neighbouring axes that both operands walk in the same way, as one.
struct Axis {
  int64_t size;
  /// In elements of each operand; 0 where it broadcasts.
  int64_t strides[2];
};

/// Innermost first, and at least two.
std::vector<Axis> mergeAxes(const Shape &a, const Shape &b) {
  std::vector<Axis> axes;
  int64_t strides[2] = {1, 1};
  for (size_t i = a.size(); i-- > 0;) {
    Axis axis = {std::max(a[i], b[i]),
                 {a[i] == 1 ? 0 : strides[0], b[i] == 1 ? 0 : strides[1]}};
    strides[0] *= a[i];
    strides[1] *= b[i];
    if (axis.size == 1)
      continue;
    if (!axes.empty() && !axes.back().strides[0] == !axis.strides[0] &&
        !axes.back().strides[1] == !axis.strides[1])
      axes.back().size *= axis.size;
    else
      axes.push_back(axis);
  }
  axes.resize(std::max<size_t>(axes.size(), 2), {1, {0, 0}});
  return axes;
}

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

    const Shape &first = site.operand(0).shape;
    axes = mergeAxes(first, isBinary() ? site.operand(1).shape
                                       : Shape(first.size(), 1));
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
    int64_t offsets[2] = {0, 0}, rest = at;
    for (const Axis &axis : axes) {
      for (int i : {0, 1})
        offsets[i] += rest % axis.size * axis.strides[i];
      rest /= axis.size;
    }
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
  std::vector<Axis> axes;
  int64_t count;
  /// Threads take whole rows, or whole cache lines of the only row.
  int64_t unit;
  /// What quantize divides by.
  float resultScale;
  /// The rows that are joined, or 0.
  int64_t repeats = 0;
};

/// An op without scales, which `kernel` computes on a run of elements.
template <typename From>
class MapStep final : public Step {
public:
  using Kernel = void (*)(const From *from, float *to, int64_t count);

  MapStep(const Site &site, Kernel kernel)
      : Step(site), count(site.result().size()), kernel(kernel) {}

  Work work() const override { return {count}; }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    kernel(workspace.tensor<From>(inputs[0]) + tile.rows.begin,
           workspace.tensor<float>(output) + tile.rows.begin, tile.rows.size());
  }

private:
  int64_t count;
  Kernel kernel;
};

/// Casts bytes to f32, as a quantized model does with its input.
template <typename Byte>
std::unique_ptr<Step> bindWidening(const Site &site) {
  return std::make_unique<MapStep<Byte>>(
      site, [](const Byte *from, float *to, int64_t count) {
        std::copy_n(from, count, to);
      });
}

bool elementwiseApplies(const Site &site) {
  const Layer &layer = site.layer();
  if (layer.op.is(OpKind::Math))
    return layer.op.as<op::Math>().kind == MathKind::Exp;
  if (layer.op.is(OpKind::Cast))
    return site.result().type == ElementType::F32 &&
           (site.operand(0).type == ElementType::U8 ||
            site.operand(0).type == ElementType::I8);
  return hasRangeStep(site);
}

std::unique_ptr<Step> bindElementwise(const Site &site, const Parameters &) {
  if (site.layer().op.is(OpKind::Math))
    return std::make_unique<MapStep<float>>(
        site, kernelsFor(site.target.isa).exponentials);
  if (!site.layer().op.is(OpKind::Cast))
    return bindRange(site);
  return site.operand(0).type == ElementType::U8 ? bindWidening<uint8_t>(site)
                                                 : bindWidening<int8_t>(site);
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
