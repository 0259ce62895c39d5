//===- Patterns.h - The rewrites of tune-fuse -------------------*- C++ -*-===//

#ifndef TUNE_LIB_TRANSFORMS_FUSION_PATTERNS_H
#define TUNE_LIB_TRANSFORMS_FUSION_PATTERNS_H

#include "tune/Dialect/Tune/Rewriting.h"
#include "tune/Dialect/Tune/Source.h"

namespace tune::fusion {

/// Turns spelled-out hard-sigmoid and hard-swish into one unary op each.
void addActivationPatterns(mlir::RewritePatternSet &patterns);

/// Merges layers into the conv, matmul or binary op before them.
void addFusionPatterns(mlir::RewritePatternSet &patterns);

/// Moves a quantized source's clamps and parameters onto the layers before
/// them.
void addSourceClampPatterns(mlir::RewritePatternSet &patterns);

/// The producer of `value`, if it is a rewritable `OpT` with one reader. A
/// tensor that the source rounds and clamps is never absorbed.
template <typename OpT>
OpT getAbsorbable(mlir::Value value) {
  OpT op = value.hasOneUse() ? getRewritableProducer<OpT>(value) : OpT();
  return op && !op->hasAttr(annotation::sourceQParams) ? op : OpT();
}

inline bool hasActivation(mlir::Operation *op) {
  auto activation = op->getAttrOfType<mlir::StringAttr>("activation");
  return activation && activation != "none";
}

/// A binary op with a constant, seen as `input` * scale + shift. Both have one
/// value, or one for each index of the last axis, and are finite.
struct ScaleAndShift {
  mlir::Value input;
  std::vector<double> scale, shift;
};

/// Says nothing about the op's activation.
std::optional<ScaleAndShift> matchScaleAndShift(BinaryOp op);

/// Replaces `last` by a layer that takes its name and absorbs `earlier`. Those
/// come in the order in which they run, and are erased.
void replaceChain(mlir::PatternRewriter &rewriter,
                  llvm::ArrayRef<mlir::Operation *> earlier,
                  mlir::Operation *last, llvm::StringRef op,
                  llvm::ArrayRef<mlir::Value> operands,
                  const rt::Attributes &attributes);

} // namespace tune::fusion

#endif // TUNE_LIB_TRANSFORMS_FUSION_PATTERNS_H
