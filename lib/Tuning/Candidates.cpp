//===- Candidates.cpp - The precisions open to each layer -----------------===//

#include "tune/Tuning/Candidates.h"

#include "tune/Support/Suggest.h"

#include <algorithm>

namespace tune::tuning {
namespace {

/// Why a layer cannot run in int8; empty if it can.
std::string findObstacle(const rt::Graph &graph, const rt::Layer &layer,
                         const Ranges &ranges) {
  const rt::OpInfo &op = *rt::findOp(layer.op);
  if (!rt::supportsPrecision(op, layer.attributes, rt::Precision::QInt8))
    return "no int8 routine";
  bool calibrated = ranges[layer.outputs[0]].has_value();
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    rt::TensorId id = layer.inputs[i];
    if (id == rt::noTensor || graph.tensors[id].isConstant())
      continue;
    if (op.operands[i].role != rt::OperandRole::Activation)
      return "weights are not constant";
    calibrated = calibrated && ranges[id];
  }
  return calibrated ? "" : "not calibrated";
}

/// The layers between a model output and the requantizing layer that computes
/// it. In int8 they would round a result that can be had in f32.
std::vector<bool> findOutputMoves(const rt::Graph &graph) {
  Dataflow flow = analyzeDataflow(graph);
  std::vector<bool> moves(graph.layers.size());
  for (const rt::Port &port : graph.outputs) {
    std::vector<size_t> path;
    std::optional<size_t> layer = flow[port.tensor].writer;
    while (layer && integerResultOf(graph.layers[*layer]) ==
                        rt::IntegerResult::SameAsInput) {
      path.push_back(*layer);
      layer = flow[graph.layers[*layer].inputs[0]].writer;
    }
    if (layer)
      for (size_t step : path)
        moves[step] = true;
  }
  return moves;
}

} // namespace

Result<PrecisionSet> parsePrecisions(std::span<const std::string> names) {
  PrecisionSet set{names.empty(), names.empty()};
  for (const std::string &name : names) {
    std::optional<rt::Precision> precision = rt::parsePrecision(name);
    if (!precision) {
      std::vector<std::string> known;
      for (rt::Precision each : rt::allPrecisions)
        known.emplace_back(toString(each));
      // "int8" is nearer to "cpu" than to what was meant.
      std::string meant = name.starts_with("cpu") ? name : "cpu:" + name;
      return makeError("unknown precision '", name, "' (there are ",
                       quoteNames(known), ")", didYouMean(meant, known));
    }
    (*precision == rt::Precision::F32 ? set.f32 : set.qint8) = true;
  }
  return set;
}

Result<Candidates> listCandidates(const rt::Graph &graph, const Ranges &ranges,
                                  PrecisionSet wanted, const Pins &pins) {
  std::vector<bool> movesOutput = findOutputMoves(graph);
  Candidates candidates;
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    const rt::Layer &layer = graph.layers[i];
    std::string reason = findObstacle(graph, layer, ranges);
    if (pins[i] == rt::Precision::QInt8) {
      if (!reason.empty())
        return makeError("layer '", layer.name, "' (", layer.op,
                         ") cannot run in int8: ", reason);
      candidates.push_back({{false, true}, ""});
      continue;
    }
    if (reason.empty() && (pins[i] || !wanted.qint8))
      reason = "as requested";
    if (reason.empty() && movesOutput[i])
      reason = "keeps an output unrounded";
    candidates.push_back(
        {{wanted.f32 || !reason.empty(), reason.empty()}, reason});
  }
  return candidates;
}

std::vector<StorageOptions> listStorageOptions(const rt::Graph &graph,
                                               const Candidates &candidates) {
  auto mayBeFloat = [&](size_t layer) { return candidates[layer].f32; };
  auto mayBeInteger = [&](size_t layer) { return candidates[layer].qint8; };
  Dataflow flow = analyzeDataflow(graph);
  std::vector<StorageOptions> all(graph.tensors.size());
  for (size_t id = 0; id < all.size(); ++id) {
    if (graph.tensors[id].isConstant())
      continue;
    const auto &[writer, readers, isOutput] = flow[id];
    StorageOptions &options = all[id];
    bool integerReader = std::ranges::any_of(readers, mayBeInteger);
    bool floatReader = isOutput || std::ranges::any_of(readers, mayBeFloat);
    bool requantized = writer && integerResultOf(graph.layers[*writer]) ==
                                     rt::IntegerResult::Requantized;
    if (writer && mayBeInteger(*writer)) {
      options.integerLayerWritesU8 =
          !requantized || (integerReader && !isOutput);
      options.integerLayerWritesF32 =
          requantized && (isOutput || std::ranges::all_of(readers, mayBeFloat));
    }
    options.quantized = integerReader && (!writer || mayBeFloat(*writer) ||
                                          (requantized && isOutput));
    options.dequantized = options.integerLayerWritesU8 && floatReader &&
                          (!requantized || readers.size() > 1);
  }
  return all;
}

} // namespace tune::tuning
