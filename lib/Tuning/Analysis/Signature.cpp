//===- Signature.cpp - Text that identifies a computation -----------------===//

#include "tune/Tuning/Analysis/Signature.h"

#include <bit>

namespace tune::tuning {

static std::string describeOperation(const rt::Layer &layer) {
  std::string text(layer.op.name());
  rt::Op op = layer.op;
  op.forEachSizes([](rt::Sizes &sizes) { sizes.formulas.clear(); });
  for (const auto &[name, value] : rt::storeAttributes(op)) {
    text += concat(" ", name, "=");
    if (const auto *integers = std::get_if<std::vector<int64_t>>(&value))
      for (int64_t integer : *integers)
        text += concat(integer, ",");
    // Longer lists are constants, as weights are.
    else if (const auto *floats = std::get_if<std::vector<float>>(&value))
      for (float number :
           floats->size() > 2 ? std::span<const float>() : *floats)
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

std::string identifyStructure(const Entry &entry) {
  const rt::Graph &graph = entry.graph;
  std::string text;
  for (const std::vector<rt::Port> *ports : {&graph.inputs, &graph.outputs})
    for (const auto &[name, id] : *ports)
      text += concat("\n", name, " ", rt::formatShape(graph.tensors[id].shape));
  return hashBytes(text) + entry.source.structure;
}

} // namespace tune::tuning
