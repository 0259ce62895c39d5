//===- Fusion.td - The pass that forms layers --------------*- tablegen -*-===//

#ifndef TUNE_TRANSFORMS_FUSION_FUSION_TD
#define TUNE_TRANSFORMS_FUSION_FUSION_TD

include "mlir/Pass/PassBase.td"

def FusePass : Pass<"tune-fuse"> {
  let summary = "Take imported IR to its final float form, one op a layer";
  let description = [{
    Canonicalizes, recognises spelled-out attention, norms and activations,
    folds arithmetic with a constant for each channel (such as batch norm) into
    weights and bias, and fuses residuals and activations.

    A fused layer takes the name of the last tensor that it absorbs, and lists
    the others in `absorbed`. A tensor with another reader is never fused away.
    Layers that are quantized, or that carry a `tune.*` attribute such as a
    range, are left alone.
  }];
  let dependentDialects = ["::tune::TuneDialect"];
}

#endif // TUNE_TRANSFORMS_FUSION_FUSION_TD
