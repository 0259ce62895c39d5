//===- Source.h - The source's quantization as attributes -------*- C++ -*-===//
//
// Importers put a tensor's parameters on a clamp to its representable range, so
// that the IR means the same to a pass that does not know these attributes.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_DIALECT_TUNE_SOURCE_H
#define TUNE_DIALECT_TUNE_SOURCE_H

#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Quant/Source.h"

namespace tune {

namespace annotation {
constexpr llvm::StringLiteral sourcePrefix = "tune.source_";

/// Methods of `tune.calibration` that take no samples.
constexpr llvm::StringLiteral sourceMethod = "source";
constexpr llvm::StringLiteral recordedMethod = "recorded";
} // namespace annotation

/// Annotates the layer or argument that defines `value`.
void setSource(mlir::Value value, const quantization::SourceTensor &source);

/// The annotations of the layer or argument that defines `value`. Parameters
/// and range may come from before layers that only move data.
quantization::SourceTensor getSource(mlir::Value value);

/// Whether `op` gives some of its first operand's elements, or real 0.
bool onlyMovesData(mlir::Operation *op);

/// For a layer that computes what `original` did.
void copySource(mlir::Operation *original, mlir::Operation *successor);

/// Keeps what the source says about `absorbed` on the layer that took it in.
void absorbSource(mlir::Operation *layer, mlir::Operation *absorbed);

} // namespace tune

#endif // TUNE_DIALECT_TUNE_SOURCE_H
