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
  Model model;
  model.entries.push_back(std::move(graph));
  auto programs = prepareAll(std::move(model), target);
  TUNE_TRY(programs);
  return programs->front();
}

Result<std::vector<std::shared_ptr<const Program>>>
Program::prepareAll(Model model, const Target &target) {
  auto plans = Plan::buildAll(std::move(model.entries), target);
  TUNE_TRY(plans);
  std::vector<std::shared_ptr<const Program>> programs;
  for (Plan &plan : *plans)
    programs.emplace_back(
        new Program(std::make_unique<State>(State{std::move(plan)})));
  return programs;
}

Result<std::shared_ptr<const Program>>
Program::rebind(std::span<const Shape> inputShapes, int threads) const {
  auto plan = state->plan.rebind(inputShapes, threads);
  TUNE_TRY(plan);
  return std::shared_ptr<const Program>(
      new Program(std::make_unique<State>(State{std::move(*plan)})));
}

std::optional<size_t>
findEntry(std::span<const std::shared_ptr<const Program>> programs,
          std::span<const Shape> inputShapes) {
  for (size_t i = 0; i < programs.size(); ++i) {
    const Graph &graph = programs[i]->graph();
    if (std::equal(graph.inputs.begin(), graph.inputs.end(),
                   inputShapes.begin(), inputShapes.end(),
                   [&](const Port &port, const Shape &shape) {
                     return graph.tensors[port.tensor].shape == shape;
                   }))
      return i;
  }
  return std::nullopt;
}

const Graph &Program::graph() const { return state->plan.graph; }
const Target &Program::target() const { return state->plan.target; }
size_t Program::weightBytes() const { return state->plan.weights->bytes; }
size_t Program::arenaBytes() const { return state->plan.arenaBytes(); }

struct Session::State {
  std::shared_ptr<const Program> program;
  Block arena;
  std::shared_ptr<ThreadPool> pool;
  Executor executor;
};

Session::Session(std::unique_ptr<State> state) : state(std::move(state)) {}
Session::Session(Session &&) noexcept = default;
Session &Session::operator=(Session &&) noexcept = default;
Session::~Session() = default;

Result<Session> Session::create(std::shared_ptr<const Program> program,
                                NanInputs nanInputs,
                                std::shared_ptr<ThreadPool> pool) {
  const Plan &plan = program->state->plan;
  auto arena = allocateBlock(plan.arenaBytes());
  TUNE_TRY(arena);
  if (!pool) {
    auto own = createThreadPool(plan.target.threads);
    TUNE_TRY(own);
    pool = *own;
  } else if (pool->size() < plan.target.threads) {
    return makeError("the pool has ", pool->size(),
                     " threads, expected at least ", plan.target.threads);
  }
  return Session(
      std::make_unique<State>(State{std::move(program), *arena, std::move(pool),
                                    Executor(plan, arena->get(), nanInputs)}));
}

const Program &Session::program() const { return *state->program; }

NanInputs Session::exchangeNanInputs(NanInputs nanInputs) {
  return std::exchange(state->executor.nanInputs, nanInputs);
}

Status Session::run(std::span<const void *const> inputs,
                    std::span<void *const> outputs, Observer *observer) {
  TUNE_TRY(state->pool->start());
  return state->executor.run(*state->pool, inputs, outputs, observer);
}

} // namespace tune::rt
