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
    ["`strides` custom<List>($strides)", "`dilations` custom<List>($dilations)", "`pads` custom<List>($pads)",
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
    - The activation is one of `tune.unary`'s, other than `sigmoid`.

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
    - The activation is one of `tune.unary`'s, other than `sigmoid`.
  }];
}

def Tune_PoolOp : Tune_LayerOp<"pool",
    (ins Tune_Tensor:$input, StrAttr:$kind, DenseI64ArrayAttr:$window,
         Tune_Ints:$strides, Tune_Ints:$pads, Tune_Ints:$counted_pads),
    "custom<Keyword>($kind) $input `window` $window",
    ["`strides` custom<List>($strides)", "`pads` custom<List>($pads)", "`counted_pads` custom<List>($counted_pads)"]> {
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
    - `kind` is `mean`.
    - `axes`, at least one, ascend and are axes of the input.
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
    - `sigmoid`
  }];
}

def Tune_BinaryOp : Tune_LayerOp<"binary",
    !con((ins Tune_Tensor:$lhs, Tune_Tensor:$rhs, StrAttr:$kind),
         Tune_Activation),
    "custom<Keyword>($kind) $lhs `,` $rhs", [Tune_ActivationClause]> {
  let summary = "Elementwise arithmetic, then activation";
  let description = [{
    - `kind` is `add`, `sub`, `mul` or `div`.
    - The operands have equal rank. Their dimensions are equal, or one is 1 and
      is broadcast.
    - The activation is one of `tune.unary`'s, other than `sigmoid`.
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

def Tune_QuantizeOp : Tune_LayerOp<"quantize", (ins Tune_Tensor:$input), "$input"> {
  let summary = "Rounds to the nearest step, ties to even, and saturates";
  let description = [{
    The input is f32 and the result is u8 with one scale.
  }];
}

def Tune_DequantizeOp : Tune_LayerOp<"dequantize", (ins Tune_Tensor:$input), "$input"> {
  let summary = "The real values that integers stand for";
  let description = [{
    The input is u8 with one scale and the result is f32.
  }];
}

#endif // TUNE_DIALECT_TUNE_TUNEOPS_TD
