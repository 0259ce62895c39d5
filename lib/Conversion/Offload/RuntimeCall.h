//===- RuntimeCall.h - Calling the subgraph runtime from IR -----*- C++ -*-===//

#ifndef TUNE_LIB_CONVERSION_OFFLOAD_RUNTIMECALL_H
#define TUNE_LIB_CONVERSION_OFFLOAD_RUNTIMECALL_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tune {

/// Of tune-c/Subgraph.h.
constexpr llvm::StringLiteral subgraphCallName = "tune_subgraph_call";

void addRuntimeCallDialects(mlir::DialectRegistry &registry);

void declareRuntimeCall(mlir::ModuleOp module);

/// Makes the body of `function`, whose ports are static f32 tensors, a call
/// that runs subgraph `id` of `total`.
void replaceByRuntimeCall(mlir::func::FuncOp function, int64_t total,
                          int64_t id);

} // namespace tune

#endif // TUNE_LIB_CONVERSION_OFFLOAD_RUNTIMECALL_H
