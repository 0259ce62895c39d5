//===- RoiAlign.cpp - Pooling over regions of interest --------------------===//

#include "OpTable.h"
#include "Positions.h"

#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/SizeValues.h"

#include <cmath>

namespace tune::importer {
namespace {

using enum rt::ElementType;

/// A pixel's position along an axis, and its share in a sample.
struct Neighbour {
  Term index, weight;
};

/// Every bin of a region is sampled on the same grid. A "point" is one place
/// of one region's grid, so it stands for a sample in each bin. Axis 0 is the
/// height, and 1 the width.
class RegionPooler {
public:
  RegionPooler(Node &node, GraphBuilder &builder)
      : builder(builder), c(builder), input(node.input(0)),
        boxes(node.input(1)), images(node.input(2)),
        mode(node.attribute<std::string>("mode").value_or("avg")),
        coordinates(node.opset < 16 ? "output_half_pixel"
                                    : node.attribute<std::string>(
                                              "coordinate_transformation_mode")
                                          .value_or("half_pixel")),
        bins{node.integer("output_height", 1), node.integer("output_width", 1)},
        ratio(node.integer("sampling_ratio", 0)),
        scale(node.real("spatial_scale", 1)) {}

  Term build() {
    TUNE_TRY(check());
    const Dim regions = boxes.shape[0];
    const Shape shape = {regions, bins[0], bins[1], input.shape[1]};
    TUNE_TRY(checkHostShape(shape));
    if (boxes.isEmpty())
      return makeEmpty(input.type, {regions, shape[3], bins[0], bins[1]});
    measureRegions();
    TUNE_ASSIGN(points, listPoints());
    TUNE_ASSIGN(owners, c.reshape(c.slice(points, 0, 0, 1), {points.shape[1]}));
    const Shape &in = input.shape;
    TUNE_ASSIGN(pixels, c.reshape(moveAxis(builder, input, 1, 3),
                                  {in[0] * in[2] * in[3], in[1]}));
    const std::vector<Neighbour> corners = findCorners(points, owners);
    TUNE_ASSIGN(pooled,
                ratio > 0 ? pool(pixels, corners, regions, ratio * ratio)
                          : poolByOwner(pool(pixels, corners, owners.size(), 1),
                                        owners, shape));
    return moveAxis(builder, pooled, 3, 1);
  }

private:
  Status check() const {
    if (input.shape.size() != 4 || input.isEmpty() || boxes.shape.size() != 2 ||
        boxes.shape[1] != 4 || images.shape != Shape{boxes.shape[0]})
      return makeError("the inputs have shapes ", formatShape(input.shape),
                       ", ", formatShape(boxes.shape), " and ",
                       formatShape(images.shape),
                       ", expected NxCxHxW, Rx4 and R");
    if (!rt::isReal(input.type))
      return makeError("'", input.name, "' has type ", rt::toString(input.type),
                       ", expected floats");
    if (mode != "avg" && mode != "max")
      return makeError("'mode' is '", mode, "', expected avg or max");
    if (coordinates != "half_pixel" && coordinates != "output_half_pixel")
      return makeError("'coordinate_transformation_mode' is '", coordinates,
                       "', expected half_pixel or output_half_pixel");
    if (bins[0] < 1 || bins[1] < 1)
      return makeError("the output has ", bins[0], " by ", bins[1],
                       " bins, expected at least 1 by 1");
    if (ratio < 0)
      return makeError("'sampling_ratio' is ", ratio, ", expected at least 0");
    TUNE_TRY(checkHostShape({boxes.shape[0], ratio, ratio}));
    return checkSameType(input, boxes);
  }

  void measureRegions() {
    const bool shifts = coordinates == "half_pixel";
    const Term corners =
        c.sub(c.mul(boxes, makeScalar(scale)), makeScalar(shifts ? 0.5F : 0));
    for (int64_t axis = 0; axis < 2; ++axis) {
      const Term start = c.slice(corners, 1, 1 - axis, 1);
      Term length = c.sub(c.slice(corners, 1, 3 - axis, 1), start);
      if (!shifts)
        length = c.binary(BinaryKind::Max, length, makeScalar(1));
      const Term bin = c.div(length, c.size(bins[axis], input.type));
      const Term count =
          ratio > 0 ? c.size(ratio, input.type)
                    : c.binary(BinaryKind::Max, c.math(MathKind::Ceil, bin),
                               makeScalar(1));
      extents.push_back({start, bin, count});
    }
  }

  /// The region, row and column of each point, as 3 x points.
  Term listPoints() {
    Shape shape = {boxes.shape[0], ratio, ratio};
    if (ratio > 0)
      return toCoordinates(builder, buildCount(builder, countElements(shape)),
                           shape);
    // A region has as many points as a bin has pixels. Listing just these
    // keeps one large region from making all others as costly.
    std::vector<Term> isUsed;
    for (int64_t axis = 0; axis < 2; ++axis) {
      const Term one = makeInts(I64, {1, 1}, {1});
      const Term counts =
          c.binary(BinaryKind::Max, c.cast(extents[axis].count, I64), one);
      TUNE_ASSIGN(largest,
                  c.reduce(ReduceKind::Max, c.join({counts, one}, 0), {0}));
      TUNE_ASSIGN(size, builder.readElement(largest, 0, 3));
      shape[axis + 1] = size;
      isUsed.push_back(c.less(countAlong(builder, size, axis + 1, 3),
                              c.reshape(counts, {shape[0], 1, 1})));
    }
    return toCoordinates(
        builder,
        findNonZero(builder, c.binary(BinaryKind::Min, isUsed[0], isUsed[1])),
        shape);
  }

  /// The two neighbours along an axis, for each point and bin.
  std::array<Neighbour, 2> findNeighbours(const Value &points,
                                          const Value &owners, int64_t axis) {
    auto ofOwner = [&](const Term &values) {
      return c.apply(op::Gather{0}, {values, owners});
    };
    const Extent &extent = extents[axis];
    const Dim size = input.shape[axis + 2];
    const Term bin = ofOwner(extent.bin), zero = makeScalar(0),
               one = makeScalar(1);
    const Term step =
        c.cast(c.reshape(c.slice(points, 0, axis + 1, 1), {owners.size(), 1}),
               input.type);
    const Term inBin = c.div(c.mul(c.add(step, makeScalar(0.5F)), bin),
                             ratio > 0 ? extent.count : ofOwner(extent.count));
    const Term starts = c.add(
        ofOwner(extent.start),
        c.mul(c.cast(countAlong(builder, bins[axis], 1, 2), input.type), bin));
    Shape shape = {owners.size(), 1, 1, 1};
    shape[axis + 1] = bins[axis];
    const Term place = c.reshape(c.add(starts, inBin), shape);

    // Up to a pixel outside the image, a sample is that of the edge.
    const Term isOutside =
        c.binary(BinaryKind::Max, c.less(place, makeScalar(-1)),
                 c.less(c.size(size, input.type), place));
    const Term inside =
        c.binary(BinaryKind::Min, c.binary(BinaryKind::Max, place, zero),
                 c.size(size - 1, input.type));
    const Term below = c.math(MathKind::Floor, inside),
               fraction = c.sub(inside, below), index = c.cast(below, I64);
    return {Neighbour{index, c.select(isOutside, zero, c.sub(one, fraction))},
            Neighbour{c.binary(BinaryKind::Min, c.add(index, c.size(1)),
                               c.size(size - 1)),
                      c.select(isOutside, zero, fraction)}};
  }

  /// The four pixels around each sample, as points x bins x bins x 1.
  std::vector<Neighbour> findCorners(const Value &points, const Value &owners) {
    const Shape &in = input.shape;
    const Term image =
        c.apply(op::Gather{0}, {expectBelow(builder, images, in[0]), owners});
    const Term top =
        c.mul(c.reshape(image, {owners.size(), 1, 1, 1}), c.size(in[2]));
    const std::array<Neighbour, 2> rows = findNeighbours(points, owners, 0),
                                   columns = findNeighbours(points, owners, 1);
    std::vector<Neighbour> corners;
    for (const Neighbour &row : rows) {
      const Term start = c.mul(c.add(top, row.index), c.size(in[3]));
      for (const Neighbour &column : columns)
        corners.push_back(
            {c.add(start, column.index), c.mul(row.weight, column.weight)});
    }
    return corners;
  }

  /// Pools `count` runs of so many points each, to count x bins x bins x C.
  /// ONNX defines `max` on the weighted corners, not on their sum.
  Term pool(const Value &pixels, const std::vector<Neighbour> &corners,
            const Dim &count, int64_t points) {
    const Shape shape = {count, bins[0], bins[1], pixels.shape[1]};
    const int64_t cells = bins[0] * bins[1];
    const bool averages = mode == "avg";
    if (averages && pixels.type == F32) {
      auto listTaps = [&](Term Neighbour::*field) {
        std::vector<Term> parts;
        parts.reserve(corners.size());
        for (const Neighbour &corner : corners)
          parts.push_back(corner.*field);
        const Term all = c.reshape(c.join(parts, 3), {count, points, cells, 4});
        return c.reshape(c.transpose(all, {0, 2, 1, 3}),
                         {count * cells, 4 * points});
      };
      return c.reshape(
          c.apply(op::Interpolate{0},
                  {pixels, c.cast(listTaps(&Neighbour::index), I32),
                   c.div(listTaps(&Neighbour::weight), c.size(points, F32))}),
          shape);
    }
    std::optional<Term> samples;
    for (const Neighbour &corner : corners) {
      const Term values =
          c.apply(op::Gather{0},
                  {pixels, c.reshape(corner.index,
                                     {count * points, bins[0], bins[1]})});
      const Term share = c.mul(values, corner.weight);
      samples = samples ? c.binary(averages ? BinaryKind::Add : BinaryKind::Max,
                                   *samples, share)
                        : share;
    }
    if (points == 1)
      return *samples;
    const Term grids = c.reshape(*samples, {count, points, cells * shape[3]});
    return c.reshape(
        c.reduce(averages ? ReduceKind::Mean : ReduceKind::Max, grids, {1}),
        shape);
  }

  Term poolByOwner(const Term &samples, const Value &owners,
                   const Shape &shape) {
    const bool averages = mode == "avg";
    const Term blank = buildExpand(
        builder, makeScalar(input.type, averages ? 0 : -INFINITY), shape);
    const Term pooled =
        c.apply(op::Scatter{averages ? ScatterKind::Add : ScatterKind::Max, 0},
                {blank, c.reshape(owners, {owners.size(), 1, 1, 1}), samples});
    // A region with no area has been given a point, but is all zeros.
    const Term hasArea =
        c.less(makeScalar(0),
               c.binary(BinaryKind::Min, extents[0].bin, extents[1].bin));
    Term factors = c.cast(hasArea, input.type);
    if (averages)
      factors = c.div(factors, c.mul(extents[0].count, extents[1].count));
    return c.mul(pooled, c.reshape(factors, {shape[0], 1, 1, 1}));
  }

  /// Along one axis, for each region: where it starts, the length of a bin,
  /// and the number of samples in one.
  struct Extent {
    Term start, bin, count;
  };

  GraphBuilder &builder;
  Composer c;
  const Value &input, &boxes, &images;
  std::string mode, coordinates;
  std::array<int64_t, 2> bins;
  int64_t ratio;
  float scale;
  std::vector<Extent> extents;
};

} // namespace

void addRoiAlignOp(OpTable &table) {
  table["RoiAlign"] = {3,
                       [](Node &node, GraphBuilder &builder) {
                         return RegionPooler(node, builder).build();
                       },
                       10};
}

} // namespace tune::importer
