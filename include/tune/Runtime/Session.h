//===- Session.h - Running a graph ------------------------------*- C++ -*-===//

#ifndef TUNE_RUNTIME_SESSION_H
#define TUNE_RUNTIME_SESSION_H

#include "tune/Runtime/Graph.h"
#include "tune/Runtime/Isa.h"

namespace tune::rt {

/// A graph with its routines resolved, its weights packed and its arena laid
/// out. It never changes, so sessions on several threads can share it.
class Program {
public:
  /// Verifies `graph` and prepares it. Constants that were packed are let go.
  static Result<std::shared_ptr<const Program>> prepare(Graph graph,
                                                        const Target &target);
  ~Program();

  /// The graph, with the calls that really run and without packed constants.
  const Graph &graph() const;
  const Target &target() const;
  /// Packed weights and the constants that were kept.
  size_t weightBytes() const;
  /// What each session allocates: activations and scratch space.
  size_t arenaBytes() const;

private:
  friend class Session;
  struct State;
  explicit Program(std::unique_ptr<State> state);
  std::unique_ptr<State> state;
};

/// Watches a run, call by call.
class Observer {
public:
  virtual ~Observer() = default;
  /// `data` holds `tensor`, the result of call number `call`, until this
  /// returns.
  virtual void afterCall(size_t call, TensorId tensor, const void *data) = 0;
};

/// The arena and threads to run a program, for one caller at a time.
class Session {
public:
  static Result<Session> create(std::shared_ptr<const Program> program);
  Session(Session &&) noexcept;
  Session &operator=(Session &&) noexcept;
  ~Session();

  const Program &program() const;

  /// Runs once, without allocating. There is one buffer for each of the
  /// graph's ports, of its tensor's size and aligned for its element type. An
  /// output overlaps no other buffer.
  void run(std::span<const void *const> inputs, std::span<void *const> outputs,
           Observer *observer = nullptr);

private:
  struct State;
  explicit Session(std::unique_ptr<State> state);
  std::unique_ptr<State> state;
};

} // namespace tune::rt

#endif // TUNE_RUNTIME_SESSION_H
