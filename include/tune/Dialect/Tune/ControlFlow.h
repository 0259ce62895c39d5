//===- ControlFlow.h - Between scf's regions and flat blocks ----*- C++ -*-===//
//
// Importers give `scf.if` and `scf.while`. Tuning and the runtime take one list
// of layers, in which `tune.begin` and `tune.end` mark the blocks.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_DIALECT_TUNE_CONTROLFLOW_H
#define TUNE_DIALECT_TUNE_CONTROLFLOW_H

namespace mlir {
class DialectRegistry;
class Operation;
} // namespace mlir

namespace tune {

/// Those that structured control flow uses.
void registerControlFlowDialects(mlir::DialectRegistry &registry);

/// Turns a function's blocks into regions. Each `if` must have its `else`, and
/// a loop a merge for each carry, in order.
void structureControlFlow(mlir::Operation *function);

/// The reverse. It leaves a region that has another form than those.
void flattenControlFlow(mlir::Operation *function);

} // namespace tune

#endif // TUNE_DIALECT_TUNE_CONTROLFLOW_H
