//===- Slicing.cpp - Slices, splits and pads ------------------------------===//

#include "OpTable.h"

#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Reductions.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tune::tflite {
namespace {

using namespace importer;

Term importSlice(Operation &op) {
  const Shape &shape = op.input(0).shape;
  TUNE_ASSIGN(starts, op.sizesInput(1));
  TUNE_ASSIGN(sizes, op.sizesInput(2));
  if (starts.size() != shape.size() || sizes.size() != shape.size())
    return makeError("the slice has ", starts.size(), " starts and ",
                     sizes.size(), " sizes, expected ", shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (sizes[axis].is(-1))
      sizes[axis] = shape[axis] - starts[axis];
  return buildSlice(op.builder, op.input(0), starts, sizes,
                    Ints(shape.size(), 1));
}

/// Builds up a strided slice from the first axis on.
struct SlicePlan {
  const Shape &input;
  Shape starts, sizes;
  Ints steps;
  /// With new axes, and without those that shrink.
  Shape result;

  int64_t axesLeft() const { return std::ssize(input) - std::ssize(starts); }
  Dim nextSize() const { return input[starts.size()]; }

  void take(const Dim &start, const Dim &size, int64_t step) {
    starts.push_back(start);
    sizes.push_back(size);
    steps.push_back(step);
    result.push_back(size);
  }

  void takeWhole(int64_t axes) {
    for (; axes > 0; --axes)
      take(0, nextSize(), 1);
  }

  /// As Python's slices do. If `isLength`, the end counts from the start.
  void takeRange(const std::optional<Dim> &begin, const std::optional<Dim> &end,
                 int64_t step, bool isLength) {
    const Dim size = nextSize(), low = step > 0 ? 0 : -1, high = low + size;
    auto place = [&](const Dim &index) {
      return clampPosition(index, size, low, high);
    };
    const Dim first = begin ? place(*begin) : step > 0 ? low : high;
    const Dim stop = end        ? place(isLength ? *end + first : *end)
                     : step > 0 ? high
                                : low;
    take(first, countSteps(first, stop, step), step);
  }

  Status takeElement(const Dim &index) {
    const Dim size = nextSize();
    if (index < -size || index >= size)
      return makeError("index ", index, " is outside an axis of size ", size);
    take(index < 0 ? index + size : index, 1, 1);
    result.pop_back();
    return {};
  }
};

Term importStridedSlice(Operation &op) {
  const auto &options = op.options<schema::StridedSliceOptions>();
  TUNE_ASSIGN(begins, op.sizesInput(1));
  TUNE_ASSIGN(ends, op.sizesInput(2));
  TUNE_ASSIGN(steps, op.intsInput(3));
  int64_t count = std::ssize(begins);
  if (std::ssize(ends) != count || std::ssize(steps) != count || count > 31 ||
      std::ranges::count(steps, 0) != 0)
    return makeError("the slice goes from ", formatInts(begins), " to ",
                     formatInts(ends), " by ", formatInts(steps),
                     ", expected short lists of one length, and no step of 0");
  uint32_t listed = (1U << count) - 1;
  uint32_t ellipses = options.ellipsis_mask() & listed;
  uint32_t newAxes = options.new_axis_mask() & listed & ~ellipses;
  SlicePlan plan{op.input(0).shape};
  int64_t unlisted =
      plan.axesLeft() - std::popcount(listed & ~ellipses & ~newAxes);
  if (unlisted < 0 || std::popcount(ellipses) > 1)
    return makeError("the slice has several ellipses, or more axes than the ",
                     plan.axesLeft(), " of its input");

  for (int64_t i = 0; i < count; ++i) {
    auto has = [&](uint32_t mask) { return (mask >> i & 1) != 0; };
    auto unless = [&](uint32_t mask, const Dim &bound) {
      return has(mask) ? std::nullopt : std::optional(bound);
    };
    std::optional<Dim> begin = unless(options.begin_mask(), begins[i]);
    if (has(ellipses))
      plan.takeWhole(unlisted);
    else if (has(newAxes))
      plan.result.push_back(1);
    else if (has(options.shrink_axis_mask()))
      TUNE_TRY(plan.takeElement(begin.value_or(steps[i] > 0 ? 0 : -1)));
    else
      plan.takeRange(begin, unless(options.end_mask(), ends[i]), steps[i],
                     options.offset());
  }
  plan.takeWhole(plan.axesLeft());
  return op.reshape(
      buildSlice(op.builder, op.input(0), plan.starts, plan.sizes, plan.steps),
      plan.result);
}

Term split(Operation &op, const Value &input, int64_t axis, const Shape &sizes,
           bool keepsAxis = true) {
  if (sizes.size() != op.outputCount() || std::ranges::min(sizes.peek()) < 0 ||
      std::accumulate(sizes.begin(), sizes.end(), Dim()) != input.shape[axis])
    return makeError("cannot split an axis of size ", input.shape[axis],
                     " into ", op.outputCount(), " outputs of sizes ",
                     formatInts(sizes));
  Dim start = 0;
  return op.forEachOutput([&](size_t i) -> Term {
    TUNE_ASSIGN(part, sliceAxis(op.builder, input, axis, start, sizes[i]));
    start += sizes[i];
    return keepsAxis ? part : dropAxes(op.builder, part, {axis});
  });
}

Term importSplit(Operation &op) {
  const Value &input = op.input(1);
  TUNE_ASSIGN(axis, op.axisInput(0, input.shape.size()));
  auto count = static_cast<int64_t>(op.outputCount());
  return split(op, input, axis, Shape(count, input.shape[axis] / count));
}

Term importSplitV(Operation &op) {
  const Value &input = op.input(0);
  TUNE_ASSIGN(sizes, op.sizesInput(1));
  TUNE_ASSIGN(axis, op.axisInput(2, input.shape.size()));
  if (auto open = std::ranges::find(sizes, -1, &Dim::peek); open != sizes.end())
    *open = input.shape[axis] -
            std::accumulate(sizes.begin(), sizes.end(), Dim()) - 1;
  return split(op, input, axis, sizes);
}

Term importUnpack(Operation &op) {
  const Value &input = op.input(0);
  TUNE_ASSIGN(axis, normalizeAxis(op.options<schema::UnpackOptions>().axis(),
                                  input.shape.size()));
  return split(op, input, axis, Ints(op.outputCount(), 1), /*keepsAxis=*/false);
}

Term importReverse(Operation &op) {
  TUNE_ASSIGN(listed, op.intsInput(1));
  TUNE_ASSIGN(axes, normalizeAxes(listed, op.input(0).shape.size()));
  Term value = op.input(0);
  for (size_t i = 0; value && i < axes.size(); ++i)
    value = reverseAxis(op.builder, *value, axes[i]);
  return value;
}

struct Pads {
  Shape before, after;
};

Result<Pads> readPads(const Operation &op) {
  TUNE_ASSIGN(pairs, op.sizesInput(1));
  size_t rank = op.input(0).shape.size();
  if (pairs.size() != 2 * rank ||
      (rank != 0 && std::ranges::min(pairs.peek()) < 0))
    return makeError("the pads are ", formatInts(pairs), ", expected ", rank,
                     " pairs, none negative");
  Pads pads;
  for (size_t axis = 0; axis < rank; ++axis) {
    pads.before.push_back(pairs[2 * axis]);
    pads.after.push_back(pairs[2 * axis + 1]);
  }
  return pads;
}

Term importPad(Operation &op) {
  TUNE_ASSIGN(pads, readPads(op));
  return buildPad(op.builder, op.input(0), pads.before, pads.after,
                  PadKind::Constant, op.optionalInput(2));
}

Term importMirrorPad(Operation &op) {
  auto mode = op.options<schema::MirrorPadOptions>().mode();
  bool repeatsEdge = mode == schema::MirrorPadMode::SYMMETRIC;
  if (!repeatsEdge && mode != schema::MirrorPadMode::REFLECT)
    return makeError("'mode' is ", spell(mode, schema::EnumNameMirrorPadMode),
                     ", expected REFLECT or SYMMETRIC");
  TUNE_ASSIGN(pads, readPads(op));
  const Shape &shape = op.input(0).shape;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (const Dim pad = maxOf(pads.before[axis], pads.after[axis]);
        !pad.is(0) && pad > shape[axis] - (repeatsEdge ? 0 : 1))
      return makeError("cannot mirror ", pad, " elements of an axis of size ",
                       shape[axis]);
  if (!repeatsEdge)
    return buildPad(op.builder, op.input(0), pads.before, pads.after,
                    PadKind::Reflect);

  Value value = op.input(0);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const Dim before = pads.before[axis], after = pads.after[axis];
    TUNE_ASSIGN(front,
                sliceAxis(op.builder, value, axis, before - 1, before, -1));
    TUNE_ASSIGN(back,
                sliceAxis(op.builder, value, axis, shape[axis] - 1, after, -1));
    TUNE_ASSIGN(padded, buildConcat(op.builder, {front, value, back}, axis));
    value = padded;
  }
  return value;
}

} // namespace

void addSlicingOps(OpTable &table) {
  table[Opcode::MIRROR_PAD] = {2, importMirrorPad, "Constant pads"};
  table[Opcode::PAD] = {2, importPad, "Constant pads", 1};
  table[Opcode::PADV2] = table[Opcode::PAD];
  table[Opcode::REVERSE_V2] = {2, importReverse, "Constant axes"};
  table[Opcode::SLICE] = {3, importSlice, "Constant bounds"};
  table[Opcode::SPLIT] = {2, importSplit, "Constant axis"};
  table[Opcode::SPLIT_V] = {3, importSplitV, "Constant sizes and axis"};
  table[Opcode::STRIDED_SLICE] = {4, importStridedSlice, "Constant bounds"};
  table[Opcode::UNPACK] = {1, importUnpack};
}

} // namespace tune::tflite
