//===- Session.h - Running a graph ------------------------------*- C++ -*-===//

#ifndef TUNE_RUNTIME_SESSION_H
#define TUNE_RUNTIME_SESSION_H

#include "tune/Runtime/Graph.h"
#include "tune/Runtime/Isa.h"

#include <mutex>

namespace tune::rt {

class Decoder;
class Executor;
class StageRunner;
class ThreadPool;
struct Plan;

/// Packed weights, bound to the sizes of one graph and to a thread count. It
/// never changes, so sessions on several threads can share it.
class Program : public std::enable_shared_from_this<Program> {
public:
  /// Verifies `graph` and prepares it. Constants that were packed are let go.
  static Result<std::shared_ptr<const Program>> prepare(Graph graph,
                                                        const Target &target);
  /// A program for each entry point. Layers that have the same constants and
  /// scales, and pack them in the same way, share one packed copy.
  static Result<std::vector<std::shared_ptr<const Program>>>
  prepareAll(Model model, const Target &target);
  /// The same packed weights, bound to other sizes. With 0, it keeps the thread
  /// count. Outside loops, these also stand in for the sizes that a run would
  /// read.
  Result<std::shared_ptr<const Program>> rebind(Symbols symbols,
                                                int threads = 0) const;
  /// The program for inputs of these shapes: this one, or one of the bindings
  /// that it keeps. A large batch runs in parts.
  Result<std::shared_ptr<const Program>>
  bind(std::span<const Shape> inputShapes) const;
  /// The same for a size of each symbol.
  Result<std::shared_ptr<const Program>> bindSizes(const Symbols &symbols,
                                                   bool inParts) const;

  ~Program();

  /// The graph, with the calls that really run and without packed constants.
  const Graph &graph() const;
  const Target &target() const;
  /// Packed weights and the constants that were kept, of all the programs that
  /// were prepared together.
  size_t weightBytes() const;
  /// What each session allocates: activations and scratch space.
  size_t arenaBytes() const;

private:
  friend class Decoder;
  friend class Session;
  friend const Plan &planOf(const Program &program) { return *program.plan; }
  explicit Program(Plan plan);
  std::unique_ptr<const Plan> plan;
  mutable std::mutex mutex;
  /// The one that was last asked for comes last.
  mutable std::vector<std::shared_ptr<const Program>> bindings;
};

/// Binds the entry point whose sizes are nearest, of those that can take these.
Result<std::shared_ptr<const Program>>
bindNearest(std::span<const std::shared_ptr<const Program>> entries,
            std::span<const Shape> inputShapes);

/// Watches a run, call by call.
class Observer {
public:
  virtual ~Observer() = default;
  virtual void startRun() {}
  /// Comes for each result of the last layer of call number `call`. `data`
  /// holds `tensor` until this returns.
  virtual void afterCall(size_t call, TensorId tensor, const void *data) = 0;
  /// If not, afterCall() comes once for each call or band of it, and the run is
  /// spared gathering a result that lies in a concat's, and holding a large
  /// image whole.
  virtual bool readsData() const { return true; }
};

/// Whether a run answers for a NaN that reaches an integer layer. Single layers
/// of a model ignore it, since theirs may stand in padding.
enum class NanInputs : uint8_t { Fail, Ignore };

/// Threads for sessions to share, of which a session's caller counts as one.
/// While they serve one caller, another computes its step alone.
Result<std::shared_ptr<ThreadPool>> createThreadPool(int threads);

/// How a caller bounds the loops of a run, which fails if either stops it.
struct LoopLimits {
  /// Of all loops together.
  int64_t maxIterations = INT64_MAX;
  /// Unless null, it is asked before each iteration.
  std::function<bool()> cancels;
};

/// The arena and threads to run a program, for one caller at a time. After
/// fork(), the child's first run starts its threads anew.
class Session {
public:
  /// `pool` has at least the program's threads. If null, the session has its
  /// own.
  static Result<Session> create(std::shared_ptr<const Program> program,
                                NanInputs nanInputs = NanInputs::Fail,
                                std::shared_ptr<ThreadPool> pool = nullptr);
  Session(Session &&) noexcept;
  Session &operator=(Session &&) noexcept;
  ~Session();

  const Program &program() const { return *bound; }
  /// Goes on with another program of at most as many threads. The arena grows
  /// if it must. On failure nothing changes.
  Status switchTo(std::shared_ptr<const Program> program);
  /// Gives the setting before.
  NanInputs exchangeNanInputs(NanInputs nanInputs);

  /// Runs once, and allocates only for an observer or after a NaN. There is one
  /// buffer for each of the graph's ports, of its tensor's size and aligned for
  /// its element type. An output overlaps no other buffer. An index out of
  /// range or an integer division by 0 is an error that names the layer. So is
  /// a NaN that integer layers cannot pass on to the outputs that depend on it;
  /// for one in an input, the error names that.
  Status run(std::span<const void *const> inputs,
             std::span<void *const> outputs, Observer *observer = nullptr);

  /// An output that is sized by the run needs no buffer. This has it until the
  /// next run, and for as long as the inputs last.
  const Tensor &result(size_t output) const;
  /// The symbols as the last run left them.
  const Symbols &foundSizes() const;

  LoopLimits loopLimits;
  /// Whether each run draws the random numbers of the first.
  bool repeatsNoise = false;

private:
  friend class Decoder;
  friend class StageRunner;

  Session();
  Status runParts(std::span<const void *const> inputs,
                  std::span<void *const> outputs, Observer *observer);

  std::shared_ptr<const Program> bound;
  std::shared_ptr<ThreadPool> pool;
  std::shared_ptr<std::byte> arena;
  size_t arenaBytes = 0;
  NanInputs nanInputs = NanInputs::Fail;
  /// One for the plan, or for each of its parts.
  std::vector<Executor> executors;
  /// In their place, for a graph with control flow.
  std::unique_ptr<StageRunner> stageRunner;
  uint64_t runs = 0;
  /// Where a part's items lie in the ports.
  std::vector<const void *> partInputs;
  std::vector<void *> partOutputs;
};

} // namespace tune::rt

#endif // TUNE_RUNTIME_SESSION_H
