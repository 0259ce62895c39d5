//===- Stream.cpp - A session that holds a model's state ------------------===//

#include "tune/Runtime/Stream.h"

#include "Decoder.h"
#include "Memory.h"
#include "tune/Runtime/ControlFlow.h"
#include "tune/Runtime/OpenSizes.h"
#include "tune/Runtime/Rounding.h"
#include "tune/Runtime/ShortFloat.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ranges>

namespace tune::rt {
namespace {

/// Writes a real value as the tensor stores it.
void storeReal(const Tensor &tensor, std::byte *data, int64_t index,
               double value) {
  const auto single = static_cast<float>(value);
  if (!tensor.quantization.empty())
    value = std::nearbyint(single / tensor.quantization.scale()) +
            tensor.quantization.zeroPoint;
  const int64_t bits =
      tensor.type == ElementType::F32    ? std::bit_cast<int32_t>(single)
      : tensor.type == ElementType::F64  ? std::bit_cast<int64_t>(value)
      : tensor.type == ElementType::F16  ? narrowF16(single)
      : tensor.type == ElementType::BF16 ? narrowBF16(single)
                                         : truncateTo(tensor.type, value);
  // The low bytes come first.
  const size_t size = elementSize(tensor.type);
  std::memcpy(data + index * size, &bits, size);
}

double loadReal(const Tensor &tensor, int64_t index) {
  auto at = [&]<typename T>(T) {
    return static_cast<const T *>(tensor.data.get())[index];
  };
  auto real = [&](double stored) {
    const Quantization &own = tensor.quantization;
    return own.empty() ? stored : (stored - own.zeroPoint) * own.scale();
  };
  switch (tensor.type) {
  case ElementType::F32:
    return at(float());
  case ElementType::F64:
    return at(double());
  case ElementType::F16:
    return widenF16(at(uint16_t()));
  case ElementType::BF16:
    return widenBF16(at(uint16_t()));
  case ElementType::U8:
  case ElementType::Bool:
    return real(at(uint8_t()));
  case ElementType::I8:
    return real(at(int8_t()));
  case ElementType::I16:
    return real(at(int16_t()));
  case ElementType::I32:
    return at(int32_t());
  case ElementType::I64:
    break;
  }
  return static_cast<double>(at(int64_t()));
}

bool servesOneRun(InputRole role) {
  return role != InputRole::Given && role != InputRole::State;
}

bool isOfEncoder(std::string_view name) {
  return name.find("encoder") != std::string_view::npos;
}

} // namespace

Status Stream::Buffer::resize(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (int64_t size : shape) {
    count *= std::clamp<int64_t>(size, 1, maxElements + 1);
    if (size < 0 || count > maxElements)
      return makeError("'", tensor.name, "' has shape ", formatShape(shape),
                       ", expected no negative size and at most ", maxElements,
                       " elements");
  }
  if (size_t bytes = elementCount(shape) * elementSize(tensor.type);
      !block || bytes > capacity) {
    bytes = std::max(bytes, 2 * capacity);
    Result<Block> larger = allocateBlock(bytes);
    TUNE_TRY(larger);
    tensor.data = block = *larger;
    capacity = bytes;
  }
  // It may be this very shape.
  if (shape.data() != tensor.shape.data())
    tensor.shape.assign(shape.begin(), shape.end());
  return {};
}

Status Stream::Buffer::assign(std::span<const int64_t> shape,
                              const void *data) {
  TUNE_TRY(resize(shape));
  std::copy_n(static_cast<const std::byte *>(data), tensor.byteSize(),
              block.get());
  return {};
}

Result<Stream>
Stream::create(std::vector<std::shared_ptr<const Program>> entries) {
  const Graph &first = entries.front()->graph();
  TUNE_TRY(verifyStates(first));
  for (const std::shared_ptr<const Program> &entry : entries) {
    const Graph &other = entry->graph();
    auto isAlike = [&](const Port &own, const Port &port) {
      const Tensor &one = first.tensors[own.tensor],
                   &two = other.tensors[port.tensor];
      return own.name == port.name && one.type == two.type &&
             one.shape.size() == two.shape.size() &&
             one.quantization == two.quantization;
    };
    if (!std::ranges::equal(first.inputs, other.inputs, isAlike) ||
        !std::ranges::equal(first.outputs, other.outputs, isAlike))
      return makeError("entry points '", first.name, "' and '", other.name,
                       "' have different ports, so they cannot share state");
  }
  auto pool = createThreadPool(entries.front()->target().threads);
  TUNE_TRY(pool);
  Result<Session> session =
      Session::create(entries.front(), NanInputs::Fail, *pool);
  TUNE_TRY(session);
  Stream stream(std::move(entries), std::move(*session));
  stream.decoder = Decoder::create(*stream.entries.front(), *pool);
  return stream;
}

Stream::Stream(std::vector<std::shared_ptr<const Program>> programs,
               Session made)
    : entries(std::move(programs)), session(std::move(made)),
      roles(findInputRoles(graph())), logits(findLogits(graph())),
      inputData(graph().inputs.size()), outputData(graph().outputs.size()) {
  const Graph &own = graph();
  for (auto [ports, buffers] :
       {std::pair{&own.inputs, &inputs}, {&own.outputs, &outputs}})
    for (const Port &port : *ports) {
      Tensor &tensor = buffers->emplace_back().tensor =
          own.tensors[port.tensor];
      tensor.name = port.name;
    }
  for (const State &state : own.states) {
    links.push_back({*findPort(own.inputs, state.input),
                     *findPort(own.outputs, state.output),
                     findGrowingAxis(own, state)});
    if (links.back().growingAxis &&
        (!links[cache].growingAxis || !isOfEncoder(state.input)))
      cache = links.size() - 1;
  }
}

std::optional<size_t> Stream::findInput(InputRole role) const {
  const auto found = std::ranges::find(roles, role);
  return found == roles.end() ? std::nullopt
                              : std::optional<size_t>(found - roles.begin());
}

int64_t Stream::countPast() const {
  const Buffer &held = inputs[links[cache].input];
  return held.isSet ? held.tensor.shape[*links[cache].growingAxis] : 0;
}

bool Stream::isPadding(int64_t item, int64_t position) const {
  return item < std::ssize(padding) && position >= 0 &&
         position < std::ssize(padding[item]) && padding[item][position];
}

Status Stream::setInput(size_t input, std::span<const int64_t> shape,
                        std::span<const std::byte> bytes) {
  Buffer &held = inputs[input];
  TUNE_TRY(leaveDecoder());
  const Tensor &declared = graph().tensors[graph().inputs[input].tensor];
  // Entry points may differ in the sizes that they fix.
  bool fits = shape.size() == declared.shape.size();
  for (size_t axis = 0; fits && entries.size() == 1 && axis < shape.size();
       ++axis)
    fits = shape[axis] == declared.shape[axis] ||
           !formulaAt(declared.formulas, axis).empty();
  if (!fits)
    return makeError("input '", held.tensor.name, "' has shape ",
                     formatShape(shape), ", expected ",
                     formatOpenShape(declared));
  auto expected = static_cast<double>(elementSize(declared.type));
  for (int64_t size : shape)
    expected *= static_cast<double>(size);
  if (expected != static_cast<double>(bytes.size()))
    return makeError("input '", held.tensor.name, "' has ", bytes.size(),
                     " bytes, expected those of ", formatShape(shape), " ",
                     toString(declared.type));
  TUNE_TRY(held.assign(shape, bytes.data()));
  held.isSet = true;
  if (isDecoder() && input == links[cache].input) {
    tokenCount = countPast();
    padding.clear();
  }
  return {};
}

/// An axis that grows starts empty. Another open one has the size that the
/// inputs give it, or its output. Failing that, it is a batch if it was tuned
/// as one.
Status Stream::startState(size_t index) {
  const Graph &own = graph();
  const Link &link = links[index];
  Symbols symbols;
  std::optional<int64_t> batch;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Formulas &formulas = own.tensors[own.inputs[i].tensor].formulas;
    for (size_t axis = 0; inputs[i].isSet && axis < formulas.size(); ++axis)
      symbols.emplace(formulas[axis], inputs[i].tensor.shape[axis]);
    if (!batch && roles[i] == InputRole::Given &&
        !formulaAt(formulas, 0).empty())
      batch = inputs[i].tensor.shape[0];
  }
  const Tensor &before = own.tensors[own.inputs[link.input].tensor],
               &after = own.tensors[own.outputs[link.output].tensor];
  scratchShape = before.shape;
  for (size_t axis = 0; axis < before.formulas.size(); ++axis)
    if (int64_t &size = scratchShape[axis]; axis == link.growingAxis)
      size = 0;
    else if (!before.formulas[axis].empty())
      size = evaluate(before.formulas[axis], symbols)
                 .value_or(evaluate(formulaAt(after.formulas, axis), symbols)
                               .value_or(size == 1 ? batch.value_or(1) : size));
  Buffer &held = inputs[link.input];
  TUNE_TRY(held.resize(scratchShape));
  const std::vector<float> &initial = own.states[index].initial;
  if (initial.empty() && before.quantization.zeroPoint == 0)
    std::memset(held.block.get(), 0, held.tensor.byteSize());
  else
    for (int64_t i = 0, count = held.tensor.size(); i < count; ++i)
      storeReal(before, held.block.get(), i, initial.empty() ? 0 : initial[i]);
  return {};
}

Status Stream::derive(size_t input) {
  const InputRole role = roles[input];
  const Shape &tokens = inputs[*findInput(InputRole::Tokens)].tensor.shape;
  const int64_t batch = tokens[0], count = tokens[1], past = countPast();
  Buffer &held = inputs[input];
  scratchShape = graph().tensors[graph().inputs[input].tensor].shape;
  const size_t rank = scratchShape.size();
  if (role == InputRole::CacheFlag) {
    TUNE_TRY(held.resize(scratchShape));
    for (int64_t i = 0; i < held.tensor.size(); ++i)
      storeReal(held.tensor, held.block.get(), i, past > 0);
    return {};
  }
  if (role == InputRole::Mask ? rank != 2 : rank == 0)
    return makeError("input '", held.tensor.name,
                     "' is not set, and cannot be derived with ", rank,
                     " axes");
  const int64_t width = scratchShape.back() =
      role == InputRole::Mask ? past + count : count;
  if (rank > 1)
    scratchShape[rank - 2] = batch;
  TUNE_TRY(held.resize(scratchShape));

  // The cache may have dropped the oldest tokens.
  const int64_t dropped = tokenCount - past;
  const std::optional<size_t> mask = findInput(InputRole::Mask);
  const Tensor *given =
      mask && inputs[*mask].isSet ? &inputs[*mask].tensor : nullptr;
  if (given && given->size() != batch * (past + count))
    given = nullptr;
  auto isMasked = [&](int64_t item, int64_t position) {
    return given && position >= dropped
               ? loadReal(*given, item * (past + count) + position - dropped) ==
                     0
               : isPadding(item, position);
  };
  for (int64_t row = 0; row * width < held.tensor.size(); ++row) {
    const int64_t item = row % std::max<int64_t>(batch, 1);
    // Positions in the cache, which have no batch, count padding too.
    const bool skips = role == InputRole::Positions && rank > 1;
    int64_t position = tokenCount;
    for (int64_t i = 0; skips && (given || !padding.empty()) && i < tokenCount;
         ++i)
      position -= isMasked(item, i);
    for (int64_t i = 0; i < width; ++i) {
      storeReal(held.tensor, held.block.get(), row * width + i,
                role == InputRole::Mask ? !isMasked(item, dropped + i)
                                        : static_cast<double>(position));
      position += !skips || !isMasked(item, tokenCount + i);
    }
  }
  return {};
}

Status Stream::bind() {
  bool isBound = !isSizedByRun.empty();
  const Graph &last = session.program().graph();
  for (size_t i = 0; i < inputs.size(); ++i)
    isBound &=
        inputs[i].tensor.shape == last.tensors[last.inputs[i].tensor].shape;
  if (isBound)
    return {};
  std::vector<Shape> shapes;
  shapes.reserve(inputs.size());
  for (const Buffer &held : inputs)
    shapes.push_back(held.tensor.shape);
  auto bound = bindNearest(entries, shapes);
  TUNE_TRY(bound);
  std::vector<bool> sized;
  for (const std::vector<bool> &axes : findAxesSizedByRun((*bound)->graph()))
    sized.push_back(std::ranges::count(axes, true) > 0);
  TUNE_TRY(session.switchTo(*bound));
  isSizedByRun = std::move(sized);
  return {};
}

Status Stream::checkToken(int64_t token) const {
  const Tensor &scores = graph().tensors[graph().outputs[*logits].tensor];
  const bool isKnown =
      !scores.shape.empty() &&
      formulaAt(scores.formulas, scores.shape.size() - 1).empty();
  const int64_t vocabulary = isKnown ? scores.shape.back() : maxElements;
  if (token < 0 || token >= vocabulary)
    return makeError("token ", token,
                     " is outside the vocabulary, expected 0 to ",
                     vocabulary - 1);
  return {};
}

Status Stream::execute() {
  TUNE_TRY(leaveDecoder());
  for (size_t i = 0; i < inputs.size(); ++i)
    if (!inputs[i].isSet &&
        (roles[i] == InputRole::Given || roles[i] == InputRole::Tokens))
      return makeError("input '", inputs[i].tensor.name, "' is not set");
  if (const std::optional<size_t> input = findInput(InputRole::Tokens))
    for (const Tensor &tokens = inputs[*input].tensor;
         int64_t i : std::views::iota(int64_t{0}, tokens.size()))
      TUNE_TRY(checkToken(tokens.type == ElementType::I64
                              ? tokens.values<int64_t>()[i]
                              : tokens.values<int32_t>()[i]));
  for (size_t i = 0; i < links.size(); ++i)
    if (!inputs[links[i].input].isSet)
      TUNE_TRY(startState(i));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].isSet && servesOneRun(roles[i]))
      TUNE_TRY(derive(i));
    inputData[i] = inputs[i].block.get();
  }
  TUNE_TRY(bind());

  reachedLayers = true;
  const Graph &bound = session.program().graph();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!isSizedByRun[i])
      TUNE_TRY(outputs[i].resize(bound.tensors[bound.outputs[i].tensor].shape));
    outputData[i] = outputs[i].block.get();
  }
  TUNE_TRY(session.run(inputData, outputData));
  for (size_t i = 0; i < outputs.size(); ++i)
    if (isSizedByRun[i])
      TUNE_TRY(outputs[i].assign(session.result(i).shape,
                                 session.result(i).data.get()));
  return {};
}

void Stream::commit() {
  if (isDecoder()) {
    const std::optional<size_t> input = findInput(InputRole::Mask);
    if (input && inputs[*input].isSet &&
        inputs[*input].tensor.shape.size() == 2) {
      const Tensor &mask = inputs[*input].tensor;
      const int64_t width = mask.shape[1],
                    dropped = std::max<int64_t>(tokenCount - countPast(), 0);
      for (int64_t i = 0, count = mask.size(); i < count; ++i)
        if (const bool isMasked = loadReal(mask, i) == 0;
            isMasked || !padding.empty()) {
          padding.resize(mask.shape[0]);
          padding[i / width].resize(dropped + width);
          padding[i / width][dropped + i % width] = isMasked;
        }
    }
    tokenCount += inputs[*findInput(InputRole::Tokens)].tensor.shape[1];
  }
  for (Buffer &held : outputs)
    held.isSet = true;
  const bool isMerged = findInput(InputRole::CacheFlag).has_value();
  for (const Link &link : links) {
    Buffer &now = inputs[link.input], &next = outputs[link.output];
    now.isSet = true;
    next.isSet = false;
    // With a cache, a merged decoder gives placeholders for the encoder's.
    if (isMerged && next.tensor.size() == 0)
      continue;
    std::swap(now.block, next.block);
    std::swap(now.capacity, next.capacity);
    std::swap(now.tensor.data, next.tensor.data);
    std::swap(now.tensor.shape, next.tensor.shape);
  }
}

Status Stream::run() {
  reachedLayers = false;
  for (Buffer &held : outputs)
    held.isSet = false;
  Status status = execute();
  if (status)
    commit();
  for (size_t i = 0; i < inputs.size(); ++i)
    inputs[i].isSet &= !servesOneRun(roles[i]);
  return status;
}

Status Stream::feedPiece(std::span<const int64_t> tokens) {
  Buffer &held = inputs[*findInput(InputRole::Tokens)];
  TUNE_TRY(held.resize(std::array<int64_t, 2>{1, std::ssize(tokens)}));
  for (size_t i = 0; i < tokens.size(); ++i)
    storeReal(held.tensor, held.block.get(), i, static_cast<double>(tokens[i]));
  held.isSet = true;
  return run();
}

Result<std::span<const float>>
Stream::feedThroughPorts(std::span<const int64_t> tokens) {
  // Pieces bound the memory for logits and attention scores.
  const size_t longestPiece =
      overridesDerived() || readsWholeLength(graph()) ? tokens.size() : 256;
  const Tensor &declared =
      graph().tensors[graph().inputs[*findInput(InputRole::Tokens)].tensor];
  const bool takesOne = takesOneToken(graph());
  auto sizePiece = [&](size_t left) {
    return std::min<size_t>(left, formulaAt(declared.formulas, 1).empty()
                                      ? declared.shape[1]
                                  : !takesOne       ? longestPiece
                                  : countPast() > 0 ? 1
                                                    : left);
  };

  // A later piece may fail, so the state before the first is put aside.
  std::vector<Buffer> before;
  const int64_t countBefore = tokenCount;
  if (sizePiece(tokens.size()) < tokens.size())
    for (const Link &link : links) {
      const Buffer &held = inputs[link.input];
      Buffer &copy = before.emplace_back(held.tensor, nullptr, 0, held.isSet);
      if (held.isSet)
        TUNE_TRY(copy.assign(held.tensor.shape, held.block.get()));
    }
  while (!tokens.empty()) {
    const size_t count = sizePiece(tokens.size());
    if (Status status = feedPiece(tokens.first(count)); !status) {
      for (size_t i = 0; i < before.size(); ++i)
        inputs[links[i].input] = std::move(before[i]);
      tokenCount = countBefore;
      return status.error();
    }
    tokens = tokens.subspan(count);
  }

  const Tensor &scores = outputs[*logits].tensor;
  const int64_t size = scores.size(),
                vocabulary = size == 0 || scores.shape.empty()
                                 ? size
                                 : scores.shape.back();
  if (scores.type == ElementType::F32)
    return scores.values<float>().last(vocabulary);
  lastLogits.resize(vocabulary);
  for (int64_t i = 0; i < vocabulary; ++i)
    lastLogits[i] = static_cast<float>(loadReal(scores, size - vocabulary + i));
  return std::span<const float>(lastLogits);
}

bool Stream::overridesDerived() const {
  for (size_t i = 0; i < inputs.size(); ++i)
    if (inputs[i].isSet && roles[i] > InputRole::Tokens)
      return true;
  return false;
}

Result<bool> Stream::enterDecoder() {
  // A merged decoder starts in its other branch.
  if (isDecoding || !decoder || !padding.empty() || tokenCount != countPast() ||
      overridesDerived() ||
      (tokenCount == 0 && findInput(InputRole::CacheFlag)))
    return isDecoding;
  for (size_t i = 0; i < links.size(); ++i)
    if (!inputs[links[i].input].isSet)
      TUNE_TRY(startState(i));
  std::vector<Shape> shapes;
  shapes.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    shapes.push_back(inputs[i].tensor.shape);
    inputData[i] = inputs[i].block.get();
  }
  // The ports say best what is wrong with inputs that it does not take.
  return isDecoding = static_cast<bool>(decoder->begin(shapes, inputData));
}

Status Stream::leaveDecoder() {
  for (const Link &link : links)
    if (Buffer &held = inputs[link.input]; isDecoding && link.growingAxis) {
      held.tensor.shape[*link.growingAxis] = tokenCount;
      TUNE_TRY(held.resize(held.tensor.shape));
      decoder->copyState(link.input,
                         reinterpret_cast<float *>(held.block.get()));
      held.isSet = true;
    }
  isDecoding = false;
  return {};
}

Result<std::span<const float>> Stream::feed(std::span<const int64_t> tokens) {
  reachedLayers = false;
  if (!isDecoder())
    return makeError(
        "the model is no decoder, which has the input 'input_ids', the output "
        "'logits' and state that grows");
  if (tokens.empty())
    return makeError("there are no tokens to feed");
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].isSet &= roles[i] != InputRole::Tokens;
    if (!inputs[i].isSet && roles[i] == InputRole::Given)
      return makeError("input '", inputs[i].tensor.name, "' is not set");
  }
  for (int64_t token : tokens)
    TUNE_TRY(checkToken(token));
  const Result<bool> isInPlace = enterDecoder();
  TUNE_TRY(isInPlace);
  Result<std::span<const float>> scores =
      *isInPlace ? decoder->feed(tokens) : feedThroughPorts(tokens);
  tokenCount = *isInPlace ? decoder->length() : tokenCount;
  for (Buffer &held : outputs)
    held.isSet = false;
  if (scores)
    return scores;
  reachedLayers = true;
  return makeError("the model cannot take a sequence of length ",
                   tokenCount + tokens.size(), " (", tokenCount, " tokens and ",
                   tokens.size(), " new): ", scores.error().message);
}

void Stream::reset() {
  isDecoding = false;
  for (std::vector<Buffer> *buffers : {&inputs, &outputs})
    for (Buffer &held : *buffers)
      held.isSet = false;
  tokenCount = 0;
  padding.clear();
}

const Tensor *Stream::input(size_t index) {
  return leaveDecoder() && inputs[index].isSet ? &inputs[index].tensor
                                               : nullptr;
}

const Tensor *Stream::output(size_t index) const {
  return outputs[index].isSet ? &outputs[index].tensor : nullptr;
}

} // namespace tune::rt
