//===- Elementwise.h - Ops that work element by element ---------*- C++ -*-===//
//
// Operands broadcast as in NumPy, and may be constant or empty. Layers get
// generated names: see GraphBuilder::claim.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TARGET_IMPORT_ELEMENTWISE_H
#define TUNE_TARGET_IMPORT_ELEMENTWISE_H

#include "tune/Target/Import/GraphBuilder.h"

namespace tune::importer {

/// `shape` with leading axes of size 1 up to `rank`.
Shape withRank(Shape shape, size_t rank);

/// NumPy's broadcasting.
Result<Shape> broadcastShapes(const Shape &lhs, const Shape &rhs);

struct Comparison {
  Comparison(CompareKind kind, bool swaps = false) : kind(kind), swaps(swaps) {}
  CompareKind kind;
  bool swaps;
};
inline const Comparison greater(CompareKind::Less, true),
    greaterEqual(CompareKind::LessEqual, true);

Result<Value> buildUnary(GraphBuilder &builder, ActivationKind activation,
                         const Value &input,
                         std::array<float, 2> arguments = {});
Result<Value> buildMath(GraphBuilder &builder, MathKind kind,
                        const Value &input);
Result<Value> buildBinary(GraphBuilder &builder, BinaryKind kind,
                          const Value &lhs, const Value &rhs);
/// With a scalar of the type of `lhs`, which must be able to hold it.
Result<Value> buildBinary(GraphBuilder &builder, BinaryKind kind,
                          const Value &lhs, double rhs);

Result<Value> buildCompare(GraphBuilder &builder, Comparison kind,
                           const Value &lhs, const Value &rhs);
Result<Value> buildSelect(GraphBuilder &builder, const Value &condition,
                          const Value &lhs, const Value &rhs);
/// `input` itself if it has the type.
Result<Value> buildCast(GraphBuilder &builder, const Value &input,
                        rt::ElementType type);

/// The nearest values of a 16-bit float type, as f32.
Result<Value> buildShortRounding(GraphBuilder &builder, const Value &input,
                                 rt::ElementType type);

/// x above 0, and scale * (exp(x * rate) - 1) below.
Result<Value> buildElu(GraphBuilder &builder, const Value &input,
                       float scale = 1, float rate = 1);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_ELEMENTWISE_H
