//===- Verification.cpp - A plan's measured error and time ----------------===//

#include "tune/Tuning/Verification.h"

#include "SampleRunner.h"
#include "Signature.h"
#include "tune/Runtime/Timing.h"
#include "tune/Tuning/Masks.h"

#include <algorithm>
#include <cmath>

namespace tune::tuning {
namespace {

constexpr int64_t maxReferenceValues = (int64_t{16} << 20) / sizeof(float);

/// One output of one sample.
struct Output {
  int64_t sample;
  size_t index;
  const rt::Tensor &tensor;
  const Padding &padding;
  std::vector<float> values;

  std::vector<float> unpad(std::span<const float> all) const {
    return dropPadding(all, tensor.shape, padding);
  }
};

using OutputHandler = std::function<Status(const Output &)>;

/// Passes each output of each sample to `handle`, in order, and gives the
/// checksum of the inputs.
Result<std::string> visitOutputs(const SampleSet &set, size_t entry,
                                 std::span<const int64_t> samples, int jobs,
                                 const std::string &task,
                                 const OutputHandler &handle) {
  struct State {
    const rt::Graph &graph;
    const OutputHandler &handle;
    std::string checksum;
  } state{set.graph(entry), handle, ""};

  struct Visitor : SampleVisitor {
    explicit Visitor(State &state) : state(state) {}

    void beforeRun(const PortBuffers &inputs) override {
      for (const std::vector<std::byte> &input : inputs)
        hashes += hashBytes(
            {reinterpret_cast<const char *>(input.data()), input.size()});
    }

    Status commit(const PortBuffers &outputs) override {
      for (size_t i = 0; i < outputs.size(); ++i) {
        rt::TensorId id = state.graph.outputs[i].tensor;
        const rt::Tensor &tensor = state.graph.tensors[id];
        TUNE_TRY(state.handle({sample, i, tensor, padding[id],
                               toFloats(tensor, outputs[i].data())}));
      }
      state.checksum = hashBytes(state.checksum + hashes);
      return {};
    }

    State &state;
    std::string hashes;
  };

  TUNE_TRY(runSamples(set, entry, samples, jobs, task,
                      [&] { return std::make_unique<Visitor>(state); }));
  return state.checksum;
}

/// The number of output values of one sample.
Result<int64_t> countOutputValues(const rt::Graph &graph) {
  int64_t count = 0;
  for (const rt::Port &port : graph.outputs) {
    const rt::Tensor &tensor = graph.tensors[port.tensor];
    if (!tensor.quantization.empty())
      return makeError("output '", port.name, "' is quantized, expected f32");
    count += tensor.size();
  }
  return count;
}

Status record(const SampleSet &set, size_t entry, Reference &reference,
              int jobs) {
  const rt::Graph &graph = set.graph(entry);
  std::vector<bool> masks = findMasks(graph);
  Result<std::string> checksum = visitOutputs(
      set, entry, reference.samples, jobs, "running the float model",
      [&](const Output &output) -> Status {
        const rt::Port &port = graph.outputs[output.index];
        if (std::ranges::any_of(output.unpad(output.values), [&](float value) {
              return std::isnan(value) ||
                     (std::isinf(value) && !masks[port.tensor]);
            }))
          return makeError(set.path(), ": sample ", output.sample, ", output '",
                           port.name,
                           "': the float model gives NaN or infinity");
        reference.outputs.insert(reference.outputs.end(), output.values.begin(),
                                 output.values.end());
        return {};
      });
  TUNE_TRY(checksum);
  reference.checksum = *checksum;
  return {};
}

/// The size of masked elements would hide all error; equal infinities count for
/// nothing.
void ignoreMasked(std::span<float> expected, std::span<float> actual) {
  for (size_t i = 0; i < expected.size(); ++i)
    if (expected[i] <= maskedScore && actual[i] <= maskedScore)
      expected[i] = actual[i] = -INFINITY;
}

Result<std::vector<solver::OutputError>> compare(const SampleSet &set,
                                                 size_t entry,
                                                 const Reference &reference,
                                                 int jobs) {
  const rt::Graph &graph = set.graph(entry);
  Result<int64_t> values = countOutputValues(graph);
  TUNE_TRY(values);
  if (reference.outputs.size() != *values * reference.samples.size())
    return makeError("the recorded float outputs are not of this model; run "
                     "tune-calibrate again");
  Error otherData = makeError(
      set.path(), " does not hold the samples that the float outputs were "
                  "recorded on; give it to tune-calibrate as 'validation'");
  for (int64_t sample : reference.samples)
    if (sample >= set.count() || set.entryOf(sample) != entry)
      return otherData;

  std::vector<bool> masks = findMasks(graph);
  std::vector<solver::OutputError> errors(graph.outputs.size());
  std::span<const float> rest = reference.outputs;
  Result<std::string> checksum = visitOutputs(
      set, entry, reference.samples, jobs, "verifying",
      [&](const Output &output) -> Status {
        std::vector<float> actual = output.unpad(output.values);
        std::vector<float> expected =
            output.unpad(rest.first(output.values.size()));
        rest = rest.subspan(output.values.size());
        if (masks[graph.outputs[output.index].tensor])
          ignoreMasked(expected, actual);
        const rt::Shape &shape = output.tensor.shape;
        size_t classes =
            shape.size() > 1
                ? actual.size() /
                      (shape[0] - std::ranges::count(output.padding[0], true))
                : 0;
        errors[output.index].add(expected, actual, classes);
        return {};
      });
  TUNE_TRY(checksum);
  if (*checksum != reference.checksum)
    return otherData;
  return errors;
}

} // namespace

Result<std::vector<Reference>> recordReferences(Entries entries,
                                                const std::string &data,
                                                int64_t maxSamples, int jobs) {
  std::vector<Entry> untuned(entries.begin(), entries.end());
  for (Entry &entry : untuned)
    entry.graph.calls.clear();
  Result<SampleSet> set = SampleSet::open(untuned, data);
  TUNE_TRY(set);
  int64_t largest = 1;
  for (int64_t sample = 0; sample < set->count(); ++sample) {
    auto values = countOutputValues(set->graph(set->entryOf(sample)));
    TUNE_TRY(values);
    largest = std::max(largest, *values);
  }
  int64_t count =
      std::min({set->count(), maxSamples,
                std::max<int64_t>(maxReferenceValues / largest, 1)});

  std::vector<Reference> references(entries.size());
  for (int64_t i = 0; i < count; ++i) {
    int64_t sample = i * set->count() / count;
    references[set->entryOf(sample)].samples.push_back(sample);
  }
  for (size_t entry = 0; entry < entries.size(); ++entry)
    TUNE_TRY(record(*set, entry, references[entry], jobs));
  return references;
}

Result<std::vector<std::vector<solver::OutputError>>>
measureErrors(Entries entries, const std::string &data,
              std::span<const Reference> references, int jobs) {
  Result<SampleSet> set = SampleSet::open(entries, data);
  TUNE_TRY(set);
  std::vector<std::vector<solver::OutputError>> all;
  for (size_t entry = 0; entry < entries.size(); ++entry) {
    auto errors = compare(*set, entry, references[entry], jobs);
    TUNE_TRY(errors);
    all.push_back(std::move(*errors));
  }
  return all;
}

Result<std::optional<double>> measureMilliseconds(const rt::Graph &graph,
                                                  int threads) {
  Result<rt::Isa> isa = rt::selectIsa();
  TUNE_TRY(isa);
  auto program = rt::Program::prepare(graph, {*isa, threads});
  TUNE_TRY(program);
  Result<rt::Session> session = rt::Session::create(*program);
  TUNE_TRY(session);
  auto times = rt::timeRuns(*session, {}, /*minRuns=*/9, /*seconds=*/0.1);
  return times ? std::optional(rt::median(*times)) : std::nullopt;
}

} // namespace tune::tuning
