//===- Patterns.h - The rewrites of tune-fuse -------------------*- C++ -*-===//

#ifndef TUNE_LIB_TRANSFORMS_FUSION_PATTERNS_H
#define TUNE_LIB_TRANSFORMS_FUSION_PATTERNS_H

#include "mlir/IR/PatternMatch.h"

namespace tune::fusion {

/// Turns spelled-out clamps, leaky ReLU, hard-sigmoid and hard-swish into one
/// op each.
void addPiecewisePatterns(mlir::RewritePatternSet &patterns);

/// The same for GELU and SiLU.
void addSmoothPatterns(mlir::RewritePatternSet &patterns);

/// Turns spelled-out layer norm and RMS norm into `norm`.
void addNormPatterns(mlir::RewritePatternSet &patterns);

/// Turns a spelled-out softmax into one op.
void addSoftmaxPatterns(mlir::RewritePatternSet &patterns);

/// Turns two products around a softmax into `attention`.
void addAttentionPatterns(mlir::RewritePatternSet &patterns);

/// Turns attention over a model's input and new positions into
/// `cached_attention`.
void addCachePatterns(mlir::RewritePatternSet &patterns);

/// Merges equal layers among those that make the masks and rotary angles of
/// `cached_attention`. False if there are none.
bool shareMasks(mlir::Block &block);

/// Makes layers of which one position is read compute that alone. False if
/// there are none.
bool hoistSlices(mlir::Block &block);

/// Lets a matmul keep leading axes that a model flattens for it.
void addUnflattenPatterns(mlir::RewritePatternSet &patterns);

/// Merges layers into the conv, matmul, norm or binary op before them. Only in
/// a decoder does that take in the sums of a transformer's residual stream.
void addFusionPatterns(mlir::RewritePatternSet &patterns, bool isDecoder);

/// Splits a matmul whose slices are the operands of attention.
void addProjectionPatterns(mlir::RewritePatternSet &patterns);

/// Moves a quantized source's clamps and parameters onto the layers before
/// them.
void addSourceClampPatterns(mlir::RewritePatternSet &patterns);

} // namespace tune::fusion

#endif // TUNE_LIB_TRANSFORMS_FUSION_PATTERNS_H
