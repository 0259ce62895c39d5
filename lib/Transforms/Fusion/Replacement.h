//===- Replacement.h - Putting few layers in the place of many --*- C++ -*-===//

#ifndef TUNE_LIB_TRANSFORMS_FUSION_REPLACEMENT_H
#define TUNE_LIB_TRANSFORMS_FUSION_REPLACEMENT_H

#include "tune/Dialect/Tune/Rewriting.h"

namespace tune::fusion {

/// Builds what replaces the layer `last`, where that layer is. What is built
/// must be valid, so a pattern makes all its checks first.
class Replacement {
public:
  Replacement(mlir::PatternRewriter &rewriter, mlir::Operation *last);

  /// The one layer that takes the names of `last`.
  mlir::Value layer(const rt::Op &op, llvm::ArrayRef<mlir::Value> operands);
  /// A layer for a tensor that the source model lacks.
  mlir::Value helper(const rt::Op &op, llvm::ArrayRef<mlir::Value> operands);
  /// These two build nothing if they would change nothing.
  mlir::Value reshape(mlir::Value value, const SizeList &shape);
  mlir::Value transpose(mlir::Value value,
                        const std::vector<int64_t> &permutation);
  mlir::Value scalar(float value, size_t rank);

  /// Erases `last` and every layer that only it needed. Their names go to
  /// `heir`, by default the result of layer().
  mlir::LogicalResult finish(mlir::Value result, LayerOpInterface heir = {});

private:
  mlir::PatternRewriter &rewriter;
  LayerOpInterface last, successor;
};

/// Replaces `last`, and every layer that only it needed, by one layer.
mlir::LogicalResult replaceByLayer(mlir::PatternRewriter &rewriter,
                                   mlir::Operation *last, const rt::Op &op,
                                   llvm::ArrayRef<mlir::Value> operands);

} // namespace tune::fusion

#endif // TUNE_LIB_TRANSFORMS_FUSION_REPLACEMENT_H
