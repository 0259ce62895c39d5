//===- Outrun.cpp - Ranges that samples to come will pass -----------------===//

#include "Outrun.h"

#include "../SampleSet.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tune::tuning {
namespace {

/// The outputs may have this many times a tensor's relative noise, and a test
/// still look for it.
constexpr double mostGain = 10;
/// Where more tensors are in doubt, the outputs are taken to have their noise.
constexpr size_t mostTests = 32;

/// The values that a tensor can hold in a type, or that the trials have seen an
/// estimator clip.
solver::Range findReach(const PlanInputs &inputs, rt::TensorId id,
                        rt::ElementType type, solver::Range fitted) {
  solver::Range range = *inputs.ranges[id];
  if (type == rt::ElementType::I16) {
    if (!inputs.wideRanges.empty())
      range = inputs.wideRanges[id].value_or(range);
    range.max = std::max(-range.min, range.max);
    range.min = -range.max;
  }
  return solver::enclose(std::array{range, fitted, solver::Range{0, 0}});
}

/// Lets the layers that would round a tensor read it clamped.
void clamp(rt::Graph &graph, rt::TensorId id, solver::Range range) {
  const std::vector<size_t> readers =
      analyzeDataflow(graph)[id].roundingReaders;
  if (readers.empty())
    return;
  rt::Tensor clamped = graph.tensors[id];
  clamped.name += ".clamped";
  const rt::TensorId result = graph.addTensor(clamped);
  for (size_t reader : readers)
    std::ranges::replace(graph.layers[reader].inputs, id, result);
  graph.layers.insert(
      graph.layers.begin() + static_cast<ptrdiff_t>(readers.front()),
      {clamped.name,
       "unary",
       rt::Precision::F32,
       {id},
       {result},
       {{"activation", "clamp"},
        {"activation_args", std::vector{range.min, range.max}}}});
}

/// The share of the budget that each unit of a tensor's clipping noise takes.
Result<double> measureCost(const SearchProblem &problem,
                           const RangeSurvey &survey, const std::string &name,
                           solver::Range reach, const Budget &budget) {
  const RangeSurvey::Tensor &seen = survey.tensors.at(name);
  const solver::ClippingTest test = planClippingTest(seen.moments, reach);
  std::vector<Entry> clipped(problem.entries.begin(), problem.entries.end());
  for (size_t entry = 0; entry < clipped.size(); ++entry)
    if (auto found = std::ranges::find(survey.names[entry], name);
        found != survey.names[entry].end())
      clamp(clipped[entry].graph, found - survey.names[entry].begin(),
            test.range);

  std::vector<std::vector<solver::OutputError>> errors;
  for (bool isValidation : {false, true}) {
    std::vector<int64_t> samples;
    for (size_t position : test.samples)
      if (seen.samples[position].isValidation == isValidation)
        samples.push_back(seen.samples[position].number);
    if (samples.empty())
      continue;
    std::ranges::sort(samples);
    const std::string &path = isValidation ? problem.validation : problem.data;
    auto references = recordReferences(
        problem.entries, path,
        [&](const SampleSet &, int64_t) { return samples; }, problem.jobs);
    TUNE_TRY(references);
    auto found = measureErrors(clipped, path, *references, problem.jobs);
    TUNE_TRY(found);
    errors.push_back(solver::poolEntries(*found));
  }
  auto figures =
      listFigures(budget, problem.leadGraph(), solver::poolEntries(errors));
  TUNE_TRY(figures);
  double excess = 0;
  for (const Figure &figure : *figures)
    if (figure.isInDecibels())
      excess = std::max(excess, figure.excess(false));
  return test.noise > 0 ? excess / test.noise : INFINITY;
}

} // namespace

Result<std::set<StoredTensor>> findOutrun(const SearchProblem &problem,
                                          const RangeSurvey &survey,
                                          const Budget &budget) {
  const Budget limits{.minSqnr = budget.minSqnr.value_or(defaultMinSqnr),
                      .byDefault = budget.byDefault};
  const double plainCost = std::pow(10, *limits.minSqnr / 10);
  struct Doubt {
    double noise;
    StoredTensor tensor;
    solver::Range reach;
  };
  std::vector<Doubt> doubts;
  std::set<StoredTensor> known;
  for (size_t entry = 0; entry < problem.entries.size(); ++entry) {
    const SearchEntry &facts = problem.facts[entry];
    const Dataflow flow = analyzeDataflow(problem.entries[entry].graph);
    for (size_t id = 0; id < flow.size(); ++id) {
      auto seen = survey.tensors.find(survey.names[entry][id]);
      if (seen == survey.tensors.end() || !facts.inputs.ranges[id])
        continue;
      for (size_t reader : flow[id].roundingReaders)
        for (rt::Precision precision : facts.candidates[reader].members()) {
          const StoredTensor tensor{seen->first, rt::activationType(precision)};
          if (!isStatic(precision) ||
              !facts.candidates[reader].hasNonStatic() ||
              !known.insert(tensor).second)
            continue;
          const solver::Range reach =
              findReach(facts.inputs, id, tensor.second, seen->second.fitted);
          const double noise = predictClipping(seen->second.moments, reach);
          if (noise * plainCost * mostGain > 1)
            doubts.push_back({noise, tensor, reach});
        }
    }
  }

  std::ranges::sort(doubts, std::greater(), [](const Doubt &doubt) {
    return std::tie(doubt.noise, doubt.tensor);
  });
  std::map<std::string, double> costs;
  std::set<StoredTensor> outrun;
  for (const auto &[noise, tensor, reach] : doubts) {
    const std::string &name = tensor.first;
    if (!costs.contains(name)) {
      Result<double> cost = plainCost;
      if (costs.size() < mostTests)
        cost = measureCost(problem, survey, name, reach, limits);
      TUNE_TRY(cost);
      costs[name] = *cost;
    }
    if (getenv("DBG"))
      fprintf(stderr, "CLIP %.30s %s %.1f local %.1f\n", name.c_str(),
              tensor.second == rt::ElementType::I16 ? "i16" : "u8",
              -10 * std::log10(noise * costs[name]), -10 * std::log10(noise));
    if (noise * costs[name] > 1)
      outrun.insert(tensor);
  }
  return outrun;
}

} // namespace tune::tuning
