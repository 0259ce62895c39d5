//===- Assignment.cpp - The cheapest routines for a graph -----------------===//

#include "tune/Solver/Assignment.h"

#include "AssignmentEncoding.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

namespace tune::solver {
namespace {

bool isBelow(int index, int64_t count) { return index >= 0 && index < count; }

Status checkCandidate(const AssignmentProblem &problem,
                      const Candidate &candidate) {
  if (!(candidate.cost >= 0))
    return makeError("has a negative or NaN cost");
  if (candidate.layers.empty())
    return makeError("covers no layer");
  for (int layer : candidate.layers)
    if (!isBelow(layer, problem.layerCount) ||
        std::ranges::count(candidate.layers, layer) > 1)
      return makeError("covers the unknown or repeated layer ", layer);
  for (const auto *uses : {&candidate.reads, &candidate.writes})
    for (const TensorUse &use : *uses)
      if (!isBelow(use.tensor, problem.tensors.size()) ||
          !isBelow(use.format, maxFormats))
        return makeError("uses an unknown tensor or format");
  for (const TensorUse &use : candidate.writes)
    if (problem.tensors[use.tensor].inputFormat ||
        std::ranges::count(candidate.writes, use.tensor, &TensorUse::tensor) >
            1)
      return makeError("writes tensor ", use.tensor, ", which already exists");
  return {};
}

Status checkProblem(const AssignmentProblem &problem) {
  if (problem.layerCount < 0)
    return makeError("the number of layers is negative");
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    const TensorCosts &tensor = problem.tensors[i];
    if (!isBelow(tensor.inputFormat.value_or(0), maxFormats) ||
        !isBelow(tensor.outputFormat.value_or(0), maxFormats))
      return makeError("tensor ", i, " has an unknown format");
    for (const auto &row : tensor.conversion)
      if (!std::ranges::all_of(row, [](double cost) { return cost >= 0; }))
        return makeError("tensor ", i, " has a negative or NaN cost");
  }
  for (size_t i = 0; i < problem.candidates.size(); ++i)
    if (Status status = checkCandidate(problem, problem.candidates[i]); !status)
      return makeError("candidate ", i, " ", status.error().message);
  return {};
}

template <typename T>
std::set<T> toSet(const std::vector<T> &values) {
  return {values.begin(), values.end()};
}

/// Of candidates that look alike from outside, only the cheapest can win.
std::vector<int> listUndominated(const AssignmentProblem &problem) {
  using Uses = std::set<TensorUse>;
  std::map<std::tuple<std::set<int>, Uses, Uses>, int> cheapest;
  for (size_t i = 0; i < problem.candidates.size(); ++i) {
    const auto &[layers, cost, reads, writes] = problem.candidates[i];
    if (std::isinf(cost))
      continue;
    int &best =
        cheapest.try_emplace({toSet(layers), toSet(reads), toSet(writes)}, i)
            .first->second;
    if (cost < problem.candidates[best].cost)
      best = i;
  }
  std::vector<int> indices;
  indices.reserve(cheapest.size());
  for (const auto &entry : cheapest)
    indices.push_back(entry.second);
  std::ranges::sort(indices);
  return indices;
}

/// Keeps each layer that can run in `format` alone to such candidates.
std::vector<int> preferFormat(const AssignmentProblem &problem,
                              std::vector<int> allowed, Format format) {
  auto isPure = [&](const Candidate &candidate) {
    auto matches = [&](const TensorUse &use) { return use.format == format; };
    return std::ranges::all_of(candidate.reads, matches) &&
           std::ranges::all_of(candidate.writes, matches);
  };
  std::vector<bool> canBePure(problem.layerCount);
  for (int index : allowed) {
    const Candidate &candidate = problem.candidates[index];
    if (candidate.layers.size() == 1 && isPure(candidate))
      canBePure[candidate.layers.front()] = true;
  }
  std::erase_if(allowed, [&](int index) {
    const Candidate &candidate = problem.candidates[index];
    return !isPure(candidate) &&
           std::ranges::any_of(candidate.layers, [&](int layer) {
             return bool{canBePure[layer]};
           });
  });
  return allowed;
}

Status checkCover(const AssignmentProblem &problem,
                  std::span<const int> chosen) {
  std::vector<int> counts(problem.layerCount);
  for (int index : chosen) {
    if (!isBelow(index, problem.candidates.size()) ||
        std::isinf(problem.candidates[index].cost))
      return makeError("candidate ", index, " is unknown or cannot run");
    for (int layer : problem.candidates[index].layers)
      ++counts[layer];
  }
  for (int layer = 0; layer < problem.layerCount; ++layer)
    if (counts[layer] != 1)
      return makeError(describeLayer(problem, layer), " has ", counts[layer],
                       " routines, expected 1");
  return {};
}

Result<Assignment> evaluate(const AssignmentProblem &problem,
                            std::vector<int> chosen) {
  TUNE_TRY(checkCover(problem, chosen));
  std::ranges::sort(chosen, {}, [&](int index) {
    return std::ranges::min(problem.candidates[index].layers);
  });

  Assignment result;
  std::vector<std::optional<Format>> stored;
  std::set<TensorUse> needed;
  for (const TensorCosts &tensor : problem.tensors) {
    if (tensor.outputFormat)
      needed.insert({static_cast<int>(stored.size()), *tensor.outputFormat});
    stored.push_back(tensor.inputFormat);
  }
  for (int index : chosen) {
    const Candidate &candidate = problem.candidates[index];
    result.cost += candidate.cost;
    needed.insert(candidate.reads.begin(), candidate.reads.end());
    for (const TensorUse &use : candidate.writes)
      if (std::exchange(stored[use.tensor], use.format))
        return makeError("tensor ", use.tensor, " is written twice");
  }
  for (auto [tensor, to] : needed) {
    if (!stored[tensor])
      return makeError("tensor ", tensor, " is read but not written");
    Format from = *stored[tensor];
    if (from == to)
      continue;
    double cost = problem.tensors[tensor].conversion[from][to];
    if (std::isinf(cost))
      return makeError("tensor ", tensor, " has no conversion from format ",
                       from, " to format ", to);
    result.cost += cost;
    result.conversions.push_back({tensor, from, to});
  }
  result.candidates = std::move(chosen);
  return result;
}

struct Attempt {
  Result<Assignment> assignment;
  /// Whether that is the optimum, or proof that there is no solution.
  bool conclusive = true;
};

Attempt solveAmong(const AssignmentProblem &problem,
                   std::span<const int> allowed,
                   const AssignmentOptions &options) {
  Result<AssignmentEncoding> encoding = encodeAssignment(problem, allowed);
  if (!encoding)
    return {encoding.error()};
  Elimination elimination = eliminate(encoding->network, options.maxTableSize);
  SearchResult search = pickValues(encoding->network, elimination);

  if (search.outcome == SearchResult::Outcome::GaveUp)
    return {makeError("found no routines that fit together; the graph is too "
                      "wide to try them all"),
            false};
  if (search.outcome == SearchResult::Outcome::Infeasible) {
    int layer = encoding->nearbyLayers[search.culprit];
    return {
        makeError("no routines and conversions fit together",
                  layer < 0 ? "" : " near " + describeLayer(problem, layer))};
  }
  std::set<int> chosen;
  for (int layer = 0; layer < problem.layerCount; ++layer)
    chosen.insert(encoding->candidates[layer][search.values[layer]]);
  return {evaluate(problem, {chosen.begin(), chosen.end()}), elimination.exact};
}

} // namespace

Result<Assignment> solveAssignment(const AssignmentProblem &problem,
                                   const AssignmentOptions &options) {
  TUNE_TRY(checkProblem(problem));
  std::vector<int> allowed = listUndominated(problem);
  auto [best, conclusive] = solveAmong(problem, allowed, options);
  if (conclusive)
    return std::move(best);

  // A heuristic must not lose to the plans that anyone would try first.
  for (Format format = 0; format < maxFormats; ++format) {
    std::vector<int> uniform = preferFormat(problem, allowed, format);
    if (uniform.size() == allowed.size())
      continue;
    Result<Assignment> other = solveAmong(problem, uniform, options).assignment;
    if (other && (!best || other->cost < best->cost))
      best = std::move(other);
  }
  if (best)
    best->exact = false;
  return std::move(best);
}

} // namespace tune::solver
