//===- Signature.cpp - Text that identifies a computation -----------------===//

#include "tune/Tuning/Analysis/Signature.h"

#include "tune/Runtime/ShortFloat.h"
#include "tune/Tuning/Analysis/Dataflow.h"
#include "tune/Tuning/Analysis/Rescaled.h"
#include "tune/Tuning/Plan/Recipe.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cfloat>
#include <cinttypes>
#include <cmath>
#include <cstdio>

namespace tune::tuning {

std::string describeOperation(const rt::Layer &layer) {
  std::string text(layer.op.name());
  for (const auto &[name, value] : rt::storeAttributes(layer.op)) {
    text += concat(" ", name, "=");
    if (const auto *integers = std::get_if<std::vector<int64_t>>(&value))
      for (int64_t integer : *integers)
        text += concat(integer, ",");
    else if (const auto *floats = std::get_if<std::vector<float>>(&value))
      for (float number : *floats)
        text += concat(std::bit_cast<uint32_t>(number), "f,");
    else
      text += std::get<std::string>(value);
  }
  return text;
}

std::string describeWork(const rt::Graph &graph) {
  std::string text;
  for (const rt::Tensor &tensor : graph.tensors)
    text += concat(toString(tensor.type), tensor.isConstant() ? "=" : ":",
                   rt::formatShape(tensor.shape), "\n");
  for (const rt::Layer &layer : graph.layers) {
    text += concat(toString(layer.precision), " ", describeOperation(layer));
    for (rt::TensorId input : layer.inputs)
      text += concat(" %", input);
    text += '\n';
  }
  return text;
}

std::string hashBytes(std::string_view bytes) {
  char digits[17];
  std::snprintf(digits, sizeof digits, "%016" PRIx64,
                uint64_t{XXH3_64bits(bytes.data(), bytes.size())});
  return digits;
}

static rt::Layer withInfiniteEnd(rt::Layer layer) {
  if (!layer.op.is(ActivationKind::Clamp))
    return layer;
  auto ends = layer.op.activation().args;
  if (ends[0] == -FLT_MAX && ends[1] < FLT_MAX)
    ends[0] = -INFINITY;
  else if (ends[0] > -FLT_MAX && ends[1] == FLT_MAX)
    ends[1] = INFINITY;
  layer.op.setActivation({ActivationKind::Clamp, ends});
  return layer;
}

std::string hashStructure(const rt::Graph &graph, ClampEnds ends) {
  // Tensors are described by their origin, which conversions pass on and which
  // is the same for a constant and its integer copies.
  std::vector<std::string> origins;
  origins.reserve(graph.tensors.size());
  for (const rt::Tensor &tensor : graph.tensors)
    origins.push_back(rt::formatShape(tensor.shape));
  std::string text;
  size_t defined = 0;
  auto define = [&](const std::string &name, rt::TensorId id) {
    text += concat("\n", name.size(), ":", name, " ", origins[id], " ");
    origins[id] = concat("%", defined++);
  };
  for (const rt::Port &port : graph.inputs)
    define(port.name, port.tensor);
  for (const rt::Layer &layer : graph.layers) {
    if (isConversion(layer) || isSmoothing(layer) ||
        rt::isShortFloat(graph.tensors[layer.inputs[0]].type) ||
        rt::isShortFloat(graph.tensors[layer.outputs[0]].type)) {
      origins[layer.outputs[0]] = origins[layer.inputs[0]];
      continue;
    }
    define(layer.name, layer.outputs[0]);
    text += describeOperation(
        ends == ClampEnds::Exact ? layer : withInfiniteEnd(layer));
    for (size_t i = 0; i < layer.inputs.size(); ++i) {
      rt::TensorId input = layer.inputs[i];
      // Accuracy recovery may add a bias, or a norm's scale and shift.
      bool mayBeAdded = roleOf(layer, i) == OperandRole::Bias ||
                        (layer.op.is(OpKind::Norm) && i > 0);
      bool isLeftOut = input == rt::noTensor ||
                       (mayBeAdded && graph.tensors[input].isConstant());
      text += concat(" ", isLeftOut ? "none" : origins[input]);
    }
  }
  for (const rt::Port &port : graph.outputs)
    text += concat("\n", origins[port.tensor], " ", port.name);
  return hashBytes(text);
}

} // namespace tune::tuning
