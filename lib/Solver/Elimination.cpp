//===- Elimination.cpp - Variable elimination -----------------------------===//

#include "CostNetwork.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <set>

namespace tune::solver {
namespace {

/// All tables are kept until the end, so their sum is bounded too.
constexpr double maxTotalEntries = 1 << 25;
/// Once exactness is lost, larger tables than this cost more than they gain.
constexpr double maxSplitTableSize = 1 << 14;

/// The entries of a table over `variables`, or some number above `limit`.
double tableSize(const std::set<int> &variables, std::span<const int> sizes,
                 double limit) {
  double size = 1;
  for (auto next = variables.begin(); next != variables.end() && size <= limit;
       ++next)
    size *= sizes[*next];
  return size;
}

/// A variable with one value ties nothing together. Leaving it out changes no
/// index into the table.
Factor withoutFixedVariables(Factor factor, std::span<const int> sizes) {
  int first = factor.variables.front();
  std::erase_if(factor.variables,
                [&](int variable) { return sizes[variable] == 1; });
  if (factor.variables.empty())
    factor.variables = {first};
  return factor;
}

struct Order {
  std::vector<int> variables;
  /// Whether all tables stay within the limits.
  bool fits = true;
};

/// Always takes the variable that leaves the smallest table.
Order chooseOrder(std::span<const Factor> factors, std::span<const int> sizes,
                  double limit) {
  std::vector<std::set<int>> neighbours(sizes.size());
  auto connect = [&](const auto &variables) {
    for (int a : variables)
      for (int b : variables)
        if (a != b)
          neighbours[a].insert(b);
  };
  for (const Factor &factor : factors)
    connect(factor.variables);

  std::set<std::pair<double, int>> queue;
  std::vector<double> keys(sizes.size());
  auto enqueue = [&](int variable) {
    queue.erase({keys[variable], variable});
    keys[variable] = tableSize(neighbours[variable], sizes, limit);
    queue.insert({keys[variable], variable});
  };
  for (size_t variable = 0; variable < sizes.size(); ++variable)
    enqueue(variable);

  Order order;
  double total = 0;
  while (!queue.empty()) {
    auto [size, variable] = queue.extract(queue.begin()).value();
    order.variables.push_back(variable);
    total += size;
    order.fits &= size <= limit && total <= std::max(limit, maxTotalEntries);
    // A table that gets split does not join all its variables.
    if (size <= limit)
      connect(neighbours[variable]);
    for (int neighbour : neighbours[variable]) {
      neighbours[neighbour].erase(variable);
      enqueue(neighbour);
    }
  }
  return order;
}

/// Factors of one bucket that are minimised together.
struct Group {
  std::vector<const Factor *> factors;
  /// Their variables, apart from the bucket's own.
  std::set<int> scope;
};

std::vector<Group> groupFactors(const Bucket &bucket,
                                std::span<const int> sizes, double limit) {
  // Wide factors go first, so that narrow ones can join them for nothing.
  std::set<std::pair<int64_t, size_t>> byWidth;
  for (size_t i = 0; i < bucket.factors.size(); ++i)
    byWidth.emplace(-std::ssize(bucket.factors[i].costs), i);

  std::vector<Group> groups;
  for (const auto &entry : byWidth) {
    const Factor &factor = bucket.factors[entry.second];
    std::set<int> own(factor.variables.begin(), factor.variables.end());
    own.erase(bucket.variable);
    auto group = std::ranges::find_if(groups, [&](const Group &other) {
      std::set<int> joined = other.scope;
      joined.insert(own.begin(), own.end());
      return joined.size() == std::max(own.size(), other.scope.size()) ||
             tableSize(joined, sizes, limit) <= limit;
    });
    if (group == groups.end())
      group = groups.emplace(groups.end());
    group->factors.push_back(&factor);
    group->scope.merge(own);
  }
  return groups;
}

/// Steps `values` to the next row of a table. After the last it returns false
/// and leaves them 0.
bool nextRow(std::span<const int> variables, std::span<const int> sizes,
             std::span<int> values) {
  for (size_t i = variables.size(); i-- > 0;) {
    if (++values[variables[i]] < sizes[variables[i]])
      return true;
    values[variables[i]] = 0;
  }
  return false;
}

/// The least sum of the group over `variable`. `values` is scratch space, all 0
/// before and after.
Factor minimise(const Group &group, int variable, std::span<const int> sizes,
                std::span<int> values) {
  Factor result{{group.scope.begin(), group.scope.end()}, {}};
  do {
    double least = std::numeric_limits<double>::infinity();
    do {
      double sum = 0;
      for (const Factor *factor : group.factors)
        sum += lookUp(*factor, sizes, values);
      least = std::min(least, sum);
    } while (nextRow({&variable, 1}, sizes, values));
    result.costs.push_back(least);
  } while (nextRow(result.variables, sizes, values));
  return result;
}

} // namespace

Elimination eliminate(const CostNetwork &network, size_t maxTableSize) {
  std::span<const int> sizes = network.sizes;
  std::vector<Factor> factors;
  factors.reserve(network.factors.size());
  for (const Factor &factor : network.factors)
    factors.push_back(withoutFixedVariables(factor, sizes));

  double limit = maxTableSize;
  Order order = chooseOrder(factors, sizes, limit);
  if (!order.fits)
    limit = std::min(limit, maxSplitTableSize);

  Elimination result;
  std::vector<size_t> positions(sizes.size());
  for (int variable : order.variables) {
    positions[variable] = result.buckets.size();
    result.buckets.push_back({variable, {}});
  }
  auto place = [&](Factor factor) {
    int first = std::ranges::min(factor.variables, {},
                                 [&](int other) { return positions[other]; });
    result.buckets[positions[first]].factors.push_back(std::move(factor));
  };
  for (Factor &factor : factors)
    place(std::move(factor));

  std::vector<int> values(sizes.size());
  for (const Bucket &bucket : result.buckets) {
    std::vector<Group> groups = groupFactors(bucket, sizes, limit);
    result.exact &= groups.size() <= 1;
    for (const Group &group : groups)
      if (!group.scope.empty())
        place(minimise(group, bucket.variable, sizes, values));
  }
  return result;
}

} // namespace tune::solver
