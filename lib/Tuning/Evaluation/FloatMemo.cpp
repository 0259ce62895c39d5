//===- FloatMemo.cpp - Float outputs that need no second run --------------===//

#include "tune/Tuning/Evaluation/FloatMemo.h"

#include "tune/Runtime/Isa.h"
#include "tune/Tuning/Analysis/Signature.h"

#include <algorithm>

namespace tune::tuning {
namespace {

thread_local FloatMemo *innermostMemo = nullptr;

/// A graph is left out unless the memo can hold this many of its runs.
constexpr size_t fewestKeptRuns = 32;

TensorMoments renumber(TensorMoments moments,
                       std::span<const rt::TensorId> numbers) {
  for (auto &[id, own] : moments)
    id = numbers[id];
  return moments;
}

} // namespace

size_t FloatMemo::Run::countBytes() const {
  // About what the bookkeeping takes, for a run and for each buffer.
  constexpr size_t overhead = 128;
  size_t bytes = overhead + (moments ? std::span(*moments).size_bytes() : 0);
  for (const std::vector<std::byte> &output : outputs)
    bytes += overhead + output.size();
  return bytes;
}

FloatMemo::FloatMemo(size_t mostBytes)
    : outer(std::exchange(innermostMemo, this)), mostBytes(mostBytes) {}

FloatMemo::~FloatMemo() { innermostMemo = outer; }

std::optional<FloatMemo::Page> FloatMemo::open(const rt::Graph &graph) {
  if (!innermostMemo ||
      std::ranges::any_of(graph.layers, [](const rt::Layer &layer) {
        return layer.precision != rt::Precision::F32;
      }))
    return std::nullopt;
  size_t bytes = 0;
  for (const rt::Port &port : graph.outputs)
    bytes += graph.tensors[port.tensor].byteSize();
  // Instruction sets round floats differently.
  const Result<rt::Isa> isa = rt::selectIsa();
  if (!isa || bytes > innermostMemo->mostBytes / fewestKeptRuns)
    return std::nullopt;
  return Page(*innermostMemo, graph,
              concat(toString(*isa), identifyResults(graph)));
}

FloatMemo::Page::Page(FloatMemo &memo, const rt::Graph &graph, std::string name)
    : memo(&memo), name(std::move(name)), positions(graph.tensors.size()),
      inputCount(graph.inputs.size()) {
  for (const rt::Port &port : graph.inputs)
    ids.push_back(port.tensor);
  for (const rt::Layer &layer : graph.layers)
    ids.insert(ids.end(), layer.outputs.begin(), layer.outputs.end());
  for (size_t i = 0; i < ids.size(); ++i)
    positions[ids[i]] = static_cast<rt::TensorId>(i);
}

std::string FloatMemo::Page::identify(const rt::Symbols &sizes,
                                      const PortBuffers &inputs,
                                      std::span<const Padding> padding) const {
  std::string rest;
  for (const auto &[symbol, size] : sizes)
    rest += concat(symbol, "=", size, " ");
  // That of all other tensors follows from the inputs'.
  for (rt::TensorId id : std::span(ids).first(inputCount))
    for (const auto &axis : padding[id]) {
      rest.append(axis.begin(), axis.end());
      rest += ',';
    }
  return concat(name, hashInputs(inputs), hashBytes(rest));
}

bool FloatMemo::Page::recall(const std::string &run, PortBuffers &outputs,
                             TensorMoments *moments) const {
  const std::scoped_lock lock(memo->mutex);
  const auto found = memo->runs.find(run);
  if (found == memo->runs.end() || (moments && !found->second.moments))
    return false;
  for (size_t i = 0; i < outputs.size(); ++i)
    std::ranges::copy(found->second.outputs[i], outputs[i].begin());
  if (moments)
    *moments = renumber(*found->second.moments, ids);
  return true;
}

void FloatMemo::Page::keep(const std::string &run, const PortBuffers &outputs,
                           const TensorMoments *moments) const {
  const std::scoped_lock lock(memo->mutex);
  const auto [found, isNew] = memo->runs.try_emplace(run, Run{outputs});
  if (isNew)
    memo->order.push_back(run);
  else
    memo->bytes -= found->second.countBytes();
  if (moments)
    found->second.moments = renumber(*moments, positions);
  memo->bytes += found->second.countBytes();
  for (; memo->bytes > memo->mostBytes; memo->order.pop_front())
    memo->bytes -=
        memo->runs.extract(memo->order.front()).mapped().countBytes();
}

} // namespace tune::tuning
