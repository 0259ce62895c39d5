//===- Movement.h - Ops that move elements ----------------------*- C++ -*-===//
//
// Axes count from the front and must exist; all else is checked. Operands may
// be constant or empty. Layers get generated names: see GraphBuilder::claim.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TARGET_IMPORT_MOVEMENT_H
#define TUNE_TARGET_IMPORT_MOVEMENT_H

#include "tune/Target/Import/GraphBuilder.h"

namespace tune::importer {

/// Takes axis `from` out and puts it back so that it is axis `to`. Unlike a
/// swap, this cancels the transpose after a conv.
Result<Value> moveAxis(GraphBuilder &builder, const Value &input, int64_t from,
                       int64_t to);

/// There is a start, a size and a step for each axis. A step may be negative.
Result<Value> buildSlice(GraphBuilder &builder, const Value &input,
                         const Shape &starts, const Shape &sizes, Ints steps);
/// Likewise, along one axis.
Result<Value> sliceAxis(GraphBuilder &builder, const Value &input, int64_t axis,
                        const Dim &start, const Dim &size, int64_t step = 1);
Result<Value> reverseAxis(GraphBuilder &builder, const Value &input,
                          int64_t axis);

/// Broadcasts `input` and `shape` against each other.
Result<Value> buildExpand(GraphBuilder &builder, const Value &input,
                          const Shape &shape);
Result<Value> buildTile(GraphBuilder &builder, const Value &input,
                        const Shape &repeats);

/// There is at least one part.
Result<Value> buildConcat(GraphBuilder &builder,
                          const std::vector<Value> &parts, int64_t axis);

///  Negative pads remove elements, before the
/// others are added. `fill` has one element, and null means 0.
Result<Value> buildPad(GraphBuilder &builder, const Value &input, Shape before,
                       Shape after, PadKind kind = PadKind::Constant,
                       const Value *fill = nullptr);

struct BlockLayout {
  /// The side of the square of pixels that corresponds to one deep pixel.
  int64_t size;
  /// NHWC, or else NCHW.
  bool channelsLast;
  /// Whether the deep channels are ordered by row, column and channel, or else
  /// by channel, row and column.
  bool blockFirst = true;
};

Result<Value> buildDepthToSpace(GraphBuilder &builder, const Value &input,
                                BlockLayout layout);
Result<Value> buildSpaceToDepth(GraphBuilder &builder, const Value &input,
                                BlockLayout layout);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_MOVEMENT_H
