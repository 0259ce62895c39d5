//===- Positions.h - Indices that may not count from the end ----*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_OPS_POSITIONS_H
#define TUNE_LIB_TARGET_ONNX_OPS_POSITIONS_H

#include "tune/Target/Import/Composer.h"

namespace tune::importer {

/// `indices` as i64, with negative ones moved out of an axis of this size, so
/// that a gather or scatter fails on them.
Term forbidNegative(GraphBuilder &builder, const Term &indices,
                    const Dim &size);

/// `numbers` as i64. The run fails unless each is from 0 to `limit` - 1.
Term expectBelow(GraphBuilder &builder, const Term &numbers, const Dim &limit);

/// 0, 1, ..., `count` - 1 along one axis of a tensor whose others have size 1.
Term countAlong(GraphBuilder &builder, const Dim &count, int64_t axis,
                size_t rank);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_OPS_POSITIONS_H
