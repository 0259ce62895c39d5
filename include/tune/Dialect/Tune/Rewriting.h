//===- Rewriting.h - Rewriting layers without losing names ------*- C++ -*-===//

#ifndef TUNE_DIALECT_TUNE_REWRITING_H
#define TUNE_DIALECT_TUNE_REWRITING_H

#include "mlir/IR/PatternMatch.h"
#include "tune/Dialect/Tune/TuneOps.h"

namespace tune {

/// Whether `op` is a float layer with one result and no `tune.*` attribute.
/// Rewriting another would falsify its scales, its ranges or what was decided
/// about it.
bool isRewritable(mlir::Operation *op);

/// Whether its last reader lies in a loop or region that it does not. Fusing
/// the two would repeat its work.
bool isReadInLoop(mlir::Operation *op);

/// The layer that produces `value`, if it is an `OpT` and is rewritable where
/// it is.
template <typename OpT>
OpT getRewritableProducer(mlir::Value value) {
  auto op = value.getDefiningOp<OpT>();
  return op && isRewritable(op) && !isReadInLoop(op) ? op : OpT();
}

/// A pattern that is tried on rewritable layers only.
template <typename OpT>
struct LayerPattern : mlir::OpRewritePattern<OpT> {
  using mlir::OpRewritePattern<OpT>::OpRewritePattern;

  virtual mlir::LogicalResult
  rewriteLayer(OpT op, mlir::PatternRewriter &rewriter) const = 0;

  mlir::LogicalResult
  matchAndRewrite(OpT op, mlir::PatternRewriter &rewriter) const final {
    return isRewritable(op) ? rewriteLayer(op, rewriter) : mlir::failure();
  }
};

SizeList getShape(mlir::Value value);

/// Whether an elementwise layer would broadcast neither, and their element
/// types are the same. Open sizes may be equal by a condition alone.
bool areAlike(mlir::Value first, mlir::Value second);

/// The elements of `value`, if it is an f32 constant.
std::optional<rt::Tensor> getFloatConstant(mlir::Value value);

void markNameGenerated(LayerOpInterface layer);

/// Builds a valid layer to take the place of `original`, with all its names.
LayerOpInterface createSuccessor(mlir::OpBuilder &builder,
                                 mlir::Operation *original, const rt::Op &op,
                                 llvm::ArrayRef<mlir::Value> operands);

/// Adds the source names of `absorbed`, in order, before those that `layer`
/// has.
void absorbNames(LayerOpInterface layer,
                 llvm::ArrayRef<mlir::Operation *> absorbed);

} // namespace tune

#endif // TUNE_DIALECT_TUNE_REWRITING_H
