//===- Ports.td - The types of inputs and outputs ----------*- tablegen -*-===//

#ifndef TUNE_TRANSFORMS_PORTS_PORTS_TD
#define TUNE_TRANSFORMS_PORTS_PORTS_TD

include "mlir/Pass/PassBase.td"

def SelectPortsPass : Pass<"tune-select-ports", "::mlir::ModuleOp"> {
  let summary = "Choose the types of inputs and outputs";
  let description = [{
    Notes each type as `tune.port_type`. Float layers that only move data between
    a quantized port and an integer layer take that layer's precision.
  }];
  let options = [
    ListOption<"inputTypes", "input-type", "std::string",
               "TYPE for all inputs or for each, or NAME=TYPE">,
    ListOption<"outputTypes", "output-type", "std::string",
               "TYPE for all outputs or for each, or NAME=TYPE">,
    Option<"recipe", "recipe", "std::string", "", "Recipe to replay">,
  ];
}

def ConvertPortsPass : Pass<"tune-convert-ports", "::mlir::ModuleOp"> {
  let summary = "Give inputs and outputs their chosen types, or the source's";
  let description = [{
    An integer layer reads or writes a port of its own type itself. Elsewhere a
    conversion is added.
  }];
  let dependentDialects = ["::tune::TuneDialect"];
}

#endif // TUNE_TRANSFORMS_PORTS_PORTS_TD
