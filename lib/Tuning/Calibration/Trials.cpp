//===- Trials.cpp - The output error that ranges lead to ------------------===//

#include "Trials.h"

#include "Gather.h"
#include "tune/Support/Progress.h"
#include "tune/Tuning/Analysis/Masks.h"

#include <algorithm>
#include <cmath>

namespace tune::tuning {
namespace {

constexpr size_t maxGroups = 8;

/// A small model gets more samples than a large one. This goes by the amount of
/// work and never by the clock, so that it is the same on every run.
int64_t countTrialSamples(Entries entries) {
  constexpr int64_t macBudget = 60'000'000'000;
  constexpr int64_t valueBudget = int64_t{1} << 20;
  int64_t macs = 1, values = 1;
  for (const Entry &entry : entries) {
    int64_t ownMacs = 0, ownValues = 0;
    for (const rt::Layer &layer : entry.graph.layers)
      // Moving an element takes about as long as this many products.
      ownMacs += rt::countMacs(entry.graph, layer) +
                 32 * entry.graph.tensors[layer.outputs[0]].size();
    const JudgedGraph judged = exposeStandIns(entry.graph);
    for (const rt::Port &port : judged.graph.outputs)
      ownValues += entry.graph.tensors[port.tensor].size();
    macs = std::max(macs, ownMacs);
    values = std::max(values, ownValues);
  }
  // Large outputs say much in few samples, and are all kept in memory.
  return std::min(std::clamp<int64_t>(macBudget / macs, 16, 128),
                  std::max<int64_t>(valueBudget / values, maxGroups));
}

/// Takes the scores of a final softmax as the output. The error after it comes
/// from the few samples that are in doubt, so a trial would be mostly chance.
rt::Graph exposeScores(rt::Graph graph) {
  Dataflow flow = analyzeDataflow(graph);
  std::vector<rt::TensorId> origins = findOrigins(graph);
  std::vector<bool> masks = findMasks(graph);
  for (rt::Port &port : graph.outputs) {
    std::optional<size_t> writer = flow[origins[port.tensor]].writer;
    if (!writer || !graph.layers[*writer].op.is(OpKind::Softmax))
      continue;
    // An output is stored in f32, which must not change the plan.
    rt::TensorId scores = graph.layers[*writer].inputs[0];
    if (flow[scores].writer && flow[scores].readers.size() == 1 &&
        !masks[scores])
      port.tensor = scores;
  }
  return graph;
}

/// Hands over each sample's outputs as floats, in the samples' order.
class OutputVisitor : public SampleVisitor {
public:
  using Outputs = std::vector<std::vector<float>>;
  using Handler = std::function<void(const OutputVisitor &, const Outputs &)>;

  OutputVisitor(const rt::Graph &graph, const Handler &handle)
      : graph(graph), handle(handle) {}

  void beforeRun(const PortBuffers &inputs) override {
    checksum = hashInputs(inputs);
  }

  Needs needs() const override { return Needs::Outputs; }

  Status commit(const PortBuffers &buffers) override {
    Outputs outputs;
    for (size_t i = 0; i < buffers.size(); ++i)
      outputs.push_back(
          toFloats(graph.tensors[graph.outputs[i].tensor], buffers[i].data()));
    handle(*this, outputs);
    return {};
  }

  std::string checksum;

private:
  const rt::Graph &graph;
  const Handler &handle;
};

Status visitOutputs(const SampleSet &set, const rt::Graph &graph,
                    std::span<const int64_t> samples, int jobs,
                    const OutputVisitor::Handler &handle) {
  // The caller reports its trials as one task.
  ProgressScope silence({});
  return runSamples(set, graph, samples, jobs, "", [&] {
    return std::make_unique<OutputVisitor>(graph, handle);
  });
}

struct Peaks {
  double value = 0;
  double error = 0;

  void add(std::span<const float> expected, std::span<const float> actual) {
    for (size_t i = 0; i < expected.size(); ++i) {
      if (!std::isfinite(expected[i]) || expected[i] <= maskedScore)
        continue;
      value = std::max<double>(value, std::abs(expected[i]));
      error = std::max<double>(error, std::abs(actual[i] - expected[i]));
    }
  }
};

} // namespace

struct RangeTrials::Sums {
  /// By group, entry point and output.
  std::vector<std::vector<std::vector<solver::OutputError>>> errors;
  /// By output.
  std::vector<Peaks> peaks;
};

Result<RangeTrials> RangeTrials::create(Entries entries, const SampleSet &set,
                                        const Estimates &estimates,
                                        std::span<const int64_t> peakSamples,
                                        int jobs) {
  const std::vector<int64_t> typical = set.pick(countTrialSamples(entries));
  std::vector<int64_t> all;
  std::ranges::set_union(typical, peakSamples, std::back_inserter(all));

  RangeTrials trials(set, jobs);
  size_t grouped = 0;
  for (size_t entry = 0; entry < entries.size(); ++entry) {
    Floats &kept = trials.floats.emplace_back();
    kept.judged = exposeStandIns(exposeScores(entries[entry].graph));
    const rt::Graph &graph = kept.judged.graph;
    auto keep = [&](const OutputVisitor &visitor,
                    const OutputVisitor::Outputs &outputs) {
      if (estimates.isLeftOut(visitor.checksum))
        return;
      kept.indices.push_back(visitor.sample);
      Sample &sample = kept.samples[visitor.sample];
      sample.offset = kept.outputs.size();
      if (std::ranges::binary_search(typical, visitor.sample))
        sample.group = grouped++ % maxGroups;
      for (size_t i = 0; i < outputs.size(); ++i) {
        rt::TensorId id = graph.outputs[i].tensor;
        appendBlanked(outputs[i], graph.tensors[id].shape, visitor.padding[id],
                      kept.outputs);
      }
    };
    std::vector<int64_t> own = all;
    std::erase_if(own, [&](int64_t i) { return set.entryOf(i) != entry; });
    TUNE_TRY(visitOutputs(set, graph, own, jobs, keep));
    if (!kept.indices.empty())
      kept.comparer.emplace(kept.judged, kept.outputs);
  }
  trials.groupCount = std::min(grouped, maxGroups);
  return trials;
}

Status RangeTrials::runPlan(size_t entry, const PlanInputs &inputs,
                            Sums &sums) const {
  const Floats &kept = floats[entry];
  const rt::Graph &graph = kept.judged.graph;
  const StandIns &standIns = kept.judged.standIns;
  // An output is stored in f32, which a stand-in need not be.
  rt::Graph own = graph;
  own.outputs.resize(standIns.size());
  auto precisions = choosePlainPrecisions(own, inputs);
  TUNE_TRY(precisions);
  Result<rt::Graph> plan = buildPlan(own, *precisions, inputs);
  TUNE_TRY(plan);
  const JudgedGraph judged = exposeStandIns(std::move(*plan));
  if (!haveSameOutputs(kept.judged, judged))
    return makeError("the quantized model's outputs follow other rankings or "
                     "thresholds than the float model's; choose a 'method'");
  std::vector errors(groupCount,
                     std::vector<solver::OutputError>(graph.outputs.size()));
  sums.peaks.resize(std::max(sums.peaks.size(), graph.outputs.size()));

  auto compare = [&](const OutputVisitor &visitor,
                     const OutputVisitor::Outputs &outputs) {
    const Sample &sample = kept.samples.at(visitor.sample);
    std::span<const float> rest =
        std::span(kept.outputs).subspan(sample.offset);
    for (size_t i = 0; i < outputs.size(); ++i) {
      rt::TensorId id = graph.outputs[i].tensor;
      const rt::Shape &shape = graph.tensors[id].shape;
      const Padding &padding = visitor.padding[id];
      std::span<const float> expected = rest.first(outputs[i].size());
      rest = rest.subspan(expected.size());
      if (sample.group)
        kept.comparer->compare(i, expected, outputs[i], padding,
                               errors[*sample.group][i]);
      // A decision is right or wrong, however far off it is.
      if (graph.tensors[id].type == rt::ElementType::F32 &&
          (i >= standIns.size() || standIns[i].empty()))
        sums.peaks[i].add(dropPadding(expected, shape, padding),
                          dropPadding(outputs[i], shape, padding));
    }
  };
  TUNE_TRY(visitOutputs(*set, judged.graph, kept.indices, jobs, compare));
  for (size_t group = 0; group < groupCount; ++group)
    sums.errors[group].push_back(
        kept.comparer->conclude(std::move(errors[group])));
  return {};
}

Result<TrialScore> RangeTrials::run(std::span<const PlanInputs> inputs) const {
  Sums sums;
  sums.errors.resize(groupCount);
  for (size_t entry = 0; entry < floats.size(); ++entry)
    if (!floats[entry].indices.empty())
      TUNE_TRY(runPlan(entry, inputs[entry], sums));

  // Scores are subtracted from each other, so they have to be finite.
  constexpr double limit = 150;
  TrialScore score;
  for (const auto &group : sums.errors)
    score.groups.push_back(
        std::clamp(solver::overallSqnr(group), -limit, limit));
  for (const Peaks &peaks : sums.peaks)
    score.worstErrors.push_back(peaks.value > 0 ? peaks.error / peaks.value
                                                : 0);
  return score;
}

} // namespace tune::tuning
