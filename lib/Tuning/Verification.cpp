//===- Verification.cpp - A plan's measured error and time ----------------===//

#include "tune/Tuning/Verification.h"

#include "SampleRunner.h"
#include "Signature.h"
#include "tune/Runtime/Timing.h"

#include <algorithm>
#include <cmath>

namespace tune::tuning {
namespace {

constexpr int64_t maxReferenceValues = (int64_t{16} << 20) / sizeof(float);

using OutputHandler = std::function<Status(int64_t sample, size_t output,
                                           std::span<const float> values)>;

/// Passes each output of each sample to `handle`, in order, and gives the
/// checksum of the inputs.
Result<std::string> visitOutputs(const rt::Graph &graph,
                                 const data::SampleSource &source,
                                 std::span<const int64_t> samples, int jobs,
                                 const std::string &task,
                                 const OutputHandler &handle) {
  struct State {
    const rt::Graph &graph;
    std::span<const int64_t> remaining;
    const OutputHandler &handle;
    std::string checksum;
  } state{graph, samples, handle, ""};

  struct Visitor : SampleVisitor {
    explicit Visitor(State &state) : state(state) {}

    void beforeRun(const PortBuffers &inputs) override {
      for (const std::vector<std::byte> &input : inputs)
        hashes += hashBytes(
            {reinterpret_cast<const char *>(input.data()), input.size()});
    }

    Status commit(const PortBuffers &outputs) override {
      for (size_t i = 0; i < outputs.size(); ++i)
        TUNE_TRY(state.handle(
            state.remaining[0], i,
            toFloats(state.graph.tensors[state.graph.outputs[i].tensor],
                     outputs[i].data())));
      state.remaining = state.remaining.subspan(1);
      state.checksum = hashBytes(state.checksum + hashes);
      return {};
    }

    State &state;
    std::string hashes;
  };

  TUNE_TRY(runSamples(graph, source, samples, jobs, task,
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

} // namespace

Result<Reference> recordReference(const rt::Graph &graph,
                                  const std::string &data, int64_t maxSamples,
                                  int jobs) {
  auto source = data::openSamples(data);
  TUNE_TRY(source);
  Result<int64_t> available = countSamples(graph, **source);
  TUNE_TRY(available);
  Result<int64_t> values = countOutputValues(graph);
  TUNE_TRY(values);
  int64_t fitting = maxReferenceValues / std::max<int64_t>(*values, 1);
  int64_t count =
      std::min({*available, maxSamples, std::max<int64_t>(fitting, 1)});

  Reference reference;
  for (int64_t i = 0; i < count; ++i)
    reference.samples.push_back(i * *available / count);
  rt::Graph untuned = graph;
  untuned.calls.clear();
  Result<std::string> checksum = visitOutputs(
      untuned, **source, reference.samples, jobs, "running the float model",
      [&](int64_t sample, size_t output,
          std::span<const float> result) -> Status {
        if (!std::ranges::all_of(result,
                                 [](float x) { return std::isfinite(x); }))
          return makeError(data, ": sample ", sample, ", output '",
                           graph.outputs[output].name,
                           "': the float model gives NaN or infinity");
        reference.outputs.insert(reference.outputs.end(), result.begin(),
                                 result.end());
        return {};
      });
  TUNE_TRY(checksum);
  reference.checksum = *checksum;
  return reference;
}

Result<std::vector<solver::OutputError>>
measureError(const rt::Graph &graph, const std::string &data,
             const Reference &reference, int jobs) {
  auto source = data::openSamples(data);
  TUNE_TRY(source);
  Result<int64_t> available = countSamples(graph, **source);
  TUNE_TRY(available);
  Result<int64_t> values = countOutputValues(graph);
  TUNE_TRY(values);
  if (reference.outputs.size() != *values * reference.samples.size())
    return makeError("the recorded float outputs are not of this model; run "
                     "tune-calibrate again");
  Error otherData = makeError(
      data, " does not hold the samples that the float outputs were recorded "
            "on; give it to tune-calibrate as 'validation'");
  for (int64_t sample : reference.samples)
    if (sample >= *available)
      return otherData;

  std::vector<solver::OutputError> errors(graph.outputs.size());
  std::span<const float> expected = reference.outputs;
  Result<std::string> checksum = visitOutputs(
      graph, **source, reference.samples, jobs, "verifying",
      [&](int64_t, size_t output, std::span<const float> actual) -> Status {
        const rt::Shape &shape =
            graph.tensors[graph.outputs[output].tensor].shape;
        size_t classes = shape.size() > 1 ? actual.size() / shape[0] : 0;
        errors[output].add(expected.first(actual.size()), actual, classes);
        expected = expected.subspan(actual.size());
        return {};
      });
  TUNE_TRY(checksum);
  if (*checksum != reference.checksum)
    return otherData;
  return errors;
}

Result<double> measureMilliseconds(const rt::Graph &graph, int threads) {
  Result<rt::Isa> isa = rt::selectIsa();
  TUNE_TRY(isa);
  auto program = rt::Program::prepare(graph, {*isa, threads});
  TUNE_TRY(program);
  Result<rt::Session> session = rt::Session::create(*program);
  TUNE_TRY(session);
  auto times = rt::timeRuns(*session, {}, /*minRuns=*/9, /*seconds=*/0.1);
  TUNE_TRY(times);
  return rt::median(*times);
}

} // namespace tune::tuning
