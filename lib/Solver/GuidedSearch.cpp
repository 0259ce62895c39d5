//===- GuidedSearch.cpp - Picking values after elimination ----------------===//
//
// After an exact elimination the cheapest value is always right. After a split
// one it may be a dead end, so each pick strikes out the values that it rules
// out for other variables, and a pick that leaves some variable none is undone.
//
//===----------------------------------------------------------------------===//

#include "CostNetwork.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace tune::solver {
namespace {

constexpr int maxDeadEnds = 100000;

/// The values that are still possible, kept arc consistent.
class Domains {
public:
  explicit Domains(const CostNetwork &network)
      : sizes(network.sizes), pairs(sizes.size()) {
    for (int size : sizes)
      possible.emplace_back(size, true);
    for (const Factor &factor : network.factors)
      if (factor.variables.size() == 2)
        for (int variable : factor.variables)
          pairs[variable].push_back(&factor);
  }

  bool allows(int variable, int value) const {
    return possible[variable][value];
  }

  /// Returns a variable that is left with no value, if there is one.
  std::optional<int> fix(int variable, int value) {
    size_t before = mark();
    for (int other = 0; other < sizes[variable]; ++other)
      if (other != value)
        strike(variable, other);
    return mark() == before ? std::nullopt : propagate({variable});
  }

  /// Draws the consequences of changes to `pending`, and returns as fix() does.
  std::optional<int> propagate(std::vector<int> pending) {
    while (!pending.empty()) {
      int source = pending.back();
      pending.pop_back();
      for (const Factor *pair : pairs[source]) {
        int side = pair->variables[0] == source;
        int target = pair->variables[side];
        size_t before = mark();
        for (int value = 0; value < sizes[target]; ++value)
          if (!hasPartner(*pair, side, value))
            strike(target, value);
        if (mark() == before)
          continue;
        if (std::ranges::count(possible[target], true) == 0)
          return target;
        pending.push_back(target);
      }
    }
    return std::nullopt;
  }

  size_t mark() const { return struck.size(); }

  void undoTo(size_t mark) {
    for (; struck.size() > mark; struck.pop_back())
      possible[struck.back().first][struck.back().second] = true;
  }

private:
  void strike(int variable, int value) {
    if (!allows(variable, value))
      return;
    possible[variable][value] = false;
    struck.emplace_back(variable, value);
  }

  bool hasPartner(const Factor &pair, int side, int value) const {
    int partner = pair.variables[1 - side];
    size_t columns = sizes[pair.variables[1]];
    for (int other = 0; other < sizes[partner]; ++other) {
      size_t index =
          side == 0 ? value * columns + other : other * columns + value;
      if (allows(partner, other) && std::isfinite(pair.costs[index]))
        return true;
    }
    return false;
  }

  std::span<const int> sizes;
  std::vector<std::vector<const Factor *>> pairs;
  std::vector<std::vector<char>> possible;
  std::vector<std::pair<int, int>> struck;
};

/// One variable's turn in the search.
struct Choice {
  /// Cost and value, the cheapest last.
  std::vector<std::pair<double, int>> untried;
  size_t mark = 0;
};

Choice rankValues(const Bucket &bucket, const Domains &domains,
                  std::span<const int> sizes, std::span<int> values) {
  Choice choice{{}, domains.mark()};
  for (int value = 0; value < sizes[bucket.variable]; ++value) {
    values[bucket.variable] = value;
    double cost = 0;
    for (const Factor &factor : bucket.factors)
      cost += lookUp(factor, sizes, values);
    if (domains.allows(bucket.variable, value) && std::isfinite(cost))
      choice.untried.emplace_back(cost, value);
  }
  std::ranges::sort(choice.untried, std::greater());
  return choice;
}

} // namespace

SearchResult pickValues(const CostNetwork &network,
                        const Elimination &elimination) {
  using Outcome = SearchResult::Outcome;
  const std::vector<Bucket> &buckets = elimination.buckets;
  Domains domains(network);
  std::vector<int> all;
  all.reserve(buckets.size());
  for (const Bucket &bucket : buckets)
    all.push_back(bucket.variable);
  std::optional<int> culprit = domains.propagate(std::move(all));
  if (culprit)
    return {Outcome::Infeasible, {}, *culprit};

  std::vector<int> values(buckets.size());
  std::vector<Choice> choices;
  int deadEnds = 0;
  for (size_t depth = 0; depth < buckets.size();) {
    const Bucket &bucket = buckets[buckets.size() - 1 - depth];
    if (choices.size() == depth)
      choices.push_back(rankValues(bucket, domains, network.sizes, values));
    Choice &choice = choices.back();
    domains.undoTo(choice.mark);

    if (choice.untried.empty()) {
      culprit = culprit.value_or(bucket.variable);
      if (depth == 0 || elimination.exact)
        return {Outcome::Infeasible, {}, *culprit};
      if (++deadEnds > maxDeadEnds)
        return {Outcome::GaveUp, {}, *culprit};
      choices.pop_back();
      --depth;
      continue;
    }
    values[bucket.variable] = choice.untried.back().second;
    choice.untried.pop_back();
    if (!domains.fix(bucket.variable, values[bucket.variable]))
      ++depth;
  }
  return {Outcome::Found, std::move(values)};
}

} // namespace tune::solver
