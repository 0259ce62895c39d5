//===- Gather.cpp - Running samples for their statistics ------------------===//

#include "Gather.h"

#include "tune/Tuning/Analysis/Signature.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <algorithm>
#include <cmath>
#include <mutex>

namespace tune::tuning {
namespace {

/// What one sample showed of one tensor. It is kept apart from the total until
/// the whole sample is known to be finite.
struct Observation {
  solver::Range extremes = solver::noValues;
  solver::Magnitude magnitude;
  solver::Histogram histogram;
};

/// One for each tensor.
using Observations = std::vector<Observation>;

/// The gathering on one entry point.
class Task {
public:
  Task(const SampleSet &set, const Probe &probe, const GatherOptions &options,
       Statistics &total)
      : set(set), probe(probe), options(options), total(total),
        targets(probe.watches.size()) {
    for (size_t id = 0; id < targets.size(); ++id) {
      if (probe.watches[id].kind < Watch::Stored)
        continue;
      targets[id] = &total.tensors[probe.watches[id].name];
      targets[id]->extremes.resize(total.samples.size(), solver::noValues);
    }
    for (const rt::Port &port : probe.graph.inputs)
      if (targets[port.tensor])
        targets[port.tensor]->magnitudes.resize(total.samples.size());
  }

  /// Observations are reused, so that no sample allocates histograms.
  Observations borrow() {
    std::lock_guard lock(mutex);
    if (spare.empty())
      return Observations(targets.size());
    Observations observations = std::move(spare.back());
    spare.pop_back();
    return observations;
  }

  void giveBack(Observations observations) {
    std::lock_guard lock(mutex);
    spare.push_back(std::move(observations));
  }

  size_t positionOf(int64_t sample) const {
    return std::ranges::lower_bound(options.samples, sample, {},
                                    &SampleRecord::index) -
           options.samples.begin();
  }

  const SampleSet &set;
  const Probe &probe;
  const GatherOptions &options;
  Statistics &total;
  /// For each tensor that has a range, its part of the total.
  std::vector<TensorStatistics *> targets;

private:
  std::mutex mutex;
  std::vector<Observations> spare;
};

/// Only minus infinity masks a score, so a sample may hold no other.
Status checkMask(std::span<const float> values, bool isInput) {
  auto bad = std::ranges::find_if(values, [&](float value) {
    return std::isnan(value) || (isInput && value == INFINITY);
  });
  if (bad != values.end())
    return makeError("element ", bad - values.begin(), " is ",
                     std::isnan(*bad) ? "NaN" : "infinite");
  return {};
}

class StatisticsVisitor : public SampleVisitor {
public:
  explicit StatisticsVisitor(Task &task)
      : task(task), observations(task.borrow()) {}
  ~StatisticsVisitor() override { task.giveBack(std::move(observations)); }

  void beforeRun(const PortBuffers &inputs) override {
    position = task.positionOf(sample);
    counts = task.options.samples[position].use == SampleRecord::Counted;
    checksum = hashInputs(inputs);
    for (size_t i = 0; i < inputs.size(); ++i)
      visit(task.probe.graph.inputs[i].tensor, inputs[i].data(),
            /*isInput=*/true);
  }

  void afterCall(size_t call, rt::TensorId tensor, const void *data) override {
    visit(tensor, data, /*isInput=*/false);
  }

  Status commit(const PortBuffers &outputs) override {
    SampleRecord &record = task.total.samples[position];
    record.checksum = checksum;
    if (!outcome && !task.options.skipNonFinite)
      return makeError(task.set.name(), ": ", task.set.describe(sample), ", ",
                       outcome.error().message,
                       "; --skip-non-finite leaves such samples out");
    if (!outcome) {
      record.use = SampleRecord::Skipped;
      return {};
    }
    for (size_t id = 0; id < observations.size(); ++id) {
      TensorStatistics *target = task.targets[id];
      if (target && !target->magnitudes.empty())
        target->magnitudes[position] = observations[id].magnitude;
      if (!target || !counts)
        continue;
      // IR that was written by hand may name an input and a layer alike.
      solver::Range both[] = {target->extremes[position],
                              observations[id].extremes};
      target->extremes[position] = solver::enclose(both);
      target->histogram.merge(observations[id].histogram);
    }
    return {};
  }

private:
  void visit(rt::TensorId id, const void *data, bool isInput) {
    const Watch &watch = task.probe.watches[id];
    if (!outcome || watch.kind == Watch::Ignored)
      return;
    const rt::Tensor &tensor = task.probe.graph.tensors[id];
    std::span<const float> values(static_cast<const float *>(data),
                                  tensor.size());
    std::vector<float> unpadded;
    if (hasPadding(padding[id])) {
      unpadded = dropPadding(values, tensor.shape, padding[id]);
      values = unpadded;
    }
    Status status = watch.kind == Watch::Mask
                        ? checkMask(values, isInput)
                        : observe(values, isInput, observations[id]);
    if (!status && watch.kind == Watch::Absorbed) {
      std::vector<float> finite(values.begin(), values.end());
      std::erase_if(finite, [](float value) { return !std::isfinite(value); });
      status = observe(finite, isInput, observations[id]);
    }
    if (!status)
      outcome = makeError("tensor '", tensor.name, "'",
                          unpadded.empty() ? "" : " without its padding", ": ",
                          status.error().message);
  }

  Status observe(std::span<const float> values, bool isInput,
                 Observation &observation) const {
    Result<solver::Range> extremes = solver::findExtremes(values);
    TUNE_TRY(extremes);
    observation.extremes = *extremes;
    if (isInput)
      observation.magnitude = solver::measureMagnitude(values, *extremes);
    if (counts && task.options.histograms) {
      observation.histogram.clear();
      observation.histogram.add(values);
    }
    return {};
  }

  Task &task;
  Observations observations;
  size_t position = 0;
  bool counts = false;
  std::string checksum;
  Status outcome;
};

} // namespace

std::vector<SampleRecord> countAll(std::span<const int64_t> samples) {
  std::vector<SampleRecord> records;
  for (int64_t sample : samples)
    records.push_back({sample});
  return records;
}

Result<Statistics> gatherStatistics(const SampleSet &set,
                                    std::span<const Probe> probes,
                                    const GatherOptions &options) {
  Statistics total{.dataSize = set.count(), .samples = options.samples};
  for (size_t entry = 0; entry < probes.size(); ++entry) {
    // A sample that is set aside has to run only if its results may have it
    // skipped.
    std::vector<int64_t> run, onlyRead;
    for (const SampleRecord &sample : options.samples)
      if (set.entryOf(sample.index) == entry)
        (sample.use == SampleRecord::Counted || options.skipNonFinite
             ? run
             : onlyRead)
            .push_back(sample.index);

    const rt::Graph &graph = probes[entry].graph;
    Task task(set, probes[entry], options, total);
    auto makeVisitor = [&] {
      return std::make_unique<StatisticsVisitor>(task);
    };
    if (!onlyRead.empty() && !graph.inputs.empty()) {
      rt::Graph reading = graph;
      reading.layers.clear();
      reading.outputs = {graph.inputs.front()};
      TUNE_TRY(runSamples(set, reading, onlyRead, options.jobs,
                          "checking samples", makeVisitor));
    }
    TUNE_TRY(
        runSamples(set, graph, run, options.jobs, "calibrating", makeVisitor));
  }
  return total;
}

} // namespace tune::tuning
