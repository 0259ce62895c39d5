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

Result<Session> Session::create(std::shared_ptr<const Program> program,
                                NanInputs nanInputs) {
  const Plan &plan = program->state->plan;
  auto arena = allocateBlock(plan.arenaBytes());
  TUNE_TRY(arena);
  auto pool = ThreadPool::create(plan.target.threads);
  TUNE_TRY(pool);
  return Session(std::make_unique<State>(
      State{std::move(program), *arena, std::move(*pool),
            Executor(plan, arena->get(), nanInputs)}));
}

const Program &Session::program() const { return *state->program; }

Status Session::run(std::span<const void *const> inputs,
                    std::span<void *const> outputs, Observer *observer) {
  TUNE_TRY(state->pool->restartIfForked());
  return state->executor.run(*state->pool, inputs, outputs, observer);
}

} // namespace tune::rt
