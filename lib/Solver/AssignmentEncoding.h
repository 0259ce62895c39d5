//===- AssignmentEncoding.h - Assignment as a cost network ------*- C++ -*-===//
//
// Each layer is a variable whose value is the candidate that covers it. Each
// tensor is one too, whose value is its stored format and the formats that it
// is converted to. The tensor pays for its conversions, once, and each reader
// only has to agree with it, so no factor has more than two variables.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_SOLVER_ASSIGNMENTENCODING_H
#define TUNE_LIB_SOLVER_ASSIGNMENTENCODING_H

#include "CostNetwork.h"
#include "tune/Solver/Assignment.h"

namespace tune::solver {

struct AssignmentEncoding {
  /// The layers' variables come first, then the tensors'.
  CostNetwork network;
  /// For each layer, the candidate that each value stands for.
  std::vector<std::vector<int>> candidates;
  /// For each variable, a layer to name when it has no value; -1 for none.
  std::vector<int> nearbyLayers;
};

/// Encodes a well-formed problem, with only the candidates listed in `allowed`.
Result<AssignmentEncoding> encodeAssignment(const AssignmentProblem &problem,
                                            std::span<const int> allowed);

/// "layer 'conv1'", or "layer 3" if layers have no names.
std::string describeLayer(const AssignmentProblem &problem, int layer);

} // namespace tune::solver

#endif // TUNE_LIB_SOLVER_ASSIGNMENTENCODING_H
