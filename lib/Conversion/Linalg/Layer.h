//===- Layer.h - One layer as loop nests ------------------------*- C++ -*-===//
//
// The lowerings follow lib/Runtime/Routines/Reference operation by operation,
// and take their constants from the runtime, so integer layers give its bits.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_CONVERSION_LINALG_LAYER_H
#define TUNE_LIB_CONVERSION_LINALG_LAYER_H

#include "Emitter.h"
#include "tune/Runtime/Graph.h"

namespace tune::lowering {

using Elements = Emitter::Elements;

/// The only layer of a verified graph, with an array for each of its operands.
struct Layer {
  Emitter &emitter;
  const rt::Graph &graph;
  std::vector<Array> operands;
  /// A lowering gives the first result, and leaves the others here.
  std::vector<Array> &further;

  const rt::Layer &layer() const { return graph.layers.front(); }

  const rt::Tensor &operand(size_t index) const {
    return graph.tensors[layer().inputs[index]];
  }
  const rt::Tensor &result() const { return graph.tensors[layer().outputs[0]]; }
  bool isFloat() const { return layer().precision == rt::Precision::F32; }
  /// Whether it computes on plain integers or bools.
  bool isIntegral() const { return isFloat() && operand(0).type != Type::F32; }

  /// The type that holds its sums: exactly, unless it is f32.
  Type sumType() const;
  Scalar zero() const { return emitter.constant(sumType(), 0); }
  /// An element of an operand in that type, with the zero point taken off.
  Scalar steps(size_t index, Scalar stored) const;
  /// The same as an f32.
  Scalar real(size_t index, Scalar stored) const;
  /// From steps of an operand to steps of the result.
  float multiplier(size_t index) const;

  /// Takes an f32 in steps of the result through the output stage.
  Scalar finish(Scalar value, Scalar outputFactor = {}) const;
  /// An i64 as the integral result holds it.
  Scalar wrap(Scalar value) const;

  /// A position that may count from the end of an axis of `size`, from an
  /// element of the second operand.
  Scalar position(Scalar stored, int64_t size) const;
  /// Ends the program, naming the layer, unless `condition` holds.
  void require(Scalar condition, std::string_view problem) const;
};

/// Leaves out a product with 1.
inline Scalar times(Scalar value, float factor) {
  return factor == 1 ? value : value * factor;
}

/// Combines the elements along `axes`, which stay with size 1.
Array reduceAxes(Emitter &emitter, const Array &array, const Ints &axes,
                 Scalar start,
                 const std::function<Scalar(Scalar total, Scalar)> &update);

/// One for each family of ops.
Array lowerProducts(const Layer &layer);
Array lowerAxes(const Layer &layer);
Array lowerElementwise(const Layer &layer);
Array lowerMovement(const Layer &layer);

} // namespace tune::lowering

#endif // TUNE_LIB_CONVERSION_LINALG_LAYER_H
