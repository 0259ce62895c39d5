//===- Session.cpp - Running a graph --------------------------------------===//

#include "tune/Runtime/Session.h"

#include "Executor.h"
#include "StageRunner.h"
#include "tune/Runtime/OpenSizes.h"
#include "tune/Runtime/Routines.h"

#include <cmath>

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
  TUNE_TRY(verify(target));
  std::vector<Graph> graphs;
  std::vector<std::shared_ptr<Stages>> stages(model.entries.size());
  for (size_t i = 0; i < stages.size(); ++i) {
    Graph &graph = model.entries[i];
    if (!hasControlFlow(graph)) {
      graphs.push_back(std::move(graph));
      continue;
    }
    TUNE_TRY(verify(graph));
    graph.calls = resolveCalls(graph, target);
    graph.tunedFor = toString(target.isa);
    stages[i] = std::make_shared<Stages>();
    for (Graph &stage : stages[i]->cut(graph))
      graphs.push_back(std::move(stage));
  }
  auto plans = Plan::buildAll(std::move(graphs), target);
  TUNE_TRY(plans);
  const auto weights = plans->empty() ? std::make_shared<const Weights>()
                                      : plans->front().weights;
  auto wrap = [](Plan plan) {
    return std::shared_ptr<const Program>(new Program(std::move(plan)));
  };
  auto next = plans->begin();
  std::vector<std::shared_ptr<const Program>> programs;
  for (size_t i = 0; i < stages.size(); ++i) {
    if (!stages[i]) {
      programs.push_back(wrap(std::move(*next++)));
      continue;
    }
    for (Action &action : stages[i]->actions)
      if (!action.ids.empty())
        action.program = wrap(std::move(*next++));
    Plan whole = {{}, std::move(model.entries[i]), target, {}, weights};
    whole.stages = stages[i];
    programs.push_back(wrap(std::move(whole)));
  }
  return programs;
}

Result<std::shared_ptr<const Program>> Program::rebind(Symbols symbols,
                                                       int threads) const {
  auto other =
      plan->rebind(std::move(symbols), threads ? threads : target().threads);
  TUNE_TRY(other);
  other->hasGivenSizes = true;
  return std::shared_ptr<const Program>(new Program(std::move(*other)));
}

Result<std::shared_ptr<const Program>>
Program::bind(std::span<const Shape> inputShapes) const {
  auto symbols = solveSymbols(graph(), inputShapes);
  TUNE_TRY(symbols);
  // Those that are read keep their tuned sizes until a run.
  symbols->insert(graph().sizes.begin(), graph().sizes.end());
  return bindSizes(*symbols, /*inParts=*/true);
}

Result<std::shared_ptr<const Program>>
Program::bindSizes(const Symbols &symbols, bool inParts) const {
  // A binding takes about a kilobyte for each layer.
  const size_t most =
      std::clamp<size_t>(16'000 / (graph().layers.size() + 1), 8, 256);
  if (symbols == graph().sizes)
    return shared_from_this();
  std::unique_lock lock(mutex);
  for (auto kept = bindings.end(); kept != bindings.begin();)
    if ((*--kept)->graph().sizes == symbols) {
      std::rotate(kept, kept + 1, bindings.end());
      return bindings.back();
    }
  lock.unlock();
  auto other = inParts ? plan->rebindInParts(symbols)
                       : plan->rebind(symbols, target().threads);
  TUNE_TRY(other);
  std::shared_ptr<const Program> made(new Program(std::move(*other)));
  lock.lock();
  if (bindings.size() >= most)
    bindings.erase(bindings.begin());
  return bindings.emplace_back(made);
}

Result<std::shared_ptr<const Program>>
bindNearest(std::span<const std::shared_ptr<const Program>> entries,
            std::span<const Shape> inputShapes) {
  std::multimap<double, const Program *> byDistance;
  for (const std::shared_ptr<const Program> &entry : entries) {
    const std::vector<Shape> own = inputShapesOf(entry->graph());
    double distance = 0;
    for (size_t i = 0; i < std::min(own.size(), inputShapes.size()); ++i)
      for (size_t axis = 0;
           axis < std::min(own[i].size(), inputShapes[i].size()); ++axis)
        distance += std::abs(std::log(
            std::max<double>(inputShapes[i][axis], 0.5) / own[i][axis]));
    byDistance.emplace(distance, entry.get());
  }
  std::optional<Error> nearest;
  for (auto [distance, entry] : byDistance) {
    auto bound = entry->bind(inputShapes);
    if (bound)
      return bound;
    nearest = nearest.value_or(bound.error());
  }
  return *nearest;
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
  if (!pool) {
    auto own = createThreadPool(program->target().threads);
    TUNE_TRY(own);
    pool = *own;
  }
  Session session;
  session.pool = std::move(pool);
  session.nanInputs = nanInputs;
  TUNE_TRY(session.switchTo(std::move(program)));
  return session;
}

Status Session::switchTo(std::shared_ptr<const Program> program) {
  if (program == bound)
    return {};
  const Plan &plan = *program->plan;
  if (pool->size() < plan.target.threads)
    return makeError("the pool has ", pool->size(),
                     " threads, expected at least ", plan.target.threads);
  if (plan.stages) {
    if (!stageRunner || stageRunner->stages != plan.stages)
      stageRunner = std::make_unique<StageRunner>(plan, pool);
    executors.clear();
    bound = std::move(program);
    return {};
  }
  Block block = arena;
  size_t bytes = arenaBytes;
  constexpr size_t mostIdleBytes = size_t{64} << 20;
  if (!block || bytes < plan.arenaBytes() ||
      bytes > std::max(mostIdleBytes, 16 * plan.arenaBytes())) {
    // Pages that are never touched cost nothing, but those of each new block
    // have to be faulted in.
    bytes = plan.arenaBytes() * (block ? 2 : 1);
    auto larger = allocateBlock(bytes);
    TUNE_TRY(larger);
    block = *larger;
  }
  std::vector<Executor> made;
  for (const Plan &part : plan.parts.empty() ? std::span(&plan, 1) : plan.parts)
    made.emplace_back(part, block.get(), *pool);
  partInputs.resize(plan.graph.inputs.size());
  partOutputs.resize(plan.graph.outputs.size());
  executors = std::move(made);
  arena = std::move(block);
  arenaBytes = bytes;
  bound = std::move(program);
  return {};
}

NanInputs Session::exchangeNanInputs(NanInputs other) {
  return std::exchange(nanInputs, other);
}

Status Session::runParts(std::span<const void *const> inputs,
                         std::span<void *const> outputs, Observer *observer) {
  const Graph &graph = bound->graph();
  const Tensor &first = graph.tensors[graph.outputs.front().tensor];
  const int64_t items = first.shape.front();
  auto offsetOf = [&](const Port &port, int64_t item) {
    const Tensor &tensor = graph.tensors[port.tensor];
    return formulaAt(tensor.formulas, 0) == first.formulas.front()
               ? tensor.byteSize() / items * item
               : 0;
  };
  int64_t done = 0;
  for (Executor &executor : executors) {
    // The parts share the arena.
    executor.isWarm &= executors.size() == 1;
    for (const int64_t each =
             executor.plan.graph.sizes.at(first.formulas.front());
         done + each <= items; done += each) {
      for (size_t i = 0; i < inputs.size(); ++i)
        partInputs[i] = static_cast<const char *>(inputs[i]) +
                        offsetOf(graph.inputs[i], done);
      for (size_t i = 0; i < outputs.size(); ++i)
        partOutputs[i] =
            static_cast<char *>(outputs[i]) + offsetOf(graph.outputs[i], done);
      if (Status status =
              executor.run(partInputs, partOutputs, observer, nanInputs);
          !status)
        return makeError("counting from item ", done, " of the batch, ",
                         status.error().message);
    }
  }
  return {};
}

Status Session::run(std::span<const void *const> inputs,
                    std::span<void *const> outputs, Observer *observer) {
  const Plan &plan = *bound->plan;
  if (observer)
    observer->startRun();
  if (plan.stages)
    return stageRunner->run(
        {plan, observer, nanInputs, loopLimits, runs, repeatsNoise}, inputs,
        outputs);
  if (!plan.parts.empty())
    return runParts(inputs, outputs, observer);
  executors.front().runs = repeatsNoise ? 0 : runs++;
  return executors.front().run(inputs, outputs, observer, nanInputs);
}

const Tensor &Session::result(size_t output) const {
  return stageRunner->results[output];
}

const Symbols &Session::foundSizes() const {
  return bound->plan->stages ? stageRunner->sizes : bound->graph().sizes;
}

} // namespace tune::rt
