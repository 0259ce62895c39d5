//===- Ops.h - The rules of each op -----------------------------*- C++ -*-===//
//
// The loader and the verifiers of both dialects share these rules. Images are
// NHWC. Operands in brackets are optional, and so are attributes with a value.
//
//   conv       input, weights (O x KH x KW x I/groups), [bias], [residual]
//              strides=1,1 dilations=1,1 pads=0,0,0,0 (top, left, bottom,
//              right) groups=1, ACTIVATION
//   matmul     input (... x K), weights (N x K), [bias], [residual]
//              ACTIVATION
//   pool       input
//              kind (max, average) window strides=1,1 pads=0,0,0,0
//              counted_pads=0,0,0,0 (how much of each pad an average counts)
//   reduce     input
//              kind (mean) axes (ascending; they stay, with size 1)
//   unary      input
//              ACTIVATION, which may also be sigmoid here
//   binary     lhs, rhs (of equal rank; dimensions of 1 broadcast)
//              kind (add, sub, mul, div), ACTIVATION
//   softmax    input (over its last axis)
//   reshape    input
//              shape
//   transpose  input
//              permutation (output axis i is input axis permutation[i])
//   quantize   input (f32 to u8)
//   dequantize input (u8 to f32)
//
// ACTIVATION is `activation` with its `activation_args`, applied last, after
// bias and residual: none (the default), clamp (low, high; may be infinite),
// hard_swish, or hard_sigmoid (alpha, beta).
//
// At `cpu` every tensor is f32. At `cpu:qint8` activations are u8 with one
// scale, weights are i8 with zero point 0 and one scale or one for each output
// channel, and a bias is i32 in units of input scale times weight scale; its
// own scales are not read. Both conversions are `cpu:qint8` layers.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_RUNTIME_OPS_H
#define TUNE_RUNTIME_OPS_H

#include "tune/Runtime/Graph.h"

namespace tune::rt {

enum class OperandRole : uint8_t {
  /// Computed or constant, in the precision's activation type.
  Activation,
  /// Constant, with output channels along the first axis.
  Weights,
  /// Constant, one value for each output channel.
  Bias,
};

struct OperandInfo {
  std::string_view name;
  OperandRole role = OperandRole::Activation;
  bool optional = false;
};

/// What an op writes when it runs at an integer precision.
enum class IntegerResult : uint8_t {
  /// The op has no integer form.
  Unsupported,
  /// Integers with parameters of their own, or f32.
  Requantized,
  /// Integers with the parameters of its first input.
  SameAsInput,
  /// The op converts between storage types.
  Conversion,
};

/// The shape of each operand, null for one that is left out.
using OperandShapes = std::span<const Shape *const>;

struct OpInfo {
  std::string_view name;
  std::vector<OperandInfo> operands;
  std::vector<std::string_view> attributes;
  IntegerResult integerResult;
  /// Use inferShape(), which first checks operand counts and attribute names.
  Result<Shape> (*shapeRule)(OperandShapes operands,
                             const Attributes &attributes);
};

/// Null for an unknown op.
const OpInfo *findOp(std::string_view name);

/// Checks the operands' shapes and the attributes, and gives the result's
/// shape.
Result<Shape> inferShape(const OpInfo &op, OperandShapes operands,
                         const Attributes &attributes);

/// Whether an op with these attributes has a routine of this precision.
bool supportsPrecision(const OpInfo &op, const Attributes &attributes,
                       Precision precision);

/// Checks one layer's shapes, attributes, types and scales. It reads the data
/// of no constant, and leaves to verify() whether operands are constant. The
/// message does not name the layer.
Status verifyLayer(const Graph &graph, const Layer &layer);

/// The multiply-accumulates of a layer with weights, else 0.
int64_t countMacs(const Graph &graph, const Layer &layer);

} // namespace tune::rt

#endif // TUNE_RUNTIME_OPS_H
