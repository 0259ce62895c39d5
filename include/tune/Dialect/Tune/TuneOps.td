//===- TuneOps.td - Ops of the tune dialect ----------------*- tablegen -*-===//
//
// Operands and attributes are those of tune/Runtime/Ops.h, which also checks
// the rules given here.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_DIALECT_TUNE_TUNEOPS_TD
#define TUNE_DIALECT_TUNE_TUNEOPS_TD

include "tune/Dialect/Tune/TuneBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tune_Tensor : StaticShapeTensorOf<[AnyType]>;
defvar Tune_Ints = OptionalAttr<DenseI64ArrayAttr>;

def Tune_ConstantOp : Op<Tune_Dialect, "constant", [Pure, ConstantLike]> {
  let summary = "A tensor that is known at compile time";
  let description = [{
    The payload is `dense` or `dense_resource`; a resource holds exactly the
    bytes of its type. The result has the payload's type, or the payload's
    shape and a quantized type whose storage type is the payload's.

    ```mlir
    %0 = tune.constant dense<[1.0, 2.0]> : tensor<2xf32>
    %1 = tune.constant dense<[2, 4]> : tensor<2xi8>
        -> tensor<2x!quant.uniform<i8:f32, 0.5>>
    ```
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Tune_Tensor:$result);
  let hasCustomAssemblyFormat = 1;
  let hasFolder = 1;
  let hasVerifier = 1;
}

// `head` and `clauses` are the op's own parts of the syntax
//   tune.OP "NAME" HEAD CLAUSES generated absorbed [...] {...} : (TYPES) -> TYPE
class Tune_LayerOp<string mnemonic, dag own, string head,
                   list<string> clauses = [], list<Trait> traits = []>
    : Op<Tune_Dialect, mnemonic, traits # [
        Pure, Tune_LayerOpInterface,
        DeclareOpInterfaceMethods<InferShapedTypeOpInterface,
                                  ["inferReturnTypeComponents"]>]> {
  let arguments = !con(own, (ins StrAttr:$name, UnitAttr:$generated,
                                 OptionalAttr<StrArrayAttr>:$absorbed));
  let results = (outs Tune_Tensor:$result);
  let assemblyFormat = "$name " # head # " oilist(" #
      !interleave(clauses # ["`generated` $generated", "`absorbed` $absorbed"],
                  " | ") #
      ") attr-dict `:` functional-type(operands, results)";
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::inferReturnTypeComponents(
        ::mlir::MLIRContext *context, std::optional<::mlir::Location> location,
        ::mlir::ValueShapeRange operands, ::mlir::DictionaryAttr attributes,
        ::mlir::OpaqueProperties properties, ::mlir::RegionRange regions,
        ::llvm::SmallVectorImpl<::mlir::ShapedTypeComponents> &shapes) {
      return ::tune::detail::inferLayerShape(
          ::mlir::OperationName(getOperationName(), context), location,
          operands, attributes,
          properties ? getPropertiesAsAttr(context, *properties.as<Properties *>())
                     : nullptr,
          shapes);
    }
  }];
}

defvar Tune_Activation = (ins OptionalAttr<StrAttr>:$activation,
                              OptionalAttr<DenseF32ArrayAttr>:$activation_args);
defvar Tune_ActivationClause =
    "`activation` custom<Activation>($activation, $activation_args)";
defvar Tune_WeightedOperands = (ins Tune_Tensor:$input, Tune_Tensor:$weights,
                                    Optional<Tune_Tensor>:$bias,
                                    Optional<Tune_Tensor>:$residual);
defvar Tune_WeightedHead =
    "$input `,` $weights (`bias` $bias^)? (`residual` $residual^)?";

def Tune_ConvOp : Tune_LayerOp<"conv",
    !con(Tune_WeightedOperands,
         (ins Tune_Ints:$strides, Tune_Ints:$dilations, Tune_Ints:$pads,
              Tune_Ints:$groups),
         Tune_Activation),
    Tune_WeightedHead,
    ["`strides` custom<List>($strides)",
     "`dilations` custom<List>($dilations)", "`pads` custom<List>($pads)",
     "`groups` custom<Single>($groups)", Tune_ActivationClause],
    [AttrSizedOperandSegments]> {
  let summary = "2-D convolution, plus bias, plus residual, then activation";
  let description = [{
    - The input is N x H x W x I and the weights are O x KH x KW x I/groups.
    - `groups` (default 1) divides I and O.
    - `strides` and `dilations` are two positive numbers each (default 1).
    - `pads` are top, left, bottom and right, and not negative (default 0).
      They stand for real 0.
    - The dilated kernel fits in the padded input.
    - The bias has O values and the residual has the result's shape.
    - The activation is one of `tune.unary`'s.

    ```mlir
    %y = tune.conv "y" %x, %w bias %b strides [2, 2] pads [1, 1, 1, 1]
        activation clamp(0.0, inf)
        : (tensor<1x8x8x3xf32>, tensor<16x3x3x3xf32>, tensor<16xf32>)
        -> tensor<1x4x4x16xf32>
    ```
  }];
}

def Tune_MatMulOp : Tune_LayerOp<"matmul",
    !con(Tune_WeightedOperands, Tune_Activation), Tune_WeightedHead,
    [Tune_ActivationClause], [AttrSizedOperandSegments]> {
  let summary = "Product with weights, plus bias, plus residual, then activation";
  let description = [{
    - The input is ... x K, the weights are N x K and the result is ... x N.
    - The bias has N values and the residual has the result's shape.
    - The activation is one of `tune.unary`'s.
  }];
}

def Tune_BatchMatMulOp : Tune_LayerOp<"batch_matmul",
    (ins Tune_Tensor:$lhs, Tune_Tensor:$rhs), "$lhs `,` $rhs"> {
  let summary = "Products of matrices that are both computed";
  let description = [{
    - The operands are ... x M x K and ... x N x K; the result is ... x M x N.
    - They have equal rank, and leading dimensions of 1 are broadcast.
  }];
}

def Tune_AttentionOp : Tune_LayerOp<"attention",
    (ins Tune_Tensor:$query, Tune_Tensor:$key, Tune_Tensor:$value,
         Optional<Tune_Tensor>:$mask, DenseI64ArrayAttr:$heads,
         DenseF32ArrayAttr:$scale),
    "$query `,` $key `,` $value (`mask` $mask^)? `heads` custom<Single>($heads) "
    "`scale` custom<Real>($scale)"> {
  let summary = "For each head, softmax(scale Q K^T + mask) V";
  let description = [{
    - With H `heads`, the query is B x Q x HD, the key B x S x HD, the value
      B x S x HE and the result B x Q x HE.
    - The mask is f32 at every precision, and broadcasts to B x H x Q x S.
    - `scale` is finite.
    - A query whose scores are all -inf gives zeros.
  }];
}

def Tune_PoolOp : Tune_LayerOp<"pool",
    (ins Tune_Tensor:$input, StrAttr:$kind, DenseI64ArrayAttr:$window,
         Tune_Ints:$strides, Tune_Ints:$pads, Tune_Ints:$counted_pads),
    "custom<Keyword>($kind) $input `window` $window",
    ["`strides` custom<List>($strides)", "`pads` custom<List>($pads)",
     "`counted_pads` custom<List>($counted_pads)"]> {
  let summary = "The maximum or average of each 2-D window";
  let description = [{
    - `kind` is `max` or `average`, and the input is N x H x W x C.
    - `window` is two positive numbers; `strides` and `pads` are `tune.conv`'s.
    - The window fits in the padded input, and none lies wholly in the padding.
    - `counted_pads` (default 0, at most `pads`) is how much of each pad an
      average counts, as zeros. A maximum ignores padding.
  }];
}

def Tune_ReduceOp : Tune_LayerOp<"reduce",
    (ins Tune_Tensor:$input, StrAttr:$kind, DenseI64ArrayAttr:$axes),
    "custom<Keyword>($kind) $input `axes` $axes"> {
  let summary = "Reduces some axes to size 1";
  let description = [{
    - `kind` is `mean`, which takes f32, or `sum`, `max`, `min` or `product`.
    - `axes`, at least one, ascend and are axes of the input.
  }];
}

def Tune_CumSumOp : Tune_LayerOp<"cumsum",
    (ins Tune_Tensor:$input, DenseI64ArrayAttr:$axis),
    "$input `axis` custom<Single>($axis)"> {
  let summary = "Running sums along an axis, each element included";
  let description = [{
    `axis` is one of the input's, counted from the front.
  }];
}

def Tune_NormOp : Tune_LayerOp<"norm",
    (ins Tune_Tensor:$input, Optional<Tune_Tensor>:$scale,
         Optional<Tune_Tensor>:$shift, StrAttr:$kind,
         DenseF32ArrayAttr:$epsilon),
    "custom<Keyword>($kind) $input (`scale` $scale^)? (`shift` $shift^)? "
    "`epsilon` custom<Real>($epsilon)", [], [AttrSizedOperandSegments]> {
  let summary = "Normalizes the last axis, then scales and shifts it";
  let description = [{
    - `kind` is `layer`, which first takes off the mean, or `rms`.
    - `epsilon`, added to the mean square, is finite and not negative.
    - Scale and shift have one value for each position of the last axis.
  }];
}

def Tune_TopKOp : Tune_LayerOp<"top_k",
    (ins Tune_Tensor:$input, DenseI64ArrayAttr:$k, Tune_Ints:$largest),
    "$input `k` custom<Single>($k)", ["`largest` custom<Single>($largest)"]> {
  let summary = "The i64 indices of the best values along the last axis";
  let description = [{
    - `k` is from 1 to the size of that axis.
    - `largest` is 1, the default, or 0. Of equal values the first comes first.
  }];
}

def Tune_InterpolateOp : Tune_LayerOp<"interpolate",
    (ins Tune_Tensor:$input, Tune_Tensor:$indices, Tune_Tensor:$coefficients,
         DenseI64ArrayAttr:$axis),
    "$input `,` $indices `,` $coefficients `axis` custom<Single>($axis)"> {
  let summary = "Resamples an axis from a table of taps";
  let description = [{
    - The indices are i32, and both they and the coefficients are N x taps.
    - The result has size N along `axis`.
  }];
}

def Tune_UnaryOp : Tune_LayerOp<"unary",
    !con((ins Tune_Tensor:$input), Tune_Activation), "$input",
    [Tune_ActivationClause]> {
  let summary = "Applies an activation to each element";
  let description = [{
    The activation and the number of its arguments are one of:

    - `none`, the default: x
    - `clamp(low, high)`, with low <= high, either of which may be infinite
    - `hard_sigmoid(alpha, beta)`: alpha x + beta, clamped to 0..1
    - `hard_swish`: x times `hard_sigmoid(1/6, 1/2)`
    - `leaky_relu(alpha)`: alpha x where x is negative, else x
    - `sigmoid`, `tanh`, `silu`, `gelu`, or `gelu_tanh`, its approximation
  }];
}

def Tune_MathOp : Tune_LayerOp<"math", (ins Tune_Tensor:$input, StrAttr:$kind),
    "custom<Keyword>($kind) $input"> {
  let summary = "Applies a function that has no int8 form to each element";
  let description = [{
    - `kind` is `abs`, `neg` or `sign`, for any element type,
    - or, for f32, `exp`, `log`, `sqrt`, `erf`, `floor`, `ceil`, `round` (ties to
      even), `softplus`, or `sin`, `cos` or `tan`, maybe with `a` in front for
      the inverse and `h` behind for the hyperbolic one. `tanh` is `tune.unary`'s.
  }];
}

def Tune_BinaryOp : Tune_LayerOp<"binary",
    !con((ins Tune_Tensor:$lhs, Tune_Tensor:$rhs, StrAttr:$kind),
         Tune_Activation),
    "custom<Keyword>($kind) $lhs `,` $rhs", [Tune_ActivationClause]> {
  let summary = "Elementwise arithmetic, then activation";
  let description = [{
    - `kind` is `add`, `sub`, `mul`, `div`, `min`, `max`, `pow`, `mod` (with the
      divisor's sign), `fmod` or `prelu`.
    - The operands have one type, which is f32 if there is an activation.
      Integers wrap, and their division truncates.
    - The operands have equal rank. Their dimensions are equal, or one is 1 and
      is broadcast.
    - The activation is one of `tune.unary`'s.
  }];
}

def Tune_CompareOp : Tune_LayerOp<"compare",
    (ins Tune_Tensor:$lhs, Tune_Tensor:$rhs, StrAttr:$kind),
    "custom<Keyword>($kind) $lhs `,` $rhs"> {
  let summary = "Compares elements, giving i1";
  let description = [{
    - `kind` is `equal`, `not_equal`, `less` or `less_equal`.
    - The operands have one type, and broadcast as `tune.binary`'s do.
  }];
}

def Tune_SelectOp : Tune_LayerOp<"select",
    (ins Tune_Tensor:$condition, Tune_Tensor:$lhs, Tune_Tensor:$rhs),
    "$condition `,` $lhs `,` $rhs"> {
  let summary = "`lhs` where the condition holds, else `rhs`";
  let description = [{
    - The condition is i1, and the other two have one type.
    - All three broadcast as `tune.binary`'s operands do.
  }];
}

def Tune_CastOp : Tune_LayerOp<"cast", (ins Tune_Tensor:$input, StrAttr:$to),
    "$input `to` custom<Keyword>($to)"> {
  let summary = "Converts between types that are not quantized";
  let description = [{
    `to` is `f32`, `f64`, `f16`, `bf16`, `u8`, `i8`, `i16`, `i32`, `i64` or `bool`. A float
    that becomes an integer is truncated and saturates, with NaN as 0; an integer
    wraps. No other op takes `f16` or `bf16`.
  }];
}

def Tune_SoftmaxOp : Tune_LayerOp<"softmax", (ins Tune_Tensor:$input), "$input"> {
  let summary = "Softmax over the last axis";
  let description = [{
    The input has at least one axis.
  }];
}

def Tune_ReshapeOp : Tune_LayerOp<"reshape",
    (ins Tune_Tensor:$input, DenseI64ArrayAttr:$shape),
    "$input `shape` $shape"> {
  let summary = "The same elements, in row-major order, in another shape";
  let description = [{
    `shape` has positive dimensions and as many elements as the input.
  }];
}

def Tune_TransposeOp : Tune_LayerOp<"transpose",
    (ins Tune_Tensor:$input, DenseI64ArrayAttr:$permutation),
    "$input `permutation` $permutation"> {
  let summary = "Reorders axes";
  let description = [{
    `permutation` lists each axis once. Axis i of the result is axis
    `permutation[i]` of the input.
  }];
}

def Tune_SliceOp : Tune_LayerOp<"slice",
    (ins Tune_Tensor:$input, DenseI64ArrayAttr:$starts, DenseI64ArrayAttr:$sizes,
         DenseI64ArrayAttr:$steps),
    "$input `starts` $starts `sizes` $sizes `steps` $steps"> {
  let summary = "Evenly spaced elements along every axis";
  let description = [{
    - Each list has a number for each axis. A step may be negative, or 0 to
      repeat an element.
    - Every position that is read lies within the input.
  }];
}

def Tune_PadOp : Tune_LayerOp<"pad",
    (ins Tune_Tensor:$input, StrAttr:$kind, DenseI64ArrayAttr:$before,
         DenseI64ArrayAttr:$after, OptionalAttr<DenseF32ArrayAttr>:$value),
    "custom<Keyword>($kind) $input `before` $before `after` $after",
    ["`value` custom<Real>($value)"]> {
  let summary = "Extends every axis at both ends";
  let description = [{
    - `kind` is `constant`, `edge`, `reflect` or `wrap`.
    - `before` and `after` have a number for each axis, none negative.
    - `value` is the constant, 0 by default, and 0 for a quantized input.
  }];
}

def Tune_ConcatOp : Tune_LayerOp<"concat",
    (ins Variadic<Tune_Tensor>:$inputs, DenseI64ArrayAttr:$axis),
    "$inputs `axis` custom<Single>($axis)"> {
  let summary = "Joins tensors along an axis";
  let description = [{
    There is at least one input. All have one element type, though their scales
    may differ, and one shape outside `axis`.
  }];
}

defvar Tune_IndexedOperands = (ins Tune_Tensor:$input, Tune_Tensor:$indices,
                                   DenseI64ArrayAttr:$axis);
defvar Tune_IndexedHead = "$input `,` $indices `axis` custom<Single>($axis)";

def Tune_GatherOp : Tune_LayerOp<"gather", Tune_IndexedOperands,
                                 Tune_IndexedHead> {
  let summary = "Picks positions of an axis";
  let description = [{
    - The indices are i32 or i64, and their shape replaces `axis`.
    - A negative index counts from the end; one out of range fails the run.
  }];
}

def Tune_GatherElementsOp : Tune_LayerOp<"gather_elements",
                                         Tune_IndexedOperands, Tune_IndexedHead> {
  let summary = "Picks a position of an axis for each element";
  let description = [{
    - The indices are as `tune.gather`'s, but have the result's shape.
    - That has the input's rank, and outside `axis` is no larger than the input.
  }];
}

def Tune_QuantizeOp : Tune_LayerOp<"quantize", (ins Tune_Tensor:$input), "$input"> {
  let summary = "Rounds to the nearest step, ties to even, and saturates";
  let description = [{
    The input is f32 and the result is u8, i8 or i16 with one scale.
  }];
}

def Tune_DequantizeOp : Tune_LayerOp<"dequantize", (ins Tune_Tensor:$input), "$input"> {
  let summary = "The real values that integers stand for";
  let description = [{
    The input is u8, i8 or i16 with one scale and the result is f32.
  }];
}

def Tune_RequantizeOp : Tune_LayerOp<"requantize", (ins Tune_Tensor:$input), "$input"> {
  let summary = "The same real values in other steps, ties to even";
  let description = [{
    Both the input and the result are u8, i8 or i16 with one scale.
  }];
}

#endif // TUNE_DIALECT_TUNE_TUNEOPS_TD
