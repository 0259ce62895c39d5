//===- Signature.cpp - Text that identifies a computation -----------------===//

#include "tune/Tuning/Analysis/Signature.h"

#include <algorithm>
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

namespace {

/// Spells values so that no two sequences of them give the same text.
struct Speller {
  template <typename... Values>
  void addAll(const Values &...values) {
    (add(values), ...);
  }

  template <typename T>
  void add(const T &value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      text.append(reinterpret_cast<const char *>(&value), sizeof value);
    } else if constexpr (std::ranges::range<T>) {
      add(std::ranges::size(value));
      for (const auto &element : value)
        add(element);
    } else {
      addAll(value.first, value.second);
    }
  }

  void add(const rt::Attribute &attribute) {
    add(attribute.index());
    std::visit([&](const auto &value) { this->add(value); }, attribute);
    if (const auto *sizes = std::get_if<rt::Sizes>(&attribute))
      add(sizes->formulas);
  }

  std::string text;
};

} // namespace

std::string identifyResults(const rt::Graph &graph) {
  Speller speller;
  std::map<rt::TensorId, size_t> numbers = {{rt::noTensor, 0}};
  auto addTensor = [&](rt::TensorId id) {
    const auto [found, isNew] = numbers.try_emplace(id, numbers.size());
    speller.add(found->second);
    if (!isNew)
      return;
    // A new member of these structs fails to compile until it is counted.
    const auto &[name, type, shape, quantization, data, formulas, elements] =
        graph.tensors[id];
    speller.addAll(type, shape, quantization.scales, quantization.zeroPoint,
                   formulas, elements,
                   data ? hashBytes({static_cast<const char *>(data.get()),
                                     graph.tensors[id].byteSize()})
                        : "");
  };
  const auto &[title, tensors, layers, calls, inputs, outputs, tunedFor, sizes,
               conditions, states] = graph;
  for (const std::vector<rt::Port> *ports : {&inputs, &outputs}) {
    speller.add(ports->size());
    for (const rt::Port &port : *ports)
      addTensor(port.tensor);
  }
  speller.add(layers.size());
  for (const auto &[name, op, precision, operands, results] : layers) {
    speller.addAll(name, op.name(), rt::storeAttributes(op), precision,
                   operands.size(), results.size());
    std::ranges::for_each(operands, addTensor);
    std::ranges::for_each(results, addTensor);
  }
  speller.addAll(tunedFor, sizes, conditions);
  for (const auto &[routine, layerCount] : calls)
    speller.addAll(toString(routine), layerCount);
  return hashBytes(speller.text);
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
