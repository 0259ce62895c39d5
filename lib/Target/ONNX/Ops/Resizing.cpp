//===- Resizing.cpp - Resize and Upsample ---------------------------------===//

#include "OpTable.h"

#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Quantized.h"
#include "tune/Target/Import/Resize.h"
#include "tune/Target/Import/SizeValues.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>
#include <numeric>

namespace tune::importer {
namespace {

using Coordinates = ResizeOptions::Coordinates;
using Filter = ResizeOptions::Filter;
using Rounding = ResizeOptions::Rounding;
using Floats = std::vector<float>;

template <typename T>
using Choices = std::vector<std::pair<std::string_view, T>>;

/// The first choice is the default.
template <typename T>
Result<T> readChoice(Node &node, std::string_view name,
                     const Choices<T> &choices) {
  std::optional<std::string> given = node.attribute<std::string>(name);
  std::string known;
  for (const auto &[text, choice] : choices) {
    if (!given || *given == text)
      return choice;
    known += concat(known.empty() ? "" : ", ", text);
  }
  return makeError("'", name, "' is '", given.value_or(""),
                   "', expected one of ", known);
}

/// Empty if the input is left out.
Result<Floats> readFloats(Node &node, size_t index) {
  if (!node.optionalInput(index))
    return Floats();
  TUNE_ASSIGN(values, node.realsInput(index));
  return Floats(values.begin(), values.end());
}

Ints allAxes(const Value &input) {
  Ints axes(input.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Result<Dim> readScaledSize(GraphBuilder &builder, const Dim &length,
                           const Value &scale, int64_t guess) {
  Composer c(builder);
  TUNE_ASSIGN(size, c.cast(c.mul(c.size(length, scale.type), scale),
                           rt::ElementType::I64));
  return builder.readSize(size, guess);
}

Result<std::vector<ResizedAxis>> byScales(GraphBuilder &builder,
                                          const Value &input, const Ints &axes,
                                          const Floats &scales) {
  if (scales.size() != axes.size())
    return makeError("found ", scales.size(), " scales, expected ",
                     axes.size());
  std::vector<ResizedAxis> resized;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim &length = input.shape[axes[i]];
    float size = static_cast<float>(length.peek()) * scales[i];
    if (!(size >= 1 && size <= static_cast<float>(rt::maxElements)))
      return makeError("the scale ", scales[i], " gives axis ", axes[i],
                       " the size ", size, ", expected 1 to ", rt::maxElements);
    // The product with such a scale is exact.
    constexpr int64_t parts = 64;
    const float times = scales[i] * parts;
    if (length.isRead() && times != std::floor(times)) {
      TUNE_ASSIGN(scaled, readScaledSize(builder, length, makeScalar(scales[i]),
                                         static_cast<int64_t>(size)));
      resized.push_back({axes[i], scaled, scales[i]});
      continue;
    }
    resized.push_back(
        {axes[i],
         length.isOpen() && times == std::floor(times)
             ? divideDown(length * static_cast<int64_t>(times), parts)
             : Dim(static_cast<int64_t>(static_cast<float>(length) *
                                        scales[i])),
         scales[i]});
  }
  return resized;
}

/// By the scales of an input, which may depend on data.
Result<std::vector<ResizedAxis>> byInput(Node &node, GraphBuilder &builder,
                                         const Ints &axes, size_t index) {
  const Value &input = node.input(0);
  if (!node.isData(index, builder)) {
    TUNE_ASSIGN(scales, readFloats(node, index));
    return byScales(builder, input, axes, scales);
  }
  const Value &scales = node.input(index);
  if (scales.shape != Shape{std::ssize(axes)} ||
      scales.type != rt::ElementType::F32)
    return makeError("the scales are ", formatShape(scales.shape), " ",
                     rt::toString(scales.type), ", expected ", axes.size(),
                     " of f32");
  Composer c(builder);
  const std::vector<Ratio> elements = listElements(scales);
  std::vector<ResizedAxis> resized;
  for (const auto &[top, bottom] : elements) {
    const int64_t place = std::ssize(resized), axis = axes[place];
    if (bottom != 0 && !top.isOpen()) {
      TUNE_ASSIGN(fixed, byScales(builder, input, {axis},
                                  {static_cast<float>(top.peek()) /
                                   static_cast<float>(bottom)}));
      resized.push_back(fixed[0]);
      continue;
    }
    TUNE_ASSIGN(scale, c.reshape(c.slice(scales, 0, place, 1), {}));
    TUNE_ASSIGN(size,
                readScaledSize(builder, input.shape[axis], scale,
                               std::max<int64_t>(input.shape[axis].peek(), 2)));
    resized.push_back({.axis = axis, .size = size, .computedScale = scale});
  }
  // After the sizes, so that the tables lie in one stage with their scale.
  std::map<int64_t, Value> read;
  for (auto [axis, element] : llvm::zip(resized, elements)) {
    if (!axis.computedScale || element.bottom != 0)
      continue;
    TUNE_ASSIGN(scale, read.contains(element.top.peek())
                           ? read[element.top.peek()]
                           : readScale(builder, *axis.computedScale));
    axis.computedScale = read[element.top.peek()] = scale;
  }
  return resized;
}

enum class Aspect : uint8_t { Stretch, NotLarger, NotSmaller };

Result<std::vector<ResizedAxis>> bySizes(const Value &input, const Ints &axes,
                                         const Shape &sizes, Aspect aspect) {
  if (sizes.size() != axes.size() || std::ranges::min(sizes.peek()) < 1 ||
      std::ranges::max(sizes.peek()) > rt::maxElements)
    return makeError("the sizes are ", formatInts(sizes), ", expected ",
                     axes.size(), " from 1 to ", rt::maxElements);
  std::vector<ResizedAxis> resized;
  resized.reserve(axes.size());
  for (size_t i = 0; i < axes.size(); ++i)
    resized.push_back({axes[i], sizes[i]});
  if (aspect == Aspect::Stretch)
    return resized;
  for (ResizedAxis &axis : resized)
    axis.scale = static_cast<float>(axis.size) /
                 static_cast<float>(input.shape[axis.axis]);
  auto [least, most] = std::ranges::minmax(resized, {}, &ResizedAxis::scale);
  for (ResizedAxis &axis : resized) {
    axis.scale = aspect == Aspect::NotLarger ? least.scale : most.scale;
    axis.size =
        std::llround(axis.scale * static_cast<float>(input.shape[axis.axis]));
  }
  return resized;
}

Result<ResizeOptions> readOptions(Node &node) {
  Choices<Coordinates> modes = {
      {"half_pixel", Coordinates::HalfPixel},
      {"pytorch_half_pixel", Coordinates::PytorchHalfPixel},
      {"align_corners", Coordinates::AlignCorners},
      {"asymmetric", Coordinates::Asymmetric},
      {"tf_crop_and_resize", Coordinates::Crop}};
  if (node.opset < 13)
    modes.emplace_back("tf_half_pixel_for_nn", Coordinates::TfHalfPixel);
  if (node.opset >= 19)
    modes.emplace_back("half_pixel_symmetric", Coordinates::HalfPixelSymmetric);
  auto coordinates = readChoice(node, "coordinate_transformation_mode", modes);
  auto filter = readChoice<Filter>(node, "mode",
                                   {{"nearest", Filter::Nearest},
                                    {"linear", Filter::Linear},
                                    {"cubic", Filter::Cubic}});
  auto rounding =
      readChoice<Rounding>(node, "nearest_mode",
                           {{"round_prefer_floor", Rounding::HalfDown},
                            {"round_prefer_ceil", Rounding::HalfUp},
                            {"floor", Rounding::Floor},
                            {"ceil", Rounding::Ceil}});
  TUNE_TRY(coordinates);
  TUNE_TRY(filter);
  TUNE_TRY(rounding);
  return ResizeOptions{.filter = *filter,
                       .coordinates = *coordinates,
                       .rounding = *rounding,
                       .cubicCoefficient = node.real("cubic_coeff_a", -0.75F),
                       .excludeOutside = node.flag("exclude_outside"),
                       .antialias = node.opset >= 18 && node.flag("antialias"),
                       .outsideValue = node.real("extrapolation_value", 0)};
}

Result<std::vector<ResizedAxis>> readAxes(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  Ints axes = allAxes(input);
  Result<Aspect> aspect = Aspect::Stretch;
  if (node.opset >= 18) {
    axes = node.attribute<Ints>("axes").value_or(axes);
    aspect = readChoice<Aspect>(node, "keep_aspect_ratio_policy",
                                {{"stretch", Aspect::Stretch},
                                 {"not_larger", Aspect::NotLarger},
                                 {"not_smaller", Aspect::NotSmaller}});
  }
  TUNE_TRY(aspect);
  TUNE_TRY(normalizeAxes(axes, input.shape.size()));
  for (int64_t &axis : axes)
    axis = *normalizeAxis(axis, input.shape.size());

  auto isGiven = [&](size_t index) {
    return node.optionalInput(index) && !node.input(index).isEmpty();
  };
  if (isGiven(2) == isGiven(3))
    return makeError("expected either scales or sizes");
  if (isGiven(2))
    return byInput(node, builder, axes, 2);
  if (!node.isData(3, builder) ||
      node.input(3).shape != Shape{std::ssize(axes)} ||
      rt::isReal(node.input(3).type)) {
    TUNE_ASSIGN(sizes, node.sizesInput(3));
    return bySizes(input, axes, sizes, *aspect);
  }
  Shape sizes;
  for (int64_t axis : axes) {
    TUNE_ASSIGN(size, builder.readElement(
                          node.input(3), std::ssize(sizes),
                          std::max<int64_t>(input.shape[axis].peek(), 2)));
    sizes.push_back(size);
  }
  return bySizes(input, axes, sizes, *aspect);
}

Result<Value> resize(GraphBuilder &builder, const Value &input,
                     const std::vector<ResizedAxis> &axes,
                     const ResizeOptions &options) {
  auto apply = [&](const Value &value) {
    return buildResize(builder, value, axes, options);
  };
  const bool isByte =
      input.type == rt::ElementType::U8 || input.type == rt::ElementType::I8;
  // The value outside a crop is an integer, and not what one stands for.
  return isByte && options.filter != Filter::Nearest &&
                 options.coordinates != Coordinates::Crop
             ? blendIntegers(builder, input, apply)
             : apply(input);
}

/// Also Resize before opset 11.
Result<Value> importUpsample(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);

  auto filter = readChoice<Filter>(
      node, "mode", {{"nearest", Filter::Nearest}, {"linear", Filter::Linear}});
  TUNE_TRY(filter);
  auto axes =
      node.opset < 9
          ? byScales(builder, input, allAxes(input),
                     node.attribute<Floats>("scales").value_or(Floats()))
          : byInput(node, builder, allAxes(input), 1);
  TUNE_TRY(axes);
  return resize(builder, input, *axes,
                {.filter = *filter,
                 .coordinates = Coordinates::Asymmetric,
                 .rounding = Rounding::ByScale});
}

Result<Value> importResize(Node &node, GraphBuilder &builder) {
  if (node.opset < 11)
    return importUpsample(node, builder);
  if (node.input(0).isEmpty())
    return makeError("'", node.input(0).name, "' has no elements");
  Result<ResizeOptions> options = readOptions(node);
  auto axes = readAxes(node, builder);
  TUNE_TRY(options);
  TUNE_TRY(axes);
  node.optionalInput(1); // The region has no effect unless it is cropped to.
  if (options->coordinates == Coordinates::Crop) {
    Result<Floats> region = readFloats(node, 1);
    TUNE_TRY(region);
    if (region->size() != 2 * axes->size())
      return makeError("the region has ", region->size(), " values, expected ",
                       2 * axes->size());
    for (size_t i = 0; i < axes->size(); ++i) {
      (*axes)[i].cropStart = (*region)[i];
      (*axes)[i].cropEnd = (*region)[i + axes->size()];
    }
  }
  return resize(builder, node.input(0), *axes, *options);
}

} // namespace

void addResizeOps(OpTable &table) {
  table["Resize"] = {1, importResize, 10,
                     "Constant region. Integers of over 8 bits only with "
                     "`nearest`. With computed scales or "
                     "sizes, no `antialias` or `keep_aspect_ratio_policy`"};
  table["Upsample"] = {1, importUpsample};
}

} // namespace tune::importer
