//===- Ops.h - The rules of each op -----------------------------*- C++ -*-===//
//
// The loader, the importers and the verifiers of both dialects share them.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_RUNTIME_OPS_H
#define TUNE_RUNTIME_OPS_H

#include "tune/Runtime/Graph.h"

namespace tune::rt {

/// The shape of each operand, null for one that is left out.
using OperandShapes = std::span<const Shape *const>;

/// The type of each operand, none for one that is left out.
using OperandTypes = std::span<const std::optional<ElementType>>;

/// Checks the operands' shapes and the attributes, and gives the results'
/// shape.
Result<Shape> inferShape(const Op &op, OperandShapes operands);

/// Checks the operands' types at `cpu`, and gives a result's.
Result<ElementType> inferType(const Op &op, OperandTypes types,
                              size_t result = 0);

/// Whether the op has a routine of this precision, for some shapes.
bool supportsPrecision(const Op &op, Precision precision);
/// The same for the layer's shapes.
bool supportsPrecision(const Graph &graph, const Layer &layer,
                       Precision precision);

/// Whether an op with weights of this shape is a matmul on its input's rows.
bool isPointwise(const Op &op, const Shape &weights);

/// An operand's role at a precision: a gather's table is weights where rows
/// have scales.
OperandRole roleAt(const Op &op, size_t operand, Precision precision);

/// A layer's precision in a call of `count` layers. Where activations are f32,
/// such a call may hold float layers: those that lack its precision.
Precision precisionInCall(const Graph &graph, const Layer &layer,
                          Precision call, size_t count);
/// The precision that names a call of these layers.
Precision precisionOfCall(std::span<const Layer> layers);

IntegerResult integerResultOf(const Op &op);

/// Whether an element of the result takes in several along this axis of an
/// operand, other than by moving them.
bool mixesAxis(const Graph &graph, const Layer &layer, size_t operand,
               size_t axis);

/// The op that takes values from one type to the other: a cast if either is a
/// 16-bit float. Its precision is its input's, or its result's if that is f32.
Op conversionOp(ElementType from, ElementType to);
Precision conversionPrecision(ElementType from, ElementType to);

constexpr int64_t countGates(RecurrentKind kind) {
  using enum RecurrentKind;
  return kind == Lstm ? 4 : kind == Gru || kind == GruResetFirst ? 3 : 1;
}

/// No sum of a 16-bit layer, with its bias, can be larger. So f64 holds it.
constexpr int64_t maxWideSum = int64_t{1} << 53;

/// Checks one layer's shapes, attributes, types and scales. It reads the data
/// of no constant, and leaves to verify() whether operands are constant. The
/// message does not name the layer.
Status verifyLayer(const Graph &graph, const Layer &layer);

/// What each element of a layer's result is if its first operand is empty, for
/// an op that is then defined.
std::optional<double> resultOfNothing(const Op &op);

/// The multiply-accumulates of a layer that sums products, else 0.
int64_t countMacs(const Graph &graph, const Layer &layer);

} // namespace tune::rt

#endif // TUNE_RUNTIME_OPS_H
