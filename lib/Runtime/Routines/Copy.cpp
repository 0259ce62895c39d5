//===- Copy.cpp - Slice, transpose, pad and concat as strided copies ------===//

#include "Routines/Requantize.h"
#include "Routines/Variants.h"
#include "tune/Runtime/Geometry.h"

#include <cstring>

namespace tune::rt {
namespace {

std::vector<int64_t> stridesOf(const Shape &shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

/// A box of elements, and where it lies in an operand and in the result.
struct Box {
  struct Axis {
    int64_t size, fromStride, toStride;
  };

  /// Axes that follow on in both tensors become one.
  Box(TensorId source, const Shape &sizes,
      const std::vector<int64_t> &fromStrides,
      const std::vector<int64_t> &toStrides)
      : source(source) {
    for (size_t i = sizes.size(); i-- > 0;) {
      if (sizes[i] == 1)
        continue;
      if (!axes.empty() &&
          fromStrides[i] == axes.back().size * axes.back().fromStride &&
          toStrides[i] == axes.back().size * axes.back().toStride)
        axes.back().size *= sizes[i];
      else
        axes.push_back({sizes[i], fromStrides[i], toStrides[i]});
    }
    if (axes.empty() || axes[0].fromStride != 1 || axes[0].toStride != 1)
      axes.insert(axes.begin(), {1, 1, 1});
    // The only line is divided between threads, but else the outermost axis.
    dividedAxis = axes.size() - 1;
    axes.resize(std::max<size_t>(axes.size(), 2), {1, 0, 0});
  }

  TensorId source;
  int64_t fromOffset = 0, toOffset = 0;
  /// Innermost first. That one is contiguous, and there is a second.
  std::vector<Axis> axes;
  size_t dividedAxis;
  /// For an input of a concat whose scale or type is not the result's.
  std::optional<ElementwiseArgs> rescaling;
};

/// Of a reshape, slice or transpose.
Box reorderingOf(const Site &site) {
  const Op &op = site.layer().op;
  const Shape &shape = site.result().shape;
  const std::vector<int64_t> source =
      stridesOf(op.is(OpKind::Reshape) ? shape : site.operand(0).shape);
  std::vector<int64_t> strides = source;
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (const auto *slice = op.getIf<op::Slice>()) {
      offset += slice->starts[axis] * source[axis];
      strides[axis] *= slice->steps[axis];
    } else if (const auto *transpose = op.getIf<op::Transpose>()) {
      strides[axis] = source[transpose->permutation[axis]];
    }
  }
  Box box(site.layer().inputs[0], shape, strides, stridesOf(shape));
  box.fromOffset = offset;
  return box;
}

/// Whether the result is one run of the operand. It is still copied where it is
/// a model's output, since the caller's buffer may not be shared.
bool isView(const Site &site) {
  return isOp<OpKind::Reshape, OpKind::Slice, OpKind::Transpose>(site) &&
         reorderingOf(site).dividedAxis == 0;
}

/// A margin that is mirrored or wrapped must be shorter than the input.
bool isStrided(const Site &site) {
  const auto *pad = site.layer().op.getIf<op::Pad>();
  if (!pad || pad->kind == PadKind::Constant)
    return isOp<OpKind::Pad, OpKind::Slice, OpKind::Transpose, OpKind::Concat>(
        site);
  constexpr int mostAxes = 3;
  int padded = 0;
  for (size_t axis = 0; axis < pad->before.size(); ++axis) {
    const int64_t margin = std::max(pad->before[axis], pad->after[axis]);
    padded += margin > 0;
    if (pad->kind != PadKind::Edge && margin >= site.operand(0).shape[axis])
      return false;
  }
  return padded <= mostAxes;
}

class CopyStep final : public Step {
public:
  explicit CopyStep(const Site &site)
      : Step(site), count(site.result().size()) {
    if (site.layer().op.is(OpKind::Concat))
      planConcat(site);
    else if (site.layer().op.is(PadKind::Constant))
      planPad(site);
    else if (site.layer().op.is(OpKind::Pad))
      planMargins(site, 0, site.operand(0).shape,
                  stridesOf(site.operand(0).shape), 0, 0);
    else
      boxes.push_back(reorderingOf(site));
    if (isView(site))
      viewOffset = boxes[0].fromOffset * inputBytes;
    for (const Box &box : boxes)
      rows = std::max(rows, box.axes[box.dividedAxis].size);
  }

  Work work() const override { return {rows}; }

  bool start(const Workspace &workspace) const override {
    fill(workspace.tensor<char>(output));
    return !std::ranges::all_of(
        boxes, [&](const Box &box) { return isInPlace(workspace, box); });
  }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    for (const Box &box : boxes) {
      Range range = tile.rows.scaled(rows, box.axes[box.dividedAxis].size);
      if (range.size() == 0 || isInPlace(workspace, box))
        continue;
      Box::Axis axes[maxRank + 1];
      std::ranges::copy(box.axes, axes);
      Box::Axis &outer = axes[box.dividedAxis];
      outer.size = range.size();
      copy(box, std::span(axes, box.axes.size()),
           workspace.tensor<char>(box.source) +
               (box.fromOffset + range.begin * outer.fromStride) * inputBytes,
           workspace.tensor<char>(output) +
               (box.toOffset + range.begin * outer.toStride) * outputBytes);
    }
  }

private:
  bool isInPlace(const Workspace &workspace, const Box &box) const {
    return workspace.tensor<char>(box.source) + box.fromOffset * inputBytes ==
           workspace.tensor<char>(output) + box.toOffset * outputBytes;
  }

  void planPad(const Site &site) {
    const Shape &shape = site.operand(0).shape;
    const auto &pad = site.layer().op.as<op::Pad>();
    std::vector<int64_t> strides = stridesOf(site.result().shape);
    Box &box = boxes.emplace_back(site.layer().inputs[0], shape,
                                  stridesOf(shape), strides);
    for (size_t axis = 0; axis < shape.size(); ++axis)
      box.toOffset += pad.before[axis] * strides[axis];
    int64_t bits = storedBits(pad.value, site.result());
    filler.resize(std::min<int64_t>(count, 256) * outputBytes);
    for (size_t at = 0; at < filler.size(); at += outputBytes)
      std::memcpy(&filler[at], &bits, outputBytes);
  }

  /// A box for each combination of a margin or the middle of the axes from
  /// `axis` on.
  void planMargins(const Site &site, size_t axis, Shape sizes,
                   std::vector<int64_t> strides, int64_t from, int64_t to) {
    const std::vector<int64_t> toStrides = stridesOf(site.result().shape);
    if (axis == sizes.size()) {
      Box &box = boxes.emplace_back(inputs[0], sizes, strides, toStrides);
      box.fromOffset = from;
      box.toOffset = to;
      return;
    }
    const auto &pad = site.layer().op.as<op::Pad>();
    const int64_t size = sizes[axis], stride = strides[axis],
                  before = pad.before[axis];
    const int64_t step = pad.kind == PadKind::Wrap      ? 1
                         : pad.kind == PadKind::Reflect ? -1
                                                        : 0;
    struct Part {
      int64_t size, start, step;
    };
    for (Part part :
         {Part{before, step > 0 ? size - before : -step * before, step},
          Part{size, 0, 1},
          Part{pad.after[axis], step > 0 ? 0 : size - 1 + step, step}}) {
      sizes[axis] = part.size;
      strides[axis] = part.step * stride;
      if (part.size > 0)
        planMargins(site, axis + 1, sizes, strides, from + part.start * stride,
                    to);
      to += part.size * toStrides[axis];
    }
  }

  void planConcat(const Site &site) {
    const Tensor &result = site.result();
    int64_t axis = *site.layer().op.axis(), offset = 0;
    std::vector<int64_t> strides = stridesOf(result.shape);
    for (TensorId id : site.layer().inputs) {
      const Tensor &input = site.graph.tensors[id];
      Box &box =
          boxes.emplace_back(id, input.shape, stridesOf(input.shape), strides);
      box.toOffset = offset;
      offset += input.shape[axis] * strides[axis];
      if (input.quantization != result.quantization)
        box.rescaling = {
            .kind = ElementwiseArgs::Scale,
            .reads = elementOf(input),
            .a = {.zeroPoint = input.quantization.zeroPoint,
                  .multiplier = multiplierFor(stepOf(input), result)},
            .stage = outputStageOf(site)};
      else if (bool isOneRun = strides[axis] * result.shape[axis] == count;
               isOneRun || axis + 1 == std::ssize(strides))
        slots.push_back({id, static_cast<size_t>(box.toOffset * outputBytes),
                         isOneRun ? 0 : result.shape[axis]});
    }
  }

  void fill(char *to) const {
    if (filler.empty())
      return;
    int64_t bytes = std::ssize(filler), lines = count * outputBytes / bytes;
    kernels.copyLines({filler.data(), to, lines, bytes, 0, bytes});
    std::memcpy(to + lines * bytes, filler.data(), count * outputBytes % bytes);
  }

  /// `axes` stand in for the box's own.
  void copy(const Box &box, std::span<const Box::Axis> axes, const char *from,
            char *to) const {
    Box::Axis outer = axes.back();
    if (axes.size() > 2) {
      for (int64_t i = 0; i < outer.size; ++i)
        copy(box, axes.first(axes.size() - 1),
             from + i * outer.fromStride * inputBytes,
             to + i * outer.toStride * outputBytes);
    } else if (box.rescaling) {
      ElementwiseArgs args = *box.rescaling;
      args.rows = outer.size;
      args.columns = axes[0].size;
      args.a.data = from;
      args.a.rowStride = outer.fromStride;
      args.output = to;
      args.outputStride = outer.toStride;
      kernels.elementwise(args);
    } else {
      kernels.copyLines({from, to, outer.size, axes[0].size * outputBytes,
                         outer.fromStride * outputBytes,
                         outer.toStride * outputBytes});
    }
  }

  int64_t count;
  std::vector<Box> boxes;
  /// Of the longest box. A tile is the same share of each.
  int64_t rows = 1;
  /// A run of what a pad first fills the result with.
  std::vector<char> filler;
};

} // namespace

const Variant viewVariant = {.name = "view",
                             .applies = isView,
                             .bind = bindAs<CopyStep>,
                             .mostSplit = Split::None};

const Variant copyVariant = {
    .name = "strided", .applies = isStrided, .bind = bindAs<CopyStep>};

} // namespace tune::rt
