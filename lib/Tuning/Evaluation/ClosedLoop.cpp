//===- ClosedLoop.cpp - Samples as the steps of a stream ------------------===//

#include "ClosedLoop.h"

#include "tune/Tuning/Analysis/Frames.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <algorithm>
#include <cmath>

namespace tune::tuning {
namespace {

bool areFinite(const rt::Graph &graph, const Ports &inputs) {
  for (size_t i = 0; i < graph.inputs.size(); ++i)
    if (const rt::Tensor &tensor = graph.tensors[graph.inputs[i].tensor];
        rt::isReal(tensor.type) &&
        std::ranges::any_of(toFloats(tensor, inputs.pointers[i]),
                            [](float value) { return !std::isfinite(value); }))
      return false;
  return true;
}

class LoopReader final : public WrappingReader {
public:
  LoopReader(std::unique_ptr<data::SampleReader> inner, SampleSet steps,
             std::vector<bool> starts)
      : WrappingReader(std::move(inner)), steps(std::move(steps)),
        starts(std::move(starts)) {}

  Status read(int64_t sample, std::span<void *const> buffers) override {
    TUNE_TRY(inner->read(sample, buffers));
    int64_t start = sample;
    while (!starts[start] && start != next)
      --start;
    if (starts[start])
      states.clear();
    for (next = start; next < sample; ++next)
      if (Status status = step(); !status) {
        const int64_t failed = std::exchange(next, 0);
        return makeError(steps.name(), ": ", describe(failed), ", ",
                         status.error().message);
      }
    feed(buffers, shapes(sample));
    return {};
  }

private:
  struct Runner {
    FramedSession session;
    Ports inputs, outputs;
  };
  struct Held {
    size_t input;
    rt::Tensor tensor;
    std::vector<std::byte> bytes;
  };

  void feed(std::span<void *const> inputs,
            std::span<const rt::Shape> sizes) const {
    for (const auto &[input, tensor, bytes] : states)
      copyCorner(bytes.data(), tensor.shape, inputs[input], sizes[input],
                 elementSize(tensor.type));
  }

  Result<Runner *> findRunner(size_t entry) {
    if (auto found = runners.find(entry); found != runners.end())
      return &found->second;
    const rt::Graph &graph = steps.graph(entry);
    auto program = prepareOnHost(graph);
    TUNE_TRY(program);
    auto session = FramedSession::create(*program);
    TUNE_TRY(session);
    return &runners
                .emplace(entry,
                         Runner{std::move(*session), Ports(graph, graph.inputs),
                                Ports(graph, graph.outputs)})
                .first->second;
  }

  Status step() {
    const rt::Graph &graph = steps.graph(steps.entryOf(next));
    Result<Runner *> runner = findRunner(steps.entryOf(next));
    TUNE_TRY(runner);
    auto &[session, inputs, outputs] = **runner;
    TUNE_TRY(steps.fill(*inner, next, inputs));
    // Such a sample is refused or left out, and would spoil all after it.
    if (!areFinite(graph, inputs))
      return {};
    feed(inputs.pointers, rt::inputShapesOf(graph));
    TUNE_TRY(
        session.run(steps.sizesOf(next), inputs.pointers, outputs.pointers));
    states.clear();
    for (const rt::State &state : graph.states) {
      const size_t output = *rt::findPort(graph.outputs, state.output);
      const rt::Tensor &tensor = graph.tensors[graph.outputs[output].tensor];
      states.push_back({*rt::findPort(graph.inputs, state.input),
                        {.type = tensor.type, .shape = tensor.shape},
                        outputs.buffers[output]});
    }
    return {};
  }

  SampleSet steps;
  std::vector<bool> starts;
  std::map<size_t, Runner> runners;
  /// What sample `next` takes; empty if it takes its own.
  std::vector<Held> states;
  int64_t next = 0;
};

} // namespace

Result<std::vector<bool>> findStreamStarts(const SampleSet &steps,
                                           const Supply &supply) {
  std::vector<bool> starts(steps.count(), true);
  ReaderResult reader = steps.createReader();
  TUNE_TRY(reader);
  for (int64_t sample = 0; supply.givesState() && sample < steps.count();
       ++sample) {
    const rt::Graph &graph = steps.graph(steps.entryOf(sample));
    Ports inputs(graph, graph.inputs);
    TUNE_TRY(steps.fill(**reader, sample, inputs));
    for (const rt::State &state : graph.states) {
      const size_t input = *rt::findPort(graph.inputs, state.input);
      const rt::Tensor &tensor = graph.tensors[graph.inputs[input].tensor];
      if (toFloats(tensor, inputs.pointers[input]) !=
          toFloats(tensor, supply.makeInitial(input, tensor.shape).data()))
        starts[sample] = false;
    }
  }
  if (std::ranges::count(starts, false) == 0)
    starts.assign(starts.size(), false);
  starts[0] = true;
  return starts;
}

ReaderResult createLoopReader(SampleSet steps, std::vector<bool> starts) {
  ReaderResult inner = steps.createReader();
  TUNE_TRY(inner);
  return {std::make_unique<LoopReader>(std::move(*inner), std::move(steps),
                                       std::move(starts))};
}

} // namespace tune::tuning
