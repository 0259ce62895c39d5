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

struct Worker {
  std::unique_ptr<data::SampleReader> reader;
  FramedSession session;
  Ports inputs;
  Ports outputs;

  Status run(const SampleSet &set, int64_t sample, SampleVisitor &visitor) {
    auto padding = set.read(*reader, sample, inputs);
    TUNE_TRY(padding);
    visitor.sample = sample;
    visitor.padding = std::move(*padding);
    visitor.beforeRun(inputs.buffers);
    if (Status status = session.run(set.sizesOf(sample), inputs.pointers,
                                    outputs.pointers, &visitor);
        !status)
      return makeError(set.name(), ": ", reader->describe(sample), ", ",
                       status.error().message);
    return {};
  }
};

Result<std::vector<Worker>> createWorkers(const rt::Graph &graph,
                                          const SampleSet &set, size_t count) {
  // Callers choose their own outputs.
  rt::Graph plain = graph;
  plain.states.clear();
  auto program = prepareOnHost(std::move(plain));
  TUNE_TRY(program);
  std::vector<Worker> workers;
  for (size_t i = 0; i < count; ++i) {
    auto reader = set.createReader();
    TUNE_TRY(reader);
    auto session = FramedSession::create(*program);
    TUNE_TRY(session);
    workers.push_back({std::move(*reader), std::move(*session),
                       Ports(graph, graph.inputs),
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
      return worker.run(set, samples[position], *visitor);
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
