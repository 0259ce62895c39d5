//===- Window.cpp - Convs and pools of any rank ---------------------------===//

#include "tune/Target/Import/Window.h"

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Reductions.h"
#include "tune/Target/Import/SizeValues.h"

#include <algorithm>
#include <cmath>

namespace tune::importer {

void WindowAxis::padToSame(const Dim &inputSize, bool isOddFirst) {
  const Dim total =
      maxOf(0, divideDown(inputSize - 1, stride) * stride + span() - inputSize);
  padBefore = divideDown(total + isOddFirst, 2);
  padAfter = total - padBefore;
}

Result<Dim> WindowAxis::outputSize(const Dim &inputSize) const {
  const Dim padded = padBefore + inputSize + padAfter;
  // At other sizes, the layer says so.
  if (span().peek() > padded.peek())
    return makeError("the window spans ", span(),
                     " positions, but the padded input has ", padded);
  return divideDown(padded - span(), stride) + 1;
}

Result<Value> listTaps(GraphBuilder &builder, const WindowAxis &axis,
                       const Dim &count) {
  TUNE_TRY(checkFoldedShape({count, axis.taps}));
  Composer c(builder);
  return c.add(c.reshape(c.mul(buildCount(builder, count), c.size(axis.stride)),
                         {count, 1}),
               c.mul(buildCount(builder, axis.taps), c.size(axis.dilation)));
}

Result<Value> gatherWindows(GraphBuilder &builder, const Value &input,
                            const Window &window, PadKind padding) {
  Shape before(input.shape.size(), 0), after = before;
  for (size_t i = 0; i < window.size(); ++i) {
    before[i + 1] = window[i].padBefore;
    after[i + 1] = window[i].padAfter;
  }
  Composer c(builder);
  TUNE_ASSIGN(result, buildPad(builder, input, before, after, padding));
  Dim taps = 1;
  // Each axis's taps join the channels, so that later gathers move long rows.
  const int64_t last = std::ssize(window);
  for (int64_t axis = last; axis > 0; --axis) {
    const WindowAxis &along = window[axis - 1];
    TUNE_ASSIGN(count, along.outputSize(input.shape[axis]));
    if (along.taps.is(1) && along.stride == 1)
      continue;
    TUNE_ASSIGN(gathered, c.apply(op::Gather{axis},
                                  {result, listTaps(builder, along, count)}));
    Shape shape = result.shape;
    shape[axis] = count;
    shape.back() *= along.taps;
    TUNE_ASSIGN(
        joined,
        c.reshape(moveAxis(builder, gathered, axis + 1, last + 1), shape));
    result = joined;
    taps *= along.taps;
  }
  Shape shape = result.shape;
  shape.back() = taps;
  shape.push_back(input.shape.back());
  return c.reshape(result, shape);
}

Result<Value> findMaxima(GraphBuilder &builder, const Value &input,
                         const Window &window) {
  Composer c(builder);
  const int64_t tapAxis = std::ssize(window) + 1;

  // Pixels count down to 1, so the first has the highest rank and a pad none.
  Shape image = input.shape;
  image.front() = image.back() = 1;
  const Term pixels = c.size(countElements(image));
  TUNE_ASSIGN(
      ranks,
      c.reshape(c.cast(c.sub(pixels, buildCount(builder, countElements(image))),
                       rt::ElementType::I32),
                image));
  const Term none = makeScalar(ranks.type, 0),
             tapRanks = gatherWindows(builder, ranks, window);
  // A pad repeats a pixel of its window, unless that is dilated.
  Term values = gatherWindows(builder, input, window, PadKind::Edge);
  if (std::ranges::any_of(
          window, [](const WindowAxis &axis) { return axis.dilation > 1; }))
    values = c.select(c.less(none, tapRanks), values,
                      c.cast(makeScalar(-INFINITY), input.type));
  const Term ofMaxima =
      c.select(c.less(values, c.reduce(ReduceKind::Max, values, {tapAxis})),
               none, tapRanks);
  TUNE_ASSIGN(best, c.reduce(ReduceKind::Max, ofMaxima, {tapAxis}));
  return c.sub(
      pixels, c.cast(dropAxes(builder, best, {tapAxis}), rt::ElementType::I64));
}

op::Conv makeConv(const WindowAxis &y, const WindowAxis &x, int64_t groups) {
  return {{y.stride, x.stride},
          {y.dilation, x.dilation},
          Shape{y.padBefore, x.padBefore, y.padAfter, x.padAfter},
          groups};
}

namespace {

/// A pool layer takes f32 images, no dilation, and no window that is all pad.
bool fitsPoolLayer(const Value &input, const Window &window,
                   const Shape &outputSizes) {
  bool fits = window.size() <= 2 && input.type == rt::ElementType::F32;
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis &axis = window[i];
    fits = fits && axis.dilation == 1 &&
           axis.padBefore.peek() < axis.taps.peek() &&
           ((outputSizes[i] - 1) * axis.stride - axis.padBefore).peek() <
               input.shape[i + 1].peek();
  }
  return fits;
}

/// Both kinds of pool can be done one axis at a time, from tables of taps. A
/// tap in the padding repeats one that is not, with no weight.
Term poolAlong(Composer &c, const Value &input, PoolKind kind, int64_t axis,
               const WindowAxis &window, int64_t size) {
  TUNE_TRY(checkFoldedShape({size, window.taps}));
  int64_t length = input.shape[axis];
  Ints indices;
  std::vector<float> coefficients;
  for (int64_t position = 0; position < size; ++position) {
    Ints inside;
    int64_t counted = 0;
    for (int64_t tap = 0; tap < window.taps; ++tap) {
      int64_t index =
          position * window.stride + tap * window.dilation - window.padBefore;
      counted += index >= -window.countedBefore &&
                 index < length + window.countedAfter;
      if (index >= 0 && index < length)
        inside.push_back(index);
    }
    if (counted == 0)
      return makeError("a window lies wholly in the padding");
    indices.insert(indices.end(), inside.begin(), inside.end());
    coefficients.resize(indices.size(), 1 / static_cast<float>(counted));
    indices.resize((position + 1) * window.taps,
                   inside.empty() ? 0 : inside.front());
    coefficients.resize(indices.size(), 0);
  }
  if (kind == PoolKind::Average)
    return c.interpolate(input, axis, size, indices, std::move(coefficients));
  Shape shape = input.shape;
  shape[axis] = size;
  Term taps = c.gather(input, axis, {size, window.taps}, indices);
  return c.reshape(c.reduce(ReduceKind::Max, taps, {axis + 1}), shape);
}

} // namespace

Result<Value> buildPool(GraphBuilder &builder, const Value &input,
                        PoolKind kind, const Window &window) {
  Composer c(builder);
  Shape sizes;
  for (size_t i = 0; i < window.size(); ++i) {
    Result<Dim> size = window[i].outputSize(input.shape[i + 1]);
    TUNE_TRY(size);
    sizes.push_back(*size);
  }
  if (!fitsPoolLayer(input, window, sizes)) {
    Term result = input;
    for (int64_t i = 0; result && i < std::ssize(window); ++i)
      result = poolAlong(c, *result, kind, i + 1, window[i], sizes[i]);
    return result;
  }

  bool isImage = window.size() == 2;
  WindowAxis y = isImage ? window[0] : WindowAxis();
  const WindowAxis &x = window.back();
  const op::Pool pool{
      kind,
      Shape{y.taps, x.taps},
      {y.stride, x.stride},
      Shape{y.padBefore, x.padBefore, y.padAfter, x.padAfter},
      Shape{y.countedBefore, x.countedBefore, y.countedAfter, x.countedAfter}};
  if (isImage)
    return c.apply(pool, {input});
  const Shape &shape = input.shape;
  Term row = c.reshape(input, {shape[0], 1, shape[1], shape[2]});
  return c.reshape(c.apply(pool, {row}), {shape[0], sizes[0], shape[2]});
}

} // namespace tune::importer
