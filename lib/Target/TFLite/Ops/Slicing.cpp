//===- Slicing.cpp - Slices, splits and pads ------------------------------===//

#include "OpTable.h"

#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Reductions.h"
#include "tune/Target/Import/SizeValues.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tune::tflite {
namespace {

using namespace importer;

/// An element of a list of bounds.
struct Bound {
  /// Nothing if it is data.
  std::optional<Dim> known;
  /// Gives it as an i64 scalar.
  std::function<Term()> compute;
};

Bound makeBound(Operation &op, const Dim &known) {
  return {known, [=, &op] { return op.size(known); }};
}

Result<std::vector<Bound>> readBounds(Operation &op, size_t index) {
  const Value &list = op.input(index);
  if (list.size().peek() > 31)
    return makeError("'", list.name, "' has ", list.size(),
                     " elements, expected a short list");
  std::vector<Bound> bounds;
  if (!op.isData(index) || rt::isReal(list.type)) {
    TUNE_ASSIGN(sizes, op.sizesInput(index));
    for (const Dim &size : sizes)
      bounds.push_back(makeBound(op, size));
    return bounds;
  }
  for (const auto &[top, bottom] : listElements(list)) {
    auto compute = [&, place = std::ssize(bounds)] {
      return op.cast(
          op.reshape(op.slice(op.reshape(list, {list.size()}), 0, place, 1),
                     {}),
          rt::ElementType::I64);
    };
    bounds.push_back(bottom == 1 ? makeBound(op, top)
                                 : Bound{std::nullopt, compute});
  }
  return bounds;
}

Term importSlice(Operation &op) {
  Value value = op.input(0);
  const size_t rank = value.shape.size();
  TUNE_ASSIGN(begins, readBounds(op, 1));
  TUNE_ASSIGN(lengths, readBounds(op, 2));
  if (begins.size() != rank || lengths.size() != rank)
    return makeError("the slice has ", begins.size(), " starts and ",
                     lengths.size(), " sizes, expected ", rank);
  Shape starts(rank, 0), sizes = value.shape;
  for (size_t axis = 0; axis < rank; ++axis) {
    const Bound &begin = begins[axis], &length = lengths[axis];
    if (begin.known && length.known) {
      starts[axis] = *begin.known;
      sizes[axis] =
          length.known->is(-1) ? sizes[axis] - starts[axis] : *length.known;
      continue;
    }
    const Term start = begin.compute(), given = length.compute();
    const Term count =
        length.known && !length.known->is(-1)
            ? given
            : op.select(op.less(given, op.size(0)),
                        op.sub(op.size(sizes[axis]), start), given);
    TUNE_ASSIGN(part, takeRange(op.builder, value, static_cast<int64_t>(axis),
                                start, count));
    value = part;
    sizes[axis] = part.shape[axis];
  }
  return buildSlice(op.builder, value, starts, sizes, Ints(rank, 1));
}

/// Builds up a strided slice from the first axis on.
struct SlicePlan {
  Operation &op;
  /// An axis with a bound that is data is cut here, and then taken whole.
  Value input;
  Shape starts, sizes;
  Ints steps;
  /// With new axes, and without those that shrink.
  Shape result;

  int64_t axesLeft() const {
    return std::ssize(input.shape) - std::ssize(starts);
  }
  Dim nextSize() const { return input.shape[starts.size()]; }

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
  void takeKnownRange(const std::optional<Dim> &begin,
                      const std::optional<Dim> &end, int64_t step,
                      bool isLength) {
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

  Status takeKnownElement(const Dim &index) {
    const Dim size = nextSize();
    if (index < -size || index >= size)
      return makeError("index ", index, " is outside an axis of size ", size);
    take(index < 0 ? index + size : index, 1, 1);
    result.pop_back();
    return {};
  }

  Status takeRange(const std::optional<Bound> &begin,
                   const std::optional<Bound> &end, int64_t step,
                   bool isLength) {
    if ((!begin || begin->known) && (!end || end->known)) {
      takeKnownRange(begin ? begin->known : std::nullopt,
                     end ? end->known : std::nullopt, step, isLength);
      return {};
    }
    const Term size = op.size(nextSize()), zero = op.size(0),
               low = op.size(step > 0 ? 0 : -1), high = op.add(low, size);
    auto place = [&](const Term &index) {
      const Term position =
          op.select(op.less(index, zero), op.add(index, size), index);
      return op.binary(BinaryKind::Min,
                       op.binary(BinaryKind::Max, position, low), high);
    };
    const Term first = begin ? place(begin->compute()) : step > 0 ? low : high;
    const Term stop =
        end ? place(isLength ? op.add(end->compute(), first) : end->compute())
        : step > 0 ? high
                   : low;
    const Term distance =
        op.binary(BinaryKind::Max,
                  step > 0 ? op.sub(stop, first) : op.sub(first, stop), zero);
    const Term count = op.div(op.add(distance, op.size(std::abs(step) - 1)),
                              op.size(std::abs(step)));
    TUNE_ASSIGN(part, importer::takeRange(op.builder, input, std::ssize(starts),
                                          first, count, step));
    input = part;
    takeWhole(1);
    return {};
  }

  Status takeElement(const Bound &index) {
    if (index.known)
      return takeKnownElement(*index.known);
    TUNE_ASSIGN(position, op.reshape(index.compute(), {1}));
    TUNE_ASSIGN(part,
                buildGather(op.builder, input, position, std::ssize(starts)));
    input = part;
    return takeKnownElement(0);
  }
};

Term importStridedSlice(Operation &op) {
  const auto &options = op.options<schema::StridedSliceOptions>();
  TUNE_ASSIGN(begins, readBounds(op, 1));
  TUNE_ASSIGN(ends, readBounds(op, 2));
  TUNE_ASSIGN(steps, op.intsInput(3));
  int64_t count = std::ssize(begins);
  if (std::ssize(ends) != count || std::ssize(steps) != count ||
      std::ranges::count(steps, 0) != 0)
    return makeError("the slice has ", count, " starts, ", ends.size(),
                     " ends and the steps ", formatInts(steps),
                     ", expected lists of one length, and no step of 0");
  uint32_t listed = (1U << count) - 1;
  uint32_t ellipses = options.ellipsis_mask() & listed;
  uint32_t newAxes = options.new_axis_mask() & listed & ~ellipses;
  SlicePlan plan{op, op.input(0)};
  int64_t unlisted =
      plan.axesLeft() - std::popcount(listed & ~ellipses & ~newAxes);
  if (unlisted < 0 || std::popcount(ellipses) > 1)
    return makeError("the slice has several ellipses, or more axes than the ",
                     plan.axesLeft(), " of its input");

  for (int64_t i = 0; i < count; ++i) {
    auto has = [&](uint32_t mask) { return (mask >> i & 1) != 0; };
    auto unless = [&](uint32_t mask, const Bound &bound) {
      return has(mask) ? std::nullopt : std::optional(bound);
    };
    std::optional<Bound> begin = unless(options.begin_mask(), begins[i]);
    if (has(ellipses))
      plan.takeWhole(unlisted);
    else if (has(newAxes))
      plan.result.push_back(1);
    else if (has(options.shrink_axis_mask()))
      TUNE_TRY(plan.takeElement(
          begin.value_or(makeBound(op, steps[i] > 0 ? 0 : -1))));
    else
      TUNE_TRY(plan.takeRange(begin, unless(options.end_mask(), ends[i]),
                              steps[i], options.offset()));
  }
  plan.takeWhole(plan.axesLeft());
  return op.reshape(
      buildSlice(op.builder, plan.input, plan.starts, plan.sizes, plan.steps),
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
  TUNE_ASSIGN(pairs, op.readSizesInput(1, /*guess=*/1));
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
  table[Opcode::MIRROR_PAD] = {2, importMirrorPad};
  table[Opcode::PAD] = {2, importPad, {}, 1};
  table[Opcode::PADV2] = table[Opcode::PAD];
  table[Opcode::REVERSE_V2] = {2, importReverse, "Constant axes"};
  table[Opcode::SLICE] = {3, importSlice};
  table[Opcode::SPLIT] = {2, importSplit, "Constant axis"};
  table[Opcode::SPLIT_V] = {3, importSplitV, "Constant sizes and axis"};
  table[Opcode::STRIDED_SLICE] = {4, importStridedSlice, "Constant strides"};
  table[Opcode::UNPACK] = {1, importUnpack};
}

} // namespace tune::tflite
