//===- Assignment.h - The cheapest routines for a graph ---------*- C++ -*-===//
//
// Chooses candidates that cover each layer once at the least total cost. A
// tensor is stored in the format that its writer gives it, and is converted
// from there once for each other format in which it is read.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_SOLVER_ASSIGNMENT_H
#define TUNE_SOLVER_ASSIGNMENT_H

#include "tune/Support/Result.h"

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

namespace tune::solver {

/// How a tensor is stored: 0 to maxFormats - 1, with the caller's meaning.
using Format = int;
constexpr int maxFormats = 6;

/// The cost of what cannot be done.
constexpr double infiniteCost = std::numeric_limits<double>::infinity();

struct TensorUse {
  /// An index into AssignmentProblem::tensors.
  int tensor = 0;
  Format format = 0;

  bool operator==(const TensorUse &) const = default;
  auto operator<=>(const TensorUse &) const = default;
};

/// One way to run one layer, or several together.
struct Candidate {
  std::vector<int> layers;
  double cost = 0;
  /// Constants and the tensors inside a group are not listed. A group that
  /// hides a tensor is never chosen together with another reader of it.
  std::vector<TensorUse> reads;
  /// The candidates that write a tensor must have a layer in common.
  std::vector<TensorUse> writes;
};

struct TensorCosts {
  TensorCosts() {
    for (auto &row : conversion)
      row.fill(infiniteCost);
  }

  /// conversion[from][to], infinite unless set. The diagonal is not read.
  std::array<std::array<double, maxFormats>, maxFormats> conversion;
  /// For a model input, the format in which it arrives.
  std::optional<Format> inputFormat;
  /// For a model output, the format in which it must leave.
  std::optional<Format> outputFormat;
};

/// No cost is negative or NaN.
struct AssignmentProblem {
  int layerCount = 0;
  std::vector<TensorCosts> tensors;
  std::vector<Candidate> candidates;
  /// For messages alone; may be empty.
  std::vector<std::string> layerNames;
};

struct Conversion {
  int tensor = 0;
  Format from = 0;
  Format to = 0;

  bool operator==(const Conversion &) const = default;
};

struct Assignment {
  /// Indices of the chosen candidates, in the order of their lowest layers.
  std::vector<int> candidates;
  /// Ordered by tensor, then by target format.
  std::vector<Conversion> conversions;
  double cost = 0;
  /// False if the graph was too wide to prove that nothing is cheaper.
  bool exact = true;
};

struct AssignmentOptions {
  /// The most entries in one table of the exact method.
  size_t maxTableSize = size_t{1} << 20;
};

/// The result depends on the arguments alone. Of candidates that differ in
/// nothing, the first wins. Fails if the problem is malformed or infeasible.
Result<Assignment> solveAssignment(const AssignmentProblem &problem,
                                   const AssignmentOptions &options = {});

} // namespace tune::solver

#endif // TUNE_SOLVER_ASSIGNMENT_H
