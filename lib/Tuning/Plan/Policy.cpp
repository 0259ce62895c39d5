//===- Policy.cpp - Layers that are better left in float ------------------===//

#include "Policy.h"

#include "tune/Tuning/Analysis/Decisions.h"
#include "tune/Tuning/Analysis/Rescaled.h"

#include <algorithm>
#include <cmath>

namespace tune::tuning {
namespace {

bool keepsParameters(const rt::Layer &layer) {
  return integerResultOf(layer) == IntegerResult::SameAsInput;
}

/// The layers that only move data from where it is computed to a model output
/// or a Plain operand. In int8 they would round what can be had in f32, and a
/// concat would give unlike quantities one scale.
std::vector<bool> findFinalMoves(const rt::Graph &graph, const Dataflow &flow) {
  std::vector<bool> computed(graph.tensors.size());
  for (const rt::Layer &layer : graph.layers)
    setResults(computed, layer,
               !keepsParameters(layer) || computed[layer.inputs[0]]);

  std::vector<bool> moves(graph.layers.size());
  std::vector<bool> exact(graph.tensors.size());
  for (size_t i = graph.layers.size(); i-- > 0;) {
    const rt::Layer &layer = graph.layers[i];
    rt::TensorId result = layer.outputs[0];
    moves[i] = (keepsParameters(layer) || layer.op.is(OpKind::Concat)) &&
               computed[result] && (exact[result] || flow[result].isReadPlain);
    for (rt::TensorId input : layer.inputs)
      if (moves[i] && input != rt::noTensor)
        exact[input] = true;
  }
  return moves;
}

/// Whether 8 bits would leave the smallest factor less than 4 of its own.
bool hasUnlikeFactors(const rt::Graph &graph, const rt::Layer &layer) {
  if (!layer.op.is(OpKind::Binary) ||
      (!layer.op.is(BinaryKind::Mul, BinaryKind::Div)))
    return false;
  float least = INFINITY, most = 0;
  for (rt::TensorId id : layer.inputs)
    if (const rt::Tensor &factors = graph.tensors[id];
        factors.isConstant() && factors.type == rt::ElementType::F32)
      for (float factor : factors.values<float>()) {
        least = factor == 0 ? least : std::min(least, std::abs(factor));
        most = std::max(most, std::abs(factor));
      }
  return most > 16 * least;
}

/// The layers that put unlike quantities side by side after the last heavy
/// layer, and those that carry them on to an output, as in decoding boxes. One
/// scale would lose the small quantity.
std::vector<bool> findMixedTails(const rt::Graph &graph, const Dataflow &flow) {
  std::vector<bool> inTail(graph.layers.size());
  for (size_t i = graph.layers.size(); i-- > 0;) {
    const rt::Layer &layer = graph.layers[i];
    const TensorFlow &result = flow[layer.outputs[0]];
    inTail[i] =
        (keepsParameters(layer) || layer.op.is(OpKind::Concat, OpKind::Unary,
                                               OpKind::Binary, OpKind::Math)) &&
        !layer.op.is(OpKind::Pool) &&
        std::ranges::all_of(result.readers,
                            [&](size_t reader) { return inTail[reader]; });
  }
  std::vector<bool> mixed(graph.layers.size());
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    const rt::Layer &layer = graph.layers[i];
    mixed[i] = inTail[i] &&
               (layer.op.is(OpKind::Concat) || hasUnlikeFactors(graph, layer) ||
                std::ranges::any_of(layer.inputs, [&](rt::TensorId id) {
                  return flow[id].writer && mixed[*flow[id].writer];
                }));
  }
  return mixed;
}

/// The adds whose sum a norm reads, directly or as a term of another such sum.
/// These sums have a few huge channels, which one scale cannot serve.
std::vector<bool> findResidualStream(const rt::Graph &graph) {
  std::vector<bool> stream(graph.layers.size());
  std::vector<bool> feedsNorm(graph.tensors.size());
  for (size_t i = graph.layers.size(); i-- > 0;) {
    const rt::Layer &layer = graph.layers[i];
    bool isAdd = layer.op.is(BinaryKind::Add);
    stream[i] =
        feedsNorm[layer.outputs[0]] &&
        (isAdd || layer.op.is(OpKind::Reshape, OpKind::Concat, OpKind::Slice));
    if (layer.op.is(OpKind::Norm))
      feedsNorm[layer.inputs[0]] = true;
    else if (stream[i])
      for (rt::TensorId input : layer.inputs)
        feedsNorm[input] = true;
  }
  return stream;
}

/// Whether the layer is x * x, a power or a magnitude.
bool givesMagnitudes(const rt::Layer &layer) {
  return layer.op.is(MathKind::Abs, BinaryKind::Pow) ||
         (layer.op.is(BinaryKind::Mul) && layer.inputs[0] == layer.inputs[1]);
}

/// Whether small inputs give small results, as in a bank of filters, so that
/// their relative errors carry over.
bool sumsMagnitudes(const rt::Graph &graph, const rt::Layer &layer) {
  if (!hasWeights(layer))
    return keepsParameters(layer) ||
           layer.op.is(OpKind::Binary, OpKind::Unary, OpKind::Concat,
                       OpKind::Pool, OpKind::Reduce, OpKind::BatchMatMul,
                       MathKind::Sqrt);
  const rt::Tensor &weights = graph.tensors[layer.inputs[1]];
  return weights.isConstant() && weights.type == rt::ElementType::F32 &&
         std::ranges::min(weights.values<float>()) >= 0;
}

} // namespace

std::vector<std::string> findFragileLayers(const rt::Graph &graph,
                                           const Dataflow &flow) {
  std::vector<bool> finalMoves = findFinalMoves(graph, flow);
  std::vector<bool> mixedTails = findMixedTails(graph, flow);
  std::vector<bool> stream = findResidualStream(graph);
  std::vector<bool> decided = findDecidedTails(graph, flow);
  std::vector<std::string> reasons(graph.layers.size());
  for (size_t i = 0; i < reasons.size(); ++i) {
    const rt::Layer &layer = graph.layers[i];
    if (keepsParameters(layer) && graph.tensors[layer.inputs[0]].isConstant())
      reasons[i] = "reads a table";
    else if (isSmoothing(layer))
      reasons[i] = "evens out channels";
    else if (stream[i])
      reasons[i] = "residual stream";
    else if (finalMoves[i] || mixedTails[i] || decided[layer.outputs[0]])
      reasons[i] = "keeps an output unrounded";
  }
  return reasons;
}

std::vector<bool> findLogarithmFeeders(const rt::Graph &graph) {
  // What each tensor is to a logarithm after it.
  enum Role : uint8_t { None, Spectrum, Magnitudes };
  std::vector<Role> roles(graph.tensors.size(), None);
  std::vector<bool> feeders(graph.layers.size());
  for (size_t i = graph.layers.size(); i-- > 0;) {
    const rt::Layer &layer = graph.layers[i];
    const Role role = roles[layer.outputs[0]];
    Role operands = None;
    if (role == Magnitudes && givesMagnitudes(layer))
      operands = Spectrum;
    else if ((role == Magnitudes && sumsMagnitudes(graph, layer)) ||
             (role == Spectrum && keepsParameters(layer)))
      operands = role;
    feeders[i] = operands != None || (role == Spectrum && isHeavy(layer));
    if (layer.op.is(MathKind::Log))
      operands = Magnitudes;
    for (rt::TensorId input : layer.inputs)
      if (input != rt::noTensor)
        roles[input] = std::max(roles[input], operands);
  }
  return feeders;
}

std::vector<bool> findEmbeddings(const rt::Graph &graph, const Dataflow &flow) {
  // A smaller table would save too little.
  constexpr size_t leastBytes = 1 << 20;
  std::vector<bool> takesNoise(graph.layers.size()), found(graph.layers.size());
  for (size_t i = graph.layers.size(); i-- > 0;) {
    const rt::Layer &layer = graph.layers[i];
    const TensorFlow &result = flow[layer.outputs[0]];
    const bool isTakenUp =
        !result.isOutput &&
        std::ranges::all_of(result.readers, [&](size_t index) {
          // An attention's mask goes into an exponential, and its rotary angles
          // are no embedding.
          const rt::Layer &reader = graph.layers[index];
          return takesNoise[index] &&
                 !(reader.op.is(OpKind::Attention, OpKind::CachedAttention) &&
                   std::count(reader.inputs.begin() + 3, reader.inputs.end(),
                              layer.outputs[0]) > 0);
        });
    takesNoise[i] =
        layer.op.is(OpFamily::Products, OpKind::Norm) ||
        (isTakenUp &&
         layer.op.is(OpFamily::Movement, OpKind::Reduce, OpKind::Unary,
                     BinaryKind::Add, BinaryKind::Sub, BinaryKind::Mul));
    const rt::Tensor &table = graph.tensors[layer.inputs[0]];
    found[i] =
        isTakenUp && layer.op.is(OpKind::Gather) && table.isConstant() &&
        table.type == rt::ElementType::F32 && table.byteSize() >= leastBytes &&
        std::ranges::all_of(table.values<float>(),
                            [](float value) { return std::isfinite(value); });
  }
  return found;
}

std::vector<size_t> findIdleLayers(const rt::Graph &graph, const Dataflow &flow,
                                   const Candidates &candidates) {
  // In a model of light layers alone, they are all that int8 can mean.
  if (std::ranges::none_of(graph.layers, isHeavy))
    return {};
  std::vector<bool> useful(graph.layers.size());
  std::vector<size_t> pending;
  auto reach = [&](size_t layer) {
    if (useful[layer] || !candidates[layer].hasStatic())
      return;
    useful[layer] = true;
    pending.push_back(layer);
  };
  for (size_t i = 0; i < graph.layers.size(); ++i)
    if (isHeavy(graph.layers[i]))
      reach(i);
  while (!pending.empty()) {
    const rt::Layer &layer = graph.layers[pending.back()];
    pending.pop_back();
    std::ranges::for_each(flow[layer.outputs[0]].roundingReaders, reach);
    for (rt::TensorId input : layer.inputs)
      if (input != rt::noTensor && flow[input].writer &&
          !flow[input].isReadPlain)
        reach(*flow[input].writer);
  }

  std::vector<size_t> idle;
  for (size_t i = 0; i < graph.layers.size(); ++i)
    if (!useful[i] && !candidates[i].hasNonStatic())
      idle.push_back(i);
  return idle;
}

} // namespace tune::tuning
