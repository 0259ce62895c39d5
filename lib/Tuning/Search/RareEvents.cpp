//===- RareEvents.cpp - Whether samples make an output fire ---------------===//

#include "RareEvents.h"

#include "tune/Tuning/Analysis/Origins.h"
#include "tune/Tuning/Analysis/Signature.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

namespace tune::tuning {
namespace {

/// Events are rare if their mean probability is below this. An element that is
/// as near to 1 is the background.
constexpr double rareProbability = 0.2;
/// A doubtful event reaches lower values than a clear one.
constexpr float clearEvent = 0.8F;
/// Scores that never reach this are no logits, but values with an offset.
constexpr double leastLogit = -20;
/// It takes this many samples with a clear event, or an eighth of all.
constexpr int64_t enoughFirings = 4;

} // namespace

void RareEvents::watch(size_t entry, const rt::Graph &graph,
                       const Dataflow &flow, rt::TensorId tensor) {
  const rt::Tensor &values = graph.tensors[tensor];
  Watched &watched = entries[entry];
  if (values.type != rt::ElementType::F32)
    return;
  Origins origins = traceOrigins(graph, flow, tensor);
  if (std::ranges::none_of(origins.list, &Origin::isProbability)) {
    watched.holdsLogits =
        (!values.shape.empty() && values.shape.back() == 1) ||
        std::ranges::all_of(origins.list, [&](const Origin &origin) {
          const rt::Layer *writer = writerOf(graph, flow, origin.tensor);
          return writer && writer->op.is(OpKind::Conv);
        });
    watched.elements.resize(watched.holdsLogits ? values.size() : 0, {1});
    return;
  }
  origins.originOf.resize(values.size());
  for (int32_t index : origins.originOf) {
    const auto &[source, isProbability] = origins.list[index];
    const rt::Layer *writer = writerOf(graph, flow, source);
    watched.elements.push_back(
        {isProbability && writer->op.is(OpKind::Softmax)
             ? static_cast<int32_t>(graph.tensors[source].shape.back())
             : isProbability});
  }
}

void RareEvents::add(size_t entry, std::span<const float> values) {
  ++repeats[hashBytes(
      {reinterpret_cast<const char *>(values.data()), values.size_bytes()})];
  const uint64_t bit = uint64_t{1} << (samples++ % 64);
  Watched &watched = entries[entry];
  for (size_t i = 0; i < watched.elements.size(); ++i) {
    Element &element = watched.elements[i];
    if (element.classes == 0 || std::isnan(values[i]))
      continue;
    const float probability =
        watched.holdsLogits ? 1 / (1 + std::exp(-values[i])) : values[i];
    isNearEvent = isNearEvent || values[i] > leastLogit;
    ++element.count;
    element.sum += probability;
    element.firings |= probability > clearEvent ? bit : 0;
  }
}

RareEvents::Finding RareEvents::conclude() const {
  const int64_t enough = std::min(enoughFirings, (samples + 7) / 8);
  if (samples < 2)
    return Ordinary;
  const bool isConstant =
      samples - std::ranges::max(std::views::values(repeats)) < enough;
  double count = 0, sum = 0, evenSum = 0;
  uint64_t firings = 0;
  for (const Watched &watched : std::views::values(entries))
    for (const Element &element : watched.elements)
      if (element.count > 0 &&
          element.sum < (1 - rareProbability) * element.count) {
        count += element.count;
        sum += element.sum;
        evenSum += static_cast<double>(element.count) / element.classes;
        firings |= element.firings;
      }
  // Many classes that share a softmax evenly are low, but none is an event.
  if (!isNearEvent || sum >= rareProbability * count || sum >= evenSum / 2)
    return isConstant ? Constant : Ordinary;
  return std::popcount(firings) >= enough ? Fires : Silent;
}

} // namespace tune::tuning
