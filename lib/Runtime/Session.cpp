//===- Session.cpp - Running a graph --------------------------------------===//

#include "tune/Runtime/Session.h"

#include "Executor.h"

namespace tune::rt {

struct Program::State {
  Plan plan;
};

Program::Program(std::unique_ptr<State> state) : state(std::move(state)) {}
Program::~Program() = default;

Result<std::shared_ptr<const Program>> Program::prepare(Graph graph,
                                                        const Target &target) {
  auto plan = Plan::build(std::move(graph), target);
  TUNE_TRY(plan);
  return std::shared_ptr<const Program>(
      new Program(std::make_unique<State>(State{std::move(*plan)})));
}

const Graph &Program::graph() const { return state->plan.graph; }
const Target &Program::target() const { return state->plan.target; }
size_t Program::weightBytes() const { return state->plan.weightBytes; }
size_t Program::arenaBytes() const { return state->plan.arenaBytes(); }

struct Session::State {
  std::shared_ptr<const Program> program;
  Block arena;
  std::unique_ptr<ThreadPool> pool;
  Executor executor;
};

Session::Session(std::unique_ptr<State> state) : state(std::move(state)) {}
Session::Session(Session &&) noexcept = default;
Session &Session::operator=(Session &&) noexcept = default;
Session::~Session() = default;

Result<Session> Session::create(std::shared_ptr<const Program> program) {
  const Plan &plan = program->state->plan;
  auto arena = allocateBlock(plan.arenaBytes());
  TUNE_TRY(arena);
  auto pool = ThreadPool::create(plan.target.threads);
  TUNE_TRY(pool);
  return Session(std::make_unique<State>(State{std::move(program), *arena,
                                               std::move(*pool),
                                               Executor(plan, arena->get())}));
}

const Program &Session::program() const { return *state->program; }

void Session::run(std::span<const void *const> inputs,
                  std::span<void *const> outputs, Observer *observer) {
  state->executor.run(*state->pool, inputs, outputs, observer);
}

} // namespace tune::rt
