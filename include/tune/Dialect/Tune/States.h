//===- States.h - An entry point's state as attributes ----------*- C++ -*-===//

#ifndef TUNE_DIALECT_TUNE_STATES_H
#define TUNE_DIALECT_TUNE_STATES_H

#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Runtime/Graph.h"

namespace tune {

namespace annotation {
// Both by the name of the input.
constexpr Name<std::map<std::string, std::string>> states = "tune.states";
constexpr Name<std::map<std::string, std::vector<float>>> initialStates =
    "tune.initial_states";
} // namespace annotation

/// In the order of their inputs' names.
std::vector<rt::State> getStates(mlir::Operation *entry);
void setStates(mlir::Operation *entry, llvm::ArrayRef<rt::State> states);

} // namespace tune

#endif // TUNE_DIALECT_TUNE_STATES_H
