//===- Evaluate.h - Layers whose operands are constant ----------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_EVALUATE_H
#define TUNE_TARGET_IMPORT_EVALUATE_H

#include "tune/Target/Import/FoldingBudget.h"

namespace tune::importer {

/// Runs a layer on its reference routine, so that folding computes what the
/// model would. `operands` has one constant, or null, for each of the layer's
/// inputs, and `result` gives the type and shape.
Result<Value> evaluate(rt::Layer layer,
                       const std::vector<const Value *> &operands, Value result,
                       FoldingBudget &budget);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_EVALUATE_H
