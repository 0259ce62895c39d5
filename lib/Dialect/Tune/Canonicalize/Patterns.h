//===- Patterns.h - Getting rid of data movement ----------------*- C++ -*-===//
//
// Importers wrap each conv and pool in transposes. These patterns move
// transposes and reshapes towards the outputs, where they meet and cancel.
//
// They terminate because each one removes a layer or moves one in a fixed
// direction: a transpose down past anything, a reshape or a crop down past an
// elementwise layer. A transpose moves up only to merge with another.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_DIALECT_TUNE_CANONICALIZE_PATTERNS_H
#define TUNE_LIB_DIALECT_TUNE_CANONICALIZE_PATTERNS_H

#include "tune/Dialect/Tune/Layout.h"
#include "tune/Dialect/Tune/Rewriting.h"

namespace tune::canonical {

/// Removes identities, folds constants, and merges like layers.
void addSimplifyPatterns(mlir::RewritePatternSet &patterns);
void addTransposePatterns(mlir::RewritePatternSet &patterns);
/// Moves elementwise layers up past reshapes and crops.
void addElementwisePatterns(mlir::RewritePatternSet &patterns);
/// Merges a pad of zeros into the conv or average pool that reads it.
void addPadPatterns(mlir::RewritePatternSet &patterns);
void addRampPatterns(mlir::RewritePatternSet &patterns);

/// Erases a layer that only moves data, if nothing reads it any more. The layer
/// before it holds the same values, and inherits its names.
void eraseIfUnread(mlir::PatternRewriter &rewriter, mlir::Operation *op);

/// Builds a layer for a tensor that the source model lacks, named after `near`.
mlir::Value createGenerated(mlir::PatternRewriter &rewriter,
                            mlir::Operation *near, const rt::Op &op,
                            mlir::Value input);

/// Replaces `op` by `early` on `operands`, followed by `movement`.
mlir::LogicalResult sink(mlir::PatternRewriter &rewriter, LayerOpInterface op,
                         llvm::ArrayRef<mlir::Value> operands,
                         const rt::Op &early, const rt::Op &movement);

/// The elements of `value`, if it is a constant.
std::optional<rt::Tensor> getConstant(mlir::Value value);

/// Whether `op` only adds, drops or moves axes of size 1.
bool changesOnlyUnitAxes(ReshapeOp op);

/// Given a value for each axis of `from`, gives one for each axis of `to`,
/// which has the same axes but for those of size 1. These get `filler`.
SizeList carryAxes(const SizeList &values, const SizeList &from,
                   const SizeList &to, int64_t filler);

} // namespace tune::canonical

#endif // TUNE_LIB_DIALECT_TUNE_CANONICALIZE_PATTERNS_H
