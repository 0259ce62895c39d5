//===- VerifyGraph.cpp - Data flow, calls and integer sums of a graph -----===//

#include "tune/Runtime/Geometry.h"
#include "tune/Runtime/Isa.h"
#include "tune/Runtime/OpenSizes.h"
#include "tune/Runtime/Ops.h"
#include "tune/Runtime/Routines.h"
#include "tune/Runtime/State.h"
#include "tune/Support/Limits.h"

#include <cstdlib>
#include <set>

namespace tune::rt {
namespace {

Status checkWeightedSums(const Graph &graph, const Layer &layer) {
  const Tensor &weights = graph.tensors[layer.inputs[1]];
  int64_t depth = weights.size() / weights.shape[0];
  const bool hasShorts = weights.type == ElementType::I16;
  for (int64_t channel = 0; channel < weights.shape[0]; ++channel) {
    int64_t bias =
        layer.inputs[2] == noTensor || infoOf(layer.precision).scalesRows()
            ? 0
            : graph.tensors[layer.inputs[2]].values<int32_t>()[channel];
    int64_t room =
        (INT32_MAX - std::abs(bias)) / (hasShorts ? lineLevels : 255);
    // Most layers fit whatever their weights are, and need not be read.
    if (!hasShorts && depth * 255 <= room)
      continue;
    int64_t magnitude = 0;
    for (int64_t i = channel * depth; i < (channel + 1) * depth; ++i)
      magnitude += std::abs(hasShorts ? weights.values<int16_t>()[i]
                                      : weights.values<int8_t>()[i] -
                                            weights.quantization.zeroPoint);
    if (magnitude > room || bias == INT32_MIN)
      return makeError("the sum of channel ", channel, " may overflow 32 bits");
  }
  return {};
}

Status checkWideSums(const Graph &graph, const Layer &layer) {
  const Tensor &weights = graph.tensors[layer.inputs[1]];
  int64_t depth = weights.size() / weights.shape[0];
  for (int64_t channel = 0; channel < weights.shape[0]; ++channel) {
    int64_t bias =
        layer.inputs[2] == noTensor
            ? 0
            : graph.tensors[layer.inputs[2]].values<int64_t>()[channel];
    auto fits = [&](int64_t magnitude) {
      int64_t room = maxWideSum - 32768 * magnitude;
      return -room <= bias && bias <= room;
    };
    // A high digit is rounded down, which may add 256 to a weight's magnitude.
    bool hasDigits = weights.type == ElementType::I16;
    if (fits(depth * (hasDigits ? 32768 + 256 : 128)))
      continue;
    int64_t magnitude = 0;
    for (int64_t i = channel * depth; i < (channel + 1) * depth; ++i)
      magnitude += hasDigits ? std::abs(weights.values<int16_t>()[i]) + 256
                             : std::abs(weights.values<int8_t>()[i]);
    if (!fits(magnitude))
      return makeError("the sum of channel ", channel, " may overflow 53 bits");
  }
  return {};
}

Status checkSums(const Graph &graph, const Layer &layer) {
  if (layer.op.weightBits() != 0)
    return {};
  if (infoOf(layer.precision).isWide())
    return countMacs(graph, layer) > 0 ? checkWideSums(graph, layer) : Status();
  if (layer.op.info().hasWeights())
    return checkWeightedSums(graph, layer);
  if (byteSumsMayOverflow(graph, layer))
    return makeError("its sums are so long that they may overflow 32 bits");
  return {};
}

Status checkLayer(const Graph &graph, const Layer &layer,
                  std::vector<bool> &defined) {
  TUNE_TRY(verifyLayer(graph, layer));
  const OpInfo &op = layer.op.info();
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    TensorId id = layer.inputs[i];
    if (id == noTensor)
      continue;
    OperandRole role = roleAt(layer.op, i, layer.precision);
    if ((role == OperandRole::Weights || role == OperandRole::Bias) &&
        !graph.tensors[id].isConstant())
      return makeError("operand '", op.operandAt(i).name,
                       "' is not a constant");
    if (!defined[id])
      return makeError("tensor '", graph.tensors[id].name,
                       "' is read before it is written");
  }
  for (TensorId result : layer.outputs) {
    if (defined[result])
      return makeError("tensor '", graph.tensors[result].name,
                       "' is written twice");
    defined[result] = true;
  }
  return layer.precision == Precision::F32 ? Status() : checkSums(graph, layer);
}

Status checkPorts(const Graph &graph, const std::vector<Port> &ports,
                  std::string_view kind) {
  std::set<std::string_view> names;
  for (const Port &port : ports) {
    if (port.tensor < 0 || port.tensor >= std::ssize(graph.tensors))
      return makeError(kind, " '", port.name, "' has no tensor");
    if (!names.insert(port.name).second)
      return makeError("two ", kind, "s are named '", port.name, "'");
  }
  return {};
}

Status checkCalls(const Graph &graph) {
  size_t next = 0;
  for (const Call &call : graph.calls) {
    if (call.layerCount == 0 || call.layerCount > graph.layers.size() - next)
      return makeError("a call of '", call.routine.name, "' covers ",
                       call.layerCount, " layers, but ",
                       graph.layers.size() - next, " are left");
    for (size_t end = next + call.layerCount; next < end; ++next) {
      const Layer &layer = graph.layers[next];
      if (std::optional<Precision> named =
              precisionOfRoutine(call.routine.name);
          !named || precisionInCall(graph, layer, *named, call.layerCount) !=
                        layer.precision)
        return makeError("layer '", layer.name, "' is ",
                         toString(layer.precision), ", but its routine is '",
                         call.routine.name, "'");
    }
  }
  if (!graph.calls.empty() && next != graph.layers.size())
    return makeError("no call covers layer '", graph.layers[next].name, "'");
  return {};
}

} // namespace

bool byteSumsMayOverflow(const Graph &graph, const Layer &layer) {
  const Tensor &input = graph.tensors[layer.inputs[0]];
  // How many bytes a sum is worth, at most.
  int64_t terms = 0;
  if (layer.op.is(OpKind::Reduce)) {
    terms = input.size() / graph.tensors[layer.outputs[0]].size();
  } else if (layer.op.is(OpKind::Pool)) {
    Pool pool = *readPool(layer.op.as<op::Pool>(), input.shape);
    terms = pool.isMax ? 0 : pool.window.y.taps * pool.window.x.taps;
  } else if (layer.op.is(OpKind::BatchMatMul)) {
    terms = input.shape.back() * 255;
  } else if (layer.op.is(OpKind::Attention)) {
    Attention attention = attentionOf(graph, layer);
    terms = std::max(attention.keySize, attention.keys) * 255;
  }
  return terms > INT32_MAX / 255;
}

Status verify(const Graph &graph) {
  if (graph.layers.size() > limits::maxOps)
    return makeError("the model has ", graph.layers.size(),
                     " layers, expected at most ", limits::maxOps);
  if (graph.inputs.size() > limits::maxInputs)
    return makeError("the model has ", graph.inputs.size(),
                     " inputs, expected at most ", limits::maxInputs);
  std::vector<bool> defined;
  for (const Tensor &tensor : graph.tensors) {
    if (tensor.type > lastElementType)
      return makeError("tensor '", tensor.name, "' has an unknown type");
    if (!isValidShape(tensor.shape))
      return makeError("tensor '", tensor.name, "' has the invalid shape ",
                       formatShape(tensor.shape));
    defined.push_back(tensor.isConstant());
  }

  TUNE_TRY(checkPorts(graph, graph.inputs, "input"));
  TUNE_TRY(checkPorts(graph, graph.outputs, "output"));
  for (const Port &port : graph.inputs) {
    if (defined[port.tensor])
      return makeError("input '", port.name,
                       "' is a constant or another input");
    defined[port.tensor] = true;
  }
  for (const Layer &layer : graph.layers)
    if (Status status = checkLayer(graph, layer, defined); !status)
      return makeError("layer '", layer.name, "': ", status.error().message);
  for (const Port &port : graph.outputs)
    if (!defined[port.tensor])
      return makeError("output '", port.name, "' is never written");
  return checkCalls(graph);
}

Status verify(const Model &model) {
  if (model.entries.empty())
    return makeError("the model has no entry point");
  if (model.entries.size() > limits::maxEntries)
    return makeError("the model has ", model.entries.size(),
                     " entry points, expected at most ", limits::maxEntries);
  if (model.threads < 1 || model.threads > maxThreads)
    return makeError("the model is for ", model.threads,
                     " threads, expected 1 to ", maxThreads);
  for (const Graph &graph : model.entries) {
    if (graph.outputs.empty())
      return makeError("entry point '", graph.name, "' has no output");
    TUNE_TRY(verify(graph));
    TUNE_TRY(verifyFormulas(graph));
    TUNE_TRY(verifyStates(graph));
  }
  return {};
}

} // namespace tune::rt
