//===- Verification.cpp - A plan's measured error and time ----------------===//

#include "tune/Tuning/Evaluation/Verification.h"

#include "SampleLabels.h"
#include "tune/Runtime/ShortFloat.h"
#include "tune/Tuning/Analysis/Signature.h"
#include "tune/Tuning/Evaluation/Clipping.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <algorithm>

namespace tune::tuning {
namespace {

/// References take the usual room, or up to the most to reach some samples.
constexpr int64_t usualValues = (int64_t{16} << 20) / sizeof(float);
constexpr int64_t mostValues = 8 * usualValues;
constexpr int64_t wantedSamples = 32;

/// One output of one sample.
struct Output {
  int64_t sample;
  size_t index;
  const Padding &padding;
  std::vector<float> values;
};

using OutputHandler = std::function<Status(const Output &)>;

/// The hashes of each sample's inputs, by its number.
using InputHashes = std::map<int64_t, std::string>;

std::string findChecksum(const InputHashes &inputs) {
  std::string checksum;
  for (const auto &[sample, hashes] : inputs)
    checksum = hashBytes(concat(checksum, hashes));
  return checksum;
}

/// Passes each output of each sample to `handle`, in order, and adds the
/// samples to `inputs`.
Status visitOutputs(const SampleSet &set, const JudgedGraph &judged,
                    std::span<const Clamp> clamps,
                    std::span<const int64_t> samples, int jobs,
                    const std::string &task, InputHashes &inputs,
                    const OutputHandler &handle) {
  struct State {
    const SampleSet &set;
    const rt::Graph &graph;
    const OutputHandler &handle;
    InputHashes &inputs;
  } state{set, judged.graph, handle, inputs};

  struct Visitor : SampleVisitor {
    explicit Visitor(State &state) : state(state) {}

    void beforeRun(const PortBuffers &inputs) override {
      // A plan has states of its own.
      for (size_t i = 0; i < inputs.size(); ++i)
        if (!state.set.isFedBack(i))
          hashes += hashBytes({reinterpret_cast<const char *>(inputs[i].data()),
                               inputs[i].size()});
    }

    Needs needs() const override { return Needs::Outputs; }

    Status commit(const PortBuffers &outputs) override {
      for (size_t i = 0; i < outputs.size(); ++i) {
        // The tensors of clamps have no padding of their own.
        rt::TensorId id = state.graph.outputs[i].tensor;
        const rt::Tensor &tensor = state.graph.tensors[id];
        TUNE_TRY(state.handle(
            {sample, i, padding[id], toFloats(tensor, outputs[i].data())}));
      }
      state.inputs[sample] = hashes;
      return {};
    }

    State &state;
    std::string hashes;
  };

  return runSamples(
      set, clamps.empty() ? judged.graph : applyClamps(judged, clamps), samples,
      jobs, task, [&] { return std::make_unique<Visitor>(state); });
}

/// With the stand-ins that `reference` has: stored IR may hold one with none.
JudgedGraph matchReference(const rt::Graph &graph, const Reference &reference) {
  JudgedGraph judged = exposeStandIns(graph);
  const size_t count = judged.standIns.size();
  JudgedGraph plain{withoutStateOutputs(graph), StandIns(count), judged.logits};
  return reference.outputs.size() ==
                 countKeptValues(plain) * reference.samples.size()
             ? plain
             : judged;
}

Result<std::vector<solver::OutputError>>
compare(const SampleSet &set, size_t entry, const JudgedGraph &judged,
        const Reference &reference, int jobs,
        std::span<const Clipping> clippings) {
  const rt::Graph &graph = judged.graph;
  if (reference.outputs.size() !=
      countKeptValues(judged) * reference.samples.size())
    return makeError("the recorded float outputs are not of this model; run "
                     "tune-calibrate again");
  Error otherData = makeError(
      set.name(), " does not hold the samples that the float outputs were "
                  "recorded on; give it to tune-calibrate as 'validation'");
  for (int64_t sample : reference.samples)
    if (sample >= set.count() || set.entryOf(sample) != entry)
      return otherData;

  std::vector<solver::OutputError> errors(graph.outputs.size());
  OutputComparer comparer(judged, reference.outputs);
  comparer.measuresDivergence = true;
  Result<SampleLabels> read = SampleLabels::read(set, comparer);
  SampleLabels labels = read ? std::move(*read) : SampleLabels();
  std::span<const float> rest;
  const size_t perSample = countKeptValues(judged);
  auto add = [&](const Output &output) -> Status {
    if (output.index == 0)
      rest = std::span(reference.outputs)
                 .subspan(perSample * (std::ranges::lower_bound(
                                           reference.samples, output.sample) -
                                       reference.samples.begin()));
    const size_t size = comparer.countKept(output.index);
    comparer.compareKept(output.index, rest.first(size), output.values,
                         output.padding, errors[output.index],
                         labels.of(output.sample, output.index));
    rest = rest.subspan(size);
    return {};
  };
  InputHashes inputs;
  for (const Clipping &clipping : clippings) {
    std::vector<int64_t> own;
    std::ranges::set_intersection(reference.samples, clipping.samples,
                                  std::back_inserter(own));
    TUNE_TRY(visitOutputs(set, judged, clipping.clamps[entry], own, jobs,
                          "verifying", inputs, add));
  }
  std::vector<int64_t> others = reference.samples;
  std::erase_if(others,
                [&](int64_t sample) { return inputs.contains(sample); });
  TUNE_TRY(
      visitOutputs(set, judged, {}, others, jobs, "verifying", inputs, add));
  if (findChecksum(inputs) != reference.checksum)
    return otherData;
  return comparer.conclude(std::move(errors));
}

} // namespace

Status recordReference(const SampleSet &set, const JudgedGraph &judged,
                       Reference &reference, int jobs) {
  const rt::Graph &graph = judged.graph;
  OutputComparer comparer(judged, {});
  InputHashes inputs;
  TUNE_TRY(visitOutputs(
      set, judged, {}, reference.samples, jobs, "running the float model",
      inputs, [&](const Output &output) -> Status {
        const rt::Port &port = graph.outputs[output.index];
        if (!comparer.isComparable(output.index, output.values, output.padding))
          return makeError(set.name(), ": sample ", output.sample, ", output '",
                           port.name,
                           "': the float model gives NaN or infinity");
        comparer.keep(output.index, output.values, output.padding,
                      reference.outputs);
        return {};
      }));
  reference.checksum = findChecksum(inputs);
  return {};
}

Result<std::vector<Reference>> recordReferences(Entries entries,
                                                const data::Samples &data,
                                                int64_t maxSamples, int jobs) {
  return recordReferences(
      entries, data,
      [&](const SampleSet &set, int64_t most) {
        return set.pick(std::min(most, maxSamples));
      },
      jobs);
}

Result<std::vector<Reference>> recordReferences(Entries entries,
                                                const data::Samples &data,
                                                const SamplePicker &pick,
                                                int jobs) {
  std::vector<Entry> untuned(entries.begin(), entries.end());
  for (Entry &entry : untuned)
    entry.graph.calls.clear();
  Result<SampleSet> set = SampleSet::open(untuned, data);
  TUNE_TRY(set);
  std::vector<JudgedGraph> judged;
  judged.reserve(untuned.size());
  for (size_t entry = 0; entry < untuned.size(); ++entry)
    judged.push_back(exposeStandIns(set->graph(entry)));
  int64_t largest = 1;
  for (int64_t sample = 0; sample < set->count(); ++sample)
    largest = std::max<int64_t>(largest,
                                countKeptValues(judged[set->entryOf(sample)]));
  const int64_t most =
      std::max(usualValues / largest,
               std::clamp<int64_t>(mostValues / largest, 1, wantedSamples));

  std::vector<Reference> references(entries.size());
  for (int64_t sample : pick(*set, most))
    references[set->entryOf(sample)].samples.push_back(sample);
  for (size_t entry = 0; entry < entries.size(); ++entry)
    TUNE_TRY(recordReference(*set, judged[entry], references[entry], jobs));
  return references;
}

Result<std::vector<std::vector<solver::OutputError>>>
measureErrors(Entries entries, const data::Samples &data,
              std::span<const Reference> references, int jobs) {
  return measureErrors(entries, data, references, jobs, {});
}

Result<std::vector<std::vector<solver::OutputError>>>
measureErrors(Entries entries, const data::Samples &data,
              std::span<const Reference> references, int jobs,
              std::span<const Clipping> clippings) {
  // A stream's states come from the set's graphs.
  std::vector<Entry> fed;
  if (!clippings.empty() && isStream(entries.front().graph))
    fed.assign(entries.begin(), entries.end());
  for (size_t entry = 0; entry < fed.size(); ++entry) {
    rt::Graph &graph = fed[entry].graph;
    graph = applyClamps({graph, StandIns(graph.outputs.size())},
                        clippings.front().clamps[entry]);
  }
  Result<SampleSet> set = SampleSet::open(fed.empty() ? entries : fed, data);
  TUNE_TRY(set);
  std::vector<std::vector<solver::OutputError>> all;
  for (size_t entry = 0; entry < entries.size(); ++entry) {
    const JudgedGraph judged =
        matchReference(fed.empty() ? set->graph(entry) : entries[entry].graph,
                       references[entry]);
    auto errors =
        compare(*set, entry, judged, references[entry], jobs, clippings);
    TUNE_TRY(errors);
    all.push_back(std::move(*errors));
  }
  return all;
}

void forgetFloatVariation(const rt::Graph &plan,
                          std::span<solver::OutputError> errors) {
  const std::vector<bool> isRounded =
      findResultsAfter(plan, [](const rt::Layer &layer) {
        return layer.precision != rt::Precision::F32 ||
               (layer.op.is(OpKind::Cast) &&
                rt::isShortFloat(layer.op.as<op::Cast>().to));
      });
  const std::vector<rt::Port> outputs = withoutStateOutputs(plan).outputs;
  for (size_t i = 0; i < errors.size(); ++i)
    if (!isRounded[outputs[i].tensor])
      errors[i].forgetVariation();
}

Status checkLabels(Entries entries, const data::Samples &data,
                   std::span<const Reference> references) {
  Result<SampleSet> set = SampleSet::open(entries, data);
  TUNE_TRY(set);
  for (size_t entry = 0; entry < entries.size(); ++entry)
    if (!references[entry].samples.empty())
      TUNE_TRY(SampleLabels::read(
          *set,
          OutputComparer(matchReference(set->graph(entry), references[entry]),
                         references[entry].outputs)));
  return {};
}

} // namespace tune::tuning
