//===- Unpooling.cpp - Putting windows back into an image -----------------===//

#include "OpTable.h"
#include "Positions.h"
#include "WindowAttributes.h"

#include "tune/Target/Import/Movement.h"

namespace tune::importer {
namespace {

Term importMaxUnpool(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0), &indices = node.input(1);
  if (input.shape.size() < 3 || input.isEmpty() || indices.shape != input.shape)
    return makeError("values and indices have shapes ",
                     formatShape(input.shape), " and ",
                     formatShape(indices.shape),
                     ", expected one of at least 3 axes, none empty");
  if (!node.attribute<Ints>("kernel_shape"))
    return makeError("'kernel_shape' is missing");
  TUNE_ASSIGN(taps, readSizes(node, "kernel_shape", input.shape.size() - 2, 1));
  TUNE_ASSIGN(window, readWindow(node, taps, /*canDilate=*/false));
  if (window.padsToSame())
    return makeError("'auto_pad' is not supported");
  Shape shape = input.shape;
  for (size_t i = 0; i < taps.size(); ++i) {
    const WindowAxis &axis = window.axes[i];
    shape[i + 2] = (shape[i + 2] - 1) * axis.stride + axis.taps -
                   axis.padBefore - axis.padAfter;
  }
  if (node.optionalInput(2)) {
    const Value &list = node.input(2);
    if (list.shape != Shape{std::ssize(shape)} || rt::isReal(list.type))
      return makeError("'", list.name, "' has shape ", formatShape(list.shape),
                       ", expected ", shape.size(), " integers");
    for (int64_t i = 0; i < std::ssize(shape); ++i) {
      TUNE_ASSIGN(size, builder.readElement(list, i, shape[i].peek()));
      shape[i] = size;
    }
  }
  TUNE_TRY(checkHostShape(shape));
  if (hasNoElements(shape))
    return makeError("the output would have shape ", formatShape(shape),
                     ", expected no empty axis");
  Composer c(builder);
  const Dim size = countElements(shape);
  return c.reshape(
      c.apply(
          op::Scatter{ScatterKind::Replace, 0},
          {buildExpand(builder, makeScalar(input.type, 0), {size}),
           forbidNegative(builder, c.reshape(indices, {input.size()}), size),
           c.reshape(input, {input.size()})}),
      shape);
}

/// Adds each element to its pixel of the padded image, and crops that.
Term importCol2Im(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_ASSIGN(image, node.sizesInput(1));
  TUNE_ASSIGN(taps, node.intsInput(2));
  if (input.shape.size() != 3 || input.isEmpty() || taps.empty() ||
      taps.size() != image.size() || !rt::isValidShape(taps) ||
      !rt::isValidShape(image.peek()))
    return makeError("cannot put blocks of ", formatInts(taps), " from shape ",
                     formatShape(input.shape), " into an image of ",
                     formatInts(image));
  TUNE_ASSIGN(window, readWindow(node, taps, /*canDilate=*/true));
  if (window.padsToSame())
    return makeError("'auto_pad' is not supported");

  Composer c(builder);
  Shape shape = {input.shape[0], input.shape[1] / rt::elementCount(taps)};
  TUNE_ASSIGN(pixels, c.reshape(c.size(0), {1, 1}));
  for (size_t i = 0; i < taps.size(); ++i) {
    const WindowAxis &axis = window.axes[i];
    shape.push_back(axis.padBefore + image[i] + axis.padAfter);
    TUNE_TRY(checkHostShape(shape));
    TUNE_ASSIGN(count, axis.outputSize(image[i]));
    const Term own =
        c.reshape(c.transpose(listTaps(builder, axis, count), {1, 0}),
                  {1, taps[i], 1, count});
    const Term outer = c.reshape(c.mul(pixels, c.size(shape.back())),
                                 {pixels.shape[0], 1, pixels.shape[1], 1});
    TUNE_ASSIGN(joined,
                c.reshape(c.add(outer, own), {pixels.shape[0] * taps[i],
                                              pixels.shape[1] * count}));
    pixels = joined;
  }
  if (shape[1] * pixels.shape[0] != input.shape[1] ||
      pixels.shape[1] != input.shape[2])
    return makeError("the input has shape ", formatShape(input.shape),
                     ", expected ", pixels.shape[1],
                     " blocks of a multiple of ", pixels.shape[0], " values");
  const Dim planes = shape[0] * shape[1];
  const Term blank =
      buildExpand(builder, makeScalar(input.type, 0),
                  {planes, countElements(shape, 2, std::ssize(shape))});
  Term result = c.reshape(c.apply(op::Scatter{ScatterKind::Add, 1},
                                  {blank, c.reshape(pixels, {1, pixels.size()}),
                                   c.reshape(input, {planes, pixels.size()})}),
                          shape);
  for (int64_t i = 0; i < std::ssize(taps); ++i)
    result = c.slice(result, i + 2, window.axes[i].padBefore, image[i]);
  return result;
}

} // namespace

void addUnpoolingOps(OpTable &table) {
  table["Col2Im"] = {3,
                     importCol2Im,
                     18,
                     "Shapes that do not depend on data",
                     {{1, "image shape"}, {2, "block shape"}}};
  table["MaxUnpool"] = {2, importMaxUnpool, 9};
}

} // namespace tune::importer
