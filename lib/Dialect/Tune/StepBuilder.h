//===- StepBuilder.h - The layers that replace one --------------*- C++ -*-===//

#ifndef TUNE_LIB_DIALECT_TUNE_STEPBUILDER_H
#define TUNE_LIB_DIALECT_TUNE_STEPBUILDER_H

#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/TuneOps.h"

namespace tune {

/// Adds layers before `source`, with names that follow its own.
template <typename OpT>
class StepBuilder {
protected:
  explicit StepBuilder(OpT source) : source(source), builder(source) {}

  mlir::Value add(const rt::Op &layer, llvm::ArrayRef<mlir::Value> operands) {
    return (*createLayer(builder, source.getLoc(), layer,
                         concat(source.getName().str(), ":step_", ++count),
                         operands))
        ->getResult(0);
  }

  OpT source;
  mlir::OpBuilder builder;

private:
  int64_t count = 0;
};

} // namespace tune

#endif // TUNE_LIB_DIALECT_TUNE_STEPBUILDER_H
