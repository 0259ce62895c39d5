//===- CostNetwork.h - Minimising a sum of small tables ---------*- C++ -*-===//
//
// Variables are eliminated one by one, each leaving a table of the least cost
// that it adds for every choice of its neighbours. Values are then picked in
// the opposite order. Where a table would be too large it is split (mini-
// buckets), which makes it a lower bound that can only guide the picking.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_SOLVER_COSTNETWORK_H
#define TUNE_LIB_SOLVER_COSTNETWORK_H

#include <cstddef>
#include <span>
#include <vector>

namespace tune::solver {

/// A cost, perhaps infinite, for each choice of values for some variables.
struct Factor {
  std::vector<int> variables;
  /// Row-major: the last variable changes fastest.
  std::vector<double> costs;
};

struct CostNetwork {
  /// Each variable takes a value from 0 to its size - 1. No size is 0.
  std::vector<int> sizes;
  /// Each is over one or two variables.
  std::vector<Factor> factors;
};

/// A variable, with the factors in which it is the first to be eliminated.
struct Bucket {
  int variable = 0;
  std::vector<Factor> factors;
};

struct Elimination {
  std::vector<Bucket> buckets;
  /// Whether no table was split.
  bool exact = true;
};

Elimination eliminate(const CostNetwork &network, size_t maxTableSize);

struct SearchResult {
  enum class Outcome { Found, Infeasible, GaveUp };

  Outcome outcome = Outcome::Found;
  /// If found, a value for each variable, of finite total cost. No choice is
  /// cheaper if the elimination was exact.
  std::vector<int> values;
  /// Otherwise, the first variable that was left without a value.
  int culprit = 0;
};

SearchResult pickValues(const CostNetwork &network,
                        const Elimination &elimination);

/// The entry of `factor` for `values`, which are indexed by variable.
inline double lookUp(const Factor &factor, std::span<const int> sizes,
                     std::span<const int> values) {
  size_t index = 0;
  for (int variable : factor.variables)
    index = index * sizes[variable] + values[variable];
  return factor.costs[index];
}

} // namespace tune::solver

#endif // TUNE_LIB_SOLVER_COSTNETWORK_H
