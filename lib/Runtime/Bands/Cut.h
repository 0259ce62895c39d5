//===- Cut.h - Which rows of its operands a layer's rows need ---*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_BANDS_CUT_H
#define TUNE_LIB_RUNTIME_BANDS_CUT_H

#include "tune/Runtime/Graph.h"
#include "tune/Runtime/Isa.h"

namespace tune::rt {

/// A tensor as images x planes x rows x the rest. With channels last there is
/// one plane.
struct Cut {
  /// With more than one, they are the first axis.
  int64_t images = 1;
  /// Equal slices along `axis`, each of one index or more. With 0, every row of
  /// a layer's result reads all of an image of this operand.
  int64_t rows = 0;
  int64_t axis = 0;

  int64_t countPlanes(const Shape &shape) const {
    return elementCount(std::span(shape).first(axis)) / images;
  }
  /// The shape of one row of one image.
  Shape shapeOfRow(Shape shape) const;
  /// Whether rows that are written with this cut can be read with the other.
  /// Their numbers may differ.
  bool suits(const Cut &other, const Shape &shape) const;
};

bool hasLargeImage(const Graph &graph, const Banding &banding);

/// Whether the indices along this axis of a layer's result stand for others, or
/// several, of its first operand. The two have one rank.
bool changesAxis(const Graph &graph, const Layer &layer, int64_t axis);

/// The cut of each operand, for that of the result. Empty unless each row of
/// the result needs just a few of theirs. A conv or pool is cut along its
/// height.
std::vector<Cut> cutOperands(const Graph &graph, const Layer &layer,
                             const Cut &cut);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_BANDS_CUT_H
