//===- SampleRunner.cpp - Running a graph on samples in parallel ----------===//

#include "tune/Tuning/Evaluation/SampleRunner.h"

#include "tune/Tuning/Analysis/Frames.h"

#include "tune/Data/PortValues.h"
#include "tune/Support/Parallel.h"
#include "tune/Support/Progress.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace tune::tuning {
namespace {

/// Packs a graph's weights when the first sample has to run.
class LazyProgram {
public:
  explicit LazyProgram(const rt::Graph &graph) : graph(graph) {}

  Result<FramedSession> createSession() {
    const std::scoped_lock lock(mutex);
    if (!program) {
      // Callers choose their own outputs.
      rt::Graph plain = graph;
      plain.states.clear();
      program = prepareOnHost(std::move(plain));
    }
    TUNE_TRY(*program);
    return FramedSession::create(**program);
  }

  const rt::Graph &graph;

private:
  std::mutex mutex;
  std::optional<Result<std::shared_ptr<const rt::Program>>> program;
};

/// Adds the moments of a run's tensors to its visitor.
class Measurer : public rt::Observer {
public:
  Measurer(const rt::Graph &graph, SampleVisitor &visitor)
      : graph(graph), visitor(visitor) {}

  void afterCall(size_t call, rt::TensorId id, const void *data) override {
    visitor.afterCall(call, id, data);
    measure(id, data);
  }

  void measure(rt::TensorId id, const void *data) {
    const rt::Tensor &tensor = graph.tensors[id];
    // Tensors that were added to the set's graph have no known padding.
    if (tensor.type != rt::ElementType::F32 ||
        id >= std::ssize(visitor.padding))
      return;
    std::span values(static_cast<const float *>(data), tensor.size());
    std::vector<float> unpadded;
    if (hasPadding(visitor.padding[id]))
      values = unpadded =
          dropPadding(values, tensor.shape, visitor.padding[id]);
    if (!values.empty())
      visitor.moments.emplace_back(id, solver::measureMoments(values));
  }

private:
  const rt::Graph &graph;
  SampleVisitor &visitor;
};

struct Worker {
  std::unique_ptr<data::SampleReader> reader;
  Ports inputs;
  Ports outputs;
  std::optional<FramedSession> session;

  Status run(const SampleSet &set, int64_t sample, SampleVisitor &visitor,
             LazyProgram &program, const std::optional<FloatMemo::Page> &memo) {
    auto padding = set.read(*reader, sample, inputs);
    TUNE_TRY(padding);
    visitor.sample = sample;
    visitor.padding = std::move(*padding);
    visitor.beforeRun(inputs.buffers);
    const rt::Symbols &sizes = set.sizesOf(sample);
    const std::string key =
        memo ? memo->identify(sizes, inputs.buffers, visitor.padding) : "";
    using enum SampleVisitor::Needs;
    const SampleVisitor::Needs needs = visitor.needs();
    if (memo && needs != Calls &&
        memo->recall(key, outputs.buffers,
                     needs == Moments ? &visitor.moments : nullptr))
      return {};
    if (!session) {
      Result<FramedSession> created = program.createSession();
      TUNE_TRY(created);
      session.emplace(std::move(*created));
    }
    // What calibration runs, the survey of ranges will want.
    const bool measures = needs == Moments || (memo && needs == Calls);
    Measurer measurer(program.graph, visitor);
    for (size_t i = 0; measures && i < inputs.pointers.size(); ++i)
      measurer.measure(program.graph.inputs[i].tensor, inputs.pointers[i]);
    // With no observer, a large image runs in bands, as it will in use.
    if (Status status =
            session->run(sizes, inputs.pointers, outputs.pointers,
                         measures ? static_cast<rt::Observer *>(&measurer)
                         : needs == Calls ? &visitor
                                          : nullptr);
        !status)
      return makeError(set.name(), ": ", reader->describe(sample), ", ",
                       status.error().message);
    if (memo)
      memo->keep(key, outputs.buffers, measures ? &visitor.moments : nullptr);
    return {};
  }
};

Result<std::vector<Worker>> createWorkers(const rt::Graph &graph,
                                          const SampleSet &set, size_t count) {
  std::vector<Worker> workers;
  for (size_t i = 0; i < count; ++i) {
    auto reader = set.createReader();
    TUNE_TRY(reader);
    workers.push_back({std::move(*reader), Ports(graph, graph.inputs),
                       Ports(graph, graph.outputs)});
  }
  return workers;
}

} // namespace

std::vector<float> toFloats(const rt::Tensor &tensor, const void *data) {
  if (data::isEncoded(tensor)) {
    std::vector<float> values(tensor.size());
    data::decodeValues(tensor, data, tensor.size(), values.data());
    return values;
  }
  auto convert = [&]<typename T>(T) {
    const auto *first = static_cast<const T *>(data);
    return std::vector<float>(first, first + tensor.size());
  };
  switch (tensor.type) {
  case rt::ElementType::F32:
    return convert(float{});
  case rt::ElementType::F64:
    return convert(double{});
  case rt::ElementType::I8:
    return convert(int8_t{});
  case rt::ElementType::I16:
    return convert(int16_t{});
  case rt::ElementType::I32:
    return convert(int32_t{});
  case rt::ElementType::I64:
    return convert(int64_t{});
  case rt::ElementType::U8:
  default:
    break;
  }
  return convert(uint8_t{});
}

Status runSamples(const SampleSet &set, size_t entry,
                  std::span<const int64_t> samples, int jobs,
                  const std::string &task, const VisitorFactory &makeVisitor) {
  return runSamples(set, set.graph(entry), samples, jobs, task, makeVisitor);
}

Status runSamples(const SampleSet &set, const rt::Graph &graph,
                  std::span<const int64_t> samples, int jobs,
                  const std::string &task, const VisitorFactory &makeVisitor) {
  if (jobs < 0 || jobs > rt::maxThreads)
    return makeError("jobs is ", jobs, ", expected 0 to ", rt::maxThreads);
  if (samples.empty())
    return {};
  size_t wanted = jobs ? jobs : countUsableCores();
  Result<std::vector<Worker>> workers = createWorkers(
      graph, set, std::max<size_t>(std::min(wanted, samples.size()), 1));
  TUNE_TRY(workers);
  LazyProgram program(graph);
  const std::optional<FloatMemo::Page> memo = FloatMemo::open(graph);

  Progress progress(task, static_cast<int64_t>(samples.size()));
  std::mutex mutex;
  std::condition_variable committed;
  size_t done = 0;
  bool failed = false;
  // Each sample takes its turn whatever went wrong, since the next waits for
  // it.
  auto work = [&](size_t position, size_t thread) {
    Worker &worker = (*workers)[thread];
    std::unique_ptr<SampleVisitor> visitor;
    std::unique_lock lock(mutex);
    Status status = catchExceptions([&] {
      visitor = makeVisitor();
      lock.unlock();
      return worker.run(set, samples[position], *visitor, program, memo);
    });
    if (!lock.owns_lock())
      lock.lock();
    committed.wait(lock, [&] { return done == position; });
    if (!failed && status)
      status = catchExceptions([&] {
        Status outcome = visitor->commit(worker.outputs.buffers);
        return outcome ? progress.advance() : outcome;
      });
    failed = failed || !status;
    ++done;
    committed.notify_all();
    return status;
  };
  return forEachIndexOnThreads(samples.size(), workers->size(), work);
}

} // namespace tune::tuning
