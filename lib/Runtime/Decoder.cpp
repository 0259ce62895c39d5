//===- Decoder.cpp - Feeding tokens to caches that grow in place ----------===//

#include "Decoder.h"

#include "Executor.h"
#include "tune/Runtime/OpenSizes.h"

#include <cstring>

namespace tune::rt {
namespace {

using enum DecoderParts::Kind;

/// A prompt goes in pieces whose activations stay in the cache.
constexpr int64_t chunkTokens = 264;
constexpr int64_t tokensAhead = 128, leastCapacity = 256;

void storeInteger(std::vector<std::byte> &buffer, ElementType type,
                  int64_t index, int64_t value) {
  const auto real = static_cast<float>(value);
  const size_t size = elementSize(type);
  // The low bytes come first.
  std::memcpy(&buffer[index * size],
              type == ElementType::F32 ? static_cast<const void *>(&real)
                                       : &value,
              size);
}

void fill(std::vector<std::byte> &buffer, const Tensor &tensor, int64_t first,
          int64_t step) {
  buffer.resize(tensor.byteSize());
  for (int64_t i = 0, size = tensor.size(); i < size; ++i)
    storeInteger(buffer, tensor.type, i, first + i * step);
}

} // namespace

std::unique_ptr<Decoder> Decoder::create(const Program &program,
                                         std::shared_ptr<ThreadPool> pool) {
  std::optional<DecoderParts> parts = DecoderParts::cut(planOf(program));
  if (!parts)
    return nullptr;
  std::unique_ptr<Decoder> decoder(
      new Decoder(std::move(*parts), std::move(pool)));
  for (const Port &port : program.graph().inputs)
    decoder->ids.push_back(port.tensor);
  return decoder;
}

Decoder::Decoder(DecoderParts cut, std::shared_ptr<ThreadPool> pool)
    : parts(std::move(cut)), pool(std::move(pool)),
      values(parts.plans[Body].graph.tensors.size()), given(values),
      ahead(values), cacheOf(values.size()) {}

Result<Symbols> Decoder::findSizes(int64_t earlier, int64_t count,
                                   bool checks) {
  Result<Symbols> sizes = parts.solve(shapes, earlier, count);
  if (sizes && checks) {
    Graph ports = parts.ports;
    TUNE_TRY(resizeTensors(ports, *sizes, parts.unread));
  }
  return sizes;
}

Status Decoder::bind(Kind kind, const Symbols &sizes) {
  const Plan &part = parts.plans[kind];
  Result<Plan> plan = part.rebind(sizes, part.target.threads);
  TUNE_TRY(plan);
  std::shared_ptr<const Program> program(new Program(std::move(*plan)));
  std::optional<Session> &session = runners[kind].session;
  if (session)
    return session->switchTo(program);
  Result<Session> created = Session::create(program, NanInputs::Fail, pool);
  TUNE_TRY(created);
  session = std::move(*created);
  return {};
}

Status Decoder::run(Kind kind, Buffers &results) {
  Runner &runner = runners[kind];
  const Graph &graph = runner.graph();
  runner.inputs.clear();
  runner.outputs.clear();
  for (const Port &port : graph.outputs) {
    results[port.tensor].resize(graph.tensors[port.tensor].byteSize());
    runner.outputs.push_back(results[port.tensor].data());
  }
  for (const Port &port : graph.inputs) {
    const std::vector<std::byte>
        &value = // The body has its own rows of the positions.
        (given[port.tensor].empty() ||
                 (kind == Body && !values[port.tensor].empty())
             ? values
             : given)[port.tensor];
    runner.inputs.push_back(value.data() + value.size() -
                            graph.tensors[port.tensor].byteSize());
  }
  runner.session->executors.front().caches =
      kind == Body ? cacheOf.data() : nullptr;
  return runner.session->run(runner.inputs, runner.outputs);
}

Status Decoder::begin(std::span<const Shape> own,
                      std::span<const void *const> inputs) {
  shapes.assign(own.begin(), own.end());
  past = boundCount = aheadEnd = nextTry = 0;
  for (size_t i = 0; i < ids.size(); ++i) {
    const Tensor &tensor = parts.ports.tensors[i];
    if (const std::optional<size_t> axis = parts.growingAxes[i]) {
      past = shapes[i][*axis];
    } else if (parts.roles[i] < InputRole::Tokens) {
      const auto *from = static_cast<const std::byte *>(inputs[i]);
      given[ids[i]].assign(from, from + elementCount(shapes[i]) *
                                            elementSize(tensor.type));
    } else {
      shapes[i] = tensor.shape;
      fill(given[ids[i]], tensor, 1, 0);
    }
  }
  const Result<Symbols> sizes = findSizes(past, 1, false);
  TUNE_TRY(sizes);
  for (size_t i = 0; i < ids.size(); ++i)
    if (parts.roles[i] == InputRole::Tokens
            ? shapes[i][0] != 1
            : parts.growingAxes[i] && shapes[i] != own[i])
      return makeError("the inputs are not those of one sequence");
  TUNE_TRY(bind(Context, *sizes));
  TUNE_TRY(run(Context, values));
  if (!runners[Tail].session)
    TUNE_TRY(bind(Tail, *sizes));

  capacity = 0;
  TUNE_TRY(bindBody(1));
  const Graph &body = parts.plans[Body].graph;
  for (size_t i = 0; i < caches.size(); ++i) {
    const KvCache &cache = caches[i];
    const Layer &layer = body.layers[parts.attentions[i]];
    caches[i].length = layer.op.is(OpKind::CachedAttention) ? past : 0;
    auto stateOf = [&](size_t operand) {
      return static_cast<const float *>(
          inputs[std::ranges::find(ids, layer.inputs[operand]) - ids.begin()]);
    };
    for (int64_t head = 0; head < cache.sizes.keyHeads && cache.length > 0;
         ++head)
      cache.layout.storePast(cache.head(head), past, head, stateOf(4),
                             stateOf(5));
  }
  return {};
}

void Decoder::copyState(size_t input, float *to) const {
  for (size_t i = 0; i < caches.size(); ++i) {
    const Layer &layer = parts.plans[Body].graph.layers[parts.attentions[i]];
    const auto operand =
        std::ranges::find(layer.inputs, ids[input]) - layer.inputs.begin();
    if (operand < std::ssize(layer.inputs))
      caches[i].copy(operand == 4, to);
  }
}

Status Decoder::bindBody(int64_t count) {
  if (count == boundCount && past + count <= capacity)
    return {};
  const bool isNew = capacity == 0;
  const int64_t least = std::max<int64_t>(past, 1) + count;
  int64_t room = capacity;
  while (room < least)
    room = std::max(2 * room, leastCapacity);
  boundCount = 0;
  // The model may end before that.
  for (;; room = (room + least) / 2) {
    const Result<Symbols> sizes = findSizes(room - count, count, true);
    const Status status = sizes ? bind(Body, *sizes) : sizes.error();
    if (status)
      break;
    if (room == least)
      return status;
  }
  capacity = room;
  const Graph &graph = runners[Body].graph();
  caches.reserve(parts.attentions.size());
  for (size_t i = 0; i < parts.attentions.size(); ++i) {
    const Layer &layer = parts.plans[Body].graph.layers[parts.attentions[i]];
    const Attention own = attentionOf(graph, layer);
    if (i == caches.size())
      caches.push_back(
          {own, {kernelsFor(parts.plans[Body].target.isa), own, 0}});
    caches[i].sizes = own;
    caches[i].length = isNew ? 0 : caches[i].length;

    cacheOf[layer.outputs[0]] = &caches[i];
  }
  TUNE_TRY(KvCache::reserve(caches));
  boundCount = count;
  return {};
}

Status Decoder::computePositions(int64_t count) {
  aheadEnd = 0;
  const Result<Symbols> sizes = findSizes(past, count, true);
  TUNE_TRY(sizes);
  TUNE_TRY(bind(Positions, *sizes));
  for (size_t i = 0; i < ids.size(); ++i)
    if (const bool counts = parts.roles[i] == InputRole::Positions;
        counts || parts.roles[i] == InputRole::Mask)
      fill(given[ids[i]],
           {.type = parts.ports.tensors[i].type, .shape = shapes[i]},
           counts ? past : 1, counts);
  return run(Positions, ahead);
}

bool Decoder::takePositions(int64_t first) {
  const Graph &source = runners[Positions].graph();
  bool isSame = true;
  for (size_t i = 0; i < source.outputs.size(); ++i) {
    const TensorId id = source.outputs[i].tensor;
    const Tensor &from = source.tensors[id],
                 &to = runners[Body].graph().tensors[id];
    const size_t axis = parts.rowAxes[i];
    const bool hasRows = axis < to.shape.size();
    auto bytesOfRow = [&](const Tensor &tensor) {
      return elementCount(
                 std::span(tensor.shape).subspan(hasRows ? axis + 1 : 0)) *
             elementSize(tensor.type);
    };
    const size_t fromBytes = bytesOfRow(from), toBytes = bytesOfRow(to);
    // A mask has room for keys that are yet to come.
    const size_t bytes =
        parts.isMask[i] ? (past + boundCount) * sizeof(float) : toBytes;
    const int64_t rows = hasRows ? to.shape[axis] : 1,
                  stride = hasRows ? from.shape[axis] : 1;
    values[id].resize(to.byteSize());
    for (int64_t row = 0; row * toBytes < values[id].size(); ++row) {
      const std::byte *own =
          &ahead[id][(row / rows * stride + first + row % rows) * fromBytes];
      isSame =
          isSame && std::memcmp(&values[id][row * toBytes], own, bytes) == 0;
      std::memcpy(&values[id][row * toBytes], own, bytes);
    }
  }
  return isSame;
}

// The places ahead stand in for single tokens only if they agree on the first,
// which they would not where angles depend on the whole length. At place 0 all
// angles are 0, which shows nothing.
Status Decoder::place(int64_t count) {
  if (count == 1 && past >= aheadBegin && past < aheadEnd) {
    takePositions(past - aheadBegin);
    return {};
  }
  TUNE_TRY(computePositions(count));
  takePositions(0);
  if (count > 1 || !parts.canLookAhead || past == 0 || past < nextTry)
    return {};
  nextTry = past + tokensAhead;
  if (computePositions(tokensAhead) && takePositions(0)) {
    aheadBegin = past;
    aheadEnd = nextTry;
    return {};
  }
  return place(1);
}

void Decoder::setLength(int64_t length) {
  past = length;
  for (size_t i = 0; i < caches.size(); ++i)
    caches[i].length =
        parts.plans[Body].graph.layers[parts.attentions[i]].op.is(
            OpKind::CachedAttention)
            ? length
            : 0;
}

Status Decoder::feedChunk(std::span<const int64_t> tokens) {
  TUNE_TRY(bindBody(std::ssize(tokens)));
  TUNE_TRY(place(std::ssize(tokens)));
  const size_t input =
      std::ranges::find(parts.roles, InputRole::Tokens) - parts.roles.begin();
  const ElementType type = parts.ports.tensors[input].type;
  given[ids[input]].resize(tokens.size() * elementSize(type));
  for (int64_t i = 0; i < std::ssize(tokens); ++i)
    storeInteger(given[ids[input]], type, i, tokens[i]);
  TUNE_TRY(run(Body, values));
  setLength(past + std::ssize(tokens));
  for (KvCache &cache : caches)
    cache.length = cache.length == 0 ? cache.sizes.keys : cache.length;
  return {};
}

Result<std::span<const float>> Decoder::feed(std::span<const int64_t> tokens) {
  const int64_t before = past, total = std::ssize(tokens);
  // A model that takes one token at a time, or a prompt that is too long.
  int64_t each =
      parts.takesWhole ? total : divideUp(total, divideUp(total, chunkTokens));
  if (total > 1 &&
      (parts.takesOne || !findSizes(std::max<int64_t>(past, 1), total, true))) {
    TUNE_TRY(findSizes(past + total - 1, 1, true));
    each = 1;
  }
  Status status;
  for (int64_t done = 0; status && done < total; done += each)
    status = feedChunk(tokens.subspan(done, std::min(each, total - done)));
  if (status)
    status = run(Tail, values);
  if (!status) {
    setLength(before);
    return status.error();
  }
  const std::vector<std::byte> &logits = values[parts.logits];
  const std::span all(reinterpret_cast<const float *>(logits.data()),
                      logits.size() / sizeof(float));
  return all.last(runners[Tail].graph().layers.empty()
                      ? runners[Body].graph().tensors[parts.logits].shape.back()
                      : all.size());
}

} // namespace tune::rt
