//===- Timing.cpp - Measuring routines and programs -----------------------===//

#include "tune/Runtime/Timing.h"

#include "Executor.h"

#include "Routines/Kernels.h"
#include "tune/Support/Limits.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <random>
#include <thread>
#include <unistd.h>

namespace tune::rt {
namespace {

using Clock = std::chrono::steady_clock;

double secondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// A buffer for each port, with seeded values: denormals and NaNs left in fresh
/// memory would slow float kernels.
class PortBuffers {
public:
  PortBuffers(const Graph &graph, const std::vector<Port> &ports) {
    std::minstd_rand random;
    for (const Port &port : ports) {
      const Tensor &tensor = graph.tensors[port.tensor];
      auto &lines =
          storage.emplace_back(divideUp(tensor.byteSize(), cacheLine));
      pointers.push_back(lines.data());
      sizes.push_back(tensor.byteSize());
      if (tensor.type == ElementType::F32)
        std::generate_n(static_cast<float *>(pointers.back()), tensor.size(),
                        [&] { return (random() % 2001) * 0.001F - 1; });
      else if (tensor.type == ElementType::U8)
        std::generate_n(static_cast<uint8_t *>(pointers.back()), tensor.size(),
                        std::ref(random));
    }
  }

  /// Makes each element of the integer ports 1.
  void fillWithOnes(const Graph &graph, const std::vector<Port> &ports) {
    for (size_t i = 0; i < ports.size(); ++i) {
      ElementType type = graph.tensors[ports[i].tensor].type;
      if (type == ElementType::F32)
        continue;
      // The runtime is little-endian.
      auto *bytes = static_cast<uint8_t *>(pointers[i]);
      for (size_t offset = 0; offset < sizes[i]; ++offset)
        bytes[offset] = offset % elementSize(type) == 0;
    }
  }

  std::span<const void *const> inputs() const {
    return {const_cast<const void *const *>(pointers.data()), pointers.size()};
  }

  std::vector<void *> pointers;
  std::vector<size_t> sizes;

private:
  struct alignas(cacheLine) Line {
    std::byte bytes[cacheLine];
  };
  std::vector<std::vector<Line>> storage;
};

/// Brings one thread's share of some memory into its cache.
void touch(void *memory, size_t bytes, int part, int parts, bool write) {
  auto *data = static_cast<volatile char *>(memory);
  Range lines = Range{0, divideUp(bytes, cacheLine)}.part(part, parts);
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    char value = data[line * cacheLine];
    if (write)
      data[line * cacheLine] = value;
  }
}

/// Vector units that have idled, as during a long touch(), run at half speed
/// for about half a millisecond. Inside a model they never idle.
void wakeVectorUnits(Isa isa, double idleSeconds) {
  constexpr double harmlessSeconds = 2e-4, wakingSeconds = 7e-4;
  if (idleSeconds < harmlessSeconds)
    return;
  auto spin = dotKernelsFor(isa, Precision::F32).spin;
  for (Clock::time_point start = Clock::now();
       secondsSince(start) < std::min(idleSeconds, wakingSeconds);)
    spin(1000);
}

/// Reading more than this evicts nothing further.
size_t evictionLimit() {
  long bytes = 0;
#ifdef _SC_LEVEL3_CACHE_SIZE
  bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
  // A virtual machine may report the caches of the whole socket.
  constexpr long usual = 32L << 20;
  return (bytes > 0 ? std::min(bytes, usual) : usual) * 3 / 2;
}

/// A fixed piece of work, which shows how fast the CPU is just now.
double runYardstick(Isa isa) {
  Clock::time_point start = Clock::now();
  dotKernelsFor(isa, Precision::F32).spin(2000);
  return secondsSince(start) * 1e9;
}

struct Contender {
  size_t index;
  std::unique_ptr<Plan> plan;
  Block arena;
  /// In yardsticks.
  std::vector<double> times;
};

/// Runs plans for one piece in the state in which the model leaves the cache.
class Track {
public:
  Track(const Graph &piece, Isa isa, std::shared_ptr<ThreadPool> pool,
        Block rest, size_t restBytes)
      : inputs(piece, piece.inputs), outputs(piece, piece.outputs), isa(isa),
        pool(std::move(pool)), rest(std::move(rest)), restBytes(restBytes) {}

  /// Without `evicts`, the weights stay in cache, and the time is a lower
  /// bound.
  double runLap(const Contender &contender, bool evicts = true) {
    Executor executor(*contender.plan, contender.arena.get(), *pool);
    size_t arenaBytes = contender.plan->arenaBytes();
    // On every thread, which also keeps the workers awake, as the model would.
    std::atomic<int> arrived = 0;
    pool->run(
        {{pool->size()}, pool->size(), Split::Rows}, [&](const Tile &tile) {
          // So that none takes another's tile.
          for (++arrived; arrived < pool->size();)
            std::this_thread::yield();
          int part = tile.thread;
          Clock::time_point idle = Clock::now();
          touch(rest.get(), evicts ? restBytes : 0, part, pool->size(), false);
          wakeVectorUnits(isa, secondsSince(idle));
          touch(contender.arena.get(), arenaBytes, part, pool->size(), true);
          for (const PortBuffers *ports : {&outputs, &inputs})
            for (size_t i = 0; i < ports->sizes.size(); ++i)
              touch(ports->pointers[i], ports->sizes[i], part, pool->size(),
                    true);
        });
    // Inside a model, a view shares its operand's memory.
    std::vector<void *> results = outputs.pointers;
    if (auto offset = contender.plan->steps[0]->viewOffset;
        offset && !inputs.pointers.empty())
      results[0] = static_cast<char *>(inputs.pointers[0]) + *offset;
    Clock::time_point start = Clock::now();
    // Made-up inputs may divide by 0, which takes as long as any other run.
    (void)executor.run(inputs.inputs(), results, nullptr, NanInputs::Ignore);
    const double nanoseconds = secondsSince(start) * 1e9;
    // An interrupt in the yardstick would flatter the routine.
    return nanoseconds / std::min(runYardstick(isa), runYardstick(isa));
  }

private:
  PortBuffers inputs, outputs;
  Isa isa;
  std::shared_ptr<ThreadPool> pool;
  Block rest;
  size_t restBytes;
};

size_t bytesOutside(const Graph &piece, size_t modelBytes) {
  // Only constants are cold, and so few make no difference.
  constexpr size_t harmlessBytes = 2048;
  size_t own = 0, constants = 0;
  for (const Tensor &tensor : piece.tensors) {
    own += tensor.byteSize();
    constants += tensor.isConstant() ? tensor.byteSize() : 0;
  }
  if (constants <= harmlessBytes)
    return 0;
  return std::min(modelBytes - std::min(own, modelBytes), evictionLimit());
}

/// Other work on the machine only ever adds time, so the low end of a short
/// series says more than its middle.
double lowerQuartile(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 4];
}

Result<std::vector<double>> repeatRuns(Session &session,
                                       std::span<const void *const> inputs,
                                       std::span<void *const> outputs,
                                       int minRuns, double seconds,
                                       Observer *observer) {
  constexpr int warmUpRuns = 3;
  for (int i = 0; i < warmUpRuns; ++i)
    TUNE_TRY(session.run(inputs, outputs, observer));
  std::vector<double> times;
  Clock::time_point begin = Clock::now();
  while (std::ssize(times) < minRuns || secondsSince(begin) < seconds) {
    Clock::time_point start = Clock::now();
    TUNE_TRY(session.run(inputs, outputs, observer));
    times.push_back(secondsSince(start) * 1e3);
  }
  return times;
}

} // namespace

// Each routine runs a short heat. The best few then run in turn, so that a
// change in the machine's speed meets all of them alike.
Result<std::vector<double>> timeRoutines(const Graph &piece,
                                         std::span<const Routine> routines,
                                         const Target &target,
                                         size_t modelBytes) {
  constexpr int leastRounds = 3, mostRounds = 40;
  constexpr size_t finalistCount = 3;
  constexpr double finalSeconds = 0.02;
  // So many times the best so far is out of the race.
  constexpr double hopeless = 1.2;

  TUNE_TRY(verify(piece));
  size_t restBytes = bytesOutside(piece, modelBytes);
  auto pool = createThreadPool(target.threads);
  auto rest = allocateBlock(restBytes);
  TUNE_TRY(pool);
  TUNE_TRY(rest);
  // Until it is written, all of it is one shared page.
  std::memset(rest->get(), 1, restBytes);
  Track track(piece, target.isa, *pool, *rest, restBytes);

  std::vector<double> times;
  std::vector<Contender> finalists;
  for (const Routine &routine : routines) {
    Graph graph = piece;
    graph.calls = {{routine, static_cast<uint32_t>(piece.layers.size())}};
    graph.tunedFor.clear();
    auto plans = Plan::buildAll({std::move(graph)},
                                {target.isa, target.threads, Banding::never()});
    TUNE_TRY(plans);
    auto arena = allocateBlock(plans->front().arenaBytes());
    TUNE_TRY(arena);
    Contender &contender = finalists.emplace_back(
        Contender{times.size(),
                  std::make_unique<Plan>(std::move(plans->front())), *arena});
    const double limit =
        times.empty() ? INFINITY : hopeless * std::ranges::min(times);
    // The first lap may meet cold code.
    double time = track.runLap(contender, /*evicts=*/false);
    if (time > limit && time < 2 * limit)
      time = track.runLap(contender, /*evicts=*/false);
    if (time <= limit)
      contender.times = {time = track.runLap(contender)};
    times.push_back(time);
    std::sort(finalists.begin(), finalists.end(), [&](auto &a, auto &b) {
      return times[a.index] < times[b.index];
    });
    while (finalists.size() > finalistCount ||
           times[finalists.back().index] >
               hopeless * times[finalists.front().index])
      finalists.pop_back();
  }

  Clock::time_point start = Clock::now();
  for (int round = 0;
       round < leastRounds ||
       (round < mostRounds && secondsSince(start) < finalSeconds);
       ++round)
    for (Contender &contender : finalists)
      contender.times.push_back(track.runLap(contender));

  // Those that went out in the heats stay behind every finalist.
  double slowest = 0;
  for (const Contender &contender : finalists)
    slowest = std::max(slowest, lowerQuartile(contender.times));
  for (double &time : times)
    time = std::max(time, slowest * 1.001);
  for (const Contender &contender : finalists)
    times[contender.index] = lowerQuartile(contender.times);
  return times;
}

double timeYardstick(Isa isa) {
  double best = INFINITY;
  for (int burst = 0; burst < 1000; ++burst)
    best = std::min(best, runYardstick(isa));
  return best;
}

Result<std::vector<double>> timeRuns(Session &session,
                                     std::span<const void *const> inputs,
                                     int minRuns, double seconds,
                                     Observer *observer) {
  const Graph &graph = session.program().graph();
  PortBuffers seeded(graph,
                     inputs.empty() ? graph.inputs : std::vector<Port>());
  PortBuffers outputs(graph, graph.outputs);
  if (!inputs.empty())
    return repeatRuns(session, inputs, outputs.pointers, minRuns, seconds,
                      observer);
  // A NaN that comes of made-up values says nothing about real ones.
  NanInputs before = session.exchangeNanInputs(NanInputs::Ignore);
  const LoopLimits bounds = session.loopLimits;
  if (bounds.maxIterations == INT64_MAX)
    session.loopLimits.maxIterations = limits::maxTunedIterations;
  // Every axis has an index 0, but nothing can be divided by 0.
  if (!session.run(seeded.inputs(), outputs.pointers))
    seeded.fillWithOnes(graph, graph.inputs);
  auto times = repeatRuns(session, seeded.inputs(), outputs.pointers, minRuns,
                          seconds, observer);
  session.exchangeNanInputs(before);
  session.loopLimits = bounds;
  return times;
}

// The best of many short bursts: some of them meet no interruption.
double measurePeak(Isa isa, Precision precision) {
  constexpr int bursts = 2000, rounds = 20'000;
  const DotKernels &pairs = kernelsFor(isa).pairs;
  auto spin = dotKernelsFor(isa, precision).spin;
  if (pairs.spin && infoOf(precision).factors == ElementType::U8)
    spin = pairs.spin;
  double best = 0;
  for (int burst = 0; burst < bursts; ++burst) {
    Clock::time_point start = Clock::now();
    int64_t products = spin(rounds);
    best = std::max(best, products / secondsSince(start));
  }
  // Its weights take two products each.
  return precision == Precision::QInt16 ? best / 2 : best;
}

double median(std::vector<double> values) {
  if (values.empty())
    return 0;
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

} // namespace tune::rt
