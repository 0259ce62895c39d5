//===- Resize.cpp - Resampling along any axes -----------------------------===//

#include "tune/Target/Import/Resize.h"

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/SizeValues.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>
#include <cmath>

namespace tune::importer {
namespace {

using Coordinates = ResizeOptions::Coordinates;
using Filter = ResizeOptions::Filter;
using Rounding = ResizeOptions::Rounding;

using enum rt::ElementType;

/// Builds the tables for one axis. They are constants unless a size is open.
class AxisResizer {
public:
  AxisResizer(GraphBuilder &builder, const Value &input,
              const ResizedAxis &axis, const ResizeOptions &options)
      : builder(builder), c(builder), input(input), axis(axis),
        options(options), length(input.shape[axis.axis]) {}

  /// `masks` gets the positions that lie within the input, if some may not.
  Term run(std::vector<Value> &masks) {
    bool crops = options.coordinates == Coordinates::Crop;
    if (axis.size.is(length) && axis.scale == 1 &&
        (!crops || (axis.cropStart == 0 && axis.cropEnd == 1)))
      return input;
    TUNE_ASSIGN(sources, c.cast(findSources(), F64));
    for (auto [position, source] : llvm::enumerate(
             sources.isComputed() ? std::vector<double>() : toReals(sources)))
      if (!(std::abs(source) <= rt::maxElements))
        return makeError("position ", position, " of axis ", axis.axis,
                         " maps to ", source, ", far outside the input");
    if (crops) {
      Shape shape(input.shape.size(), 1);
      shape[axis.axis] = axis.size;
      TUNE_ASSIGN(inside, c.reshape(areEqual(sources, clamp(sources)), shape));
      if (inside.isComputed() || llvm::is_contained(toInts(inside), 0))
        masks.push_back(inside);
    }
    return options.filter == Filter::Nearest ? pickNearest(sources)
                                             : filter(sources);
  }

private:
  static Value real(double value) { return makeScalar(F64, value); }

  Term areEqual(const Term &lhs, const Term &rhs) {
    return c.apply(op::Compare{CompareKind::Equal}, {lhs, rhs});
  }

  Term clamp(const Term &positions) {
    return c.binary(BinaryKind::Min,
                    c.binary(BinaryKind::Max, positions, real(0)),
                    c.size(length - 1, F64));
  }

  Term scale() {
    if (axis.computedScale)
      return *axis.computedScale;
    return axis.scale != 0 ? makeScalar(axis.scale)
                           : c.div(c.size(axis.size, F32), c.size(length, F32));
  }

  /// For decisions that must hold at every size.
  float fixedScale() const {
    return axis.scale != 0
               ? axis.scale
               : static_cast<float>(axis.size) / static_cast<float>(length);
  }

  /// In f32, since other runtimes pick the nearest element from such a value.
  Term findSources() {
    const Term x = c.cast(buildCount(builder, axis.size), F32);
    const Value half = makeScalar(0.5F);
    const Term last = c.size(length - 1, F32),
               steps = c.size(maxOf(axis.size - 1, 1), F32);
    auto unlessSole = [&](const Term &sources, const Term &sole) {
      return c.select(c.less(makeScalar(1), c.size(axis.size, F32)), sources,
                      sole);
    };
    auto centred = [&] { return c.div(c.add(x, half), scale()); };
    switch (options.coordinates) {
    case Coordinates::HalfPixel:
      break;
    case Coordinates::HalfPixelSymmetric: {
      const Term whole = c.size(length, F32);
      const Term shift =
          c.mul(c.mul(whole, half),
                c.sub(makeScalar(1),
                      c.div(c.size(axis.size, F32), c.mul(scale(), whole))));
      const Term exact =
          c.div(c.add(c.cast(x, F64), real(0.5)), c.cast(scale(), F64));
      return c.cast(c.sub(c.add(c.cast(shift, F64), exact), real(0.5)), F32);
    }
    case Coordinates::PytorchHalfPixel:
      return unlessSole(c.sub(centred(), half), makeScalar(0));
    case Coordinates::AlignCorners:
      return c.div(c.mul(x, last), steps);
    case Coordinates::Asymmetric:
      return c.div(x, scale());
    case Coordinates::TfHalfPixel:
      return centred();
    case Coordinates::Crop:
      return unlessSole(
          c.add(c.mul(makeScalar(axis.cropStart), last),
                c.div(c.mul(c.mul(x, makeScalar(axis.cropEnd - axis.cropStart)),
                            last),
                      steps)),
          c.mul(makeScalar(0.5F * (axis.cropStart + axis.cropEnd)), last));
    }
    return c.sub(centred(), half);
  }

  Term round(const Value &sources) {
    // The f32 position of a tie can be a little off. This is ONNX Runtime's
    // slack.
    constexpr double tie = 0.5 + 1e-6;
    switch (options.rounding) {
    case Rounding::HalfDown:
      return c.math(MathKind::Ceil, c.sub(sources, real(tie)));
    case Rounding::HalfUp:
      return c.math(MathKind::Floor, c.add(sources, real(tie)));
    case Rounding::Floor:
      return c.math(MathKind::Floor, sources);
    case Rounding::ByScale:
      return c.select(c.less(scale(), makeScalar(1)),
                      c.math(MathKind::Ceil, sources),
                      c.math(MathKind::Floor, sources));
    case Rounding::Ceil:
      break;
    }
    return c.math(MathKind::Ceil, sources);
  }

  Term pickNearest(const Value &sources) {
    TUNE_ASSIGN(indices, c.cast(clamp(round(sources)), I32));
    return !indices.isComputed() && axis.size.is(length) &&
                   toInts(indices) == countUp(length)
               ? input
               : c.apply(op::Gather{axis.axis}, {input, indices});
  }

  /// The triangle, or the cubic convolution kernel.
  Term weigh(const Term &distances) {
    const Term d = c.math(MathKind::Abs, distances);
    if (options.filter == Filter::Linear)
      return c.binary(BinaryKind::Max, c.sub(real(1), d), real(0));
    const double a = options.cubicCoefficient;
    const Term less1 = c.sub(d, real(1)), less2 = c.sub(d, real(2));
    const Term inner =
        c.mul(less1, c.sub(c.sub(c.mul(c.mul(real(a + 2), d), d), d), real(1)));
    const Term outer = c.mul(c.mul(c.mul(real(a), less1), less2), less2);
    return c.select(c.less(real(1), d),
                    c.select(c.less(d, real(2)), outer, real(0)), inner);
  }

  Term filter(const Value &sources) {
    double stretch = options.antialias ? std::max(1.0, 1.0 / fixedScale()) : 1;
    double support = (options.filter == Filter::Cubic ? 2 : 1) * stretch;
    auto radius = static_cast<int64_t>(
        std::min<double>(std::ceil(support), rt::maxElements));
    TUNE_TRY(checkFoldedShape({axis.size, 2, radius}));
    const Term column = c.reshape(sources, {axis.size, 1});
    const Term taps =
        c.add(c.add(c.math(MathKind::Floor, column), real(1 - radius)),
              c.cast(buildCount(builder, 2 * radius), F64));
    const Term indices = clamp(taps);
    Term weights = weigh(c.div(c.sub(taps, column), real(stretch)));
    if (options.excludeOutside)
      weights = c.select(areEqual(indices, taps), weights, real(0));
    const Term total = c.reduce(ReduceKind::Sum, weights, {1});
    weights = c.select(c.less(real(0), c.math(MathKind::Abs, total)),
                       c.div(weights, total), real(0));
    return c.apply(op::Interpolate{axis.axis},
                   {input, c.cast(indices, I32), c.cast(weights, F32)});
  }

  GraphBuilder &builder;
  Composer c;
  const Value &input;
  const ResizedAxis &axis;
  const ResizeOptions &options;
  const Dim length;
};

} // namespace

Result<Value> buildResize(GraphBuilder &builder, const Value &input,
                          std::vector<ResizedAxis> axes,
                          const ResizeOptions &options) {
  for (ResizedAxis &axis : axes) {
    const Dim &length = input.shape[axis.axis];
    if (axis.size.peek() < 1 || length.peek() < 1)
      return makeError("axis ", axis.axis, " goes from size ",
                       input.shape[axis.axis], " to ", axis.size,
                       ", expected both to be positive");
    TUNE_TRY(checkFoldedShape({axis.size}));
    // Otherwise it stays 0, and is computed from the sizes.
    if (axis.scale == 0 && !axis.computedScale &&
        (axis.size * length.peek()).is(length * axis.size.peek()))
      axis.scale = static_cast<float>(axis.size.peek()) /
                   static_cast<float>(length.peek());
  }
  // What grows most comes last, and of equals the axis with the longest runs.
  std::ranges::sort(axes, {}, [&](const ResizedAxis &axis) {
    const float growth = static_cast<float>(axis.size.peek()) /
                         static_cast<float>(input.shape[axis.axis].peek());
    return std::pair(axis.scale != 0 ? axis.scale : growth, -axis.axis);
  });

  Composer c(builder);
  std::vector<Value> masks;
  Term result = input;
  for (const ResizedAxis &axis : axes) {
    result = AxisResizer(builder, *result, axis, options).run(masks);
    TUNE_TRY(result);
  }
  for (const Value &mask : masks)
    result = c.select(mask, result, makeScalar(options.outsideValue));
  return c.named(result);
}

} // namespace tune::importer
