//===- StageRunner.cpp - Running a graph stage by stage -------------------===//

#include "StageRunner.h"

#include "tune/Runtime/OpenSizes.h"

#include <algorithm>
#include <cstring>

namespace tune::rt {
namespace {

/// Tells an observer of a stage's calls as the whole graph numbers them.
struct Relay final : Observer {
  Relay(Observer *observer, const Stages &stages, const Action &action)
      : observer(observer), stages(stages), action(action) {}

  void afterCall(size_t, TensorId tensor, const void *data) override {
    observer->afterCall(stages.calls[action.ids[tensor]], action.ids[tensor],
                        data);
  }
  bool readsData() const override { return observer->readsData(); }

  Observer *observer;
  const Stages &stages;
  const Action &action;
};

/// What a loop computes has no one value or shape.
bool shows(const Observer *observer, const Action &action) {
  return observer && !(action.isInLoop && observer->readsData());
}

void copyBytes(const void *from, size_t bytes, void *to) {
  std::copy_n(static_cast<const char *>(from), bytes, static_cast<char *>(to));
}

int64_t readInteger(ElementType type, const void *data) {
  int64_t value = 0;
  // The low bytes come first.
  std::memcpy(&value, data, elementSize(type));
  const int unused = 64 - 8 * static_cast<int>(elementSize(type));
  return type == ElementType::Bool ? value != 0
         : type == ElementType::U8 ? value
                                   : value << unused >> unused;
}

} // namespace

Status StageRunner::Buffer::reserve(size_t bytes, size_t kept) {
  if (block && bytes <= capacity)
    return {};
  bytes = std::max(bytes, 2 * capacity);
  Result<Block> larger = allocateBlock(bytes);
  TUNE_TRY(larger);
  copyBytes(block.get(), kept, larger->get());
  *this = {*larger, bytes};
  return {};
}

StageRunner::StageRunner(const Plan &plan, std::shared_ptr<ThreadPool> pool)
    : stages(plan.stages), pool(std::move(pool)),
      sessions(stages->actions.size()), held(plan.graph.tensors.size()) {
  for (const Port &port : plan.graph.outputs)
    results.push_back(plan.graph.tensors[port.tensor]);
}

size_t StageRunner::bytesOf(TensorId id) const {
  return elementCount(held[id].shape) *
         elementSize(request->plan.graph.tensors[id].type);
}

Status StageRunner::allocate(TensorId id, std::span<const int64_t> shape) {
  held[id].shape.assign(shape.begin(), shape.end());
  TUNE_TRY(held[id].buffer.reserve(bytesOf(id)));
  held[id].data = held[id].buffer.block.get();
  return {};
}

Status StageRunner::refresh(TensorId id) {
  const Tensor &tensor = request->plan.graph.tensors[id];
  if (!tensor.isConstant())
    return {};
  held[id].shape = tensor.shape;
  held[id].data = tensor.data.get();
  if (tensor.elements.empty())
    return {};
  TUNE_TRY(allocate(id, tensor.shape));
  if (!evaluate({reinterpret_cast<int64_t *>(held[id].buffer.block.get()),
                 tensor.elements.size()},
                tensor.elements, sizes))
    return makeError("a size of '", tensor.name, "' has no value");
  return {};
}

Status StageRunner::store(TensorId id, int64_t value) {
  constexpr std::array<int64_t, maxRank> ones = {1, 1, 1, 1, 1, 1, 1, 1};
  TUNE_TRY(allocate(
      id, std::span(ones).first(request->plan.graph.tensors[id].shape.size())));
  copyBytes(&value, bytesOf(id), held[id].buffer.block.get());
  return {};
}

Status StageRunner::runStage(size_t index) {
  const Action &action = stages->actions[index];
  std::optional<Session> &session = sessions[index];
  if (!session ||
      !std::ranges::includes(sizes, session->program().graph().sizes)) {
    Symbols own = action.program->graph().sizes;
    for (auto &[symbol, size] : own)
      size = sizes[symbol];
    auto bound = action.program->bindSizes(own, /*inParts=*/false);
    TUNE_TRY(bound);
    if (!session) {
      Result<Session> created =
          Session::create(*bound, request->nanInputs, pool);
      TUNE_TRY(created);
      session = std::move(*created);
    }
    TUNE_TRY(session->switchTo(*bound));
  }
  const Graph &graph = session->program().graph();
  stageInputs.clear();
  stageOutputs.clear();
  for (const Port &port : graph.inputs) {
    const Held &input = held[action.ids[port.tensor]];
    if (input.shape != graph.tensors[port.tensor].shape)
      return makeError("'", port.name, "' has shape ", formatShape(input.shape),
                       ", expected ",
                       formatOpenShape(graph.tensors[port.tensor]));
    stageInputs.push_back(input.data);
  }
  for (const Port &port : graph.outputs) {
    TUNE_TRY(
        allocate(action.ids[port.tensor], graph.tensors[port.tensor].shape));
    stageOutputs.push_back(held[action.ids[port.tensor]].buffer.block.get());
  }
  Relay relay(request->observer, *stages, action);
  session->exchangeNanInputs(request->nanInputs);
  session->runs =
      request->repeatsNoise ? iterations * action.isInLoop : request->runs++;
  return session->run(stageInputs, stageOutputs,
                      shows(request->observer, action) ? &relay : nullptr);
}

Status StageRunner::settle(const Action &action, const Sizes &expected,
                           std::span<const int64_t> found) {
  for (size_t i = 0; i < found.size(); ++i) {
    const std::string_view formula = formulaAt(expected.formulas, i);
    if (found[i] < 0 || found[i] > maxElements)
      return makeError("found the size ", found[i], ", expected 0 to ",
                       maxElements);
    if (action.reads.contains(formula))
      if (auto size = sizes.find(formula); size != sizes.end())
        size->second = found[i];
  }
  for (size_t i = 0; i < found.size(); ++i) {
    const std::string_view formula = formulaAt(expected.formulas, i);
    if (const int64_t size = formula.empty()
                                 ? expected[i]
                                 : evaluate(formula, sizes).value_or(-1);
        size != found[i])
      return makeError("found the size ", found[i],
                       ", but the rest of the model needs ", size);
  }
  for (const std::string &condition : action.conditions)
    if (!rt::holds(condition, sizes))
      return makeError("found ", formatShape(found), ", but ",
                       request->plan.graph.conditions.at(condition), " needs ",
                       condition);
  return {};
}

Status StageRunner::readSize(const Action &action, const Layer &layer) {
  const Sizes &size = layer.op.as<op::ReadSize>().size;
  int64_t value = size[0];
  if (isGiven(action)) {
    evaluate({&value, 1}, size.formulas, sizes);
  } else {
    if (elementCount(held[layer.inputs[0]].shape) != 1)
      return makeError("its input has shape ",
                       formatShape(held[layer.inputs[0]].shape),
                       ", expected one element");
    value = readInteger(request->plan.graph.tensors[layer.inputs[0]].type,
                        held[layer.inputs[0]].data);
    TUNE_TRY(settle(action, size, {&value, 1}));
  }
  return store(layer.outputs[0], value);
}

Status StageRunner::take(const Action &action, TensorId from, TensorId to,
                         const Sizes &shape) {
  if (!isGiven(action)) {
    held[to].shape = held[from].shape;
    held[to].data = held[from].data;
    return settle(action, shape, held[to].shape);
  }
  TUNE_TRY(allocate(to, request->plan.graph.tensors[to].shape));
  std::fill_n(held[to].buffer.block.get(), bytesOf(to), std::byte{0});
  copyBytes(held[from].data, std::min(bytesOf(from), bytesOf(to)),
            held[to].buffer.block.get());
  return {};
}

Status StageRunner::append(const Layer &layer) {
  const TensorId id = layer.outputs[0];
  Held &carry = held[layer.inputs[0]], &all = held[id];
  all.shape = carry.shape;
  if (carry.data == carry.buffer.block.get()) {
    std::swap(carry.buffer, all.buffer);
  } else {
    TUNE_TRY(all.buffer.reserve(bytesOf(id)));
    copyBytes(carry.data, bytesOf(id), all.buffer.block.get());
  }
  for (TensorId part : std::span(layer.inputs).subspan(1)) {
    const Shape &shape = held[part].shape;
    const size_t kept = bytesOf(id);
    if (!std::equal(shape.begin() + 1, shape.end(), all.shape.begin() + 1))
      return makeError("shapes ", formatShape(all.shape), " and ",
                       formatShape(shape), " differ outside axis 0");
    all.shape[0] += shape[0];
    if (std::max(all.shape[0], elementCount(all.shape)) > maxElements)
      return makeError("the result has more than ", maxElements, " elements");
    TUNE_TRY(all.buffer.reserve(bytesOf(id), kept));
    copyBytes(held[part].data, bytesOf(part), all.buffer.block.get() + kept);
  }
  all.data = all.buffer.block.get();
  return {};
}

Status StageRunner::repeat(const Layer &end) {
  const std::vector<TensorId> &pairs = end.inputs;
  for (size_t i = 2; i < pairs.size(); i += 2) {
    Held &carry = held[pairs[i]], &next = held[pairs[i + 1]];
    carry.spareShape = next.shape;
    if (stages->growsInPlace[pairs[i]]) {
      std::swap(carry.spare, next.buffer);
      continue;
    }
    TUNE_TRY(carry.spare.reserve(bytesOf(pairs[i + 1])));
    copyBytes(next.data, bytesOf(pairs[i + 1]), carry.spare.block.get());
  }
  for (size_t i = 2; i < pairs.size(); i += 2) {
    Held &carry = held[pairs[i]];
    std::swap(carry.buffer, carry.spare);
    carry.shape = carry.spareShape;
    carry.data = carry.buffer.block.get();
    carry.isCarried = true;
  }
  return {};
}

Status StageRunner::steer(size_t &index) {
  const Action &action = stages->actions[index];
  const Layer &layer = request->plan.graph.layers[action.layer];
  const std::vector<TensorId> &ids = layer.inputs;
  const TensorId result = layer.outputs[0];
  if (layer.op.is(OpKind::Merge)) {
    const TensorId chosen = ids[holds(ids[0]) ? 1 : 2];
    TUNE_TRY(refresh(chosen));
    return take(action, chosen, result, layer.op.as<op::Merge>().shape);
  }
  for (TensorId id : ids)
    TUNE_TRY(refresh(id));
  if (layer.op.is(OpKind::ReadSize))
    return readSize(action, layer);
  if (layer.op.is(OpKind::Concat))
    return append(layer);
  if (const auto *carry = layer.op.getIf<op::Carry>())
    return take(action,
                std::exchange(held[result].isCarried, false) ? result : ids[0],
                result, carry->shape);

  const bool begins = layer.op.is(OpKind::Begin);
  const bool runs = begins ? holds(ids[0]) != layer.op.is(BlockKind::Else)
                           : ids.size() > 1 && holds(ids[1]);
  if (runs && (!begins || layer.op.is(BlockKind::While))) {
    const LoopLimits &limits = request->limits;
    if (iterations++ == limits.maxIterations)
      return makeError("the loops have not ended after ", limits.maxIterations,
                       " iterations");
    if (limits.cancels && limits.cancels())
      return makeError("the run was cancelled");
  }
  if (action.partner && begins != runs) {
    index = *action.partner;
    if (begins)
      TUNE_TRY(store(
          request->plan.graph.layers[stages->actions[index].layer].outputs[0],
          0));
    else
      TUNE_TRY(repeat(layer));
  }
  return store(result, runs);
}

Status StageRunner::run(const Request &given,
                        std::span<const void *const> inputs,
                        std::span<void *const> outputs) {
  const Graph &graph = given.plan.graph;
  request = &given;
  iterations = 0;
  for (const auto &[symbol, size] : graph.sizes)
    sizes[symbol] = size;
  // Tuning may ask for a tensor of a branch that is not taken.
  for (const Port &port : graph.outputs)
    held[port.tensor].shape.assign(1, 0);
  for (size_t i = 0; i < inputs.size(); ++i) {
    held[graph.inputs[i].tensor].data = inputs[i];
    held[graph.inputs[i].tensor].shape =
        graph.tensors[graph.inputs[i].tensor].shape;
  }
  for (const Action &action : stages->actions)
    held[graph.layers[action.layer].outputs[0]].isCarried = false;

  for (size_t index = 0; index < stages->actions.size(); ++index) {
    const Action &action = stages->actions[index];
    if (action.program) {
      TUNE_TRY(runStage(index));
      continue;
    }
    const Layer &layer = graph.layers[action.layer];
    if (Status status = steer(index); !status)
      return makeError("layer '", layer.name, "': ", status.error().message);
    if (const TensorId id = layer.outputs[0]; shows(given.observer, action))
      given.observer->afterCall(stages->calls[id], id, held[id].data);
  }

  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorId id = graph.outputs[i].tensor;
    TUNE_TRY(refresh(id));
    results[i].shape = held[id].shape;
    results[i].data = borrowData(held[id].data);
    if (given.plan.hasGivenSizes || !stages->isSizedByRun[i])
      copyBytes(held[id].data,
                std::min(bytesOf(id), graph.tensors[id].byteSize()),
                outputs[i]);
  }
  return {};
}

} // namespace tune::rt
