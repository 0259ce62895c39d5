//===- Metric.cpp - A budget on a score that the caller computes ----------===//

#include "tune/Tuning/Evaluation/Metric.h"

#include "tune/Data/PortValues.h"
#include "tune/Data/ShortBatch.h"
#include "tune/Runtime/State.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace tune::tuning {
namespace {

/// The outputs of all samples that are scored together are in memory at once.
constexpr int64_t mostOutputBytes = int64_t{1} << 30;

constexpr size_t groupCount = 8;
/// Student's t for 95%, with one degree of freedom less than there are groups.
constexpr double intervalWidth = 2.365;
/// With fewer samples, scores that happen to agree would pass for certainty.
constexpr size_t fewestForInterval = 32;

class Collector final : public SampleVisitor {
public:
  Collector(const rt::Graph &graph, std::vector<ScoredSample> &collected)
      : graph(graph), collected(collected) {}

  Needs needs() const override { return Needs::Outputs; }

  Status commit(const PortBuffers &outputs) override {
    ScoredSample &scored = collected.emplace_back(ScoredSample{sample});
    std::vector<rt::Shape> given;
    for (const rt::Port &port : graph.inputs) {
      rt::Shape &shape = given.emplace_back(graph.tensors[port.tensor].shape);
      if (!shape.empty())
        shape[0] -= std::ranges::count(padding[port.tensor][0], true);
    }
    const data::OutputTrimmer trimmer(graph, given);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (rt::isStateOutput(graph, i) && graph.states.size() < outputs.size())
        continue;
      rt::Tensor tensor = graph.tensors[graph.outputs[i].tensor];
      tensor.shape = trimmer.shapeOf(i);
      ScoredSample::Output output{graph.outputs[i].name, tensor.type,
                                  tensor.shape,
                                  trimmer.trim(i, outputs[i].data())};
      if (data::isEncoded(tensor)) {
        std::vector<float> reals = toFloats(tensor, output.bytes.data());
        auto bytes = std::as_bytes(std::span(reals));
        output.type = rt::ElementType::F32;
        output.bytes.assign(bytes.begin(), bytes.end());
      }
      scored.outputs.push_back(std::move(output));
    }
    return {};
  }

private:
  const rt::Graph &graph;
  std::vector<ScoredSample> &collected;
};

Result<std::vector<ScoredSample>> collect(const SampleSet &set, size_t entries,
                                          std::span<const int64_t> samples,
                                          int jobs) {
  std::vector<std::vector<int64_t>> ofEntry(entries);
  for (int64_t sample : samples) {
    if (sample < 0 || sample >= set.count())
      return makeError(set.name(), " has no sample ", sample,
                       ", on which the float model was scored");
    ofEntry[set.entryOf(sample)].push_back(sample);
  }
  std::vector<ScoredSample> collected;
  for (size_t entry = 0; entry < entries; ++entry)
    TUNE_TRY(runSamples(set, entry, ofEntry[entry], jobs, "scoring", [&] {
      return std::make_unique<Collector>(set.graph(entry), collected);
    }));
  std::ranges::sort(collected, {}, &ScoredSample::number);
  return collected;
}

Result<MetricScores> score(const Metric *metric, const SampleSet &set,
                           size_t entries, std::vector<int64_t> samples,
                           int jobs) {
  if (!metric)
    return makeError("the budget is on a metric, which only the program that "
                     "set it can compute; run tune-set-budget again");
  auto collected = collect(set, entries, samples, jobs);
  TUNE_TRY(collected);
  MetricScores scores{std::move(samples)};
  size_t groups = collected->size() < groupCount ? 0 : groupCount;
  for (size_t round = 0; round <= groups; ++round) {
    std::vector<const ScoredSample *> chosen;
    for (size_t i = 0; i < collected->size(); ++i)
      if (i % groupCount + 1 != round)
        chosen.push_back(&(*collected)[i]);
    Result<double> value = metric->score(chosen);
    const std::string &name = metric->limit.name;
    if (!value)
      return makeError("the metric '", name, "': ", value.error().message);
    if (!std::isfinite(*value))
      return makeError("the metric '", name, "' is ", *value, " on ",
                       chosen.size(), " samples of ", set.name(),
                       ", expected a finite number");
    scores.values.push_back(*value);
  }
  return scores;
}

/// Of the first of `values`, by the others, which each lack a group.
double findStandardError(std::span<const double> values) {
  values = values.subspan(1);
  if (values.empty())
    return 0;
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double squares = 0;
  for (double value : values)
    squares += (value - mean) * (value - mean);
  return std::sqrt(squares * (count - 1) / count);
}

} // namespace

Result<MetricScores> scoreHeldOut(const Metric *metric, Entries entries,
                                  const data::Samples &data,
                                  const data::Samples &validation,
                                  SampleUse use, int jobs) {
  std::vector<Entry> untuned(entries.begin(), entries.end());
  for (Entry &entry : untuned)
    entry.graph.calls.clear();
  auto set = SampleSet::open(untuned, validation.empty() ? data : validation);
  TUNE_TRY(set);
  int64_t largest = 1;
  for (size_t entry = 0; entry < entries.size(); ++entry) {
    const rt::Graph graph = withoutStateOutputs(set->graph(entry));
    int64_t values = 0;
    for (const rt::Port &port : graph.outputs)
      values += graph.tensors[port.tensor].size();
    largest = std::max<int64_t>(largest, values * sizeof(float));
  }
  return score(
      metric, *set, entries.size(),
      set->pickHeldOut(use, !validation.empty(),
                       std::max<int64_t>(mostOutputBytes / largest, 1)),
      jobs);
}

Result<MetricScores> scoreAgain(const Metric *metric, Entries plans,
                                const data::Samples &data,
                                const MetricScores &floats, int jobs) {
  Result<SampleSet> set = SampleSet::open(plans, data);
  TUNE_TRY(set);
  if (floats.samples.empty())
    return makeError("the float model was scored on no samples");
  Result<MetricScores> scores =
      score(metric, *set, plans.size(), floats.samples, jobs);
  if (scores && scores->values.size() != floats.values.size())
    return makeError("the float model has ", floats.values.size(),
                     " scores, expected ", scores->values.size());
  return scores;
}

Figure compareScores(const MetricLimit &limit, const MetricScores &floats,
                     const MetricScores &plan) {
  std::vector<double> losses;
  losses.reserve(plan.values.size());
  for (size_t i = 0; i < plan.values.size(); ++i)
    losses.push_back(limit.lowerIsBetter ? plan.values[i] - floats.values[i]
                                         : floats.values[i] - plan.values[i]);
  const double loss = losses.front();
  const double error = findStandardError(losses);
  const auto count = static_cast<double>(plan.samples.size());
  // If no sample moved the score, three more among as many still might, each by
  // about twice the deviation of one sample's share in it.
  double width = error > 0
                     ? intervalWidth * error
                     : 6 * findStandardError(floats.values) / std::sqrt(count);
  // If all samples score alike, each of the three might lose its whole score.
  if (width < 1e-12)
    width = 3 * std::max(std::abs(floats.values.front()), 1.0) / count;
  if (plan.samples.size() < fewestForInterval)
    width = INFINITY;
  return {.kind = Figure::MetricLoss,
          .subject = concat("the metric '", limit.name, "'"),
          .reached = {loss, loss - width, loss + width},
          .limit = limit.maxLoss,
          .margin = error};
}

} // namespace tune::tuning
