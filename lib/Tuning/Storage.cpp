//===- Storage.cpp - The type in which each tensor is stored --------------===//

#include "tune/Tuning/Storage.h"

#include "tune/Quant/Parameters.h"

#include <algorithm>

namespace tune::tuning {

std::vector<Storage> planStorage(const rt::Graph &graph,
                                 std::span<const rt::Precision> precisions) {
  auto isInteger = [&](size_t layer) {
    return precisions[layer] != rt::Precision::F32;
  };
  Dataflow flow = analyzeDataflow(graph);
  std::vector<Storage> storage(graph.tensors.size());
  for (size_t id = 0; id < storage.size(); ++id) {
    if (graph.tensors[id].isConstant())
      continue;
    const auto &[writer, readers, isOutput] = flow[id];
    bool readAsInteger = std::ranges::any_of(readers, isInteger);
    bool readAsFloat = isOutput || !std::ranges::all_of(readers, isInteger);
    if (writer && isInteger(*writer))
      storage[id].integer = (readAsInteger && !isOutput) ||
                            integerResultOf(graph.layers[*writer]) ==
                                rt::IntegerResult::SameAsInput;
    storage[id].converted = storage[id].integer ? readAsFloat : readAsInteger;
  }
  return storage;
}

std::vector<rt::Quantization>
chooseParameters(const rt::Graph &graph,
                 std::span<const rt::Precision> precisions,
                 const Ranges &ranges) {
  std::vector<rt::Quantization> parameters(graph.tensors.size());
  for (size_t id = 0; id < parameters.size(); ++id)
    if (ranges[id])
      parameters[id] =
          quantization::activationParameters(ranges[id]->min, ranges[id]->max);
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    const rt::Layer &layer = graph.layers[i];
    if (precisions[i] == rt::Precision::F32 ||
        integerResultOf(layer) != rt::IntegerResult::SameAsInput)
      continue;
    const rt::Tensor &input = graph.tensors[layer.inputs[0]];
    parameters[layer.outputs[0]] =
        input.isConstant()
            ? quantization::activationParameters(input.values<float>())
            : parameters[layer.inputs[0]];
  }
  return parameters;
}

} // namespace tune::tuning
