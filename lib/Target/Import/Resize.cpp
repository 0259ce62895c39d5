//===- Resize.cpp - Resampling along any axes -----------------------------===//

#include "tune/Target/Import/Resize.h"

#include "tune/Target/Import/Composer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tune::importer {
namespace {

using Coordinates = ResizeOptions::Coordinates;
using Filter = ResizeOptions::Filter;
using Rounding = ResizeOptions::Rounding;

/// In f32, since other runtimes pick the nearest element from such a value.
float sourceOf(int64_t position, int64_t inputSize, const ResizedAxis &axis,
               Coordinates coordinates) {
  auto x = static_cast<float>(position);
  auto input = static_cast<float>(inputSize);
  auto output = static_cast<float>(axis.size);
  float halfPixel = (x + 0.5F) / axis.scale - 0.5F;
  switch (coordinates) {
  case Coordinates::HalfPixel:
    break;
  case Coordinates::HalfPixelSymmetric:
    return static_cast<float>(input / 2 * (1 - output / (axis.scale * input)) +
                              (x + 0.5) / axis.scale - 0.5);
  case Coordinates::PytorchHalfPixel:
    return axis.size > 1 ? halfPixel : 0;
  case Coordinates::AlignCorners:
    return axis.size > 1 ? x * (input - 1) / (output - 1) : 0;
  case Coordinates::Asymmetric:
    return x / axis.scale;
  case Coordinates::TfHalfPixel:
    return (x + 0.5F) / axis.scale;
  case Coordinates::Crop:
    if (axis.size == 1)
      return 0.5F * (axis.cropStart + axis.cropEnd) * (input - 1);
    float first = axis.cropStart * (input - 1);
    return first +
           x * (axis.cropEnd - axis.cropStart) * (input - 1) / (output - 1);
  }
  return halfPixel;
}

double roundSource(double source, Rounding rounding, float scale) {
  // The f32 position of a tie can be a little off. This is ONNX Runtime's
  // slack.
  constexpr double tie = 0.5 + 1e-6;
  switch (rounding) {
  case Rounding::HalfDown:
    return std::ceil(source - tie);
  case Rounding::HalfUp:
    return std::floor(source + tie);
  case Rounding::Floor:
    return std::floor(source);
  case Rounding::ByScale:
    return scale < 1 ? std::ceil(source) : std::floor(source);
  case Rounding::Ceil:
    break;
  }
  return std::ceil(source);
}

/// The triangle, or the cubic convolution kernel.
double filterAt(double distance, const ResizeOptions &options) {
  double d = std::abs(distance), a = options.cubicCoefficient;
  if (options.filter == Filter::Linear)
    return std::max(0.0, 1 - d);
  if (d <= 1)
    return (d - 1) * ((a + 2) * d * d - d - 1);
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

Term pickNearest(Composer &c, const Value &input, const ResizedAxis &axis,
                 const std::vector<double> &sources, Rounding rounding) {
  int64_t length = input.shape[axis.axis];
  Ints indices;
  bool isIdentity = axis.size == length;
  for (double source : sources) {
    int64_t index = std::clamp<int64_t>(
        static_cast<int64_t>(roundSource(source, rounding, axis.scale)), 0,
        length - 1);
    isIdentity = isIdentity && index == std::ssize(indices);
    indices.push_back(index);
  }
  return isIdentity ? input : c.gather(input, axis.axis, {axis.size}, indices);
}

Term filterAlong(Composer &c, const Value &input, const ResizedAxis &axis,
                 const std::vector<double> &sources,
                 const ResizeOptions &options) {
  int64_t length = input.shape[axis.axis];
  double stretch = options.antialias ? std::max(1.0, 1.0 / axis.scale) : 1;
  double support = (options.filter == Filter::Cubic ? 2 : 1) * stretch;
  auto radius = static_cast<int64_t>(
      std::min<double>(std::ceil(support), rt::maxElements));
  TUNE_TRY(checkFoldedShape({axis.size, 2, radius}));

  Ints indices;
  std::vector<float> coefficients;
  for (double source : sources) {
    int64_t first = static_cast<int64_t>(std::floor(source)) - radius + 1;
    std::vector<double> weights;
    for (int64_t index = first; index < first + 2 * radius; ++index) {
      indices.push_back(std::clamp<int64_t>(index, 0, length - 1));
      bool dropped = options.excludeOutside && indices.back() != index;
      double distance = (static_cast<double>(index) - source) / stretch;
      weights.push_back(dropped ? 0 : filterAt(distance, options));
    }
    double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double weight : weights)
      coefficients.push_back(
          static_cast<float>(total == 0 ? 0 : weight / total));
  }
  return c.interpolate(input, axis.axis, axis.size, indices,
                       std::move(coefficients));
}

/// The positions of an axis that lie within the input, as a condition.
using InsideMasks = std::vector<Value>;

Term resizeAlong(Composer &c, const Value &input, const ResizedAxis &axis,
                 const ResizeOptions &options, InsideMasks &masks) {
  int64_t length = input.shape[axis.axis];
  bool crops = options.coordinates == Coordinates::Crop;
  if (axis.size == length && axis.scale == 1 &&
      (!crops || (axis.cropStart == 0 && axis.cropEnd == 1)))
    return input;

  std::vector<double> sources;
  Ints inside;
  auto last = static_cast<double>(length - 1);
  for (int64_t position = 0; position < axis.size; ++position) {
    double source = sourceOf(position, length, axis, options.coordinates);
    if (!(std::abs(source) <= rt::maxElements))
      return makeError("position ", position, " of axis ", axis.axis,
                       " maps to ", source, ", far outside the input");
    sources.push_back(source);
    inside.push_back(source >= 0 && source <= last);
  }
  if (crops && std::ranges::count(inside, 0) > 0) {
    rt::Shape shape(input.shape.size(), 1);
    shape[axis.axis] = axis.size;
    masks.push_back(makeInts(rt::ElementType::Bool, shape, inside));
  }
  if (options.filter == Filter::Nearest)
    return pickNearest(c, input, axis, sources, options.rounding);
  return filterAlong(c, input, axis, sources, options);
}

} // namespace

Result<Value> buildResize(GraphBuilder &builder, const Value &input,
                          std::vector<ResizedAxis> axes,
                          const ResizeOptions &options) {
  for (ResizedAxis &axis : axes) {
    if (axis.size < 1 || input.shape[axis.axis] < 1)
      return makeError("axis ", axis.axis, " goes from size ",
                       input.shape[axis.axis], " to ", axis.size,
                       ", expected both to be positive");
    TUNE_TRY(checkFoldedShape({axis.size}));
    if (axis.scale == 0)
      axis.scale = static_cast<float>(axis.size) /
                   static_cast<float>(input.shape[axis.axis]);
  }
  // What grows most comes last, and of equals the axis with the longest runs.
  std::ranges::sort(axes, {}, [](const ResizedAxis &axis) {
    return std::pair(axis.scale, -axis.axis);
  });

  Composer c(builder);
  InsideMasks masks;
  Term result = input;
  for (const ResizedAxis &axis : axes) {
    result = resizeAlong(c, *result, axis, options, masks);
    TUNE_TRY(result);
  }
  for (const Value &mask : masks)
    result = c.select(mask, result, makeScalar(options.outsideValue));
  return c.named(result);
}

} // namespace tune::importer
