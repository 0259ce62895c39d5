//===- Candidates.cpp - The precisions open to each layer -----------------===//

#include "tune/Tuning/Plan/Candidates.h"

#include "Policy.h"
#include "tune/Runtime/ControlFlow.h"
#include "tune/Runtime/OpenSizes.h"
#include "tune/Runtime/Routines.h"
#include "tune/Runtime/State.h"
#include "tune/Tuning/Analysis/Decisions.h"
#include "tune/Tuning/Analysis/Drift.h"
#include "tune/Tuning/Analysis/Masks.h"

#include <algorithm>

namespace tune::tuning {
namespace {

constexpr std::string_view noRoutine = "no int8 routine";

bool hasAny(const Ranges &ranges) {
  return std::ranges::any_of(
      ranges, [](const auto &range) { return range.has_value(); });
}

bool isDynamicSource(const Sources &sources) {
  return std::ranges::any_of(
      sources, [](const auto &source) { return source.constants.isDynamic; });
}

/// The precisions that hold the weights which a source has in blocks.
PrecisionSet findSourceBlocks(const Sources &sources) {
  PrecisionSet found;
  for (const quantization::SourceTensor &source : sources)
    if (auto precision = rt::findBlockPrecision(source.constants.blockBits))
      found.insert(*precision);
  return found;
}

class CandidateLister {
public:
  CandidateLister(const rt::Graph &graph, const PlanInputs &inputs)
      : graph(graph), inputs(inputs), ranges(inputs.ranges),
        sources(inputs.sources), followsSource(isQuantizedSource(sources)),
        flow(analyzeDataflow(graph)), masks(findMasks(graph)),
        followsSizes(findDriftingTensors(graph)),
        fragile(findFragileLayers(graph, flow)),
        feedsLogarithm(findLogarithmFeeders(graph)),
        embeddings(findEmbeddings(graph, flow)),
        steering(findSteeringTensors(graph, flow)),
        scopes(rt::listScopes(graph)) {}

  Result<Candidates> list(PrecisionSet wanted, const Pins &pins) const {
    Candidates candidates;
    for (size_t i = 0; i < graph.layers.size(); ++i) {
      const rt::Layer &layer = graph.layers[i];
      if (!pins[i]) {
        candidates.push_back(listFor(i, wanted));
        continue;
      }
      if (std::string reason = findObstacle(layer, *pins[i]); !reason.empty())
        return makeError("layer '", layer.name, "' (", layer.op.name(),
                         ") cannot run in ", describe(*pins[i]), ": ", reason);
      candidates.push_back(*pins[i] == rt::Precision::F32
                               ? listFor(i, {rt::Precision::F32})
                               : LayerCandidates{{*pins[i]}, ""});
    }
    for (size_t i : findIdleLayers(graph, flow, candidates))
      if (!pins[i])
        candidates[i] = {{rt::Precision::F32}, "between float layers"};
    return candidates;
  }

private:
  /// Why a layer cannot run at a precision; empty if it can.
  std::string findObstacle(const rt::Layer &layer,
                           rt::Precision precision) const {
    if (precision == rt::Precision::F32)
      return "";
    std::vector<rt::TensorId> activations = {layer.outputs[0]};
    bool constantWeights = true;
    for (size_t i = 0; i < layer.inputs.size(); ++i) {
      rt::TensorId id = layer.inputs[i];
      if (id == rt::noTensor || roleOf(layer, i) == OperandRole::Plain)
        continue;
      if (roleAt(layer.op, i, precision) == OperandRole::Activation)
        activations.push_back(id);
      else if (!graph.tensors[id].isConstant())
        constantWeights = false;
    }
    auto any = [&](auto holds) {
      return std::ranges::any_of(activations, holds);
    };
    if (any([&](auto id) {
          return graph.tensors[id].type != rt::ElementType::F32;
        }))
      return "integer or bool data";
    if (!rt::supportsPrecision(graph, layer, precision) ||
        (!isStatic(precision) && layer.op.is(OpKind::Gather) &&
         !embeddings[&layer - graph.layers.data()]))
      return infoOf(precision).factors == rt::ElementType::I16
                 ? "no int16 routine"
             : infoOf(precision).isNarrow      ? "no 7-bit routine"
             : infoOf(precision).blockBits > 0 ? "no routine for blocks"
                                               : std::string(noRoutine);
    if (scopes[&layer - graph.layers.data()].isInLoop)
      return "in a loop";
    if (!constantWeights)
      return "weights are not constant";
    if (rt::activationType(precision) == rt::ElementType::U8 &&
        rt::byteSumsMayOverflow(graph, layer))
      return "sums may overflow";
    if (std::string reason =
            findTargetObstacle(inputs.target, graph, layer, precision, inputs);
        !reason.empty())
      return reason;
    if (followsSource)
      return findSourceObstacle(graph, layer, sources);
    if (const auto &constants = sources.empty()
                                    ? quantization::SourceConstants()
                                    : sources[layer.outputs[0]].constants;
        followsDynamicSource && constants.weights.empty() &&
        !(layer.op.is(OpKind::Gather) && !constants.others.empty()))
      return "not int8 in the source";
    if (followsBlockSource &&
        sources[layer.outputs[0]].constants.blockBits == 0)
      return "no blocks in the source that ours can hold";
    if (any([&](auto id) { return masks[id]; }))
      return "holds a mask";

    if (isStatic(precision) && any([&](auto id) {
          return !graph.tensors[id].isConstant() && !ranges[id];
        }))
      return "not calibrated";
    return "";
  }

  /// Whether an operand whose size is read from data has no range, as when it
  /// was empty in every sample. No trial then shows the layer's error.
  bool readsUnseenSelection(const rt::Layer &layer) const {
    return std::ranges::any_of(layer.inputs, [&](rt::TensorId id) {
      return id != rt::noTensor && !ranges[id] && !masks[id] &&
             graph.tensors[id].type == rt::ElementType::F32 &&
             std::ranges::any_of(graph.tensors[id].formulas,
                                 [&](const std::string &formula) {
                                   return rt::mentionsAny(formula, readSymbols);
                                 });
    });
  }

  bool roundsDrifting(const rt::Layer &layer) const {
    for (size_t i = 0; i < layer.inputs.size(); ++i)
      if (layer.inputs[i] != rt::noTensor && followsSizes[layer.inputs[i]] &&
          roleOf(layer, i) == OperandRole::Activation)
        return true;
    return anyResult(followsSizes, layer);
  }

  /// Such a layer has one row in generation, whatever sizes it is tuned at.
  bool hasRowsOfTokens(const rt::Layer &layer) const {
    const std::string shape =
        rt::formatOpenShape(graph.tensors[layer.inputs[0]]);
    return isDecoder &&
           std::ranges::any_of(graph.inputs, [&](const rt::Port &port) {
             const std::string_view count =
                 rt::formulaAt(graph.tensors[port.tensor].formulas, 1);
             return rt::roleByName(port.name) == rt::InputRole::Tokens &&
                    !count.empty() && rt::mentions(shape, count);
           });
  }

  /// Whether a conv's rows of pixels may end in padding, of a length that
  /// depends on the rest of the batch. Only tokens, a mask or lengths could
  /// tell the model of it.
  bool mayReadPaddedLines(const rt::Layer &layer) const {
    const rt::ElementType first =
        graph.inputs.empty() ? rt::ElementType::F32
                             : graph.tensors[graph.inputs[0].tensor].type;
    return layer.op.is(OpKind::Conv) &&
           !rt::formulaAt(graph.tensors[layer.inputs[0]].formulas, 2).empty() &&
           (graph.inputs.size() > 1 || first == rt::ElementType::I32 ||
            first == rt::ElementType::I64);
  }

  /// Leaves out what another of `wanted` is sure to beat. Blocks save time only
  /// where a product is bound by reading its weights. A decoder's first
  /// position has outliers that no range, and hardly a scale for a row, can
  /// hold.
  PrecisionSet narrowDown(const rt::Layer &layer, PrecisionSet wanted) const {
    constexpr int64_t mostRows = 8, leastWeights = 1 << 18;
    const bool streams =
        layer.op.is(OpKind::MatMul) &&
        rt::supportsPrecision(graph, layer, rt::Precision::QInt4Dyn) &&
        (rt::countMacs(graph, layer) <=
             mostRows * graph.tensors[layer.inputs[1]].size() ||
         hasRowsOfTokens(layer)) &&
        (isDecoder || graph.tensors[layer.inputs[1]].size() >= leastWeights);
    const std::vector<rt::Precision> all = wanted.members();
    auto has = [&](bool inBlocks) {
      return std::ranges::any_of(all, [&](rt::Precision precision) {
        return infoOf(precision).scalesRows() &&
               (infoOf(precision).blockBits > 0) == inBlocks;
      });
    };
    for (rt::Precision precision : all)
      if (const rt::PrecisionInfo &info = infoOf(precision);
          info.blockBits > 0
              ? !streams && has(false)
              : isDecoder && (info.isStatic()
                                  ? has(false) || has(true)
                                  : info.scalesRows() && streams && has(true)))
        wanted.erase(precision);
    // Its padding would have a say in the scale of an item's own pixels.
    if (mayReadPaddedLines(layer))
      wanted.erase(rt::Precision::QInt16Dyn);
    // ONNX Runtime would multiply these weights in float.
    if (inputs.target == ExportTarget::OnnxRuntime && hasWeights(layer) &&
        isCalibrated && wanted.contains(rt::Precision::QInt8))
      wanted.erase(rt::Precision::QInt8Dyn);
    return wanted;
  }

  LayerCandidates listFor(size_t index, PrecisionSet wanted) const {
    const rt::Layer &layer = graph.layers[index];
    if (!followsSource)
      wanted = narrowDown(layer, wanted);
    if (const auto own =
            followsBlockSource
                ? rt::findBlockPrecision(
                      sources[layer.outputs[0]].constants.blockBits)
                : std::nullopt;
        own && wanted.contains(*own))
      for (rt::Precision precision : wanted.members())
        if (infoOf(precision).blockBits > 0 && precision != *own)
          wanted.erase(precision);
    LayerCandidates open;
    for (rt::Precision precision : wanted.members()) {
      if (precision == rt::Precision::F32)
        continue;
      std::string reason = findObstacle(layer, precision);
      if (!scopes[index].guard.empty() && isCalibrated && !followsSource &&
          !ranges[layer.outputs[0]] &&
          (reason.empty() || reason == "not calibrated"))
        reason = "too few samples take its branch";
      if (isCalibrated && !followsSource && readsUnseenSelection(layer) &&
          (reason.empty() || reason == "not calibrated"))
        reason = "too few samples select any input for it";
      if (reason.empty() && anyResult(steering, layer) && isCalibrated &&
          !followsSource)
        reason = "decides a size or a branch";
      if (reason.empty() && isStatic(precision) && !followsSource)
        reason = fragile[index];
      if (reason.empty() && isStatic(precision) && !followsSource &&
          roundsDrifting(layer))
        reason = "its range depends on sizes";
      if (reason.empty() && feedsLogarithm[index] && !followsSource)
        reason = "feeds a logarithm";
      if (reason.empty())
        open.insert(precision);
      else if (open.floatReason.empty())
        open.floatReason = reason;
    }
    if (!open.empty()) {
      open.floatReason.clear();
    } else if (!wanted.hasStatic() &&
               (open.floatReason.empty() || open.floatReason == noRoutine)) {
      // What would keep it in float anyway says more than the request does.
      std::string reason = findObstacle(layer, rt::Precision::QInt8);
      open.floatReason = !open.floatReason.empty() ? "no dynamic int8 routine"
                         : reason.empty()          ? "as requested"
                                                   : reason;
    }
    if (open.empty() || wanted.contains(rt::Precision::F32))
      open.insert(rt::Precision::F32);
    return open;
  }

  const rt::Graph &graph;
  const PlanInputs &inputs;
  const Ranges &ranges;
  const Sources &sources;
  bool followsSource;
  /// With no samples, nothing could check the error of further layers.
  bool followsDynamicSource = isDynamicSource(sources) && !hasAny(ranges);
  bool followsBlockSource = !findSourceBlocks(sources).empty() &&
                            !isDynamicSource(sources) && !hasAny(ranges);
  Dataflow flow;
  std::vector<bool> masks, followsSizes;
  std::vector<std::string> fragile;
  std::vector<bool> feedsLogarithm, embeddings, steering;
  std::vector<rt::Scope> scopes;
  rt::SymbolSet readSymbols = rt::listReadSymbols(graph);
  bool isCalibrated = hasAny(ranges);
  bool isDecoder = rt::findLogits(graph).has_value();
};

using Types = std::set<rt::ElementType>;

Types activationTypes(const PrecisionSet &precisions) {
  Types types;
  for (rt::Precision precision : precisions.members())
    types.insert(rt::activationType(precision));
  return types;
}

/// Follows planStorage() through every choice of the writer and the readers.
StorageOptions listOptions(const rt::Graph &graph, const TensorFlow &use,
                           const Candidates &candidates, ExportTarget target) {
  constexpr rt::ElementType f32 = rt::ElementType::F32;
  Types read, unavoidable;
  for (size_t reader : use.roundingReaders) {
    Types types = activationTypes(candidates[reader]);
    read.insert(types.begin(), types.end());
    if (types.size() == 1)
      unavoidable.insert(*types.begin());
  }
  if (use.isReadPlain)
    read.insert(f32);

  StorageOptions options;
  auto convertFrom = [&](rt::ElementType from, rt::ElementType except) {
    for (rt::ElementType to : read)
      if (to != from && to != except)
        options.conversions.insert({from, to});
  };
  for (rt::ElementType own :
       use.writer ? activationTypes(candidates[*use.writer]) : Types{f32}) {
    if (own == f32) {
      convertFrom(f32, f32);
      continue;
    }
    bool requantized = !roundsEveryResult(target) &&
                       integerResultOf(graph.layers[*use.writer]) ==
                           IntegerResult::Requantized;
    if (!requantized || (read.contains(own) && !use.isReadPlain)) {
      options.writesOwn.insert(own);
      if (!requantized || use.readers.size() > 1)
        convertFrom(own, own);
    }
    if (requantized && (use.isReadPlain || !unavoidable.contains(own))) {
      options.writesFloat.insert(own);
      convertFrom(f32, use.isReadPlain ? f32 : own);
    }
  }
  return options;
}

} // namespace

Result<PrecisionSet> parseRoutines(std::span<const std::string> names,
                                   const Ranges &ranges, const Sources &sources,
                                   bool narrows) {
  if (names.empty() && isQuantizedSource(sources))
    return PrecisionSet{rt::Precision::QInt8};
  if (const PrecisionSet blocks = findSourceBlocks(sources);
      names.empty() && !hasAny(ranges) && !isDynamicSource(sources) &&
      !blocks.empty())
    return blocks;
  if (names.empty() && !hasAny(ranges))
    return isDynamicSource(sources)
               ? PrecisionSet{rt::Precision::F32, rt::Precision::QInt8Dyn}
               : PrecisionSet{rt::Precision::F32};
  Result<PrecisionSet> set = parsePrecisions(names);
  for (rt::Precision precision : rt::allPrecisions)
    if (names.empty() && (precision == rt::Precision::QInt16 ||
                          (infoOf(precision).isNarrow && !narrows)))
      set->erase(precision);
  return set;
}

Result<Candidates> listCandidates(const rt::Graph &graph,
                                  const PlanInputs &inputs, PrecisionSet wanted,
                                  const Pins &pins) {
  return CandidateLister(graph, inputs).list(wanted, pins);
}

std::vector<rt::Precision> commonPrecisions(const rt::Graph &graph,
                                            const Candidates &candidates,
                                            size_t first, size_t count) {
  std::vector<rt::Precision> common;
  for (rt::Precision precision : rt::allPrecisions) {
    bool isOpen = true, isUsed = false;
    for (size_t i = first; i < first + count; ++i) {
      const rt::Precision own =
          precisionInCall(graph, graph.layers[i], precision, count);
      isOpen &= candidates[i].contains(own);
      isUsed |= own == precision;
    }
    if (isOpen && isUsed)
      common.push_back(precision);
  }
  return common;
}

std::vector<StorageOptions> listStorageOptions(const rt::Graph &graph,
                                               const Candidates &candidates,
                                               ExportTarget target) {
  Dataflow flow = analyzeDataflow(graph);
  std::vector<StorageOptions> all(graph.tensors.size());
  for (size_t id = 0; id < all.size(); ++id)
    if (!graph.tensors[id].isConstant() &&
        graph.tensors[id].type == rt::ElementType::F32)
      all[id] = listOptions(graph, flow[id], candidates, target);
  return all;
}

} // namespace tune::tuning
