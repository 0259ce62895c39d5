//===- TuneOps.td - Ops of the tune dialect ----------------*- tablegen -*-===//
//
// The one declaration of the ops, for the dialect and for the runtime: run
// scripts/write_references.py after a change. lib/Runtime/Ops checks the rules.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_DIALECT_TUNE_TUNEOPS_TD
#define TUNE_DIALECT_TUNE_TUNEOPS_TD

include "tune/Dialect/Tune/LayerOp.td"

def ActivationKind : Tune_EnumAttr<"ActivationKind", ["none", "clamp", "hard_swish",
    "hard_sigmoid", "leaky_relu", "sigmoid", "tanh", "silu", "gelu", "gelu_tanh"]>;
def BinaryKind : Tune_EnumAttr<"BinaryKind",
    ["add", "sub", "mul", "div", "min", "max", "pow", "mod", "fmod", "prelu", "and", "or", "xor"]>;
def BlockKind : Tune_EnumAttr<"BlockKind", ["if", "else", "while"]>;
def CompareKind : Tune_EnumAttr<"CompareKind", ["equal", "not_equal", "less", "less_equal"]>;
def MathKind : Tune_EnumAttr<"MathKind",
    ["abs", "neg", "sign", "exp", "log", "sqrt", "erf", "floor", "ceil", "round", "sin", "cos",
     "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh", "softplus"]>;
def NormKind : Tune_EnumAttr<"NormKind", ["layer", "rms"]>;
def PadKind : Tune_EnumAttr<"PadKind", ["constant", "edge", "reflect", "wrap"]>;
def PoolKind : Tune_EnumAttr<"PoolKind", ["max", "average"]>;
def RandomKind : Tune_EnumAttr<"RandomKind", ["uniform", "normal"]>;
def RecurrentKind : Tune_EnumAttr<"RecurrentKind",
    ["rnn", "rnn_relu", "gru", "gru_reset_first", "lstm"]>;
def ReduceKind : Tune_EnumAttr<"ReduceKind", ["mean", "sum", "max", "min", "product"]>;
def ScatterKind : Tune_EnumAttr<"ScatterKind", ["replace", "add", "mul", "min", "max"]>;

def Input : Tune_Operand<"input">;
def Inputs : Tune_Operand<"inputs"> { let type = Variadic<Tune_Tensor>; }
def PlainInput : Tune_Operand<"input", "Plain">;
def PlainInputs : Tune_Operand<"inputs", "Plain"> { let type = Variadic<Tune_Tensor>; }
def Indices : Tune_Operand<"indices", "Plain">;
defvar Two = [Tune_Operand<"lhs">, Tune_Operand<"rhs">];
defvar Weighted = [Input, Tune_Operand<"weights", "Weights">, Tune_Operand<"bias", "Bias", 1>,
                   Tune_Operand<"residual", "Activation", 1>];

def Axis : Int<"axis">;
def Activation : Tune_Field<"activation", "Activation", ActivationKind, "", "{}"> {
  let arguments = (ins OptionalAttr<ActivationKind>:$activation,
                       OptionalAttr<DenseF32ArrayAttr>:$activation_args);
  let syntax = "`activation` custom<Activation>($activation, $activation_args)";
}

defvar WeightBits = Int<"weight_bits", "0">;
defvar Rescaling = [Reals<"output_factors">, Int<"rotation", "1">, Reals<"factors">,
                    Reals<"offsets">];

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

def Tune_SizesOp : Op<Tune_Dialect, "sizes", [Pure]> {
  let summary = "A tensor that is known once the symbols are";
  let description = [{
    It has an integer or a formula for each element, in row-major order.

    ```mlir
    %0 = tune.sizes ["sequence - 1", 2] : tensor<2xi64>
    ```
  }];
  let arguments = (ins Tune_SizeListAttr:$elements);
  let results = (outs StaticShapeTensorOf<[I64]>:$result);
  let assemblyFormat = "custom<Sizes>($elements) attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tune_ConvOp : Tune_LayerOp<"conv", "Products", "Requantized", Weighted,
    [Ints<"strides", "{1, 1}">, Ints<"dilations", "{1, 1}">,
     Sizes<"pads", "{0, 0, 0, 0}">, Int<"groups", "1">, Activation] # Rescaling,
    ["scalesRows"]> {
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
    - `output_factors` are as in `tune.matmul`.
    - At `cpu:qint8dyn` each window, with its padding, is a row of a
      `tune.matmul`. There are no groups. A 1x1 kernel with no strides or pads
      may have an input transform; any other needs 16 inputs and 64 outputs.
    - At `cpu:qint16dyn` it is not depthwise, and an output has at most 8,192
      inputs, as a matmul's has.

    ```mlir
    %y = tune.conv "y" %x, %w bias %b strides [2, 2] pads [1, 1, 1, 1]
        activation clamp(0.0, inf)
        : (tensor<1x8x8x3xf32>, tensor<16x3x3x3xf32>, tensor<16xf32>)
        -> tensor<1x4x4x16xf32>
    ```
  }];
}

def Tune_MatMulOp : Tune_LayerOp<"matmul", "Products", "Requantized", Weighted,
    [Activation] # Rescaling # [WeightBits], ["scalesRows"]> {
  let summary = "Product with weights, plus bias, plus residual, then activation";
  let description = [{
    - The input is ... x K, the weights are N x K and the result is ... x N.
    - The bias has N values and the residual has the result's shape.
    - The activation is one of `tune.unary`'s.
    - `output_factors`, if given, are N positive, normal values. Each channel is
      multiplied by its own after the activation, before it is rounded.
    - Where rows are scaled to 8 bits at run time, each row of the input may first be multiplied by
      K finite `factors` and added to K finite `offsets`. With those, a
      `rotation` of 2 to 32, a power of two that divides K, then multiplies each
      block of so many values by Sylvester's Hadamard matrix.
    - With `weight_bits` of 4, 5, 6 or 8, K is a multiple of 32, and each row of
      the weights is the u8 bytes of its [blocks](precisions.md#blocks).
  }];
}

def Tune_BatchMatMulOp : Tune_LayerOp<"batch_matmul", "Products", "Requantized", Two> {
  let summary = "Products of matrices that are both computed";
  let description = [{
    - The operands are ... x M x K and ... x N x K; the result is ... x M x N.
    - They have equal rank, and leading dimensions of 1 are broadcast.
  }];
}

def Tune_AttentionOp : Tune_LayerOp<"attention", "Products", "Requantized",
    [Tune_Operand<"query">, Tune_Operand<"key">, Tune_Operand<"value">,
     Tune_Operand<"mask", "Plain", 1>], [Int<"heads">, Real<"scale">]> {
  let summary = "For each head, softmax(scale Q K^T + mask) V";
  let description = [{
    - With H `heads`, the query is B x Q x HD, the key B x S x HD, the value
      B x S x HE and the result B x Q x HE.
    - The mask is f32 at every precision, and broadcasts to B x H x Q x S.
    - `scale` is finite.
    - A query whose scores are all -inf gives zeros.
  }];
}

def Tune_CachedAttentionOp : Tune_LayerOp<"cached_attention", "Products", "Unsupported",
    [Tune_Operand<"query", "Plain">, Tune_Operand<"key", "Plain">,
     Tune_Operand<"value", "Plain">, Tune_Operand<"mask", "Plain", 1>,
     Tune_Operand<"past_key", "Plain", 1>, Tune_Operand<"past_value", "Plain", 1>,
     Tune_Operand<"cos", "Plain", 1>, Tune_Operand<"sin", "Plain", 1>],
    [Int<"heads">, Real<"scale">]> {
  let summary = "Grouped-query self-attention over earlier positions and new ones";
  let description = [{
    - With H `heads` and G key heads, which divide them, the query is B x Q x HD,
      the key B x Q x GD, the value B x Q x GE and the result B x Q x HE. Each
      key head serves H / G neighbouring heads.
    - `past_key`, B x G x P x D, and `past_value`, B x G x P x E, come before the
      new positions. Without both, P is 0.
    - The mask broadcasts to B x H x Q x (P + Q) along its first three axes.
    - `cos` and `sin` are both B x Q x D or 1 x Q x D. Each head x of the query
      and of the new keys becomes x cos + (-x2, x1) sin, for its halves x1 and x2.
    - The rest is as in `tune.attention`, in f32.
  }];
}

def Tune_RecurrentOp : Tune_LayerOp<"recurrent", "Products", "Unsupported",
    [PlainInput, Tune_Operand<"weights", "Plain">, Tune_Operand<"hidden", "Plain">,
     Tune_Operand<"cell", "Plain", 1>, Tune_Operand<"bias", "Plain", 1>,
     Tune_Operand<"lengths", "Plain", 1>],
    [Choice<"kind", RecurrentKind>, Int<"reverse", "0">, Real<"cell_clip", "0">]> {
  let summary = "The hidden state of an RNN, GRU or LSTM at each step";
  let description = [{
    - With G gates of H units, the input is T x B x GH: what each step's input adds
      to the gates. The weights are GH x H, and the states before the first step
      B x H. The result is T x B x H.
    - `kind` is `rnn` (with tanh) or `rnn_relu`, of one gate; `gru` or
      `gru_reset_first`, with update, reset and candidate; or `lstm`, with input,
      output, forget and candidate.
    - `gru` alone has a `bias`: GH values that join the product with the weights,
      before the reset.
    - `lstm` alone has a `cell`, and its result has one more row: the last cell
      state. A `cell_clip` above 0 bounds that state.
    - With `reverse` 1, the steps go from the last to the first.
    - `lengths` are B values of i32. From its length on, an item's state rests.
  }];
}

def Tune_PoolOp : Tune_LayerOp<"pool", "Axes", "SameAsInput", [Input],
    [Choice<"kind", PoolKind>, Sizes<"window">, Ints<"strides", "{1, 1}">,
     Sizes<"pads", "{0, 0, 0, 0}">, Sizes<"counted_pads", "{0, 0, 0, 0}">]> {
  let summary = "The maximum or average of each 2-D window";
  let description = [{
    - `kind` is `max` or `average`, and the input is N x H x W x C.
    - `window` is two positive numbers; `strides` and `pads` are `tune.conv`'s.
    - The window fits in the padded input, and none lies wholly in the padding.
    - `counted_pads` (default 0, at most `pads`) is how much of each pad an
      average counts, as zeros. A maximum ignores padding.
  }];
}

def Tune_ReduceOp : Tune_LayerOp<"reduce", "Axes", "Requantized", [Input],
    [Choice<"kind", ReduceKind>, Ints<"axes">]> {
  let summary = "Reduces some axes to size 1";
  let description = [{
    - `kind` is `mean`, which takes f32, or `sum`, `max`, `min` or `product`.
    - `axes`, at least one, ascend and are axes of the input.
  }];
}

def Tune_CumSumOp : Tune_LayerOp<"cumsum", "Axes", "Unsupported", [Input], [Axis]> {
  let summary = "Running sums along an axis, each element included";
  let description = [{
    `axis` is one of the input's, counted from the front.
  }];
}

def Tune_SoftmaxOp : Tune_LayerOp<"softmax", "Axes", "Unsupported", [Input]> {
  let summary = "Softmax over the last axis";
  let description = [{
    The input has at least one axis.
  }];
}

def Tune_NormOp : Tune_LayerOp<"norm", "Axes", "Unsupported",
    [Input, Tune_Operand<"scale", "Plain", 1>, Tune_Operand<"shift", "Plain", 1>],
    [Choice<"kind", NormKind>, Real<"epsilon">]> {
  let summary = "Normalizes the last axis, then scales and shifts it";
  let description = [{
    - `kind` is `layer`, which first takes off the mean, or `rms`.
    - `epsilon`, added to the mean square, is finite and not negative.
    - Scale and shift have one value for each position of the last axis.
  }];
}

def Tune_TopKOp : Tune_LayerOp<"top_k", "Axes", "Unsupported", [Input],
    [Size<"k">, Int<"largest", "1">], [], ["values"]> {
  let summary = "The i64 indices of the best values along the last axis";
  let description = [{
    - `k` is from 1 to the size of that axis.
    - `largest` is 1, the default, or 0. Of equal values the first comes first.
    - A second result, if there is one, holds those values.
  }];
}

def Tune_InterpolateOp : Tune_LayerOp<"interpolate", "Axes", "Unsupported",
    [Input, Indices, Tune_Operand<"coefficients", "Plain">], [Axis]> {
  let summary = "Resamples an axis from a table of taps";
  let description = [{
    - The indices are i32, and both they and the coefficients are N x taps.
    - The result has size N along `axis`.
  }];
}

def Tune_ScatterOp : Tune_LayerOp<"scatter", "Axes", "Unsupported",
    [Input, Indices, Tune_Operand<"updates">], [Choice<"kind", ScatterKind>, Axis]> {
  let summary = "The input, with updates at some positions of an axis";
  let description = [{
    - The updates have the input's type and, outside `axis`, its shape.
    - The indices are as `tune.gather`'s, and broadcast to the updates.
    - `kind` is `replace`, where the later of two updates wins, or `add`, `mul`,
      `min` or `max`.
  }];
}

def Tune_UnaryOp : Tune_LayerOp<"unary", "Elementwise", "Requantized", [Input],
    [Activation]> {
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

def Tune_MathOp : Tune_LayerOp<"math", "Elementwise", "Unsupported", [Input],
    [Choice<"kind", MathKind>]> {
  let summary = "Applies a function that has no int8 form to each element";
  let description = [{
    - `kind` is `abs`, `neg` or `sign`, for any element type,
    - or, for f32, `exp`, `log`, `sqrt`, `erf`, `floor`, `ceil`, `round` (ties to
      even), `softplus`, or `sin`, `cos` or `tan`, maybe with `a` in front for
      the inverse and `h` behind for the hyperbolic one. `tanh` is `tune.unary`'s.
  }];
}

def Tune_BinaryOp : Tune_LayerOp<"binary", "Elementwise", "Requantized", Two,
    [Choice<"kind", BinaryKind>, Activation]> {
  let summary = "Elementwise arithmetic, then activation";
  let description = [{
    - `kind` is `add`, `sub`, `mul`, `div`, `min`, `max`, `pow`, `mod` (with the
      divisor's sign), `fmod` or `prelu`, or for integers the bitwise `and`, `or`
      or `xor`.
    - The operands have one type, which is f32 if there is an activation.
      Integers wrap, and their division truncates.
    - The operands have equal rank. Their dimensions are equal, or one is 1 and
      is broadcast.
    - The activation is one of `tune.unary`'s.
  }];
}

def Tune_CompareOp : Tune_LayerOp<"compare", "Elementwise", "Unsupported", Two,
    [Choice<"kind", CompareKind>]> {
  let summary = "Compares elements, giving i1";
  let description = [{
    - `kind` is `equal`, `not_equal`, `less` or `less_equal`.
    - The operands have one type, and broadcast as `tune.binary`'s do.
  }];
}

def Tune_SelectOp : Tune_LayerOp<"select", "Elementwise", "Unsupported",
    [Tune_Operand<"condition", "Plain">] # Two> {
  let summary = "`lhs` where the condition holds, else `rhs`";
  let description = [{
    - The condition is i1, and the other two have one type.
    - All three broadcast as `tune.binary`'s operands do.
  }];
}

def Tune_CastOp : Tune_LayerOp<"cast", "Elementwise", "Unsupported", [Input],
    [Choice<"to", Tune_EnumAttr<"rt::ElementType">>]> {
  let summary = "Converts between types that are not quantized";
  let description = [{
    `to` is `f32`, `f64`, `f16`, `bf16`, `u8`, `i8`, `i16`, `i32`, `i64` or `bool`. A float
    that becomes an integer is truncated and saturates, with NaN as 0; an integer
    wraps. No other op takes `f16` or `bf16`.
  }];
}

def Tune_QuantizeOp : Tune_LayerOp<"quantize", "Elementwise", "Conversion", [Input]> {
  let summary = "Rounds to the nearest step, ties to even, and saturates";
  let description = [{
    The input is f32 and the result is u8, i8 or i16 with one scale.
  }];
}

def Tune_DequantizeOp : Tune_LayerOp<"dequantize", "Elementwise", "Conversion", [Input]> {
  let summary = "The real values that integers stand for";
  let description = [{
    The input is u8, i8 or i16 with one scale and the result is f32.
  }];
}

def Tune_RequantizeOp : Tune_LayerOp<"requantize", "Elementwise", "Conversion", [Input]> {
  let summary = "The same real values in other steps, ties to even";
  let description = [{
    Both the input and the result are u8, i8 or i16 with one scale.
  }];
}

def Tune_ReshapeOp : Tune_LayerOp<"reshape", "Movement", "SameAsInput", [Input],
    [Sizes<"shape">], ["rearranges"]> {
  let summary = "The same elements, in row-major order, in another shape";
  let description = [{
    `shape` has positive dimensions and as many elements as the input.
  }];
}

def Tune_TransposeOp : Tune_LayerOp<"transpose", "Movement", "SameAsInput", [Input],
    [Ints<"permutation">], ["rearranges"]> {
  let summary = "Reorders axes";
  let description = [{
    `permutation` lists each axis once. Axis i of the result is axis
    `permutation[i]` of the input.
  }];
}

def Tune_SliceOp : Tune_LayerOp<"slice", "Movement", "SameAsInput", [Input],
    [Sizes<"starts">, Sizes<"sizes">, Ints<"steps">]> {
  let summary = "Evenly spaced elements along every axis";
  let description = [{
    - Each list has a number for each axis. A step may be negative, or 0 to
      repeat an element.
    - Every position that is read lies within the input.
  }];
}

def Tune_PadOp : Tune_LayerOp<"pad", "Movement", "SameAsInput", [Input],
    [Choice<"kind", PadKind>, Sizes<"before">, Sizes<"after">, Real<"value", "0">]> {
  let summary = "Extends every axis at both ends";
  let description = [{
    - `kind` is `constant`, `edge`, `reflect` or `wrap`.
    - `before` and `after` have a number for each axis, none negative.
    - `value` is the constant, 0 by default, and 0 for a quantized input.
  }];
}

def Tune_ConcatOp : Tune_LayerOp<"concat", "Movement", "Requantized", [Inputs], [Axis],
    ["isVariadic"]> {
  let summary = "Joins tensors along an axis";
  let description = [{
    There is at least one input. All have one element type, though their scales
    may differ, and one shape outside `axis`.
  }];
}

def Tune_GatherOp : Tune_LayerOp<"gather", "Movement", "SameAsInput",
    [Input, Indices], [Axis, WeightBits], ["scalesRows"]> {
  let summary = "Picks positions of an axis";
  let description = [{
    - The indices are i32 or i64, and their shape replaces `axis`.
    - A negative index counts from the end; one out of range fails the run.
    - At `cpu:qint8dyn` the input is a constant matrix of i8, with a scale for
      each row or one for all. `axis` is 0, and the result is f32.
    - With `weight_bits`, that matrix is in blocks, as `tune.matmul`'s weights are.
  }];
}

def Tune_GatherElementsOp : Tune_LayerOp<"gather_elements", "Movement", "SameAsInput",
    [Input, Indices], [Axis]> {
  let summary = "Picks a position of an axis for each element";
  let description = [{
    - The indices are as `tune.gather`'s, but have the result's shape.
    - That has the input's rank, and outside `axis` is no larger than the input.
  }];
}

def Tune_NonZeroOp : Tune_LayerOp<"nonzero", "Dynamic", "Unsupported", [PlainInput]> {
  let summary = "The positions that hold true, and their count";
  let description = [{
    The input is N values of i1. The result is N + 1 of i64: the positions in
    ascending order, then zeros, and last the count.
  }];
}

def Tune_NmsOp : Tune_LayerOp<"nms", "Dynamic", "Unsupported",
    [Tune_Operand<"boxes", "Plain">, Tune_Operand<"scores", "Plain">,
     Tune_Operand<"thresholds", "Plain">], [Size<"k">]> {
  let summary = "Greedy non-maximum suppression, for each item and class";
  let description = [{
    - The boxes are B x N x 4, each two opposite corners, and the scores B x C x N.
    - There are two thresholds. A box is dropped if its intersection over union with
      a better one that was kept is above the first, or unless its score is above
      the second. Of equal scores the first is the better.
    - The result is B x C x `k` of i64: the boxes that are kept, best first, then -1.
  }];
}

def Tune_RandomOp : Tune_LayerOp<"random", "Dynamic", "Unsupported",
    [Tune_Operand<"seed", "Plain">], [Choice<"kind", RandomKind>, Sizes<"shape">]> {
  let summary = "Pseudo-random f32 values";
  let description = [{
    - `kind` is `uniform`, from 0 to below 1, or `normal`, with mean 0 and variance 1.
    - The values follow from the seed, one i64, and from how many runs the session
      has made.
  }];
}

def Tune_ReadSizeOp : Tune_LayerOp<"read_size", "Dynamic", "Unsupported", [PlainInput],
    [Size<"size">], ["steers"]> {
  let summary = "Gives a symbol the value of a tensor";
  let description = [{
    - The input is one integer or i1, and the result is the same.
    - If `size` is a symbol that neither an input nor an earlier layer names, this
      sets it, and a negative value fails the run. Any other `size` is checked.

    ```mlir
    %0 = tune.read_size "count" %n size "found" : (tensor<i64>) -> tensor<i64>
    ```
  }];
}

def Tune_BeginOp : Tune_LayerOp<"begin", "Dynamic", "Unsupported", [PlainInput],
    [Choice<"kind", BlockKind>], ["steers"]> {
  let summary = "Opens a block, which lasts to its `tune.end`";
  let description = [{
    `tune-fuse` makes blocks of `scf.if` and `scf.while`. The input is one i1, and the
    result says whether the block runs.

    - `if` runs when the input holds, which is the result of a `tune.read_size`.
    - `else` runs when the `if` whose result it reads does not.
    - `while` runs when the input holds, and again for as long as its end says.
  }];
}

def Tune_EndOp : Tune_LayerOp<"end", "Dynamic", "Unsupported", [PlainInputs], [],
    ["isVariadic", "steers"]> {
  let summary = "Closes a block";
  let description = [{
    The first input is the result of the `tune.begin`. In a loop, one i1 follows that
    says whether to go on, and then each `tune.carry` with its next value. Outside a
    block, only a `tune.merge` may read what the block computes.
  }];
}

def Tune_CarryOp : Tune_LayerOp<"carry", "Dynamic", "Unsupported", [PlainInput],
    [Sizes<"shape">], ["steers"]> {
  let summary = "A value that a loop carries: at first the input";
  let description = [{
    Each size of `shape` is set or checked as in `tune.read_size`, in each iteration.
  }];
}

def Tune_MergeOp : Tune_LayerOp<"merge", "Dynamic", "Unsupported",
    [Tune_Operand<"block", "Plain">, Tune_Operand<"taken", "Plain">,
     Tune_Operand<"otherwise", "Plain">], [Sizes<"shape">], ["steers"]> {
  let summary = "`taken` if a block has run, else `otherwise`";
  let description = [{
    `block` is the result of a `tune.begin`. Each size of `shape` is set or checked as
    in `tune.read_size`.
  }];
}

#endif // TUNE_DIALECT_TUNE_TUNEOPS_TD
