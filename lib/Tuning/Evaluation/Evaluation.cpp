//===- Evaluation.cpp - A compiled model against its source ---------------===//
//
// Each sample runs through the plan first, whose results are kept, since they
// are the smaller. The float model's are compared with them as they appear.
//
//===----------------------------------------------------------------------===//

#include "tune/Tuning/Evaluation/Evaluation.h"

#include "LayerComparison.h"
#include "SampleLabels.h"
#include "SizeFinder.h"
#include "tune/Tuning/Analysis/Frames.h"
#include "tune/Tuning/Analysis/Masks.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <algorithm>
#include <mutex>

namespace tune::tuning {
namespace {

rt::Graph splitCalls(rt::Graph plan) {
  std::vector<rt::Call> calls;
  for (const rt::Call &call : plan.calls) {
    if (call.layerCount == 1)
      calls.push_back(call);
    else
      for (uint32_t i = 0; i < call.layerCount; ++i)
        calls.push_back(
            {{std::string(toString(plan.layers[calls.size()].precision)), {}}});
  }
  plan.calls = std::move(calls);
  return plan;
}

/// Runs a plan on the inputs of the float graph, and keeps what it computes.
class PlanRun : rt::Observer {
public:
  PlanRun(const rt::Graph &plan, FramedSession session, bool keepsLayers)
      : plan(plan), session(std::move(session)), outputs(plan, plan.outputs),
        results(keepsLayers ? plan.tensors.size() : 0) {}

  /// On the inputs of a sample of the plan's own set, which has its states.
  Status run(const SampleSet &set, int64_t sample) {
    if (!reader) {
      auto created = set.createReader();
      TUNE_TRY(created);
      reader = std::move(*created);
    }
    Ports inputs(plan, plan.inputs);
    TUNE_TRY(set.fill(*reader, sample, inputs));
    return run(set.sizesOf(sample), inputs.buffers);
  }

  Status run(const rt::Symbols &sizes, const PortBuffers &given) {
    for (std::vector<std::byte> &result : results)
      result.clear();
    std::vector<const void *> inputs;
    for (const std::vector<std::byte> &buffer : given)
      inputs.push_back(buffer.data());
    return session.run(plan.sizes.empty() ? plan.sizes : sizes, inputs,
                       outputs.pointers, results.empty() ? nullptr : this);
  }

  std::vector<float> output(size_t index) const {
    return toFloats(plan.tensors[plan.outputs[index].tensor],
                    outputs.pointers[index]);
  }

  /// Empty if the run did not show it.
  std::vector<float> result(rt::TensorId id) const {
    return results[id].empty() ? std::vector<float>()
                               : toFloats(plan.tensors[id], results[id].data());
  }

private:
  void afterCall(size_t, rt::TensorId id, const void *data) override {
    const auto *bytes = static_cast<const std::byte *>(data);
    results[id].assign(bytes, bytes + plan.tensors[id].byteSize());
  }

  const rt::Graph &plan;
  FramedSession session;
  std::unique_ptr<data::SampleReader> reader;
  Ports outputs;
  PortBuffers results;
};

/// What the samples of one entry point share.
struct Comparison {
  const SampleSet &set;
  /// Null unless the plan has state.
  const SampleSet *ownSet;
  const rt::Graph &floats;
  const rt::Graph &plan;
  std::shared_ptr<const rt::Program> program;
  OutputComparer comparer;
  std::vector<LayerMatch> matches;
  std::vector<bool> masks = findMasks(floats);
  SampleLabels labels;

  std::vector<solver::OutputError> outputs{floats.outputs.size()};
  std::vector<LayerSums> layers{matches.size()};
  std::mutex mutex;
  std::vector<std::unique_ptr<PlanRun>> idleRuns;

  Result<std::unique_ptr<PlanRun>> takeRun() {
    std::scoped_lock lock(mutex);
    if (idleRuns.empty()) {
      auto session = FramedSession::create(program);
      TUNE_TRY(session);
      return std::make_unique<PlanRun>(plan, std::move(*session),
                                       !matches.empty());
    }
    std::unique_ptr<PlanRun> run = std::move(idleRuns.back());
    idleRuns.pop_back();
    return run;
  }
};

class ComparingVisitor : public SampleVisitor {
public:
  explicit ComparingVisitor(Comparison &shared)
      : shared(shared), layers(shared.matches.size()) {}

  void beforeRun(const PortBuffers &inputs) override {
    status = runPlan(inputs);
    for (size_t i = 0; i < inputs.size(); ++i)
      afterCall(0, shared.floats.inputs[i].tensor, inputs[i].data());
  }

  void afterCall(size_t, rt::TensorId id, const void *data) override {
    for (size_t i = 0; status && i < layers.size(); ++i)
      if (shared.matches[i].floatTensor == id)
        compareLayer(shared.matches[i], data, layers[i]);
  }

  Status commit(const PortBuffers &outputs) override {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const rt::Port &port = shared.floats.outputs[i];
      std::vector<float> expected =
          toFloats(shared.floats.tensors[port.tensor], outputs[i].data());
      if (!shared.comparer.isComparable(i, expected, padding[port.tensor]))
        return makeError(shared.set.name(), ": sample ", sample, ", output '",
                         port.name, "': the float model gives NaN or infinity");
      if (status)
        shared.comparer.compare(i, expected, run->output(i),
                                padding[port.tensor], shared.outputs[i],
                                shared.labels.of(sample, i));
    }
    if (!status)
      return makeError(shared.set.name(), ": sample ", sample,
                       ", in the tuned model: ", status.error().message);
    for (size_t i = 0; i < layers.size(); ++i)
      shared.layers[i].merge(layers[i]);
    std::scoped_lock lock(shared.mutex);
    shared.idleRuns.push_back(std::move(run));
    return {};
  }

private:
  Status runPlan(const PortBuffers &inputs) {
    Result<std::unique_ptr<PlanRun>> taken = shared.takeRun();
    TUNE_TRY(taken);
    run = std::move(*taken);
    return shared.ownSet ? run->run(*shared.ownSet, sample)
                         : run->run(shared.set.sizesOf(sample), inputs);
  }

  void compareLayer(const LayerMatch &match, const void *data,
                    LayerSums &sums) const {
    const rt::Tensor &tensor = shared.floats.tensors[match.floatTensor];
    std::vector<float> expected = toFloats(tensor, data);
    std::vector<float> actual = run->result(match.layer->outputs[0]);
    if (actual.empty())
      return;
    const Padding &unused = padding[match.floatTensor];
    if (hasPadding(unused)) {
      expected = dropPadding(expected, tensor.shape, unused);
      actual = dropPadding(actual, tensor.shape, unused);
    }
    if (match.isRescaled && !tensor.shape.empty()) {
      sums.addRescaled(expected, actual,
                       tensor.shape.back() -
                           std::ranges::count(unused.back(), true));
      return;
    }
    if (shared.masks[match.floatTensor])
      ignoreMasked(expected, actual);
    sums.add(expected, actual);
  }

  Comparison &shared;
  std::unique_ptr<PlanRun> run;
  Status status;
  std::vector<LayerSums> layers;
};

Result<OutputComparer> makeComparer(const SampleSet &set,
                                    const JudgedGraph &floats,
                                    std::span<const int64_t> samples,
                                    int jobs) {
  Reference reference;
  const size_t count =
      floats.logits && floats.graph.outputs.size() == 1
          ? 0
          : std::min(samples.size(), countInspectedSamples(floats.graph));
  for (size_t i = 0; i < count; ++i)
    reference.samples.push_back(samples[i * samples.size() / count]);
  TUNE_TRY(recordReference(set, floats, reference, jobs));
  OutputComparer comparer(floats, reference.outputs);
  comparer.measuresDivergence = true;
  return comparer;
}

class Evaluator {
public:
  Evaluator(const SampleSet &set, const SampleSet *ownSet, bool byLayer,
            int jobs)
      : set(set), ownSet(ownSet), byLayer(byLayer), jobs(jobs) {}

  Status addEntry(const rt::Graph &tuned) {
    size_t entry = evaluation.outputs.size();
    evaluation.outputs.emplace_back(withoutStateOutputs(tuned).outputs.size());
    std::vector<int64_t> samples;
    for (int64_t sample = 0; sample < set.count(); ++sample)
      if (set.entryOf(sample) == entry)
        samples.push_back(sample);
    if (samples.empty())
      return {};

    JudgedGraph judged = exposeStandIns(set.graph(entry));
    JudgedGraph judgedPlan = exposeStandIns(tuned);
    if (!haveSameOutputs(judged, judgedPlan))
      return makeError("the tuned model's outputs follow other rankings or "
                       "thresholds than its source's");
    const rt::Graph &floats = judged.graph, &plan = judgedPlan.graph;
    auto program = prepareOnHost(byLayer ? splitCalls(plan) : plan);
    TUNE_TRY(program);
    Result<OutputComparer> comparer = makeComparer(set, judged, samples, jobs);
    TUNE_TRY(comparer);
    Comparison comparison{.set = set,
                          .ownSet = ownSet,
                          .floats = floats,
                          .plan = plan,
                          .program = *program,
                          .comparer = std::move(*comparer),
                          .matches = byLayer ? matchLayers(floats, plan)
                                             : std::vector<LayerMatch>()};
    TUNE_TRY(readLabels(comparison));
    TUNE_TRY(runSamples(set, floats, samples, jobs, "evaluating", [&] {
      return std::make_unique<ComparingVisitor>(comparison);
    }));
    evaluation.outputs.back() =
        comparison.comparer.conclude(std::move(comparison.outputs));
    poolLayers(comparison);
    const Result<int64_t> departures = countDepartures(set, tuned, samples);
    TUNE_TRY(departures);
    evaluation.departures += *departures;
    return {};
  }

  Evaluation finish() {
    for (auto &[layer, sums] : layers)
      if (sums.finish(layer))
        evaluation.layers.push_back(layer);
    return std::move(evaluation);
  }

private:
  Status readLabels(Comparison &comparison) {
    auto reader = set.createReader();
    TUNE_TRY(reader);
    if (!(*reader)->hasLabels())
      return {};
    if (auto labels = SampleLabels::read(set, comparison.comparer))
      comparison.labels = std::move(*labels);
    else
      evaluation.unusedLabels = labels.error();
    return {};
  }

  void poolLayers(const Comparison &comparison) {
    for (size_t i = 0; i < comparison.matches.size(); ++i) {
      const LayerMatch &match = comparison.matches[i];
      const rt::Layer &layer = *match.layer;
      auto [place, isNew] = places.emplace(sharedName(layer), layers.size());
      if (isNew)
        layers.emplace_back(LayerError{layer.name, std::string(layer.op.name()),
                                       layer.precision, match.isRescaled},
                            LayerSums());
      layers[place->second].second.merge(comparison.layers[i]);
    }
  }

  const SampleSet &set;
  const SampleSet *ownSet;
  bool byLayer;
  int jobs;
  Evaluation evaluation;
  std::vector<std::pair<LayerError, LayerSums>> layers;
  std::map<std::string, size_t> places;
};

} // namespace

Result<Evaluation> evaluate(Entries floats, std::span<const rt::Graph> plans,
                            const data::Samples &data, bool byLayer, int jobs) {
  Result<SampleSet> set = SampleSet::open(floats, data);
  TUNE_TRY(set);
  std::vector<Entry> tuned(floats.begin(), floats.end());
  for (size_t i = 0; i < plans.size(); ++i)
    tuned[i].graph = plans[i];
  std::optional<SampleSet> own;
  if (!plans.front().states.empty()) {
    Result<SampleSet> opened = SampleSet::open(tuned, data);
    TUNE_TRY(opened);
    own = std::move(*opened);
  }
  Evaluator evaluator(*set, own ? &*own : nullptr, byLayer, jobs);
  for (size_t i = 0; i < plans.size(); ++i)
    TUNE_TRY(evaluator.addEntry(own ? own->graph(i) : plans[i]));
  return evaluator.finish();
}

} // namespace tune::tuning
