//===- DataSizes.cpp - Ops whose result's size depends on data ------------===//

#include "tune/Target/Import/DataSizes.h"

#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/SizeValues.h"

#include "llvm/ADT/STLExtras.h"

namespace tune::importer {

using enum rt::ElementType;

static Value whole(int64_t number) { return makeInts(I64, {}, {number}); }

static Status checkList(const Value &list) {
  if (rt::isReal(list.type) ||
      list.size().peek() > 2 * static_cast<int64_t>(rt::maxRank))
    return makeError("'", list.name, "' is ", formatShape(list.shape), " ",
                     rt::toString(list.type),
                     ", expected a short list of integers");
  return {};
}

static Result<Dim> readScalar(GraphBuilder &builder, const Term &value,
                              int64_t guess) {
  TUNE_TRY(value);
  return builder.readElement(*value, 0, std::max<int64_t>(guess, 1));
}

static int64_t findLeastFactor(int64_t number) {
  for (int64_t factor = 2; factor * factor <= number; ++factor)
    if (number % factor == 0)
      return factor;
  return number;
}

Result<Shape> readSizes(GraphBuilder &builder, const Value &list,
                        int64_t guess) {
  TUNE_TRY(checkList(list));
  Shape sizes;
  for (int64_t i = 0, count = list.size(); i < count; ++i) {
    // Tracing all at a large size could pass the limit on elements.
    TUNE_ASSIGN(size,
                builder.readElement(
                    list, i, count > 4 ? std::min<int64_t>(guess, 5) : guess));
    sizes.push_back(size);
  }
  return sizes;
}

Result<Shape> readNewShape(GraphBuilder &builder, const Value &input,
                           const Value &list, bool zeroCopies) {
  TUNE_TRY(checkList(list));
  const int64_t rank = list.size();
  Shape shape, copied = input.shape;
  copied.resize(rank, 0);
  Ints unknown;
  bool isInferred = false;
  int64_t left = input.size().peek();
  for (auto [axis, element] : llvm::enumerate(listElements(list))) {
    const auto read = builder.memo.readElements.find(element.top.peek());
    const bool isKnown =
        element.bottom == 1 || read != builder.memo.readElements.end();
    shape.push_back(element.bottom == 1 ? element.top
                    : isKnown           ? read->second
                                        : Dim(-1));
    if (!isKnown)
      unknown.push_back(static_cast<int64_t>(axis));
    isInferred |= isKnown && shape.back().is(-1);
    left /= std::max<int64_t>(
        (zeroCopies && shape.back().is(0) ? copied[axis] : shape.back()).peek(),
        1);
  }
  if (unknown.empty())
    return shape;

  Composer c(builder);
  Term sizes = c.cast(c.reshape(list, {rank}), I64);
  if (zeroCopies)
    sizes =
        c.select(c.cast(sizes, Bool), sizes, builder.addSizes({rank}, copied));
  const Term others =
      c.binary(BinaryKind::Max,
               c.math(MathKind::Abs, c.reduce(ReduceKind::Product, sizes, {0})),
               whole(1));
  TUNE_ASSIGN(settled, c.select(c.less(sizes, whole(0)),
                                c.div(c.size(input.size()), others), sizes));
  for (int64_t axis : unknown) {
    const int64_t guess = std::max<int64_t>(
        axis == unknown.back() && !isInferred ? left : findLeastFactor(left),
        1);
    TUNE_ASSIGN(size, builder.readElement(settled, axis, guess));
    shape[axis] = size;
    left /= size.peek();
  }
  return shape;
}

Result<Shape> readExpansion(GraphBuilder &builder, const Value &input,
                            const Value &list) {
  TUNE_TRY(checkList(list));
  const int64_t count = list.size();
  Composer c(builder);
  const Shape own =
      withRank(input.shape, std::max<size_t>(count, input.shape.size()));
  Shape shape;
  for (auto [axis, element] : llvm::enumerate(listElements(list))) {
    const auto index = static_cast<int64_t>(axis);
    const Dim &given = own.end()[index - count];
    if (element.bottom == 1 || given.is(1)) {
      TUNE_ASSIGN(size,
                  builder.readElement(list, index, count > 4 ? 5 : usualGuess));
      shape.push_back(size);
      continue;
    }
    // Any other size of the input stands, and the list must repeat it or
    // have 1.
    const Term wanted =
        c.cast(c.slice(c.reshape(list, {count}), 0, index, 1), I64);
    TUNE_TRY(c.apply(op::ReadSize{Shape{given}},
                     {c.select(c.cast(c.sub(wanted, whole(1)), Bool), wanted,
                               c.size(given))}));
    shape.push_back(1);
  }
  return shape;
}

Term buildReadRange(GraphBuilder &builder, const Value &start,
                    const Value &limit, const Value &step) {
  Composer c(builder);
  for (const Value *value : {&start, &limit, &step})
    TUNE_TRY(checkOneElement(*value));
  auto isConstant = [](const Value &value, int64_t number) {
    const std::optional<Shape> sizes = toSizes(value);
    return sizes && sizes->front().is(number);
  };
  const Term first = c.reshape(start, {}), stride = c.reshape(step, {});
  Term steps = isConstant(start, 0) ? limit : c.sub(limit, first);
  if (!isConstant(step, 1) || rt::isReal(start.type))
    steps =
        c.math(MathKind::Ceil, c.div(c.cast(steps, F64), c.cast(stride, F64)));
  TUNE_ASSIGN(
      count, readScalar(builder,
                        c.binary(BinaryKind::Max, c.cast(steps, I64), whole(0)),
                        usualGuess));
  Term range = c.cast(buildCount(builder, count), start.type);
  range = isConstant(step, 1) ? range : c.mul(range, stride);
  return isConstant(start, 0) ? range : c.add(range, first);
}

Term readScale(GraphBuilder &builder, const Term &scale) {
  // Two sizes hold all bits of an f32 from 2^-22 to 2^16.
  Composer c(builder);
  const Value highUnit = makeScalar(0x1p15F), lowUnit = makeScalar(0x1p30F);
  const Term shifted = c.mul(scale, highUnit),
             high = c.math(MathKind::Floor, shifted);
  const Term wholes = c.cast(high, I64),
             rest = c.cast(c.mul(c.sub(shifted, high), lowUnit), I64);
  TUNE_TRY(wholes);
  TUNE_TRY(rest);
  TUNE_ASSIGN(first, builder.readSize(*wholes, 1 << 15));
  TUNE_ASSIGN(second, builder.readSize(*rest, 1));
  return c.cast(
      c.div(c.add(c.size(first, F64), c.div(c.size(second, F64), lowUnit)),
            highUnit),
      F32);
}

Term takeRange(GraphBuilder &builder, const Value &input, int64_t axis,
               const Term &start, const Term &count, int64_t step) {
  Composer c(builder);
  const int64_t room =
      (input.shape[axis].peek() + std::abs(step) - 1) / std::abs(step);
  TUNE_ASSIGN(size, readScalar(builder, count, std::min(room, usualGuess)));
  TUNE_TRY(start);
  if (!start->isComputed() && toInts(*start)[0] == 0 && step > 0)
    return sliceAxis(builder, input, axis, 0, size, step);
  TUNE_ASSIGN(positions,
              c.add(c.mul(buildCount(builder, size), whole(step)), start));
  return buildGather(builder, input, positions, axis);
}

Term buildReadSlice(GraphBuilder &builder, const Value &input, int64_t axis,
                    const Term &start, const Term &end, int64_t step) {
  Composer c(builder);
  const Dim size = input.shape[axis];
  auto clamp = [&](const Term &given, int64_t least) -> Term {
    TUNE_ASSIGN(position, c.cast(c.reshape(given, {}), I64));
    const Dim last = step > 0 ? size : size - 1;
    if (const std::optional<Shape> known = toSizes(position))
      return known->front().is(0) && step > 0
                 ? whole(0)
                 : c.size(clampPosition(known->front(), size, least, last));
    const Term fromFront = c.select(c.less(position, whole(0)),
                                    c.add(position, c.size(size)), position);
    return c.binary(BinaryKind::Min,
                    c.binary(BinaryKind::Max, fromFront, whole(least)),
                    c.size(last));
  };
  const Term first = clamp(start, 0), limit = clamp(end, step > 0 ? 0 : -1);
  const Term distance =
      c.binary(BinaryKind::Max,
               step > 0 ? c.sub(limit, first) : c.sub(first, limit), whole(0));
  return takeRange(builder, input, axis, first,
                   step == 1 ? distance
                             : c.div(c.add(distance, whole(std::abs(step) - 1)),
                                     whole(std::abs(step))),
                   step);
}

Term buildReadPad(GraphBuilder &builder, const Value &input, int64_t axis,
                  const Term &before, const Term &after, PadKind kind,
                  const Value *fill) {
  Composer c(builder);
  const Dim length = input.shape[axis];
  auto atLeast = [&](const Term &value, int64_t least) {
    return c.binary(BinaryKind::Max, value, whole(least));
  };
  // Their sum must not wrap around.
  auto bound = [&](const Term &pad, int64_t most) {
    return c.binary(BinaryKind::Min,
                    atLeast(c.cast(c.reshape(pad, {}), I64), -most),
                    whole(most));
  };
  const Term front = bound(before, int64_t{1} << 40),
             back = bound(after, int64_t{1} << 50);
  TUNE_ASSIGN(size,
              readScalar(builder, c.add(c.add(front, back), c.size(length)),
                         length.peek() + 2));
  // Positions count from the first element that is kept.
  const Term cut = atLeast(c.math(MathKind::Neg, front), 0);
  const Term last = c.sub(c.sub(c.size(length - 1), cut),
                          atLeast(c.math(MathKind::Neg, back), 0));
  const Term at = c.sub(buildCount(builder, size), atLeast(front, 0));
  Term source = atLeast(c.binary(BinaryKind::Min, at, last), 0);
  if (kind == PadKind::Wrap)
    source = c.binary(BinaryKind::Mod, at, c.add(last, whole(1)));
  if (kind == PadKind::Reflect)
    source = c.sub(last, c.math(MathKind::Abs,
                                c.sub(c.binary(BinaryKind::Mod, at,
                                               atLeast(c.add(last, last), 1)),
                                      last)));
  Term positions = c.add(source, cut), table = input;
  if (kind == PadKind::Constant) {
    Shape after(input.shape.size(), 0);
    after[axis] = 1;
    table = buildPad(builder, input, Shape(after.size(), 0), after, kind, fill);
    positions = c.select(
        c.less(c.binary(BinaryKind::Min, at, c.sub(last, at)), whole(0)),
        c.size(length), positions);
  }
  return c.apply(op::Gather{axis}, {table, positions});
}

Term findNonZero(GraphBuilder &builder, const Term &mask) {
  TUNE_TRY(mask);
  if (mask->isEmpty())
    return makeEmpty(I64, {0});
  Composer c(builder);
  const Dim most = mask->size();
  const Term found =
      c.apply(op::NonZero(), {c.reshape(c.cast(mask, Bool), {most})});
  // A guess of 1 would be squeezed or broadcast, and so become the only size.
  TUNE_ASSIGN(count,
              readScalar(builder, c.slice(found, 0, most, 1),
                         std::clamp<int64_t>(most.peek(), most.isOpen() ? 2 : 1,
                                             usualGuess)));
  return c.slice(found, 0, 0, count);
}

Term toCoordinates(GraphBuilder &builder, const Term &positions,
                   const Shape &shape) {
  TUNE_TRY(positions);
  const int64_t rank = std::ssize(shape);
  if (rank == 0 || positions->isEmpty())
    return makeEmpty(I64, {rank, positions->size()});
  Composer c(builder);
  TUNE_ASSIGN(row, c.reshape(positions, {1, positions->size()}));
  std::vector<Term> rows;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (shape[axis].is(1)) {
      rows.push_back(buildExpand(builder, whole(0), row.shape));
      continue;
    }
    const Dim stride = countElements(shape, axis + 1, rank);
    const Term steps = stride.is(1) ? Term(row) : c.div(row, c.size(stride));
    rows.push_back(countElements(shape, 0, axis).is(1)
                       ? steps
                       : c.binary(BinaryKind::Mod, steps, c.size(shape[axis])));
  }
  return c.join(rows, 0);
}

Term buildSuppression(GraphBuilder &builder, const Term &corners,
                      const Value &scores, const Value &limit,
                      const Term &overlap, const Term &leastScore) {
  Composer c(builder);
  TUNE_TRY(checkOneElement(limit));
  TUNE_TRY(corners);
  if (scores.shape.size() != 3 ||
      corners->shape != Shape{scores.shape[0], scores.shape[2], 4})
    return makeError("boxes and scores have shapes ",
                     formatShape(corners->shape), " and ",
                     formatShape(scores.shape), ", expected BxNx4 and BxCxN");
  const Dim boxes = scores.shape[2];
  TUNE_ASSIGN(wide, c.cast(limit, I64));
  const std::optional<Shape> given = toSizes(wide);
  TUNE_ASSIGN(most, given ? (given->front().peek() >= rt::maxElements
                                 ? boxes
                                 : minOf(maxOf(given->front(), 0), boxes))
                          : readScalar(builder,
                                       c.binary(BinaryKind::Min,
                                                c.binary(BinaryKind::Max, wide,
                                                         whole(0)),
                                                c.size(boxes)),
                                       std::min(boxes.peek(), usualGuess)));
  if (const Shape shape = {scores.shape[0], scores.shape[1], most};
      hasNoElements(shape))
    return makeEmpty(I64, shape);
  return c.apply(
      op::Nms{Shape{most}},
      {corners, scores,
       c.join({c.reshape(overlap, {1}), c.reshape(leastScore, {1})}, 0)});
}

} // namespace tune::importer
