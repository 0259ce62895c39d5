//===- TuneBase.td - The dialect and its interface ---------*- tablegen -*-===//

#ifndef TUNE_DIALECT_TUNE_TUNEBASE_TD
#define TUNE_DIALECT_TUNE_TUNEBASE_TD

include "mlir/IR/OpBase.td"

def Tune_Dialect : Dialect {
  let name = "tune";
  let cppNamespace = "::tune";
  let summary = "Neural network layers on channels-last tensors";
  let description = [{
    A model is a module with a `func.func` for each entry point. The argument
    and result attribute `tune.name`, a string, is the name of that port in the
    source model.

    Each layer has a `name`, unique in its function: that of its result in the
    source model, unless the layer is marked `generated`. `absorbed` lists the
    other source tensors that the layer has taken the place of.
  }];
  let dependentDialects = ["::mlir::quant::QuantDialect"];
  let useDefaultAttributePrinterParser = 1;
  let hasCanonicalizer = 1;
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let extraClassDeclaration = [{
    
    void registerAttributes();
  }];
}

def Tune_LayerOpInterface : OpInterface<"LayerOpInterface"> {
  let cppNamespace = "::tune";
  let description = [{
    An op that is one layer of the runtime's graph.
  }];
  let methods = [
    InterfaceMethod<"The name of the result in the source model.",
      "::llvm::StringRef", "getLayerName", (ins), "",
      "return $_op.getName();">,
    InterfaceMethod<"Whether the name is ours and not a source tensor's.",
      "bool", "hasGeneratedName", (ins), "", "return $_op.getGenerated();">,
    InterfaceMethod<"The other source tensors that were fused into the layer.",
      "::llvm::SmallVector<::llvm::StringRef>", "getAbsorbedNames", (ins), "",
      "return ::tune::detail::getAbsorbedNames($_op.getAbsorbedAttr());">,
    InterfaceMethod<"The op's operands and traits.",
      "const ::tune::OpInfo &", "getOpInfo", (ins), "",
      "return ::tune::detail::getOpInfo($_op->getName());">,
    InterfaceMethod<"One value for each operand of the OpInfo, null if left out.",
      "::llvm::SmallVector<::mlir::Value>", "getLayerOperands", (ins), "",
      "return ::tune::detail::getLayerOperands($_op);">,
    InterfaceMethod<"What a verified layer computes.",
      "::tune::rt::Op", "getOp", (ins), "",
      "return *::tune::detail::readOp($_op);">,
    InterfaceMethod<"The precision that the operands' types imply.",
      "::tune::rt::Precision", "getLayerPrecision", (ins), "",
      "return ::tune::detail::getLayerPrecision($_op);">,
  ];
  let verify = "return ::tune::detail::verifyLayer($_op);";
}

#endif // TUNE_DIALECT_TUNE_TUNEBASE_TD
