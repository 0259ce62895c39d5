//===- Session.cpp - Running a graph --------------------------------------===//

#include "tune/Runtime/Session.h"

#include "Executor.h"

namespace tune::rt {

Program::Program(Plan plan) : plan(std::make_unique<Plan>(std::move(plan))) {}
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
    programs.emplace_back(new Program(std::move(plan)));
  return programs;
}

Result<std::shared_ptr<const Program>>
Program::rebind(std::span<const Shape> inputShapes, int threads) const {
  auto other = plan->rebind(inputShapes, threads);
  TUNE_TRY(other);
  return std::shared_ptr<const Program>(new Program(std::move(*other)));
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

const Graph &Program::graph() const { return plan->graph; }
const Target &Program::target() const { return plan->target; }
size_t Program::weightBytes() const { return plan->weights->bytes; }
size_t Program::arenaBytes() const { return plan->arenaBytes(); }

Session::Session() = default;
Session::Session(Session &&) noexcept = default;
Session &Session::operator=(Session &&) noexcept = default;
Session::~Session() = default;

Result<Session> Session::create(std::shared_ptr<const Program> program,
                                NanInputs nanInputs,
                                std::shared_ptr<ThreadPool> pool) {
  const Plan &plan = *program->plan;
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
  Session session;
  session.executor =
      std::make_unique<Executor>(plan, *arena, std::move(pool), nanInputs);
  session.bound = std::move(program);
  return session;
}

NanInputs Session::exchangeNanInputs(NanInputs nanInputs) {
  return std::exchange(executor->nanInputs, nanInputs);
}

Status Session::run(std::span<const void *const> inputs,
                    std::span<void *const> outputs, Observer *observer) {
  return executor->run(inputs, outputs, observer);
}

} // namespace tune::rt
