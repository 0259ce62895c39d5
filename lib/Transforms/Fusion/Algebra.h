//===- Algebra.h - Reading f32 ops as formulas ------------------*- C++ -*-===//
//
// Exporters order and group the same arithmetic in many ways. Patterns compare
// these normal forms, so that they need not list each spelling.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_TRANSFORMS_FUSION_ALGEBRA_H
#define TUNE_LIB_TRANSFORMS_FUSION_ALGEBRA_H

#include "tune/Dialect/Tune/Rewriting.h"
#include "tune/Dialect/Tune/Source.h"

#include <cfloat>

namespace tune::fusion {

/// The producer of `value`, if it is a rewritable `OpT`. No pattern looks
/// through a tensor that the source rounds and clamps.
template <typename OpT>
OpT getUnrounded(mlir::Value value) {
  OpT op = getRewritableProducer<OpT>(value);
  return op && !op->hasAttr(annotation::sourceQParams) ? op : OpT();
}

/// The same, if `value` has one reader.
template <typename OpT>
OpT getAbsorbable(mlir::Value value) {
  return value.hasOneUse() ? getUnrounded<OpT>(value) : OpT();
}

inline bool hasActivation(mlir::Operation *op) {
  return bool(mlir::cast<LayerOpInterface>(op).getOp().activation());
}

/// Whether an end of a clamp holds back no finite number. An ONNX Clip has the
/// last finite one where it names no bound.
inline bool isOpenBelow(float low) { return low <= -FLT_MAX; }
inline bool isOpenAbove(float high) { return high >= FLT_MAX; }

/// The producer of `value`, if it is that f32 arithmetic with no activation.
BinaryOp getBinary(mlir::Value value, BinaryKind kind);
MathOp getMath(mlir::Value value, MathKind kind);

/// What all elements of `value` equal, if it is such an f32 constant.
std::optional<float> getScalar(mlir::Value value);

/// Whether two layers, or tensors of sizes, would give the same for the same
/// operands.
bool isSameOp(mlir::Operation *first, mlir::Operation *second);

/// Whether two tensors are one, or are made in the same few steps.
bool areSame(mlir::Value first, mlir::Value second);

/// The default is loose enough for 1/6 written with six digits.
bool isNear(double value, double expected, double tolerance = 5e-6);

/// A binary op with a constant, seen as `input` * scale + shift. Both have one
/// value, or one for each index of the last axis, and are finite.
struct ScaleAndShift {
  mlir::Value input;
  std::vector<double> scale, shift;
};

/// Says nothing about the op's activation.
std::optional<ScaleAndShift> matchScaleAndShift(BinaryOp op);

/// `input` * scale + shift, in the shape of `input`.
struct Line {
  mlir::Value input;
  double scale = 1, shift = 0;
};

/// Says nothing about the op's activation. `op` may be null.
std::optional<Line> matchLine(BinaryOp op);

/// The longest line that ends in `value` and that nothing else reads.
Line traceLine(mlir::Value value, bool allowShift = true);

struct Factor {
  mlir::Value base;
  double power = 1;
};

/// `scale` times the factors, whose bases differ. They may broadcast.
struct Product {
  double scale = 1;
  llvm::SmallVector<Factor> factors;

  /// Removes the factor of `base`, if it has that power.
  bool take(mlir::Value base, double power = 1);
  /// The base, if the product is `scale` times this power of it; else null.
  mlir::Value getSoleBase(double power) const;
};

enum class Reach : uint8_t {
  /// Stops at each tensor, other than the first, that has several readers.
  Private,
  /// Goes on through those, and through reshapes.
  Shared,
};

/// Multiplies out mul, div, neg, sqrt and constant powers.
Product expandProduct(mlir::Value value, Reach reach = Reach::Private);

/// The summands of `value`, through add and sub ops that nothing else reads.
/// One that has several readers is a product of itself alone.
llvm::SmallVector<Product> expandSum(mlir::Value value);

} // namespace tune::fusion

#endif // TUNE_LIB_TRANSFORMS_FUSION_ALGEBRA_H
