//===- Reductions.h - Ops that work along axes ------------------*- C++ -*-===//
//
// Axes count from the front and must exist; all else is checked. Operands may
// be constant or empty. Layers get generated names: see GraphBuilder::claim.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TARGET_IMPORT_REDUCTIONS_H
#define TUNE_TARGET_IMPORT_REDUCTIONS_H

#include "tune/Target/Import/GraphBuilder.h"

namespace tune::importer {

/// `axes` ascend. With no axes, the result
/// is `input`. The mean of integers is truncated.
Result<Value> buildReduce(GraphBuilder &builder, ReduceKind kind,
                          const Value &input, const Ints &axes,
                          bool keepAxes = true);

/// Reshapes `input` so that it lacks `axes`, which ascend and have size 1.
Result<Value> dropAxes(GraphBuilder &builder, const Value &input,
                       const Ints &axes);

Result<Value> buildSoftmax(GraphBuilder &builder, const Value &input,
                           int64_t axis);
Result<Value> buildLogSoftmax(GraphBuilder &builder, const Value &input,
                              int64_t axis);

/// The i64 indices of the best `count` values, best first, and of equal values
/// the lower index first. The axis stays, also for the 1 of an argmax.
Result<Value> buildTopIndices(GraphBuilder &builder, const Value &input,
                              int64_t axis, const Dim &count, bool largest);

/// An `exclusive` sum leaves out its own element; a `reverse` one starts at the
/// end.
Result<Value> buildCumSum(GraphBuilder &builder, const Value &input,
                          int64_t axis, bool exclusive, bool reverse);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_REDUCTIONS_H
