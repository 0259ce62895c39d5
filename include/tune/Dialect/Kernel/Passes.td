//===- Passes.td - The passes on kernel entries ------------*- tablegen -*-===//

include "mlir/Pass/PassBase.td"

def PlaceBuffersPass : Pass<"tune-place-buffers", "::tune::kernel::EntryOp"> {
  let summary = "Show where the runtime puts each buffer on this CPU";
  let description = [{
    The runtime's own planner gives each `kernel.buffer` a `place`, unless the
    caller owns it or its call never stores it whole. Serializing ignores places.
  }];
}
