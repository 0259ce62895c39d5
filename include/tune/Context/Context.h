//===- Context.h - What a compile is given besides options ------*- C++ -*-===//

#ifndef TUNE_CONTEXT_CONTEXT_H
#define TUNE_CONTEXT_CONTEXT_H

#include "mlir/IR/DialectInterface.h"
#include "tune/Tuning/Evaluation/Metric.h"

namespace tune {

/// The objects that no text can name. They belong to an MLIRContext, so they
/// also reach the passes of a textual pipeline, and no other compile.
struct CompileContext : mlir::DialectInterface::Base<CompileContext> {
  explicit CompileContext(mlir::Dialect *dialect) : Base(dialect) {}

  /// For the owner of `context`, before passes run.
  static CompileContext &attach(mlir::MLIRContext &context);
  /// The defaults if none is attached.
  static const CompileContext &of(mlir::Operation *op);

  /// May be null.
  std::shared_ptr<const tuning::Metric> metric;
};

} // namespace tune

#endif // TUNE_CONTEXT_CONTEXT_H
