//===- KernelOps.td - Ops of the kernel dialect ------------*- tablegen -*-===//

#ifndef TUNE_DIALECT_KERNEL_KERNELOPS_TD
#define TUNE_DIALECT_KERNEL_KERNELOPS_TD

include "tune/Dialect/Tune/LayerOp.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Kernel_Dialect : Dialect {
  let name = "kernel";
  let cppNamespace = "::tune::kernel";
  let summary = "Routine calls on buffers: what a `.tuned` file holds";
  let dependentDialects = ["::tune::TuneDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

def Kernel_Buffer : TypeDef<Kernel_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "memory for one tensor";
  let description = [{
    It has the shape and element type of a tensor of the `tune` dialect, as in
    `!kernel.buffer<1x8xf32>` or `!kernel.buffer<?x8xf32, #tune.open<"batch">>`. The
    runtime decides where it lies.
  }];
  let parameters = (ins "::mlir::RankedTensorType":$tensorType);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Kernel_Place : AttrDef<Kernel_Dialect, "Place"> {
  let mnemonic = "place";
  let summary = "where a buffer lies";
  let description = [{
    `offset` bytes into the buffer named `owner`, or into the arena if there is
    none. `pixel_stride` counts the elements from one pixel to the next.

    - An offset in the arena is a multiple of 64, and has no `pixel_stride`.
  }];
  let parameters = (ins OptionalParameter<"::mlir::StringAttr">:$owner,
                        "uint64_t":$offset,
                        DefaultValuedParameter<"uint64_t", "0">:$pixel_stride);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Kernel_EntryOp : Op<Kernel_Dialect, "entry",
    [IsolatedFromAbove, NoRegionArguments, NoTerminator, SingleBlock, Symbol]> {
  let summary = "An entry point, whose calls run in order";
  let description = [{
    `tuned_for` is the instruction set, if any, and `threads` the thread count
    that the routines were chosen for.

    - The body holds only ops of this dialect.
    - Only a `kernel.buffer` is written, once, and before it is read.
    - Within a call, each result but the last is read by the next layer alone,
      or all layers have the same first input and none reads another's result.
    - A buffer with a `place` fits its owner, or the `arena_bytes`.
    - No two inputs and no two outputs have the same name.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name,
                       DefaultValuedStrAttr<StrAttr, "">:$tuned_for,
                       I64Attr:$threads, OptionalAttr<I64Attr>:$arena_bytes);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    $sym_name (`tuned_for` $tuned_for^)? `threads` $threads
    attr-dict-with-keyword $bodyRegion
  }];
  let extraClassDeclaration = [{
    /// The graph for the runtime. `ids` gets the tensor of each used buffer.
    rt::Graph toRuntimeGraph(::llvm::DenseMap<::mlir::Value, rt::TensorId> &ids);
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

class Kernel_EntryMember<string mnemonic, list<Trait> traits = []>
    : Op<Kernel_Dialect, mnemonic, traits # [HasParent<"EntryOp">]>;

def Kernel_InputOp : Kernel_EntryMember<"input"> {
  let summary = "The next input, filled by the caller";
  let arguments = (ins StrAttr:$name);
  let results = (outs Kernel_Buffer:$result);
  let assemblyFormat = "$name attr-dict `:` qualified(type($result))";
}

def Kernel_ConstantOp : Kernel_EntryMember<"constant", [Pure]> {
  let summary = "A buffer whose content is in the file";
  let description = [{
    The payload has the buffer's shape and its storage type. One that holds
    sizes also has the formulas of its `elements`.
  }];
  let arguments = (ins StrAttr:$name, ElementsAttr:$value,
                       OptionalAttr<StrArrayAttr>:$elements);
  let results = (outs Kernel_Buffer:$result);
  let assemblyFormat = "$name attr-dict $value `->` qualified(type($result))";
  let hasVerifier = 1;
}

def Kernel_BufferOp : Kernel_EntryMember<"buffer"> {
  let summary = "A buffer for one layer's result";
  let arguments = (ins StrAttr:$name, OptionalAttr<Kernel_Place>:$place);
  let results = (outs Res<Kernel_Buffer, "", [MemAlloc]>:$result);
  let assemblyFormat = "$name attr-dict `:` qualified(type($result))";
}

def Kernel_OutputOp : Kernel_EntryMember<"output"> {
  let summary = "The next output";
  let arguments = (ins StrAttr:$name, Kernel_Buffer:$buffer);
  let assemblyFormat = "$name $buffer attr-dict `:` qualified(type($buffer))";
}

def Kernel_CallOp : Kernel_EntryMember<"call",
    [NoRegionArguments, NoTerminator, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "One routine that computes one or more layers";
  let description = [{
    - The routine is PRECISION[/VARIANT]. The variant is one of this build that
      can cover that many layers, though it need not apply on this CPU.
    - The parameters are `i64`, and ones that the variant declares.
    - The body holds from one to `rt::maxLayersPerCall` layers and nothing else.

    Canonicalization drops a call whose last result nothing reads.
  }];
  let arguments = (ins StrAttr:$routine,
                       OptionalAttr<DictionaryAttr>:$parameters);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    $routine (`with` $parameters^)? attr-dict-with-keyword $bodyRegion
  }];
  let hasCanonicalizeMethod = 1;
  let hasVerifier = 1;
}

def Kernel_LayerOp : Op<Kernel_Dialect, "layer",
    [HasParent<"CallOp">, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "What a call computes";
  let description = [{
    `op`, its attributes and its operands follow the rules of the `tune` op of
    that name, at the precision of the call's routine. `none` stands for an
    operand that is left out. Weights and biases are constants.

    ```mlir
    kernel.layer "y" = unary with {activation = "sigmoid"}
        ins(%x : !kernel.buffer<8xf32>) outs(%y : !kernel.buffer<8xf32>)
    ```
  }];
  let arguments = (ins StrAttr:$name, Tune_EnumAttr<"OpKind">:$op,
                       OptionalAttr<DictionaryAttr>:$op_attributes,
                       DenseBoolArrayAttr:$present,
                       Variadic<Kernel_Buffer>:$buffers);
  let assemblyFormat = [{
    $name `=` custom<OpKind>($op) (`with` $op_attributes^)?
    custom<Buffers>($buffers, type($buffers), $present) attr-dict
  }];
  let extraClassDeclaration = [{
    /// The operands that are present come first, and the results after them.
    ::mlir::OperandRange getInputs() {
      return getBuffers().take_front(::llvm::count(getPresent(), true));
    }
    ::mlir::OperandRange getOutputs() {
      return getBuffers().drop_front(getInputs().size());
    }

    rt::Precision getPrecision();
    /// The layer for the runtime, with `idOf` giving each buffer's tensor.
    Result<rt::Layer> toRuntimeLayer(
        ::llvm::function_ref<rt::TensorId(::mlir::Value)> idOf);
  }];
  let hasVerifier = 1;
}

#endif // TUNE_DIALECT_KERNEL_KERNELOPS_TD
