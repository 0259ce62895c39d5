//===- Movement.cpp - Ops that move elements ------------------------------===//

#include "tune/Target/Import/Movement.h"

#include "tune/Target/Import/Elementwise.h"

#include "tune/Dialect/Tune/Layout.h"

#include <algorithm>
#include <cmath>

namespace tune::importer {

Result<Value> moveAxis(GraphBuilder &builder, const Value &input, int64_t from,
                       int64_t to) {
  Ints permutation = countUp(std::ssize(input.shape));
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + to, from);
  return builder.transpose(input, permutation);
}

Result<Value> buildSlice(GraphBuilder &builder, const Value &input,
                         const Shape &starts, const Shape &sizes, Ints steps) {
  TUNE_TRY(checkHostShape(sizes));
  if (hasNoElements(sizes))
    return makeEmpty(input.type, sizes);
  // Any step gives the same single element, so use one spelling.
  for (size_t axis = 0; axis < std::min(sizes.size(), steps.size()); ++axis)
    if (sizes[axis].is(1))
      steps[axis] = 1;
  if (sizes.is(input.shape) && starts.is(Shape(sizes.size(), 0)) &&
      steps == Ints(sizes.size(), 1))
    return input;
  return builder.helper(op::Slice{starts, sizes, steps}, {&input});
}

Result<Value> sliceAxis(GraphBuilder &builder, const Value &input, int64_t axis,
                        const Dim &start, const Dim &size, int64_t step) {
  Shape starts(input.shape.size(), 0), sizes = input.shape;
  Ints steps(input.shape.size(), 1);
  starts[axis] = start;
  sizes[axis] = size;
  steps[axis] = step;
  return buildSlice(builder, input, starts, sizes, steps);
}

Result<Value> reverseAxis(GraphBuilder &builder, const Value &input,
                          int64_t axis) {
  return sliceAxis(builder, input, axis, input.shape[axis] - 1,
                   input.shape[axis], -1);
}

Result<Value> buildExpand(GraphBuilder &builder, const Value &input,
                          const Shape &shape) {
  TUNE_ASSIGN(sizes, broadcastShapes(input.shape, shape));
  TUNE_ASSIGN(ranked,
              builder.reshape(input, withRank(input.shape, sizes.size())));
  Ints steps;
  for (const Dim &size : ranked.shape)
    steps.push_back(size.is(1) ? 0 : 1);
  return buildSlice(builder, ranked, Ints(sizes.size(), 0), sizes, steps);
}

Result<Value> buildTile(GraphBuilder &builder, const Value &input,
                        const Shape &repeats) {
  if (repeats.size() != input.shape.size() || !checkHostShape(repeats))
    return makeError("cannot tile ", formatShape(input.shape), " by ",
                     formatInts(repeats));
  Value value = input;
  for (int64_t axis = std::ssize(repeats) - 1; axis >= 0; --axis) {
    if (repeats[axis].is(1))
      continue;
    Shape shape = value.shape;
    const Dim outer = countElements(shape, 0, axis);
    const Dim inner = countElements(shape, axis, std::ssize(shape));
    shape[axis] *= repeats[axis];
    TUNE_TRY(checkHostShape(shape));
    Result<Value> rows = value.shape[axis].is(1)
                             ? value
                             : builder.reshape(value, {outer, 1, inner});
    TUNE_TRY(rows);
    TUNE_ASSIGN(repeated,
                buildExpand(builder, *rows,
                            value.shape[axis].is(1)
                                ? shape
                                : Shape{outer, repeats[axis], inner}));
    TUNE_ASSIGN(tiled, builder.reshape(repeated, shape));
    value = tiled;
  }
  return value;
}

Result<Value> buildConcat(GraphBuilder &builder,
                          const std::vector<Value> &parts, int64_t axis) {
  const Value &first = parts.front();
  Shape shape = first.shape;
  shape[axis] = 0;
  Operands filled;
  for (const Value &part : parts) {
    TUNE_TRY(checkSameType(first, part));
    Shape expected = first.shape;
    if (part.shape.size() == expected.size())
      expected[axis] = part.shape[axis];
    if (part.shape != expected)
      return makeError("cannot join shapes ", formatShape(first.shape), " and ",
                       formatShape(part.shape), " along axis ", axis);
    shape[axis] += expected[axis];
    if (!part.isEmpty())
      filled.push_back(&part);
  }
  TUNE_TRY(checkHostShape(shape));
  if (filled.empty())
    return makeEmpty(first.type, shape);
  if (filled.size() == 1)
    return *filled.front();
  return builder.helper(op::Concat{axis}, filled);
}

/// The fill as a pad layer's attribute, if that can hold it.
static std::optional<float> toPadValue(const Value &fill) {
  if (fill.isComputed())
    return std::nullopt;
  if (rt::isReal(fill.type)) {
    double given = toReals(fill)[0];
    auto real = static_cast<float>(given);
    return std::isfinite(real) && real == given ? std::optional(real)
                                                : std::nullopt;
  }
  int64_t integer = toInts(fill)[0];
  if (integer < -(1 << 24) || integer > 1 << 24)
    return std::nullopt;
  return static_cast<float>(integer);
}

static Result<Value> padByConcat(GraphBuilder &builder, Value value,
                                 const Shape &before, const Shape &after,
                                 const Value &fill) {
  TUNE_ASSIGN(scalar, builder.reshape(fill, {}));
  for (int64_t axis = 0; axis < std::ssize(before); ++axis) {
    Shape shape = value.shape;
    shape[axis] = before[axis];
    TUNE_ASSIGN(front, buildExpand(builder, scalar, shape));
    shape[axis] = after[axis];
    TUNE_ASSIGN(back, buildExpand(builder, scalar, shape));
    TUNE_ASSIGN(padded, buildConcat(builder, {front, value, back}, axis));
    value = padded;
  }
  return value;
}

Result<Value> buildPad(GraphBuilder &builder, const Value &input, Shape before,
                       Shape after, PadKind kind, const Value *fill) {
  size_t rank = input.shape.size();
  Error unfit = makeError("cannot pad ", formatShape(input.shape), " by ",
                          formatInts(before), " before and ", formatInts(after),
                          " after");
  if (before.size() != rank || after.size() != rank)
    return unfit;
  Shape starts(rank), kept = input.shape;
  for (size_t axis = 0; axis < rank; ++axis) {
    auto [least, most] = std::minmax({before[axis].peek(), after[axis].peek()});
    if (least < -rt::maxElements || most > rt::maxElements ||
        kept[axis].peek() + least + most < 0)
      return unfit;
    if (before[axis] < 0)
      starts[axis] = -std::exchange(before[axis], 0);
    kept[axis] -= starts[axis];
    if (after[axis] < 0)
      kept[axis] += std::exchange(after[axis], 0);
    // Removing more than there is shortens the pad on the other side.
    if (kept[axis] < 0)
      (before[axis] > 0 ? before : after)[axis] += std::exchange(kept[axis], 0);
  }
  TUNE_ASSIGN(cropped, buildSlice(builder, input, starts, kept, Ints(rank, 1)));
  if (before.is(Shape(rank, 0)) && after.is(before))
    return cropped;

  op::Pad pad{kind, before, after};
  if (kind == PadKind::Constant) {
    Value filler = fill ? *fill : makeScalar(input.type, 0);
    TUNE_TRY(checkSameType(input, filler));
    TUNE_TRY(checkOneElement(filler));
    std::optional<float> value = toPadValue(filler);
    if (!value || cropped.isEmpty())
      return padByConcat(builder, cropped, before, after, filler);
    pad.value = *value == 0 ? 0 : *value;
  }
  return builder.helper(pad, {&cropped});
}

static Result<Value> moveBlocks(GraphBuilder &builder, const Value &input,
                                BlockLayout layout, bool toSpace) {
  int64_t block = layout.size;
  Error unfit = makeError("cannot move blocks of ", block, " by ", block,
                          " pixels in shape ", formatShape(input.shape));
  if (input.shape.size() != 4 || block < 1 || block > rt::maxElements)
    return unfit;
  Shape image =
      layout.channelsLast ? input.shape : permute(input.shape, toChannelsLast);
  int64_t side = toSpace ? 1 : block, depth = toSpace ? block * block : 1;
  if (image[1] % side != 0 || image[2] % side != 0 || image[3] % depth != 0)
    return unfit;

  // Both images are these six axes, in different orders.
  enum : uint8_t { N, H, Row, W, Column, C };
  Shape sizes = {image[0],        image[1] / side, block,
                 image[2] / side, block,           image[3] / depth};
  Ints wide = {N, H, Row, W, Column, C};
  Ints deep = layout.blockFirst ? Ints{N, H, W, Row, Column, C}
                                : Ints{N, H, W, C, Row, Column};
  Shape shape =
      toSpace ? Shape{sizes[N], sizes[H] * block, sizes[W] * block, sizes[C]}
              : Shape{sizes[N], sizes[H], sizes[W], sizes[C] * block * block};
  const Ints &from = toSpace ? deep : wide;
  const Ints &to = toSpace ? wide : deep;

  // Channels last, so that the transposes of neighbouring convs cancel.
  TUNE_ASSIGN(source, layout.channelsLast
                          ? input
                          : builder.transpose(input, toChannelsLast));
  TUNE_ASSIGN(split, builder.reshape(source, permute(sizes, from)));
  TUNE_ASSIGN(moved, builder.transpose(split, permute(invert(from), to)));
  TUNE_ASSIGN(joined, builder.reshape(moved, shape));
  return layout.channelsLast ? joined
                             : builder.transpose(joined, toChannelsFirst);
}

Result<Value> buildDepthToSpace(GraphBuilder &builder, const Value &input,
                                BlockLayout layout) {
  return moveBlocks(builder, input, layout, /*toSpace=*/true);
}

Result<Value> buildSpaceToDepth(GraphBuilder &builder, const Value &input,
                                BlockLayout layout) {
  return moveBlocks(builder, input, layout, /*toSpace=*/false);
}

} // namespace tune::importer
