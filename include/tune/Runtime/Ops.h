//===- Ops.h - The rules of each op -----------------------------*- C++ -*-===//
//
// The loader and the verifiers of both dialects share these rules. Images are
// NHWC. Operands in brackets are optional, and so are attributes with a value.
//
// Layers with weights
//   conv       input, weights (O x KH x KW x I/groups), [bias], [residual]
//              strides=1,1 dilations=1,1 pads=0,0,0,0 (top, left, bottom,
//              right) groups=1, ACTIVATION
//   matmul     input (... x K), weights (N x K), [bias], [residual]
//              ACTIVATION
//
// Products of activations
//   batch_matmul  lhs (... x M x K), rhs (... x N x K), of equal rank; leading
//              dimensions of 1 broadcast
//   attention  query (B x Q x H*D), key (B x S x H*D), value (B x S x H*E),
//              [mask] (f32, added to the scores; broadcasts to B x H x Q x S)
//              heads, scale (of the scores). Gives B x Q x H*E, with zeros
//              for a query whose scores are all -infinity
//
// Along axes
//   pool       input
//              kind (max, average) window strides=1,1 pads=0,0,0,0
//              counted_pads=0,0,0,0 (how much of each pad an average counts)
//   reduce     input
//              kind (mean, sum, max, min, product) axes (ascending; they stay,
//              with size 1)
//   cumsum     input
//              axis
//   softmax    input (over its last axis)
//   norm       input (over its last axis), [scale], [shift]
//              kind (layer, rms) epsilon
//   top_k      input
//              k largest=1. Gives the i64 indices along the last axis, best
//              first, and of equal values the lower index first
//   interpolate  input, indices (i32, N x taps), coefficients (N x taps)
//              axis. Position n of that axis is the sum of its taps
//
// Element by element; operands have equal rank, and dimensions of 1 broadcast
//   unary      input
//              ACTIVATION
//   math       input
//              kind (abs, neg, sign; exp, log, sqrt, erf, floor, ceil, round,
//              sin, cos, tan, asin, acos, atan, sinh, cosh, asinh, acosh,
//              atanh, softplus on floats alone). round takes ties to even
//   binary     lhs, rhs
//              kind (add, sub, mul, div, min, max, pow, mod with the divisor's
//              sign, fmod, prelu), ACTIVATION. Integers wrap, and div
//              truncates. On bool, min is "and" and max is "or"
//   compare    lhs, rhs
//              kind (equal, not_equal, less, less_equal). Gives bool
//   select     condition (bool), lhs, rhs
//   cast       input
//              to (the name of an element type). A float truncates and
//              saturates; integers wrap
//   quantize   input (f32 to u8, i8 or i16)
//   dequantize input (one of those to f32)
//   requantize input (one of those to another, or to other parameters)
//
// Moving data
//   reshape    input
//              shape
//   transpose  input
//              permutation (output axis i is input axis permutation[i])
//   slice      input
//              starts sizes steps (one for each axis; a step may be negative,
//              or 0 to repeat an element)
//   pad        input
//              before after (one for each axis, not negative)
//              kind (constant, edge, reflect, wrap) value=0
//   concat     one or more inputs
//              axis
//   gather     input, indices (i32 or i64; their shape replaces the axis)
//              axis
//   gather_elements  input, indices (of the input's rank and the result's
//   shape)
//              axis
//
// Negative indices count from the end. An index out of range, or an integer
// division by 0, fails the run.
//
// ACTIVATION is `activation` with its `activation_args`, applied last, after
// bias and residual: none (the default), clamp (low, high; may be infinite),
// hard_swish, hard_sigmoid (alpha, beta), leaky_relu (alpha), sigmoid, tanh,
// silu, gelu or gelu_tanh.
//
// At `cpu` no tensor is quantized. Ops that move data, and reduce (but mean),
// cumsum, top_k, math, binary (with no activation), compare, select and cast
// take any element type. The rest of those, and unary, softmax, norm and
// batch_matmul, take f32 or f64; the others take f32. Only the reference
// routine takes f64, and no port of a Model has it.
//
// At `cpu:qint8` activations are u8 with one scale, weights are i8 with one
// zero point and one scale or one for each output channel, and a bias is i32 in
// units of input scale times weight scale; its own scales are not read.
// Operands of the role Plain are as at `cpu`.
//
// At `cpu:qint16x8` and `cpu:qint16` activations are i16, weights are i8 and
// i16, all with zero point 0, and a bias is i64. They have the ops of
// `cpu:qint8`, except for products of activations.
//
// A conversion has the precision of its input, or of its result if the input is
// f32: `cpu:qint16x8` for i16, else `cpu:qint8`.
//
// At `cpu:qint8dyn`, which matmul alone has, the weights are as at `cpu:qint8`
// and all else is f32. Each row of the input is scaled to u8 as it is read.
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
  /// Computed or constant, and never quantized.
  Plain,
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

/// The type of each operand, none for one that is left out.
using OperandTypes = std::span<const std::optional<ElementType>>;

struct OpInfo {
  std::string_view name;
  std::vector<OperandInfo> operands;
  std::vector<std::string_view> attributes;
  /// For most attributes; integerResultOf() has the answer for a layer.
  IntegerResult integerResult;

  // The functions below this struct apply these rules, after the common ones.
  Result<Shape> (*shapeRule)(OperandShapes, const Attributes &);
  Result<ElementType> (*typeRule)(OperandTypes, const Attributes &);
  /// Null if `integerResult` holds whatever the attributes are.
  bool (*hasIntegerForm)(const Attributes &) = nullptr;
  /// From the shapes of the first two operands and of the result.
  int64_t (*macRule)(const Shape &, const Shape &, const Shape &) = nullptr;

  /// Whether the last of `operands` may be repeated.
  bool isVariadic = false;

  const OperandInfo &operandAt(size_t index) const {
    return index < operands.size() ? operands[index] : operands.back();
  }
};

/// Null for an unknown op.
const OpInfo *findOp(std::string_view name);

/// Checks the operands' shapes and the attributes, and gives the result's
/// shape.
Result<Shape> inferShape(const OpInfo &op, OperandShapes operands,
                         const Attributes &attributes);

/// Checks the operands' types at `cpu`, and gives the result's.
Result<ElementType> inferType(const OpInfo &op, OperandTypes types,
                              const Attributes &attributes);

/// Whether an op with these attributes has a routine of this precision.
bool supportsPrecision(const OpInfo &op, const Attributes &attributes,
                       Precision precision);

IntegerResult integerResultOf(const OpInfo &op, const Attributes &attributes);

/// The precision of a conversion between these types.
Precision conversionPrecision(ElementType from, ElementType to);

/// No sum of a 16-bit layer, with its bias, can be larger. So f64 holds it.
constexpr int64_t maxWideSum = int64_t{1} << 53;

/// Checks one layer's shapes, attributes, types and scales. It reads the data
/// of no constant, and leaves to verify() whether operands are constant. The
/// message does not name the layer.
Status verifyLayer(const Graph &graph, const Layer &layer);

/// The multiply-accumulates of a layer that sums products, else 0.
int64_t countMacs(const Graph &graph, const Layer &layer);

} // namespace tune::rt

#endif // TUNE_RUNTIME_OPS_H
