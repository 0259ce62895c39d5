//===- GridSample.cpp - Sampling an image at computed places --------------===//

#include "OpTable.h"
#include "Positions.h"

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/SizeValues.h"

namespace tune::importer {
namespace {

using rt::ElementType;

/// For each place of the grid, a pixel's number and its share in the result.
struct Tap {
  Term index, weight;
};

class Sampler {
public:
  Sampler(Node &node, GraphBuilder &builder)
      : mode(node.attribute<std::string>("mode").value_or("linear")),
        padding(node.attribute<std::string>("padding_mode").value_or("zeros")),
        builder(builder), c(builder),
        alignsCorners(node.flag("align_corners")) {
    if (mode.starts_with("bi"))
      mode.erase(0, 2);
  }

  /// Along an axis of this size, for coordinates from -1 to 1.
  std::vector<Tap> listTaps(const Term &coordinates, const Dim &size) {
    const Term one = makeScalar(1), half = makeScalar(0.5F);
    const Term scaled =
        c.mul(c.add(coordinates, one),
              c.size(size - int64_t{alignsCorners}, ElementType::F32));
    const Term place = c.mul(alignsCorners ? scaled : c.sub(scaled, one), half);
    if (mode == "nearest")
      return {makeTap(c.math(MathKind::Round, place), one, size)};
    const Term below = c.math(MathKind::Floor, place),
               fraction = c.sub(place, below);
    std::vector<Tap> taps;
    const int reach = mode == "cubic" ? 2 : 1;
    for (int offset = 1 - reach; offset <= reach; ++offset) {
      const Term shift = makeScalar(static_cast<float>(offset));
      const Term distance =
          offset > 0 ? c.sub(shift, fraction) : c.sub(fraction, shift);
      taps.push_back(makeTap(c.add(below, shift),
                             reach == 1
                                 ? c.sub(one, distance)
                                 : cubic(distance, offset == 0 || offset == 1),
                             size));
    }
    return taps;
  }

  std::string mode, padding;

private:
  /// Keys' kernel, within a distance of 1 or beyond.
  Term cubic(const Term &distance, bool isNear) {
    constexpr float a = -0.75F;
    const std::array<float, 4> factors =
        isNear ? std::array<float, 4>{a + 2, -a - 3, 0, 1}
               : std::array{a, -5 * a, 8 * a, -4 * a};
    Term sum = makeScalar(factors[0]);
    for (float factor : std::span(factors).subspan(1))
      sum = c.add(c.mul(distance, sum), makeScalar(factor));
    return sum;
  }

  Tap makeTap(const Term &place, const Term &weight, const Dim &size) {
    const Term whole = c.cast(place, ElementType::I64);
    if (padding == "reflection") {
      const Dim period = alignsCorners ? maxOf(2 * size - 2, 1) : 2 * size;
      const Term wrapped = c.binary(BinaryKind::Mod, whole, c.size(period));
      return {
          c.binary(BinaryKind::Min, wrapped,
                   c.sub(c.size(period - int64_t{!alignsCorners}), wrapped)),
          weight};
    }
    const Term index =
        c.binary(BinaryKind::Min, c.binary(BinaryKind::Max, whole, c.size(0)),
                 c.size(size - 1));
    if (padding == "border" || !index)
      return {index, weight};
    return {index,
            c.select(buildCompare(builder, CompareKind::Equal, *index, *whole),
                     weight, makeScalar(0))};
  }

  GraphBuilder &builder;
  Composer c;
  bool alignsCorners;
};

/// The pixels of all images are the rows of one table.
Term importGridSample(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0), &grid = node.input(1);
  const int64_t axes = std::ssize(input.shape) - 2;
  if (axes < 1 || axes > 3 || grid.shape.size() != input.shape.size() ||
      grid.shape.back() != axes || grid.shape[0] != input.shape[0])
    return makeError("cannot sample shape ", formatShape(input.shape),
                     " on a grid of shape ", formatShape(grid.shape));
  Sampler sampler(node, builder);
  if (sampler.mode != "linear" && sampler.mode != "nearest" &&
      sampler.mode != "cubic")
    return makeError("'mode' is '", sampler.mode,
                     "', expected linear, nearest or cubic");
  if (sampler.padding != "zeros" && sampler.padding != "border" &&
      sampler.padding != "reflection")
    return makeError("'padding_mode' is '", sampler.padding,
                     "', expected zeros, border or reflection");

  Composer c(builder);
  const Dim batch = input.shape[0], channels = input.shape[1],
            places = countElements(grid.shape, 1, axes + 1);
  const Term coordinates = c.reshape(grid, {batch, places, axes});
  std::vector<Tap> taps = {
      {c.reshape(buildCount(builder, batch), {batch, 1, 1}), makeScalar(1)}};
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Dim size = input.shape[2 + axis];
    const std::vector<Tap> own =
        sampler.listTaps(c.slice(coordinates, 2, axes - 1 - axis, 1), size);
    for (const Tap &outer : std::exchange(taps, {})) {
      const Term start = c.mul(outer.index, c.size(size));
      for (const Tap &inner : own)
        taps.push_back(
            {c.add(start, inner.index), c.mul(outer.weight, inner.weight)});
    }
  }
  TUNE_ASSIGN(table, c.reshape(moveAxis(builder, input, 1, axes + 1),
                               {batch * countElements(input.shape, 2, axes + 2),
                                channels}));
  std::optional<Term> sum;
  for (const Tap &tap : taps) {
    TUNE_ASSIGN(rows, c.reshape(tap.index, {batch, places}));
    const Term share = c.mul(buildGather(builder, table, rows, 0), tap.weight);
    sum = sum ? c.add(*sum, share) : share;
  }
  Shape shape = grid.shape;
  shape.back() = channels;
  TUNE_ASSIGN(result, c.reshape(*sum, shape));
  return moveAxis(builder, result, axes + 1, 1);
}

/// The centres of the pixels, from -1 to 1, each moved by its image's matrix.
Term importAffineGrid(Node &node, GraphBuilder &builder) {
  const Value &matrices = node.input(0);
  TUNE_ASSIGN(sizes, node.sizesInput(1));
  const int64_t axes = std::ssize(sizes) - 2;
  if (axes < 2 || axes > 3 || !rt::isValidShape(sizes.peek()) ||
      matrices.shape != Shape{sizes[0], axes, axes + 1})
    return makeError("matrices of shape ", formatShape(matrices.shape),
                     " do not fit images of shape ", formatInts(sizes));
  if (!rt::isReal(matrices.type))
    return makeError("'", matrices.name, "' has type ",
                     rt::toString(matrices.type), ", expected floats");
  const bool alignsCorners = node.flag("align_corners");
  Composer c(builder);
  Shape shape(sizes.size(), 1);
  shape.front() = sizes[0];
  shape.back() = axes;
  auto column = [&](int64_t index) {
    return c.reshape(c.slice(matrices, 2, index, 1), shape);
  };
  Term grid = column(axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Dim &size = sizes[axis + 2];
    const Term doubled = c.sub(
        c.mul(countAlong(builder, size, axis + 1, shape.size()), c.size(2)),
        c.size(size - 1));
    const Term centres =
        c.div(c.cast(doubled, matrices.type),
              c.size(alignsCorners ? maxOf(size - 1, 1) : size, matrices.type));
    grid = c.add(grid, c.mul(column(axes - 1 - axis), centres));
  }
  return grid;
}

} // namespace

void addGridOps(OpTable &table) {
  table["AffineGrid"] = {2,
                         importAffineGrid,
                         20,
                         "A size that does not depend on data",
                         {{1, "size"}}};
  table["GridSample"] = {2, importGridSample, 16, "Floats, 1-D to 3-D"};
}

} // namespace tune::importer
