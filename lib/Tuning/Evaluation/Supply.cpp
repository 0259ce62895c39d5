//===- Supply.cpp - The inputs that samples may leave out -----------------===//

#include "Supply.h"

#include "tune/Data/PortValues.h"
#include "tune/Runtime/ControlFlow.h"
#include "tune/Runtime/OpenSizes.h"
#include "tune/Tuning/Analysis/Frames.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace tune::tuning {
namespace {

using rt::InputRole;

template <typename Value>
void store(const rt::Tensor &tensor, std::span<const Value> values, void *to) {
  auto convert = [&]<typename T>(T) {
    std::ranges::transform(values, static_cast<T *>(to),
                           [](Value value) { return static_cast<T>(value); });
  };
  if (data::isEncoded(tensor))
    std::ignore = data::encodeValues(
        tensor, std::vector<float>(values.begin(), values.end()), to);
  else if (tensor.type == rt::ElementType::F32)
    convert(float{});
  else if (tensor.type == rt::ElementType::F64)
    convert(double{});
  else if (elementSize(tensor.type) == sizeof(int64_t))
    convert(int64_t{});
  else if (elementSize(tensor.type) == sizeof(int32_t))
    convert(int32_t{});
  else if (elementSize(tensor.type) == sizeof(int16_t))
    convert(int16_t{});
  else
    convert(int8_t{});
}

/// Buffers for the inputs that a sample holds.
struct Stored {
  PortBuffers buffers;
  std::vector<void *> pointers;

  void add(rt::ElementType type, const rt::Shape &shape) {
    pointers.push_back(
        buffers.emplace_back(rt::elementCount(shape) * elementSize(type))
            .data());
  }
};

} // namespace

class Supply::Reader final : public WrappingReader {
public:
  Reader(const Supply &supply, std::unique_ptr<data::SampleReader> inner)
      : WrappingReader(std::move(inner)), supply(supply) {}

  std::vector<rt::Shape> shapes(int64_t sample) const override {
    return shapesOf(sample, partOf(sample));
  }

  Status read(int64_t sample, std::span<void *const> buffers) override {
    if (sample < 0 || sample >= count())
      return makeError("there is no sample ", sample);
    TUNE_TRY(readPart(sample, partOf(sample), buffers));
    if (partOf(sample) == Part::Whole)
      return {};
    const Status status = runFirstToken(sample, buffers);
    return status ? status
                  : makeError(describe(sample), ", ", status.error().message);
  }

private:
  /// Of a sample's tokens.
  enum class Part : uint8_t { Whole, First, Rest };

  Part partOf(int64_t sample) const {
    if (!supply.continues(sample))
      return Part::Whole;
    const rt::Shape tokens =
        shapesOf(sample, Part::Whole)[*supply.find(InputRole::Tokens)];
    return tokens.back() > 1 ? Part::Rest : Part::Whole;
  }

  /// Fills in the states among the inputs for the rest.
  Status runFirstToken(int64_t sample, std::span<void *const> buffers) {
    const rt::Graph &graph = supply.graph;
    const std::vector<rt::Shape> first = shapesOf(sample, Part::First),
                                 rest = shapesOf(sample, Part::Rest);
    Stored inputs;
    for (size_t i = 0; i < first.size(); ++i)
      inputs.add(supply.inputAt(i).type, first[i]);
    TUNE_TRY(readPart(sample, Part::First, inputs.pointers));
    auto program = supply.prepare();
    TUNE_TRY(program);
    auto bound = (*program)->bind(first);
    TUNE_TRY(bound);
    Result<rt::Session> session = rt::Session::create(*bound);
    TUNE_TRY(session);
    Ports outputs((*bound)->graph(), graph.outputs);
    const auto sizedByRun = rt::findAxesSizedByRun(graph);
    for (size_t i = 0; i < sizedByRun.size(); ++i)
      if (std::ranges::count(sizedByRun[i], true) != 0)
        outputs.pointers[i] = nullptr;
    TUNE_TRY(session->run(inputs.pointers, outputs.pointers));
    for (const rt::State &state : graph.states) {
      const size_t input = *rt::findPort(graph.inputs, state.input),
                   output = *rt::findPort(graph.outputs, state.output);
      const void *own = outputs.pointers[output];
      const rt::Tensor &next =
          own ? (*bound)->graph().tensors[graph.outputs[output].tensor]
              : session->result(output);
      if (next.shape != rest[input])
        return makeError("output '", state.output, "' has shape ",
                         rt::formatShape(next.shape),
                         " after one token, expected ",
                         rt::formatShape(rest[input]));
      std::copy_n(static_cast<const std::byte *>(own ? own : next.data.get()),
                  next.byteSize(), static_cast<std::byte *>(buffers[input]));
    }
    return {};
  }

  std::vector<rt::Shape> shapesOf(int64_t sample, Part part) const {
    const rt::Graph &graph = supply.graph;
    std::vector<rt::Shape> all = rt::inputShapesOf(graph),
                           own = inner->shapes(sample);
    rt::Symbols sizes = graph.sizes;
    auto note = [&](size_t input, size_t axis, int64_t size) {
      if (auto found =
              sizes.find(rt::formulaAt(supply.inputAt(input).formulas, axis));
          found != sizes.end())
        found->second = size;
    };
    for (auto [input, axis] : supply.caches)
      note(input, axis, part == Part::Rest);
    for (size_t k = 0; k < own.size(); ++k) {
      if (supply.followsTokens(supply.given[k]))
        own[k].back() = std::ssize(
            listColumns(sample, part, supply.given[k], own[k].back()));
      for (size_t axis = 0; axis < own[k].size(); ++axis)
        note(supply.given[k], axis, own[k][axis]);
    }
    supply.fitMask(sizes);
    for (size_t i = 0; i < all.size(); ++i)
      rt::evaluate(all[i], supply.inputAt(i).formulas, sizes);
    for (size_t k = 0; k < own.size(); ++k)
      all[supply.given[k]] = own[k];
    return all;
  }

  Status readPart(int64_t sample, Part part, std::span<void *const> buffers) {
    TUNE_TRY(readGiven(sample, part, buffers));
    const std::vector<rt::Shape> all = shapesOf(sample, part);
    const int64_t past =
        supply.caches.empty()
            ? 0
            : all[supply.caches[0].first][supply.caches[0].second];
    for (size_t i = 0; i < all.size(); ++i) {
      if (std::ranges::binary_search(supply.given, i))
        continue;
      if (supply.roles[i] == InputRole::State) {
        std::ranges::copy(supply.makeInitial(i, all[i]),
                          static_cast<std::byte *>(buffers[i]));
        continue;
      }
      std::vector<int64_t> values(rt::elementCount(all[i]),
                                  supply.roles[i] == InputRole::Mask ||
                                      past > 0);
      if (supply.roles[i] == InputRole::Positions)
        for (int64_t at = 0; at < std::ssize(values); ++at)
          values[at] = past + (all[i].empty() ? 0 : at % all[i].back());
      store<int64_t>(supply.inputAt(i), values, buffers[i]);
    }
    return {};
  }

  /// Those of an input's `width` positions that are kept.
  std::vector<int64_t> listColumns(int64_t sample, Part part, size_t input,
                                   int64_t width) const {
    std::vector<int64_t> kept(width);
    std::iota(kept.begin(), kept.end(), 0);
    if (!supply.columns.empty())
      kept = supply.columns[sample];
    std::erase_if(kept, [&](int64_t column) { return column >= width; });
    kept.resize(std::min(std::ssize(kept),
                         part == Part::First ? 1 : supply.mostTokens));
    if (part == Part::Rest && !kept.empty() &&
        supply.roles[input] != InputRole::Mask)
      kept.erase(kept.begin());
    return kept;
  }

  Status readGiven(int64_t sample, Part part, std::span<void *const> buffers) {
    const std::vector<rt::Shape> own = inner->shapes(sample);
    Stored stored;
    for (size_t k = 0; k < own.size(); ++k) {
      const size_t input = supply.given[k];
      const bool isCut = supply.followsTokens(input);
      stored.add(supply.inputAt(input).type, isCut ? own[k] : rt::Shape{0});
      if (!isCut)
        stored.pointers[k] = buffers[input];
    }
    TUNE_TRY(inner->read(sample, stored.pointers));
    for (size_t k = 0; k < own.size(); ++k) {
      if (stored.buffers[k].empty())
        continue;
      const size_t input = supply.given[k],
                   step = elementSize(supply.inputAt(input).type);
      auto *to = static_cast<std::byte *>(buffers[input]);
      const std::vector<int64_t> kept =
          listColumns(sample, part, input, own[k].back());
      for (size_t row = 0; row < stored.buffers[k].size();
           row += own[k].back() * step)
        for (int64_t column : kept)
          to = std::copy_n(&stored.buffers[k][row + column * step], step, to);
    }
    return {};
  }

  const Supply &supply;
};

Result<std::shared_ptr<Supply>> Supply::create(const rt::Graph &graph,
                                               const data::SampleSource &source,
                                               const Opener &open,
                                               int64_t mostTokens) {
  auto supply = std::make_shared<Supply>();
  supply->graph = graph;
  supply->roles = rt::findInputRoles(graph);
  supply->mostTokens = mostTokens;
  for (const rt::State &state : graph.states)
    if (std::optional<size_t> axis = rt::findGrowingAxis(graph, state))
      supply->caches.emplace_back(*rt::findPort(graph.inputs, state.input),
                                  *axis);

  const std::vector<data::StoredArray> arrays = source.arrays({});
  std::vector<size_t> all(graph.inputs.size());
  std::iota(all.begin(), all.end(), 0);
  for (size_t i : all)
    if (supply->roles[i] == InputRole::Given ||
        supply->roles[i] == InputRole::Tokens ||
        std::ranges::count(arrays, graph.inputs[i].name,
                           &data::StoredArray::name) != 0)
      supply->given.push_back(i);
  ReaderResult reader = open(supply->given);
  // Records with no names hold either all inputs or the fewest.
  if (!reader)
    if (ReaderResult whole = open(all)) {
      supply->given = all;
      reader = std::move(whole);
    }
  TUNE_TRY(reader);
  if (supply->givesEmptyCaches(**reader)) {
    std::vector<size_t> fewer = supply->given;
    std::erase_if(fewer, [&](size_t input) {
      return supply->roles[input] == InputRole::State ||
             supply->roles[input] == InputRole::CacheFlag;
    });
    if (ReaderResult rest = open(fewer)) {
      supply->given = std::move(fewer);
      reader = std::move(rest);
    }
  }
  TUNE_TRY(supply->findColumns(**reader));
  supply->count = (*reader)->count();
  return supply;
}

void Supply::alternate(std::span<const int64_t> order) {
  if (!find(InputRole::CacheFlag) || givesState())
    return;
  continuing.resize(order.size());
  for (size_t i = 0; i < order.size(); i += 2)
    continuing[order[i]] = true;
}

Result<std::shared_ptr<const rt::Program>> Supply::prepare() const {
  const std::scoped_lock lock(mutex);
  if (program)
    return program;
  auto prepared = prepareOnHost(graph);
  TUNE_TRY(prepared);
  return program = *prepared;
}

ReaderResult Supply::createReader(const Opener &open) const {
  ReaderResult inner = open(given);
  TUNE_TRY(inner);
  return {std::make_unique<Reader>(*this, std::move(*inner))};
}

bool Supply::givesState() const {
  return std::ranges::any_of(
      given, [&](size_t input) { return roles[input] == InputRole::State; });
}

bool Supply::givesEmptyCaches(const data::SampleReader &reader) const {
  if (caches.empty() || !std::ranges::binary_search(given, caches[0].first))
    return false;
  const auto [input, axis] = caches[0];
  const size_t index = std::ranges::find(given, input) - given.begin();
  for (int64_t sample = 0; sample < reader.count(); ++sample)
    if (reader.shapes(sample)[index][axis] > 0)
      return false;
  return true;
}

std::vector<std::byte> Supply::makeInitial(size_t input,
                                           const rt::Shape &shape) const {
  const rt::Tensor &tensor = inputAt(input);
  std::vector<float> values =
      std::ranges::find(graph.states, graph.inputs[input].name,
                        &rt::State::input)
          ->initial;
  values.resize(rt::elementCount(shape));
  std::vector<std::byte> bytes(values.size() * elementSize(tensor.type));
  store<float>(tensor, values, bytes.data());
  return bytes;
}

std::optional<size_t> Supply::find(InputRole role) const {
  const auto found = std::ranges::find(roles, role);
  return found == roles.end() ? std::nullopt
                              : std::optional<size_t>(found - roles.begin());
}

bool Supply::followsTokens(size_t input) const {
  const InputRole role = roles[input];
  const rt::Tensor &tensor = inputAt(input);
  return (role == InputRole::Tokens || role == InputRole::Mask ||
          role == InputRole::Positions) &&
         !givesState() && !tensor.formulas.empty() &&
         !tensor.formulas.back().empty();
}

int64_t Supply::countPast(const rt::Symbols &sizes) const {
  const auto [input, axis] = caches.front();
  return rt::evaluate(rt::formulaAt(inputAt(input).formulas, axis), sizes)
      .value_or(0);
}

void Supply::fitMask(rt::Symbols &sizes) const {
  const std::optional<size_t> mask = find(InputRole::Mask);
  if (!mask || inputAt(*mask).formulas.empty())
    return;
  const rt::Tensor &tokens = inputAt(*find(InputRole::Tokens));
  rt::Shape shape = tokens.shape;
  rt::evaluate(shape, tokens.formulas, sizes);
  if (auto own = sizes.find(inputAt(*mask).formulas.back()); own != sizes.end())
    own->second = countPast(sizes) + shape.back();
}

Status Supply::findColumns(data::SampleReader &reader) {
  const std::optional<size_t> mask = find(InputRole::Mask);
  if (!mask || !std::ranges::binary_search(given, *mask) ||
      !followsTokens(*mask))
    return {};
  const size_t index = std::ranges::find(given, *mask) - given.begin();
  for (int64_t sample = 0; sample < reader.count(); ++sample) {
    const std::vector<rt::Shape> shapes = reader.shapes(sample);
    Stored stored;
    for (size_t k = 0; k < given.size(); ++k)
      stored.add(inputAt(given[k]).type, shapes[k]);
    TUNE_TRY(reader.read(sample, stored.pointers));
    const std::vector<float> values =
        toFloats({.type = inputAt(*mask).type, .shape = shapes[index]},
                 stored.pointers[index]);
    const int64_t width = shapes[index].back();
    std::vector<int64_t> &shown = columns.emplace_back();
    for (int64_t column = 0; column < width; ++column)
      for (size_t at = column; at < values.size(); at += width)
        if (values[at] != 0) {
          shown.push_back(column);
          break;
        }
  }
  return {};
}

} // namespace tune::tuning
