//===- DataSizes.h - Ops whose result's size depends on data ----*- C++ -*-===//
//
// Each works its sizes out as tensors, and has the run read those.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TARGET_IMPORT_DATASIZES_H
#define TUNE_TARGET_IMPORT_DATASIZES_H

#include "tune/Target/Import/Composer.h"

namespace tune::importer {

/// Where nothing else says what to trace a size at. It is unlike fixed sizes,
/// and long enough for windows.
constexpr int64_t usualGuess = 61;

/// A list of integers that are not negative.
Result<Shape> readSizes(GraphBuilder &builder, const Value &list,
                        int64_t guess = usualGuess);

/// The shape that a reshape of `input` to `list` gives. An element may be -1,
/// or with `zeroCopies` 0. One that is known to be either is left so.
Result<Shape> readNewShape(GraphBuilder &builder, const Value &input,
                           const Value &list, bool zeroCopies);

/// The shape to broadcast `input` against.
Result<Shape> readExpansion(GraphBuilder &builder, const Value &input,
                            const Value &list);

/// The operands are scalars of one type.
Term buildReadRange(GraphBuilder &builder, const Value &start,
                    const Value &limit, const Value &step);

/// A positive f32 scalar, as a value of sizes. What follows from it is then
/// computed once for each of its values.
Term readScale(GraphBuilder &builder, const Term &scale);

/// `count` positions of an axis, from `start` on. Both are i64 scalars.
Term takeRange(GraphBuilder &builder, const Value &input, int64_t axis,
               const Term &start, const Term &count, int64_t step = 1);

/// Along one axis, with bounds that are clamped and may count from the end.
Term buildReadSlice(GraphBuilder &builder, const Value &input, int64_t axis,
                    const Term &start, const Term &end, int64_t step);

/// Along one axis. Negative pads remove elements.
Term buildReadPad(GraphBuilder &builder, const Value &input, int64_t axis,
                  const Term &before, const Term &after, PadKind kind,
                  const Value *fill);

/// The ascending row-major positions at which `mask` is not 0.
Term findNonZero(GraphBuilder &builder, const Term &mask);

/// For N such positions in `shape`, their rank x N coordinates.
Term toCoordinates(GraphBuilder &builder, const Term &positions,
                   const Shape &shape);

/// `tune.nms` with scalar thresholds, for at most `limit` boxes of each class.
/// Its result is empty if there can be none.
Term buildSuppression(GraphBuilder &builder, const Term &corners,
                      const Value &scores, const Value &limit,
                      const Term &overlap, const Term &leastScore);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_DATASIZES_H
