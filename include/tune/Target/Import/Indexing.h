//===- Indexing.h - Ops that read indices -----------------------*- C++ -*-===//
//
// Axes count from the front and must exist; all else is checked. Negative
// indices count from the end. Operands may be constant or empty. Layers get
// generated names: see GraphBuilder::claim.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TARGET_IMPORT_INDEXING_H
#define TUNE_TARGET_IMPORT_INDEXING_H

#include "tune/Target/Import/GraphBuilder.h"

namespace tune::importer {

/// The shape of `indices` replaces the axis.
Result<Value> buildGather(GraphBuilder &builder, const Value &input,
                          const Value &indices, int64_t axis);

/// `indices` has the input's rank and the result's shape.
Result<Value> buildGatherElements(GraphBuilder &builder, const Value &input,
                                  const Value &indices, int64_t axis);

/// The last axis of `indices` holds a position along the axes that follow the
/// first `batchAxes`, which both operands share.
Result<Value> buildGatherNd(GraphBuilder &builder, const Value &input,
                            const Value &indices, int64_t batchAxes = 0);

/// `input` with `updates` in the places that buildGatherNd would read.
/// Of two updates that replace one place, the later wins.
Result<Value> buildScatterNd(GraphBuilder &builder, const Value &input,
                             const Value &indices, const Value &updates,
                             ScatterKind kind = ScatterKind::Replace);

/// The same for the places that buildGatherElements would read.
Result<Value> buildScatterElements(GraphBuilder &builder, const Value &input,
                                   const Value &indices, const Value &updates,
                                   int64_t axis,
                                   ScatterKind kind = ScatterKind::Replace);

/// A bool tensor with a new axis of size `depth`, true at each index. Here
/// `axis` is the result's, and an index outside 0..depth-1 matches nothing.
Result<Value> buildOneHot(GraphBuilder &builder, const Value &indices,
                          const Dim &depth, int64_t axis);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_INDEXING_H
