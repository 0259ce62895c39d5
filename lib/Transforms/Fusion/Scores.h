//===- Scores.h - What attention does before its second product -*- C++ -*-===//

#ifndef TUNE_LIB_TRANSFORMS_FUSION_SCORES_H
#define TUNE_LIB_TRANSFORMS_FUSION_SCORES_H

#include "Replacement.h"

namespace tune::fusion {

/// One op between the scaled product and the softmax.
struct MaskStep {
  enum Kind : uint8_t {
    Add,
    Subtract,
    FillWhere,
    FillUnless,
    Multiply,
    RaiseTo,
  };

  Kind kind;
  /// The shape of the scores at this step.
  SizeList shape;
  /// The addend or the condition, if the kind has one.
  mlir::Value operand;
  /// The fill, the factor or the lower bound.
  float number = 0;
};

/// softmax(scale * query key^T + mask), for the mask that `steps` make of 0.
struct Scores {
  /// The operands of the first product, and the shape of its result.
  mlir::Value query, key;
  SizeList shape;
  double scale = 1;
  /// In the order in which they run.
  llvm::SmallVector<MaskStep> steps;
};

/// Matches only if nothing else reads a tensor on the way to `probabilities`.
std::optional<Scores> matchScores(mlir::Value probabilities);

/// Applies `step` to `mask`, in which null stands for zeros. `operand` is the
/// step's own, at rank 4.
mlir::Value applyMaskStep(Replacement &replacement, const MaskStep &step,
                          mlir::Value mask, mlir::Value operand);

} // namespace tune::fusion

#endif // TUNE_LIB_TRANSFORMS_FUSION_SCORES_H
