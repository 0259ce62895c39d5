//===- TradeOff.cpp - The fastest plan within limits on noise -------------===//
//
// With a price on noise, choosePrecisions() finds the plan of least time plus
// price. The right price gives two plans, one on each side of the limit, and a
// bound on the time of all that are within it. Better plans can lie between the
// two, where no price reaches, so the search branches on a layer in which they
// differ.
//
//===----------------------------------------------------------------------===//

#include "tune/Tuning/Search/TradeOff.h"

#include "tune/Tuning/Profiling/Selection.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tune::tuning {
namespace {

constexpr double tolerance = 0.005;
/// A share above 1 rules a plan out, however far above it is.
constexpr double maxShare = 2;
/// At this price for the whole limit, in times of the fastest plan, only noise
/// counts.
constexpr double highestPrice = 1e5;

bool isWidened(const Storage &storage) {
  return storage.type == rt::ElementType::U8 && !storage.copies.empty();
}

struct Point : TradeOff {
  /// One for each limit.
  std::vector<double> noise;

  size_t worst() const {
    return std::ranges::max_element(noise) - noise.begin();
  }
  bool fits() const { return noise.empty() || noise[worst()] <= 1; }
};

/// A set of plans. The limits are blended into one by `weights`, which add up
/// to 1; a plan within all of them is within the blend.
struct Branch {
  Candidates candidates;
  std::vector<double> weights;

  double blend(const Point &point) const {
    return std::inner_product(weights.begin(), weights.end(),
                              point.noise.begin(), 0.0);
  }
  void leanTo(size_t limit, double share) {
    for (double &weight : weights)
      weight *= 1 - share;
    weights[limit] += share;
  }
};

/// The plans of least cost at one price, above and below the blended limit.
struct Bracket {
  Point noisy, quiet;
  double price = 0;
  /// No plan of the branch that is within the limits takes less time.
  double bound = 0;
};

class Optimizer {
public:
  Optimizer(const rt::Graph &graph, const Profile &profile,
            std::span<const NoiseModel> given,
            const std::set<Precisions> &excluded)
      : graph(graph), profile(profile), excluded(excluded), priced(profile),
        limits(given.begin(), given.end()) {
    for (NoiseModel &limit : limits) {
      for (auto &layer : limit.layers)
        for (auto &[precision, share] : layer)
          share = std::min(share, maxShare);
      for (double &share : limit.widenings)
        share = std::min(share, maxShare);
    }
  }

  Result<std::optional<TradeOff>> run(Candidates candidates, int maxSolves) {
    for (size_t i = 0; i < candidates.size(); ++i) {
      for (rt::Precision precision : candidates[i].members())
        for (const NoiseModel &limit : limits)
          if (limit.ofLayer(i, precision) > 1)
            candidates[i].erase(precision);
      if (candidates[i].empty())
        return best;
    }
    TUNE_TRY(explore({candidates, std::vector<double>(limits.size())}, true));
    while (!open.empty() && solves < maxSolves &&
           isPromising(open.begin()->first))
      TUNE_TRY(explore(std::move(open.extract(open.begin()).mapped()), false));
    return best;
  }

private:
  bool isPromising(double bound) const {
    return bound < (best ? best->nanoseconds * (1 - tolerance) : INFINITY);
  }

  Penalties setPrice(const Branch &branch, double price) {
    NoiseModel cost(graph);
    for (size_t i = 0; i < limits.size(); ++i)
      if (branch.weights[i] != 0)
        cost.add(limits[i], price * branch.weights[i]);
    for (rt::ElementType to : {rt::ElementType::F32, rt::ElementType::I16}) {
      auto list = Profile::conversions(rt::ElementType::U8, to);
      for (size_t id = 0; id < graph.tensors.size(); ++id)
        for (size_t i = 0; i < (profile.*list)[id].size(); ++i)
          if (const Timing &timing = (profile.*list)[id][i];
              rt::precisionOfRoutine(timing.call.routine.name) ==
              rt::conversionPrecision(rt::ElementType::U8, to))
            (priced.*list)[id][i].nanoseconds =
                timing.nanoseconds + std::llround(cost.widenings[id]);
    }
    return std::move(cost.layers);
  }

  /// The plan of least cost, which is kept if it is the best so far.
  Result<Point> solve(const Branch &branch, double price) {
    ++solves;
    Penalties penalties = setPrice(branch, price);
    auto choice = choosePrecisions(graph, branch.candidates, priced, penalties);
    TUNE_TRY(choice);
    if (auto found = seen.find(choice->precisions); found != seen.end())
      return found->second;
    auto time = predictNanoseconds(graph, choice->precisions, profile);
    TUNE_TRY(time);
    Point point{{choice->precisions, *time}};
    std::vector<Storage> storage =
        planStorage(graph, point.precisions, {}, profile.target);
    for (const NoiseModel &limit : limits)
      point.noise.push_back(limit.ofPlan(point.precisions, storage));
    if (point.fits() && !excluded.contains(point.precisions) &&
        (!best || *time < best->nanoseconds))
      best = TradeOff{point.precisions, *time};
    return seen[point.precisions] = point;
  }

  Result<Bracket> findPrice(const Branch &branch, const Point &fastest) {
    double ceiling = highestPrice * std::max(fastest.nanoseconds, 1.0);
    Result<Point> quietest = solve(branch, ceiling);
    TUNE_TRY(quietest);
    Bracket bracket{fastest, *quietest, 0, fastest.nanoseconds};
    if (branch.blend(*quietest) > 1)
      bracket.bound = INFINITY;
    while (isPromising(bracket.bound)) {
      bracket.price = std::clamp(
          (bracket.quiet.nanoseconds - bracket.noisy.nanoseconds) /
              (branch.blend(bracket.noisy) - branch.blend(bracket.quiet)),
          0.0, ceiling);
      auto costOf = [&](const Point &point) {
        return point.nanoseconds + bracket.price * (branch.blend(point) - 1);
      };
      Result<Point> next = solve(branch, bracket.price);
      TUNE_TRY(next);
      bracket.bound = std::max(bracket.bound, costOf(*next));
      if (costOf(*next) >=
          std::min(costOf(bracket.noisy), costOf(bracket.quiet)) -
              1e-4 * fastest.nanoseconds)
        break;
      (branch.blend(*next) > 1 ? bracket.noisy : bracket.quiet) = *next;
    }
    return bracket;
  }

  /// Raises the price until every limit holds, so that there is a good plan
  /// even if the branching is cut short.
  Status findAnyWithin(Branch branch, const Bracket &bracket) {
    Point point = bracket.quiet;
    double price = bracket.price;
    for (int step = 1; step <= 12 && !point.fits(); ++step) {
      branch.leanTo(point.worst(), 0.2);
      Result<Point> next = solve(branch, price *= 1 + 0.1 * step);
      TUNE_TRY(next);
      point = *next;
    }
    return {};
  }

  Status explore(Branch branch, bool isRoot) {
    Result<Point> fastest = solve(branch, 0);
    TUNE_TRY(fastest);
    if (!isPromising(fastest->nanoseconds))
      return {};
    if (fastest->fits()) {
      // It is excluded, and any layer will do to part it from the others.
      for (size_t i = 0; i < branch.candidates.size(); ++i)
        if (branch.candidates[i].members().size() > 1)
          return split(branch, i, fastest->precisions[i], fastest->nanoseconds);
      return {};
    }
    Bracket bracket;
    double bound = 0;
    for (int round = 0; round < (isRoot ? 6 : 2); ++round) {
      if (round > 0)
        branch.leanTo(bracket.quiet.worst(), 1.0 / (round + 1));
      if (branch.blend(*fastest) <= 1)
        branch.leanTo(fastest->worst(), 1);
      Result<Bracket> found = findPrice(branch, *fastest);
      TUNE_TRY(found);
      bracket = std::move(*found);
      bound = std::max(bound, bracket.bound);
      if (!isPromising(bound))
        return {};
      if (bracket.quiet.fits())
        break;
    }
    if (isRoot)
      TUNE_TRY(findAnyWithin(branch, bracket));
    size_t layer = findLargestChange(branch, bracket);
    return split(branch, layer, bracket.noisy.precisions[layer], bound);
  }

  size_t findLargestChange(const Branch &branch, const Bracket &bracket) const {
    const Precisions &noisy = bracket.noisy.precisions;
    const Precisions &quiet = bracket.quiet.precisions;
    size_t layer = 0;
    double largest = -1;
    for (size_t i = 0; i < noisy.size(); ++i) {
      if (noisy[i] == quiet[i])
        continue;
      double change = 0;
      for (size_t k = 0; k < limits.size(); ++k)
        change += branch.weights[k] * (limits[k].ofLayer(i, noisy[i]) -
                                       limits[k].ofLayer(i, quiet[i]));
      if (std::abs(change) > largest) {
        largest = std::abs(change);
        layer = i;
      }
    }
    return layer;
  }

  Status split(const Branch &branch, size_t layer, rt::Precision precision,
               double bound) {
    open.emplace(bound, branch)->second.candidates[layer].erase(precision);
    open.emplace(bound, branch)->second.candidates[layer] = {{precision}, ""};
    return {};
  }

  const rt::Graph &graph;
  const Profile &profile;
  const std::set<Precisions> &excluded;
  /// With the price of each widening added to its conversion.
  Profile priced;
  std::vector<NoiseModel> limits;
  std::map<Precisions, Point> seen;
  /// By their bounds.
  std::multimap<double, Branch> open;
  std::optional<TradeOff> best;
  int solves = 0;
};

} // namespace

void NoiseModel::add(const NoiseModel &other, double weight) {
  for (size_t i = 0; i < layers.size(); ++i)
    for (auto [precision, share] : other.layers[i])
      layers[i][precision] += weight * share;
  for (size_t id = 0; id < widenings.size(); ++id)
    widenings[id] += weight * other.widenings[id];
}

double NoiseModel::ofLayer(size_t layer, rt::Precision precision) const {
  auto found = layers[layer].find(precision);
  return found == layers[layer].end() ? 0 : found->second;
}

double NoiseModel::ofPlan(std::span<const rt::Precision> precisions,
                          std::span<const Storage> storage) const {
  double sum = 0;
  for (size_t i = 0; i < precisions.size(); ++i)
    sum += ofLayer(i, precisions[i]);
  for (size_t id = 0; id < storage.size(); ++id)
    sum += isWidened(storage[id]) ? widenings[id] : 0;
  return sum;
}

Result<std::optional<TradeOff>>
findFastestWithin(const rt::Graph &graph, const Candidates &candidates,
                  const Profile &profile, std::span<const NoiseModel> limits,
                  int maxSolves, const std::set<Precisions> &excluded) {
  return Optimizer(graph, profile, limits, excluded).run(candidates, maxSolves);
}

Precisions findQuietest(const Candidates &candidates, const NoiseModel &noise) {
  Precisions precisions;
  for (size_t i = 0; i < candidates.size(); ++i)
    precisions.push_back(std::ranges::min(
        candidates[i].members(), {}, [&](rt::Precision precision) {
          // Layers that only move data tie, and are best in the widest type.
          return std::pair(
              noise.ofLayer(i, precision),
              -std::ptrdiff_t(rt::elementSize(rt::activationType(precision))));
        }));
  return precisions;
}

} // namespace tune::tuning
