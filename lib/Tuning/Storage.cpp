//===- Storage.cpp - The type in which each tensor is stored --------------===//

#include "tune/Tuning/Storage.h"

#include "tune/Quant/Parameters.h"

#include <algorithm>

namespace tune::tuning {

std::vector<Storage> planStorage(const rt::Graph &graph,
                                 std::span<const rt::Precision> precisions) {
  auto isInteger = [&](size_t layer) { return isStatic(precisions[layer]); };
  Dataflow flow = analyzeDataflow(graph);
  std::vector<Storage> storage(graph.tensors.size());
  for (size_t id = 0; id < storage.size(); ++id) {
    if (graph.tensors[id].isConstant() ||
        graph.tensors[id].type != rt::ElementType::F32)
      continue;
    const TensorFlow &use = flow[id];
    bool readAsInteger = std::ranges::any_of(use.roundingReaders, isInteger);
    bool readAsFloat =
        use.isReadPlain || !std::ranges::all_of(use.readers, isInteger);
    if (use.writer && isInteger(*use.writer))
      storage[id].integer = (readAsInteger && !use.isReadPlain) ||
                            integerResultOf(graph.layers[*use.writer]) ==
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
    if (ranges[id] && graph.tensors[id].type == rt::ElementType::F32)
      parameters[id] =
          quantization::activationParameters(ranges[id]->min, ranges[id]->max);
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    const rt::Layer &layer = graph.layers[i];
    if (!isStatic(precisions[i]) ||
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
