//===- KernelOps.h - The kernel dialect and its ops -------------*- C++ -*-===//

#ifndef TUNE_DIALECT_KERNEL_KERNELOPS_H
#define TUNE_DIALECT_KERNEL_KERNELOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "tune/Runtime/Graph.h"

namespace mlir {
class PatternRewriter;
} // namespace mlir

#include "tune/Dialect/Kernel/KernelDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "tune/Dialect/Kernel/KernelAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "tune/Dialect/Kernel/KernelTypes.h.inc"

#define GET_OP_CLASSES
#include "tune/Dialect/Kernel/KernelOps.h.inc"

namespace tune::kernel {

/// A verified buffer at its entry point's sizes, without the data of a
/// constant.
rt::Tensor tensorOf(mlir::Value buffer);

} // namespace tune::kernel

#endif // TUNE_DIALECT_KERNEL_KERNELOPS_H
